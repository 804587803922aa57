import json
import random
from datetime import timedelta

from scipy.special import bdtrc

from tests.support.records import assert_verified
from tests.support.servers import Handle, Threaded, Timeless, ok, problem, wait_for
from trackstop.experiments.commands import closing
from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.manage import CatchUp
from trackstop.experiments.runtime.writer import BACKLOG_BESIDE_CALLERS, Writer
from trackstop.experiments.schemas.clock import SECOND, as_datetime

HOUR = 3600


def test_rewards_and_silences_count_together_when_the_window_closes(server):
    experiment = server.api.create(
        window={"seconds": HOUR}, sampling={"rule": "uniform"}, stopping={"rule": "chernoff"}
    )
    first, second = sorted(map(experiment.ask, "uv"), key=lambda each: each["arm"])
    assert ok(experiment.post("observations", {"unit": first["unit"], "reward": 1}), 201)["stored"]
    tag = experiment.get("decision").headers["etag"]
    server.advance(1.09 * HOUR)
    assert experiment.column("pending") == [1, 1]
    server.advance(0.02 * HOUR)
    assert experiment.get("decision").headers["etag"] != tag
    assert (experiment.column("mean"), experiment.column("pending")) == ([1, 0], [0, 0])
    ok(experiment.post("observations", {"assignment_id": first["id"], "reward": 1}), 200)
    late = experiment.post("observations", {"assignment_id": second["id"], "reward": 1})
    problem(late, 409, "window_closed")
    experiment.correct(assignment_id=second["id"], reward=1)
    assert (experiment.column("mean"), experiment.column("observations")) == ([1, 1], [1, 1])


def test_the_grace_accepts_only_rewards_that_occurred_in_time(server):
    experiment = server.api.create(window={"seconds": HOUR, "grace_seconds": HOUR})
    body = {"assignment_id": experiment.ask()["id"], "reward": 1}
    start = as_datetime(server.clock())
    server.advance(1.5 * HOUR)

    def at(hours):
        return body | {"occurred_at": (start + timedelta(hours=hours)).isoformat()}

    for outside in (body, at(1.1), at(-0.5)):
        problem(experiment.post("observations", outside), 409, "outside_window")
    ok(experiment.post("observations", at(0.9)), 201)


def test_a_window_refuses_rewards_by_arm(api):
    refused = api.create(window={"seconds": 1}).post("observations", {"arm": "a", "reward": 1})
    problem(refused, 422, "assignment_required")


def test_windows_close_after_downtime_with_no_request_and_in_bounded_steps(database, monkeypatch):
    counts, close = [], closing._close

    def counted(experiment, *step):
        effect = close(experiment, *step)
        counts.append(experiment.ledger.observations)
        return effect

    monkeypatch.setattr(closing, "STEP", 100)
    monkeypatch.setattr(closing, "_close", counted)
    with Threaded(database) as server:
        server.api.create(id="w", window={"seconds": HOUR}, max_observations=450).ask_many(450)
    later = Threaded(database)
    later.offset = 2 * HOUR * SECOND
    with later:
        experiment = Handle(later.api, "w")
        wait_for(lambda: experiment.decision()["stop"])
        assert experiment.decision()["observations"] == 450
    assert counts == [100, 200, 300, 400, 450]


def test_an_arm_that_converts_sooner_gains_nothing(server):
    """Counted on arrival, the fast arm would lead by 30 points in every run."""
    chance, runs, delta, slow = random.Random(5), 12, 0.05, []
    experiments = [
        server.api.create(
            ["fast", "slow"], id=f"r{n}", window={"seconds": 24 * HOUR}, min_seconds=0
        )
        for n in range(runs)
    ]
    for _ in range(4):
        for experiment in experiments:
            converts = [
                each for each in experiment.ask_many(200) if each["id"] and chance.random() < 0.3
            ]
            batches = {
                arm: [
                    {"assignment_id": each["id"], "reward": 1}
                    for each in converts
                    if each["arm"] == arm
                ]
                for arm in ("fast", "slow")
            }
            experiment.tell_many(batches["fast"])
            slow.append((server.offset + 20 * HOUR * SECOND, experiment, batches["slow"]))
        server.advance(10 * HOUR)
        while slow and slow[0][0] <= server.offset:
            _, experiment, batch = slow.pop(0)
            experiment.tell_many(batch)
    decisions = [experiment.decision() for experiment in experiments]
    assert all(decision["observations"] >= 200 for decision in decisions)
    wins = sum(each["confident"] and each["recommendation"] == "fast" for each in decisions)
    assert bdtrc(wins - 1, runs, delta) > 0.001


