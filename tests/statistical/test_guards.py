"""Guardrails, covariates and the budgeted rule keep their error where it is easiest to lose."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import ndtr

from benchmarks import covariates, guardrails
from benchmarks.measure import scenario
from benchmarks.validity import DELTA, NUDGE, exceeds_delta
from trackstop.planning.simulators import simulate
from trackstop.simulation.traffic import Traffic

RUNS = 200
ARGS = SimpleNamespace(runs=RUNS, seed=1, growth=0.15)


def wrong_runs(name, delta):
    means, rails, design = guardrails.TRAPS[name]
    case = guardrails.guarded(means, rails, delta=delta, **design)
    endings, confident = guardrails.ended(case, ARGS, 30_000)
    return (confident & case.wrong(endings.answer)).sum()


@pytest.mark.slow
@pytest.mark.parametrize("name", guardrails.TRAPS)
def test_a_guarded_answer_is_wrong_in_at_most_delta_of_runs(name):
    assert not exceeds_delta(wrong_runs(name, DELTA), RUNS)


def test_a_guardrail_with_five_times_the_error_is_caught():
    assert exceeds_delta(wrong_runs("Tied on both", 5 * DELTA), RUNS)


@pytest.mark.parametrize("name", covariates.CASES)
def test_a_covariate_whose_mix_drifts_keeps_the_error(name):
    design, means, sd = covariates.CASES[name]
    tied = covariates.set_up(design | {"delta": DELTA}, (means[1] + NUDGE, means[1]), sd, 0.5)
    traffic = Traffic(growth=0.1, horizon=12_000, drift=covariates.MIX)
    endings = simulate(tied.design, covariates.DriftingMix(tied), RUNS, 1, traffic)
    assert not exceeds_delta((endings.ended("confident") & tied.wrong(endings.answer)).sum(), RUNS)


def named_first(rates, budget, batch):
    case = scenario(
        rates, stopping={"rule": "group_sequential"}, max_observations=budget, delta=DELTA
    )
    endings = simulate(case.design, case, 1000, 1, Traffic(batch))
    return (endings.ended("confident") & endings.answer[:, 0]).sum()


@pytest.mark.parametrize(("rate", "budget"), [(0.1, 20_000), (0.005, 5000), (0.5, 200)])
def test_group_sequential_keeps_its_error_at_a_tie(rate, budget):
    assert not exceeds_delta(named_first((rate, rate), budget, budget // 50), 1000)


def test_group_sequential_has_nearly_the_power_of_a_fixed_size_test():
    """A one-sided test at 10% has a power of 80% at this size."""
    assert named_first((0.11, 0.1), 16_900, 338) > 720


@pytest.mark.parametrize("alpha", [0.3, 0.05, 0.001, 1e-8])
def test_the_budgeted_rules_two_lines_together_spend_alpha(alpha):
    design = scenario((0, 1), stopping={"rule": "group_sequential"}, max_observations=100).design

    def line(total):
        def surplus(height):
            evidence = design.stopper.weigh_score(design.question, height, 25, 100, total, 2)
            return evidence + np.log(alpha)

        return brentq(surplus, 0.01, 10)

    early, last = line(99), line(100)
    assert 2 * ndtr(-early) == pytest.approx(0.9 * alpha)
    assert 0.99 * alpha < ndtr(-last) + ndtr(last - 2 * early) <= alpha * (1 + 1e-9)
