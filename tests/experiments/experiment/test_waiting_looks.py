"""A reply counts at once, although its look may wait. Every read takes that look first."""

import pytest

from tests.support.records import assert_verified, stored
from tests.support.servers import Timeless, ok
from trackstop.storage.rows import StateRow


@pytest.fixture
def server(database):
    with Timeless(database) as running:
        yield running


def is_waiting(server, experiment):
    return bool(stored(server.database, experiment.id, StateRow)[0].stale)


def overtaken(server):
    """An experiment in which b has taken the lead since the last look."""
    experiment = server.api.create()
    assert experiment.feed(a=[0, 1] * 200 + [1], b=[0, 1] * 200)["recommendation"] == "a"
    pending = len(experiment.ask_many(3))
    for count in (802, 803, 804):
        reply = experiment.tell_many([{"arm": "b", "reward": 1}])["decision"]
        assert (reply["observations"], reply["recommendation"]) == (count, "a")
        assert reply["pending"] <= pending
    assert is_waiting(server, experiment)
    return experiment, reply


def test_a_replys_counts_are_exact_and_a_read_reflects_everything(server):
    experiment, reply = overtaken(server)
    assert_verified(server.database)
    decision = experiment.decision()
    assert (reply["observations"], reply["pending"]) == (804, sum(experiment.column("pending")))
    at_once = server.api.create().feed(a=[0, 1] * 200 + [1], b=[0, 1] * 200 + [1] * 3)
    assert (decision["recommendation"], decision["statistic"]) == ("b", at_once["statistic"])
    assert not is_waiting(server, experiment)


READS = {
    "experiment": lambda e: e.read()["decision"],
    "list": lambda e: ok(e.api.get("/v1/experiments"))["items"][0]["decision"],
    "overview": lambda e: ok(e.api.get("/v1/overview"))["items"][0]["decision"],
    "export": lambda e: e.exported()[-1],
    "stop": lambda e: ok(e.post("stop")),
    "change": lambda e: e.change(name="Renamed")["decision"],
}


@pytest.mark.parametrize("read", READS)
def test_no_read_shows_an_older_finding(server, read):
    assert READS[read](overtaken(server)[0])["recommendation"] == "b"


def test_another_replica_takes_the_look_for_its_reader(server):
    experiment, _ = overtaken(server)
    with Timeless(server.database) as replica:
        assert ok(replica.api.get(f"{experiment.path}/decision"))["recommendation"] == "b"


def test_the_look_comes_within_seconds_with_no_request(server):
    experiment, _ = overtaken(server)
    server.advance(6)
    assert not is_waiting(server, experiment)
    assert_verified(server.database)
