"""The client's calls for the event stream."""

import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest

from tests.support.servers import Threaded
from trackstop.client import Client, transport
from trackstop.client.calls import events
from trackstop.traffic.events import listing

PAID = {"type": "track", "userId": "ann", "event": "Paid"}


@pytest.fixture(autouse=True)
def _no_waits(monkeypatch):
    monkeypatch.setattr(transport, "time", SimpleNamespace(sleep=lambda seconds: None))


class LosesEveryOtherAnswer(httpx.HTTPTransport):
    def __init__(self):
        super().__init__(verify=False)
        self.bodies = []

    def handle_request(self, request):
        self.bodies.append(request.content)
        response = super().handle_request(request)
        if len(self.bodies) % 2:
            response.read()
            raise httpx.ReadError("lost")
        return response


def test_a_wrong_clock_is_corrected_and_a_retry_is_stamped_afresh(database, monkeypatch):
    start = datetime(2020, 1, 1, tzinfo=UTC)
    times = (start + timedelta(minutes=minute) for minute in range(9))
    monkeypatch.setattr(events, "datetime", SimpleNamespace(now=lambda zone: next(times)))
    network = LosesEveryOtherAnswer()
    with Threaded(database) as server, Client(server.url, transport=network) as client:
        client.send([PAID | {"messageId": None, "timestamp": None}])
        (stored,) = client.events()
    at, received = (datetime.fromisoformat(stored[name]) for name in ("at", "received_at"))
    assert received - at == timedelta(minutes=1)
    first, second = (json.loads(body)["batch"][0] for body in network.bodies[:2])
    assert first["sentAt"] < second["sentAt"]


def test_a_narrowed_list_goes_on_past_a_page_with_no_match(database, monkeypatch):
    monkeypatch.setattr(listing, "MOST_SEARCHED", 2)
    with Threaded(database) as server, Client(server.url) as client:
        client.send([PAID])
        client.send([PAID | {"event": "Viewed"}] * 5)
        assert [each["event"] for each in client.events(event="Paid")] == ["Paid"]


def test_a_readmission_whose_answer_was_lost_succeeds(server):
    with Client(server.url, transport=LosesEveryOtherAnswer()) as client:
        client.exclude(["staff-17"], "She works here.")
        client.readmit("staff-17")
        assert "staff-17" not in [each["unit"] for each in client.exclusions()]


def test_a_text_is_not_taken_for_a_list_of_its_letters():
    with Client(transport=httpx.MockTransport(lambda request: pytest.fail("sent"))) as client:
        for call in (
            lambda: client.exclude("staff-17", "She works here."),
            lambda: client.experiment("trial").start_expansion("12", 6, "More"),
            lambda: client.experiment("trial").start_expansion(["12"], 6, "More", strata="lung"),
        ):
            with pytest.raises(TypeError, match="give a list"):
                call()
