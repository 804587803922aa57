from zlib import crc32

import pytest

from tests.support.histories import TRIAL, WINDOW
from tests.support.records import all_text, assert_verified, dump
from tests.support.servers import Threaded, ok, problem
from tests.support.stream import REVENUE, UNTIL_CLOSED, Stream, totals
from tests.support.teams import Receiver, keyed, team

MARK = "ann@example.org"


def erase(api, unit):
    return ok(api.post("/v1/erasures", json={"unit": unit}), 200)["experiments"]


def once(experiment, route, body):
    return experiment.post(route, body, headers={"Idempotency-Key": "k"})


@pytest.mark.parametrize("unit", [MARK, f"\"é\\%_'\n{MARK}"], ids=["plain", "awkward"])
def test_the_identifier_goes_from_every_row_and_the_totals_stay(database, unit):
    with Threaded(database) as server, Threaded(database) as replica:
        api = server.api
        plain = api.create(id="plain")
        asked = ok(once(plain, "assignments", {"unit": unit}))
        ok(once(plain, "assignments/batch", {"units": ["bob", unit]}))
        ok(once(plain, "observations", {"unit": unit, "reward": 1, "id": f"{unit}:1"}))
        plain.correct(assignment_id=asked["id"], reward=0)
        window = WINDOW | {"aggregate": "sum"}
        summed = api.create(id="summed", window=window, reward={"family": "numeric"})
        summed.ask(unit)
        summed.tell_many([{"unit": unit, "reward": 5, "id": n} for n in ("o1", f"o2-{unit}")])
        by_arm = api.create(id="by-arm")
        ok(once(by_arm, "observations", {"arm": "a", "reward": 1, "id": unit}))
        rejected = api.create(id="rejected")
        rows = {"observations": [{"unit": unit, "reward": 1}], "on_error": "skip"}
        assert ok(once(rejected, "observations/batch", rows))["rejected"]
        tester = api.create(id="tester")
        for overrides in ({unit: "a"}, {}, {unit: "b", "bob": "a"}):
            tester.change(overrides=overrides)
        same = {"id": "tester", "arms": ["a", "b"]}
        ok(api.post("/v1/experiments", json=same, headers={"Idempotency-Key": "k"}), 200)
        trial = api.create("123", id="trial", **TRIAL)
        ok(replica.api.post(f"{trial.path}/assignments/batch", json={"units": [unit, "b", "c"]}))
        api.create(id="other").ask(unit.upper())
        touched = [by_arm, plain, rejected, summed, tester, trial]
        before = [each.read()["arms"] for each in touched]

        assert erase(api, unit) == [each.id for each in touched]

        assert MARK not in all_text(server.service.database)
        assert MARK.upper() in all_text(server.service.database)
        assert [each.read()["arms"] for each in touched] == before
        assert not any(MARK in each.get("export").text for each in touched)
        assert MARK not in problem(replica.api.post(f"{trial.path}/assignments"), 409)["detail"]
        assert ok(once(plain, "assignments", {"unit": unit})) == asked | {"unit": None}
        assert tester.read()["overrides"] == {"bob": "a"}
        assert ok(plain.get("history"))["items"][-1]["event"] == "erasure"
        assert erase(api, unit) == []
        assert plain.ask(unit)["id"] != asked["id"]
        server.advance(2 * WINDOW["seconds"])
        assert sum(summed.column("sum")) == 10
    assert_verified(database)


@pytest.mark.parametrize("last_id", [MARK, "mended"])
def test_a_patient_goes_from_warnings_and_from_the_events_that_carried_them(database, last_id):
    with Threaded(database, webhook_hosts="127.0.0.1") as server, Receiver() as receiver:
        ok(server.api.post("/v1/webhooks", json={"url": receiver.url}))
        trial = server.api.create("123", **TRIAL)
        first = trial.ask_many(3)
        trial.tell_many([{"assignment_id": each["id"], "reward": 0} for each in first])
        patient = trial.ask(MARK)
        for number, each in enumerate(first):
            toxic = {"assignment_id": each["id"], "reward": 1, "reason": "Late."}
            answer = trial.post("corrections", toxic, headers={"Idempotency-Key": str(number)})
        assert MARK in answer.text
        assert MARK in dump(server.service.database)["deliveries"][-1].body
        trial.correct(assignment_id=patient["id"], unit=last_id)
        assert erase(server.api, last_id) == [trial.id]
        assert MARK not in all_text(server.service.database)
    assert_verified(database)


def test_no_checksum_of_a_refused_id_is_left_and_its_amount_stays(server):
    experiment = server.api.create(reward={"family": "poisson"})
    experiment.tell(experiment.ask(MARK), 2)
    problem(experiment.post("observations", {"unit": MARK, "reward": 3, "id": MARK}), 409)
    checksum = str(crc32(MARK.encode()))
    assert checksum in all_text(server.service.database)
    erase(server.api, MARK)
    assert checksum not in all_text(server.service.database)
    assert_verified(server.database)


def test_a_short_identifier_takes_nothing_else_with_it(api):
    experiment = api.create([{"name": "1", "payload": {"unit": "1"}}, "2"])
    first = ok(once(experiment, "assignments/batch", {"units": [1, 11]}))["assignments"]
    experiment.tell(first[0], 1, id="order-12")
    experiment.tell(first[1], 1, id="order-1")
    assert erase(api, 1) == [experiment.id]
    again = ok(once(experiment, "assignments/batch", {"units": [1, 11]}))["assignments"]
    assert again == [first[0] | {"unit": None}, first[1]]
    listed = ok(experiment.get("observations"))["items"]
    assert [(e["id"], e["unit"]) for e in listed] == [("order-12", None), ("order-1", "11")]


def test_a_team_erases_only_its_own_and_the_file_keeps_no_trace(tmp_path, monkeypatch):
    monkeypatch.setattr("trackstop.teams.erasure_search.EXPERIMENTS_PER_SEARCH", 2)
    with keyed(str(tmp_path / "t.db")) as server, team(server, "us", "us-") as us:
        for name in ("us-1", "them-1", "us-2", "us-3"):
            ok(once(server.api.create(id=name), "assignments", {"unit": MARK}))
        assert erase(us, MARK) == ["us-1", "us-2", "us-3"]
        assert erase(server.api, MARK) == ["them-1"]
    assert not any(MARK.encode() in file.read_bytes() for file in tmp_path.iterdir())


def test_a_login_takes_with_it_the_ids_that_lead_to_it_through_another(database):
    with Threaded(database) as server:
        stream = Stream(server)
        experiment = stream.create(reward=REVENUE)
        exposure = stream.exposure(experiment, "secret-cookie") | {"anonymousId": "secret-device"}
        exposure["properties"]["id"] = "secret-cookie"
        stream.send(exposure, stream.login("secret-device", "secret-user"))
        stream.send(stream.event("secret-device", revenue=7))
        assert erase(server.api, "secret-user") == [experiment.id]
        assert "secret-" not in all_text(server.service.database)
        server.advance(UNTIL_CLOSED)
        assert totals(experiment) == (1, 7)
