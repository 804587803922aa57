import random
from datetime import timedelta

from scipy.special import bdtrc

from tests.support.servers import Handle, Threaded, ok, problem, wait_for
from trackstop.experiments.experiment import timeouts
from trackstop.experiments.schemas.clock import SECOND, as_datetime

HOUR = 3600


def test_rewards_and_silences_count_together_when_the_window_closes(server):
    experiment = server.api.create(window={"seconds": HOUR})
    first, second = experiment.ask("u"), experiment.ask("v")
    assert ok(experiment.post("observations", {"unit": "u", "reward": 1}), 201)["stored"]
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
    monkeypatch.setattr(timeouts, "STEP", 100)
    with Threaded(database) as server:
        server.api.create(id="w", window={"seconds": HOUR}, max_observations=450).ask_many(450)
    later = Threaded(database)
    later.offset = 2 * HOUR * SECOND
    with later:
        experiment = Handle(later.api, "w")
        wait_for(lambda: experiment.decision()["stop"])
        looks = [item["observations"] for item in ok(experiment.get("history"))["items"]]
    assert looks == [100, 200, 300, 400, 450]


def test_an_arm_that_converts_sooner_gains_nothing(server):
    """Counted on arrival, the fast arm would lead by 30 points in every run."""
    chance, runs, delta, slow = random.Random(5), 12, 0.05, []
    experiments = [
        server.api.create(["fast", "slow"], window={"seconds": 24 * HOUR}) for _ in range(runs)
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


def test_posting_only_conversions_without_a_window_is_warned_of(api):
    experiment = api.create()
    asked = experiment.ask_many(100)
    experiment.tell_many([{"assignment_id": each["id"], "reward": 1} for each in asked[:10]])
    assert "window" in experiment.warnings()["only_conversions"]
    experiment.tell(asked[10], 0)
    assert experiment.warnings() == {}
