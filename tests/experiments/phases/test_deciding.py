"""Every kind of comparison decides a later phase, in which a retired arm never has any data."""

import numpy as np
import pytest

from tests.support.comparisons import decide
from tests.support.phases import start, verified

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)
RATES = {"a": 0.3, "b": 0.1, "d": 0.8}
GUARDRAIL = {"name": "crash", "direction": "minimize", "margin": 0.3}


@pytest.mark.parametrize(
    "design",
    [
        {"window": {"seconds": 60}, "stopping": {"rule": "betting"}},
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in (
                {"goal": {"kind": "control", "control": "a"}},
                {"goal": {"kind": "top", "count": 2}},
                {"metrics": [GUARDRAIL]},
                {"reward": {"family": "gaussian"}},
                {"reward": {"family": "numeric"}, "min_observations": 300},
                {"sampling": {"rule": "racing"}},
                {"sampling": {"rule": "thompson"}, "goal": {"epsilon": 0.05}},
                {"stopping": {"rule": "chernoff", "threshold": "informational"}},
            )
        ),
    ],
    ids=str,
)
def test_the_new_arm_wins_and_the_retired_one_is_never_drawn(server, design):
    experiment, random = server.api.create("abc", **design), np.random.default_rng(0)
    start(experiment, design={"arms": list(RATES)})
    metrics = {"metrics": {"crash": 0}} if "metrics" in design else {}
    is_normal = design.get("reward") == {"family": "gaussian"}
    for _ in range(30):
        rows = []
        for asked in experiment.ask_many(150):
            rate = RATES[asked["arm"]]
            reward = random.normal(rate, 0.4) if is_normal else int(random.random() < rate)
            rows.append({"assignment_id": asked["id"], "reward": reward} | metrics)
        experiment.tell_many(rows)
        server.advance(70)
        if (decision := experiment.decision())["stop"]:
            break
    assert (decision["confident"], decision["recommendation"]) == (True, "d")
    assert decision["warnings"] == []
    assert experiment.read()["arms"][3]["difference"]["low"] is not None
    verified(server, experiment)


def test_a_retired_arm_takes_no_share_of_a_fixed_budget(server):
    """The gap is 2.5 standard errors. With δ shared among three claims, the last look needs 2.3."""
    design = {"stopping": {"rule": "group_sequential"}, "max_observations": 20_000}
    experiment = server.api.create("abcd", **design)
    start(experiment, design={"arms": ["a", "b"]})
    decision = decide(experiment, "all", {"a": (10_000, 1000), "b": (10_000, 1109)})
    assert (decision["confident"], decision["recommendation"]) == (True, "b")
