"""Every webhook here points at a receiver of the test's own, on loopback."""

import ssl
import subprocess
from ipaddress import ip_address

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.faults import COMMIT, Faults
from tests.support.histories import DAY, TRIAL
from tests.support.records import dump
from tests.support.servers import Process, Threaded, ok, problem, wait_for
from tests.support.teams import Receiver, keyed, team
from tests.support.webhooks import STOPS, deliveries, settled, subscribe
from trackstop.api.webhooks import sender
from trackstop.experiments.commands.lifecycle import Forget
from trackstop.teams.deliveries import BACKOFF, CLAIM_SECONDS
from trackstop.verify.rebuild import rebuild


def test_each_event_is_sent_once_in_order_and_its_signature_passes_the_standards_library(hooked):
    with Receiver() as receiver:
        hook = subscribe(hooked.api, receiver.url)
        experiment = hooked.api.create("abé", sampling={"rule": "racing"})
        experiment.ask("undefined")
        experiment.feed(**{"a": [1, 1, 1, 0] * 15, "b": [1, 1, 0] * 20, "é": [0] * 60})
        totals = {"a": (2000, 1500), "b": (2000, 1300)}
        assert ok(experiment.put("day", totals))["decision"]["confident"]
        ok(experiment.put("day", totals | {"b": (2000, 1500)}))
        ok(experiment.post("reopen", {"note": "again"}))
        expected = [each["event"] for each in reversed(deliveries(hooked.api, hook))]
        events = receiver.events(len(expected))
    assert [each["type"] for each in events] == expected
    first = {each["type"]: each["data"] for each in reversed(events)}
    assert first["warning.raised"]["warning"]["code"] == "placeholder_units"
    assert first["arm.eliminated"]["arms"] == ["é"]
    assert first["experiment.stopped"]["decision"]["recommendation"] == "a"
    assert first["decision.withdrawn"]["experiment"] == experiment.id
    assert expected.count("experiment.stopped") == expected.count("experiment.reopened") == 1
    for (headers, body), event in zip(receiver.received, events, strict=True):
        assert Webhook(hook["secret"]).verify(body, headers) == event
        with pytest.raises(WebhookVerificationError):
            Webhook(hook["secret"]).verify(body + b" ", headers)
    assert "secret" not in hooked.api.get("/v1/webhooks").text


def test_a_trial_tells_of_each_new_dose_and_a_team_hears_only_of_its_own(hooked):
    with Receiver() as receiver, team(hooked, "us", "us-") as us:
        hook = subscribe(us, receiver.url, events=["dose.changed", "arm.eliminated"])
        for name in ("them-1", "us-1"):
            trial = hooked.api.create("123", id=name, **TRIAL)
            for toxic in (0, 1):
                asked = trial.ask_many(3)
                trial.tell_many([{"assignment_id": each["id"], "reward": toxic} for each in asked])
        told = [each["data"] for each in receiver.events(3)]
        assert [each["experiment"] for each in deliveries(us, hook)] == ["us-1"] * 3
    assert [each.get("arms") or each["dose"] for each in told] == ["2", ["2", "3"], "1"]


def test_an_event_stands_or_falls_with_its_cause(hooked, monkeypatch):
    with Receiver() as receiver:
        hook, experiment = subscribe(hooked.api, receiver.url), hooked.api.create()
        Faults(hooked.service.database, monkeypatch).arm(COMMIT)
        problem(experiment.post("stop"), 503)
        assert deliveries(hooked.api, hook) == []
        for _ in range(2):
            ok(experiment.post("stop"))
        settled(hooked.api, hook, state="delivered")
        assert len(deliveries(hooked.api, hook)) == len(receiver.received) == 1


def test_what_an_earlier_release_stored_is_no_news_but_its_next_change_is(hooked):
    running, stopped = hooked.api.create(), hooked.api.create()
    ok(stopped.post("stop"))
    unheard = """replace(progress, '"announced":{"stop":true', '"announced":{"stop":false')"""
    with Receiver() as receiver:
        hook = subscribe(hooked.api, receiver.url)
        with hooked.service.database.write() as migration:
            older = f"UPDATE states SET saved_at = NULL, progress = {unheard}"
            migration.connection.exec_driver_sql(older)
            rebuild(migration)
        stopped.feed(a=[1])
        ok(running.post("stop"))
        assert [each["experiment"] for each in deliveries(hooked.api, hook)] == [running.id]


def test_a_failure_is_retried_with_backoff_until_it_is_given_up_and_forgotten(hooked, monkeypatch):
    monkeypatch.setattr("trackstop.teams.deliveries.BACKOFF", backoff := BACKOFF[-3:])
    with Receiver(*range(511, 599)) as receiver:
        hook = subscribe(hooked.api, receiver.url, **STOPS)
        ok(hooked.api.create().post("stop"))
        for attempts, wait in enumerate(backoff, 1):
            settled(hooked.api, hook, attempts=attempts, status=510 + attempts)
            [row] = dump(hooked.service.database)["deliveries"]
            assert wait - 30 < (row.due_at - hooked.clock()) / 1e6 <= 1.2 * wait
            hooked.advance(1.2 * wait)
        assert settled(hooked.api, hook, state="failed")["status"] == 514
    assert len({headers["webhook-id"] for headers, _ in receiver.received}) == 1
    assert len(receiver.received) == len(backoff) + 1
    hooked.advance(30 * DAY)
    hooked.run(hooked.service.in_steps(Forget()))
    assert deliveries(hooked.api, hook) == []


