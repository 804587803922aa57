"""A space whose points have all been taken, while its best point is not among them."""

import numpy as np
import pytest

from tests.support.servers import ok, problem, wait_for
from tests.support.spaces import create, differences, hill
from trackstop.kinds.space.surrogate.space.space import MOST_POINTS

RANGE = {"x": {"low": 0, "high": 10}}


def filled(api, **design):
    """With the middle of the range, which every space starts with, these are all its points."""
    experiment, random = create(api, RANGE, **design), np.random.default_rng(0)
    points = [{"x": (n + 0.25) / 100} for n in range(MOST_POINTS - 1)]
    experiment.tell_many([{"point": x, "reward": hill(x) + 0.1 * random.normal()} for x in points])
    wait_for(lambda: experiment.decision()["recommendation"])
    return experiment


def check_recommendation(server, experiment, points):
    decision, names = experiment.decision(), experiment.column("name")
    assert decision["point"]["x"] == pytest.approx(7, abs=0.5)
    assert (len(names), names[-1]) == (points, decision["recommendation"])
    assert experiment.ask()["point"] == decision["point"]
    experiment.tell_many([{"point": decision["point"], "reward": 1}])
    problem(
        experiment.post("observations", {"point": {"x": 1}, "reward": 0}), 409, "too_many_points"
    )
    assert experiment.exported()[-1]["record"] == "end"
    assert ok(experiment.get("surface"))["mean"]
    assert differences(server, experiment) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "reason"),
    [({}, "converged"), ({"goal": {"epsilon": 0}, "max_observations": MOST_POINTS - 1}, "budget")],
)
def test_a_full_space_stops_by_itself(server, design, reason):
    experiment = filled(server.api, on_stop="recommendation", **design)
    assert wait_for(lambda: experiment.decision()["reason"]) == reason
    check_recommendation(server, experiment, MOST_POINTS + 1)


@pytest.mark.slow
def test_a_full_space_can_be_stopped_by_hand_again_and_again(server):
    experiment = filled(server.api, on_stop="recommendation", min_observations=10_000)
    for stops in (1, 2):
        first = ok(experiment.post("stop"))["recommendation"]
        check_recommendation(server, experiment, MOST_POINTS + stops)
        ok(experiment.post("reopen", {"note": "more data"}))
        asked = experiment.ask_many(40)
        experiment.tell_many(
            [{"assignment_id": a["id"], "reward": hill(a["point"])} for a in asked]
        )
        assert len(experiment.column("name")) == MOST_POINTS + stops
        wait_for(lambda first=first: experiment.decision()["recommendation"] != first)
