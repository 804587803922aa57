"""What the table holds of the units whose windows are still open."""

from tests.support.records import assert_verified, differences, execute
from tests.support.servers import Threaded, ok
from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.store import Store

HOUR = 3600
SHOP = {
    "reward": {"family": "bounded", "low": 0, "high": 100},
    "window": {"seconds": HOUR, "grace_seconds": 0, "aggregate": "sum"},
    "metrics": [
        {"name": "refund", "reward": {"family": "bernoulli"}},
        {"name": "latency", "reward": {"family": "numeric"}, "default_reward": None},
    ],
}


def moments_of(server, experiment):
    with server.service.database.snapshot() as queries:
        by_arm = load(Store(queries, server.clock()), experiment.id).ledger.moments()
    return Moments().add(by_arm[0]).add(by_arm[1])


def buy(experiment, unit, order, amount, **more):
    body = {"unit": unit, "id": order, "reward": amount, **more}
    ok(experiment.post("observations", body), 201)


def test_open_windows_are_kept_apart_until_they_close(database):
    with Threaded(database) as server:
        experiment = server.api.create(**SHOP)
        asked = {unit: experiment.ask(unit) for unit in "uvwx"}
        buy(experiment, "u", "1", 30, metrics={"refund": 1, "latency": 7})
        buy(experiment, "w", "2", 5)
        experiment.correct(assignment_id=asked["w"]["id"], void=True)
        server.advance(HOUR / 2)
        buy(experiment, "u", "3", 90)
        buy(experiment, "v", "4", 2.5)
        held = moments_of(server, experiment)
        assert held.tally("0.early") == (3, 102.5, 10_006.25)
        assert (held.tally("1.early"), held.tally("2.early")) == ((3, 1, 1), (1, 7, 49))
        assert (held.tally(0).size, experiment.decision()["observations"]) == (0, 0)
        assert_verified(database)

        server.advance(HOUR / 2 + 1)
        assert experiment.decision()["observations"] == 3
        held = moments_of(server, experiment)
        assert not [name for name in held if "early" in name]
        assert held.tally(0) == (3, 102.5, 10_006.25)
        # A quarter of u's amount was known all the time and the rest for half of it, as was v's.
        assert held.tally("0.promptness") == (2, 12 + 10, 12**2 + 10**2)
    assert_verified(database)


def test_verify_recounts_open_windows(database):
    with Threaded(database) as server:
        experiment = server.api.create(**SHOP)
        experiment.ask("u")
        buy(experiment, "u", "1", 30)
    execute(database, "UPDATE cells SET content = replace(content, 'early.sum', 'early.lost')")
    assert any("reward early.sum is stored as 0" in each for each in differences(database))
