"""Simulated conversions that arrive before their windows close."""

import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks import windows
from benchmarks.validity import DELTA, exceeds_delta
from trackstop.kinds.comparison.simulation.early import EarlyRewards
from trackstop.planning.characteristics import Simulation, characteristics

LIVE = {"arms": ["a", "b", "c"], "window": {"seconds": 86_400}}
REQUEST = {"design": LIVE, "means": [0.2, 0.19, 0.05], "delay": 6000, "runs": 20, "batch_size": 600}


def counts(design=LIVE, **fields):
    request = REQUEST | {"design": design | {"max_observations": 6000}} | fields
    return np.array(characteristics(Simulation(**request)).mean_counts)


def test_early_conversions_steer_the_first_window():
    assert counts() == pytest.approx(2000, rel=0.03)
    assert counts(early_share=0.7)[2] < 1400
    assert counts(early_share=[0.1, 0.7, 0.7]).argmin() == 0


def test_every_unit_counts_once_beside_guardrails_and_a_covariate():
    refund = {"name": "refund", "direction": "minimize", "margin": 0.05}
    design = LIVE | {"metrics": [refund], "covariate": {"low": 0, "high": 1}}
    more = {"metrics": {"refund": [0.1] * 3}, "r_squared": 0.02, "runs": 3}
    assert counts(design, early_share=0.5, **more).sum() == pytest.approx(6000)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"early_share": 1.5}, "less than or equal to 1"),
        ({"early_share": [0.5, 0.5]}, "one for each of the 3 arms"),
        ({"early_share": 0.5, "delay": 0}, "needs a delay"),
        ({"early_share": 0.5, "design": {"arms": LIVE["arms"]}}, "give the design a window"),
    ],
)
def test_a_share_that_cannot_be_simulated_is_refused(fields, cause):
    with pytest.raises(ValidationError, match=cause):
        Simulation(**REQUEST | fields)


def slow_arm_eliminated(**design):
    """Of 300 runs in which a tied arm shows none of its conversions early."""
    design |= {"delta": DELTA, "max_observations": 12_000}
    return int(
        windows.run(windows.TIED, 3000, 1000, [0, 1, 1], 300, 0, **design).eliminated[:, 0].sum()
    )


@pytest.mark.slow
@pytest.mark.parametrize("sampling", ["tracking", "thompson"])
@pytest.mark.parametrize("stopping", ["betting", "chernoff"])
def test_a_slow_arm_is_eliminated_in_at_most_delta_of_runs(sampling, stopping):
    wrong = slow_arm_eliminated(sampling={"rule": sampling}, stopping={"rule": stopping})
    assert not exceeds_delta(wrong, 300)


@pytest.mark.slow
def test_counting_only_what_came_early_would_be_caught(monkeypatch):
    opened = EarlyRewards.open

    def losing_the_late(self, batch, *, prompt):
        batch.sums[:] *= prompt
        opened(self, batch, prompt=prompt)

    monkeypatch.setattr(EarlyRewards, "open", losing_the_late)
    assert exceeds_delta(slow_arm_eliminated(), 300)


@pytest.mark.slow
def test_open_windows_save_visitors_and_a_slow_best_arm_costs_few():
    def visitors(shares):
        return windows.run(windows.SIX, 60_000, 6000, shares, 300, 0).counts.sum(axis=1).mean()

    closed = visitors(())
    assert visitors([0.7] * 6) < 0.93 * closed
    assert visitors([0.3] + [0.7] * 5) < 1.05 * closed