def conversions_only(server, **design):
    """Only the conversions are posted: 10% of a's units, and 40% of b's."""
    experiment = server.api.create(sampling={"rule": "uniform"}, **design)
    asked = experiment.ask_many(600)
    by_arm = {arm: [each for each in asked if each["arm"] == arm] for arm in "ab"}
    converted = by_arm["a"][:30] + by_arm["b"][:120]
    experiment.tell_many([{"assignment_id": each["id"], "reward": 1} for each in converted])
    return experiment, by_arm


def test_posting_only_conversions_asks_for_a_window_which_counts_the_earlier_units(server):
    experiment, _ = conversions_only(server)
    server.advance(25 * HOUR)
    (warning,) = experiment.decision()["warnings"]
    assert (warning["code"], experiment.decision()["stop"]) == ("missing_outcomes", False)
    (patch,) = (each["patch"] for each in warning["fixes"] if "window" in each["patch"])
    experiment.change(**patch)
    server.advance(2 * HOUR)
    decision = experiment.decision()
    assert (decision["confident"], decision["recommendation"]) == (True, "b")
    assert (experiment.column("mean"), decision["warnings"]) == ([0.1, 0.4], [])
    assert_verified(server.database)


def test_a_window_that_is_given_later_closes_what_is_due_and_then_works_like_any_other(server):
    experiment, old = conversions_only(server, min_observations=10**6)
    server.advance(2 * HOUR)
    recent, silent = experiment.ask_many(2)
    changed = experiment.change(window={"seconds": HOUR})
    assert (changed["decision"]["observations"], changed["decision"]["pending"]) == (600, 2)
    assert changed["design"]["window"]["seconds"] == HOUR
    late = {"assignment_id": old["a"][-1]["id"], "reward": 1}
    problem(experiment.post("observations", late), 409, "window_closed")
    experiment.tell(recent, 1)
    experiment.tell(experiment.ask(), 1)
    assert sum(experiment.column("sum")) == 151
    assert_verified(server.database)
    server.advance(2 * HOUR)
    assert (sum(experiment.column("sum")), experiment.decision()["observations"]) == (152, 603)
    (record,) = ok(experiment.get("assignments", assignment_id=silent["id"]))["items"]
    assert (record["pending"], record["reward"]) == (False, 0)
    assert sum(row["count"] for row in experiment.exported() if row["counted"]) == 603
    for other in ({"seconds": 5}, None):
        problem(server.api.patch(experiment.path, json={"window": other}), 409, "window_is_fixed")
    assert_verified(server.database)


def test_a_window_is_refused_where_it_would_count_something_twice(api):
    by_arm = api.create()
    by_arm.feed(**{by_arm.ask()["arm"]: [1]})
    problem(api.patch(by_arm.path, json={"window": {"seconds": 5}}), 409, "outcomes_by_arm")
    repeated = api.create(reward={"family": "poisson"}, metrics=[{"name": "kept"}])
    asked = repeated.ask()
    repeated.tell(asked, 3)
    repeated.tell(asked, 3, metrics={"kept": 1})
    summed = {"window": {"seconds": 5, "aggregate": "sum"}}
    problem(api.patch(repeated.path, json=summed), 409, "posts_may_repeat")


def test_a_backlog_closes_in_smaller_steps_while_callers_are_writing(database):
    with Timeless(database) as server:
        backlog = server.api.create(window={"seconds": HOUR})
        backlog.ask_many(1000)
        writer, later = (
            Writer(server.service.database, lambda: later),
            server.clock() + 2 * HOUR * SECOND,
        )
        (beside,) = writer.write([Assign(backlog.id, [None]), CatchUp(backlog.id)])[1:]
        later += 2 * SECOND
        (alone,) = writer.write([CatchUp(backlog.id)])
    counts = [json.loads(reply.body)["observations"] for reply in (beside, alone)]
    assert counts == [BACKLOG_BESIDE_CALLERS, 1000]
