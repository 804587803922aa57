"""Evaluations that give no value."""

import numpy as np
import pytest

from tests.support.servers import ok, problem
from tests.support.spaces import create, differences, hill, upload

RANGE = {"x": {"low": 0, "high": 10}}


def tuned(api, crashes, function, report, seed=1):
    """Ask 60 times. Gives the experiment, and the share of its asks that crashed."""
    design = {"reward": {"family": "gaussian"}, "goal": {}, "max_observations": 60}
    experiment, random = create(api, RANGE, seed=seed, **design), np.random.default_rng(seed)
    crashed = []
    for _ in range(60):
        job = experiment.ask()
        crashed.append(crashes(job["point"], random))
        if not crashed[-1]:
            experiment.tell(job, random.normal(function(job["point"]), 0.02))
        elif report == "failed":
            ok(experiment.post("observations", {"assignment_id": job["id"], "failed": True}), 201)
        else:
            experiment.correct(assignment_id=job["id"], void=True)
    return experiment, np.mean(crashed)


@pytest.mark.slow
@pytest.mark.parametrize("report", ["failed", "void"])
def test_the_search_leaves_a_promising_region_that_crashes(server, report):
    experiment, share = tuned(
        server.api, lambda point, _: point["x"] > 6, lambda point: point["x"] / 10, report
    )
    decision = experiment.decision()
    assert share < 1 / 3
    assert 5 < decision["point"]["x"] <= 6
    assert decision["reason"] == ("budget" if report == "failed" else None)
    assert differences(server, experiment) == []


@pytest.mark.slow
def test_crashes_that_strike_anywhere_do_not_drive_it_from_the_best_point(api):
    experiment, _ = tuned(api, lambda _, random: random.random() < 0.15, hill, "failed")
    assert hill(experiment.decision()["point"]) > 0.95


@pytest.mark.parametrize("window", [None, {"seconds": 60}])
def test_a_failure_counts_once_uses_the_budget_and_gives_way_to_a_reward(server, window):
    experiment = create(server.api, max_observations=3, window=window)
    first, second = ({"assignment_id": job["id"]} for job in experiment.ask_many(2))
    stored = ok(experiment.post("observations", first | {"failed": True}), 201)
    assert (stored["decision"]["observations"], stored["decision"]["pending"]) == (0, 1)
    again = ok(experiment.post("observations", first | {"failed": True}), 200)
    assert (again["id"], again["duplicate"]) == (stored["id"], True)
    assert [job["id"] is None for job in experiment.ask_many(2)] == [False, True]
    assert [row["detail"] for row in experiment.exported() if row["record"] == "event"] == [
        {"failed": True}
    ]
    assert differences(server, experiment) == []
    ok(experiment.post("observations", second | {"reward": 1}), 201)
    problem(experiment.post("observations", second | {"failed": True}), 409, "reward_conflict")
    ok(experiment.post("observations", first | {"reward": 0.5}), 201)
    server.advance(100)
    experiment.ask()
    assert sum(experiment.column("sum")) == 1.5
    assert differences(server, experiment) == []


def test_a_search_in_which_everything_fails_ends_with_no_point(server):
    experiment = create(server.api, max_observations=4)
    by_point = [{"point": job["point"], "failed": True} for job in experiment.ask_many(4)]
    decision = experiment.tell_many(by_point)["decision"]
    assert (decision["reason"], decision["point"], decision["pending"]) == ("budget", None, 0)
    assert "4 failures" in decision["summary"]
    assert differences(server, experiment) == []


def test_a_failure_can_be_voided_and_is_left_out_of_an_import(server):
    experiment = create(server.api, max_observations=5)
    rows = [{"point": {"x": 1}, "failed": True, "id": "run"}, {"point": {"x": 2}, "reward": 1}]
    assert experiment.tell_many(rows)["accepted"] == 2
    assert experiment.tell_many(rows[:1])["duplicates"] == 1
    ok(experiment.get("observations"))
    export = experiment.get("export", format="csv").content
    assert ok(upload(create(server.api), export), 201)["accepted"] == 1
    assert (
        "failure" not in experiment.correct(observation_id="run", void=True)["decision"]["summary"]
    )
    assert differences(server, experiment) == []


def test_only_a_space_takes_a_failure_and_never_with_a_reward(api):
    problem(api.create().post("observations", {"arm": "a", "failed": True}), 422, "not_a_space")
    both = {"point": {"x": 1}, "failed": True, "reward": 0}
    assert "has no reward" in problem(create(api).post("observations", both), 422)["detail"]
