"""Slowing down for a receiver, giving up on it, and trying it again."""

import math
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from standardwebhooks import Webhook

from tests.support.records import execute
from tests.support.servers import ok, problem, wait_for
from tests.support.teams import Receiver
from tests.support.webhooks import STOPS, deliveries, settled, subscribe
from trackstop.api.webhooks import dispatcher
from trackstop.client import Client
from trackstop.experiments.schemas.clock import DAY, SECOND
from trackstop.retry_after import seconds_to_wait
from trackstop.storage.rows import WebhookRow
from trackstop.teams import webhook_health
from trackstop.teams.deliveries import BACKOFF, Claim
from trackstop.teams.webhook_health import Attempt, after_attempt

NEW = WebhookRow("wh_1", "https://hooks.example", "[]", "", "secret", 0, "ops")


def health(server, hook):
    return ok(server.api.get(f"/v1/webhooks/{hook['id']}"))["health"]


def states(server, hook):
    return [each["state"] for each in deliveries(server.api, hook)]


def queue_three(server, receiver):
    """The receiver answers the first message only once all three are queued."""
    receiver.gate.clear()
    hook = subscribe(server.api, receiver.url, **STOPS)
    for _ in range(3):
        ok(server.api.create().post("stop"))
    receiver.gate.set()
    return hook


def next_message(server, hook):
    server.run(server.service.write(claim := Claim(hook["id"])))
    return claim.claimed


def test_after_a_410_nothing_that_was_queued_goes_out_even_once_it_is_enabled(hooked):
    with Receiver(410) as receiver, Client(hooked.url, api_key="root-secret") as client:
        hook = queue_three(hooked, receiver)
        wait_for(lambda: states(hooked, hook) == ["failed"] * 3)
        assert client.webhook(hook["id"])["health"]["disabled_reason"] == "gone"
        problem(hooked.api.post(f"/v1/webhooks/{hook['id']}/test"), 409, "webhook_disabled")
        assert not client.enable_webhook(hook["id"])["disabled"]
        ok((later := hooked.api.create()).post("stop"))
        settled(hooked.api, hook, state="delivered")
        assert [each["data"]["experiment"] for each in receiver.events(2)[1:]] == [later.id]
        assert health(hooked, hook)["status"] == "healthy"


def test_a_message_that_still_waits_for_a_disabled_webhook_is_given_up(hooked):
    with Receiver(503, Retry_After=600) as receiver:
        hook = queue_three(hooked, receiver)
        wait_for(lambda: health(hooked, hook)["status"] == "throttled")
        execute(hooked.database, "UPDATE webhooks SET disabled = true")
        wait_for(lambda: states(hooked, hook) == ["failed"] * 3)
        assert len(receiver.received) == 1


@pytest.mark.parametrize("asked", ["nothing", "seconds", "a date"])
def test_an_overloaded_receiver_is_sent_no_message_until_its_pause_ends(hooked, asked, monkeypatch):
    monkeypatch.setattr(webhook_health, "PAUSES", (600,))
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=600), usegmt=True)
    status, wait = {"nothing": (429, ""), "seconds": (503, 600), "a date": (503, date)}[asked]
    with Receiver(status, Retry_After=wait) as receiver:
        hook = queue_three(hooked, receiver)
        until = wait_for(lambda: health(hooked, hook)["throttled_until"])
        hooked.advance(400)
        assert next_message(hooked, hook) is None
        waiting = deliveries(hooked.api, hook)
        assert [each["attempts"] for each in waiting] == [0, 0, 1]
        assert {each["next_attempt_at"] for each in waiting} == {until}
        hooked.advance(201)
        wait_for(lambda: states(hooked, hook) == ["delivered"] * 3)


def test_a_receiver_that_always_fails_is_disabled(hooked, monkeypatch):
    # The rests between attempts take real time. test_shares.py checks them.
    monkeypatch.setattr(dispatcher, "RESTS", (0,))
    with Receiver(*[500] * 99) as receiver:
        hook = subscribe(hooked.api, receiver.url, **STOPS)
        ok(hooked.api.create().post("stop"))
        for failures, wait in enumerate(BACKOFF, 1):
            wait_for(lambda failures=failures: health(hooked, hook)["failures"] >= failures)
            assert health(hooked, hook)["status"] == "failing"
            hooked.advance(1.2 * wait)
        assert wait_for(lambda: health(hooked, hook)["disabled_reason"]) == "failing"
        ok(hooked.api.create().post("stop"))
        assert states(hooked, hook) == ["failed"]


def after(*attempts):
    """The webhook after attempts that are given as (day, status)."""
    webhook = NEW
    for day, status in attempts:
        attempt = Attempt(status, None if status == 204 else "It failed.")
        webhook = after_attempt(webhook, attempt, (1 + day) * DAY)
    return webhook


def test_it_takes_both_three_days_and_ten_failures_with_no_success_between():
    assert after(*[(0, 500)] * 9, (3, 500)).disabled
    assert not after(*[(0, 500)] * 99, (2, 500)).disabled
    assert not after((0, 500), (30, 500)).disabled
    assert not after(*[(0, 500)] * 9, (1, 204), *[(3, 500)] * 20).disabled


def test_the_pause_grows_with_the_failures_and_has_a_limit():
    pauses = [after(*[(0, 502)] * count).paused_until - DAY for count in range(1, 6)]
    assert pauses == [seconds * SECOND for seconds in (5, 15, 60, 300, 300)]
    assert after((0, 500)).paused_until is None
    assert after_attempt(NEW, Attempt(429, "It failed.", math.inf), 0).paused_until == DAY


@pytest.mark.parametrize(
    "form", ["%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y"]
)
def test_retry_after_may_be_a_date_in_any_of_its_three_forms(form):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    assert seconds_to_wait(tomorrow.strftime(form)) == pytest.approx(86_400, abs=600)


@pytest.mark.parametrize("value", [None, "", "-5", "nan", "²", "Sun, 06 Nov 1994 08:49:37 GMT"])
def test_a_retry_after_that_is_past_or_malformed_asks_for_no_wait(value):
    assert seconds_to_wait(value) == 0


def test_a_test_message_is_signed_tried_once_and_never_queued_twice(hooked):
    with Receiver(500) as receiver, Client(hooked.url, api_key="root-secret") as client:
        receiver.gate.clear()
        hook = subscribe(hooked.api, receiver.url, **STOPS)
        assert hook["health"]["status"] == "unknown"
        assert client.test_webhook(hook["id"])["id"] == client.test_webhook(hook["id"])["id"]
        receiver.gate.set()
        assert settled(hooked.api, hook, state="failed")["attempts"] == 1
        assert health(hooked, hook)["status"] == "failing"
        settled(hooked.api, hook, id=client.test_webhook(hook["id"])["id"], state="delivered")
    headers, body = receiver.received[-1]
    event = Webhook(hook["secret"]).verify(body, headers)
    assert (event["type"], event["data"]) == ("webhook.test", {"webhook": hook["id"]})