def test_a_redirect_is_not_followed_a_wait_is_granted_and_gone_disables(hooked):
    with (
        Receiver() as elsewhere,
        Receiver(307, 410, Location=elsewhere.url, Retry_After=600) as own,
    ):
        hook = subscribe(hooked.api, own.url, **STOPS)
        ok(hooked.api.create().post("stop"))
        assert "not followed" in settled(hooked.api, hook, status=307)["error"]
        [row] = dump(hooked.service.database)["deliveries"]
        assert row.due_at > hooked.clock() + 500e6
        hooked.advance(601)
        settled(hooked.api, hook, state="failed")
        ok(hooked.api.create().post("stop"))
        assert len(deliveries(hooked.api, hook)) == 1
        assert ok(hooked.api.get("/v1/webhooks"))["items"][0]["disabled"]
        assert not elsewhere.received


def test_a_silent_receiver_delays_no_other_and_two_replicas_send_nothing_twice(hooked):
    with (
        keyed(hooked.database, webhook_hosts="127.0.0.1"),
        Receiver() as silent,
        Receiver() as prompt,
    ):
        silent.gate.clear()
        slow, _ = (subscribe(hooked.api, each.url, **STOPS) for each in (silent, prompt))
        for _ in range(8):
            ok(hooked.api.create().post("stop"))
        prompt.events(8)
        assert all(each["status"] is each["error"] is None for each in deliveries(hooked.api, slow))
        silent.gate.set()
        wait_for(lambda: all(each["state"] == "delivered" for each in deliveries(hooked.api, slow)))
    assert len(silent.received) == len(prompt.received) == 8


def test_a_delivery_that_a_killed_server_had_begun_is_made_by_another(database):
    with Receiver() as receiver:
        receiver.gate.clear()
        with Process(database, "--webhook-hosts", "127.0.0.1") as doomed:
            hook = subscribe(doomed.api, receiver.url)
            ok(doomed.api.create().post("stop"))
            receiver.events(1)
            doomed.kill()
        receiver.gate.set()
        with Threaded(database, webhook_hosts="127.0.0.1") as heir:
            heir.advance(CLAIM_SECONDS)
            assert settled(heir.api, hook, state="delivered")["attempts"] == 2
    assert receiver.received[0][1] == receiver.received[1][1]


def test_a_name_is_checked_as_it_resolves_at_delivery(tmp_path, monkeypatch):
    monkeypatch.setattr(sender, "resolve", lambda host: [ip_address("127.0.0.1")])
    with Threaded(str(tmp_path / "t.db")) as server, Receiver() as receiver:
        refused = server.api.post("/v1/webhooks", json={"url": receiver.url})
        problem(refused, 422, "private_address")
        hook = subscribe(server.api, receiver.url.replace("127.0.0.1", "hooks.example"))
        ok(server.api.create().post("stop"))
        assert "WEBHOOK_HOSTS" in wait_for(lambda: deliveries(server.api, hook)[0]["error"])
        assert not receiver.received


def test_tls_is_checked_against_the_name_and_not_the_address(tmp_path, monkeypatch):
    pem = tmp_path / "hooks.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=DNS:hooks.example", "-keyout", pem, "-out", pem]
    subprocess.run(make.split() + names, check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem)
    monkeypatch.setattr(sender, "_trust", lambda: ssl.create_default_context(cafile=pem))
    monkeypatch.setattr(sender, "resolve", lambda host: [ip_address("127.0.0.1")])
    with (
        Threaded(str(tmp_path / "t.db"), webhook_hosts="127.0.0.0/8") as server,
        Receiver(tls=tls) as receiver,
    ):
        right, wrong = (
            subscribe(server.api, f"https://{name}.example:{receiver.server_port}/")
            for name in ("hooks", "other")
        )
        ok(server.api.create().post("stop"))
        settled(server.api, right, state="delivered")
        assert "certificate" in wait_for(lambda: deliveries(server.api, wrong)[0]["error"])
    assert [headers["Host"].partition(":")[0] for headers, _ in receiver.received] == [
        "hooks.example"
    ]


def test_a_retried_request_makes_one_webhook_and_a_team_has_a_limit(hooked, monkeypatch):
    monkeypatch.setattr("trackstop.teams.webhooks.MOST_OF_A_TEAM", 1)
    body, key = {"url": "http://127.0.0.1:1/"}, {"Idempotency-Key": "1"}
    with team(hooked, "us", "us-") as us:
        first, again = (ok(us.post("/v1/webhooks", json=body, headers=key)) for _ in range(2))
        assert first == again
        problem(us.post("/v1/webhooks", json=body | STOPS, headers=key), 422)
        problem(us.post("/v1/webhooks", json=body), 409, "too_many_webhooks")
        assert subscribe(hooked.api, body["url"])["id"] != first["id"]
