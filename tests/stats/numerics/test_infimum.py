"""The certified infimum is never above the true one, and never far below it."""

import numpy as np
import pytest

from tests.stats.brute_force import least_log_mixture
from tests.stats.parts import (
    FAMILIES,
    RULES,
    data_of,
    design_of,
    designs,
    drawn,
    label,
    totals_of,
)
from trackstop.stats.numerics.arrays import quiet
from trackstop.stats.numerics.infimum import CELL_TOLERANCE, cell_minimum, convex_minimum, tolerance
from trackstop.stats.stopping.mixture import WITNESSES, pair_evidence, witnesses


def random_totals(family, random, runs, arms):
    """Counts up to 1e9 and ratios up to 1000:1, with means a few standard errors apart."""
    counts = np.ceil(10 ** (random.uniform(0, 6, (runs, 1)) + random.uniform(0, 3, (runs, arms))))
    level = np.where(random.random((runs, 1)) < 0.5, 0.3, 10 ** random.uniform(-4, 0, (runs, 1)))
    noise = random.normal(size=counts.shape) * np.sqrt(level / counts.min(axis=1, keepdims=True))
    return drawn(family, random, counts, np.clip(level + 4 * noise, 1e-4, 1 - 1e-4))


@quiet
def certified_and_searched(design, totals, unit=(0.4, 0.8)):
    question, evidence = design.question, data_of(design, totals, unit=unit)
    estimates = design.reward.estimates(totals)
    claims = question.claims(question.answer(estimates, np.zeros(totals.counts.shape, dtype=bool)))
    claims = claims[claims.needed]
    certified = pair_evidence(question, evidence, estimates, claims, -np.inf)
    searched = [least_log_mixture(design, evidence, claims[row]) for row in range(len(certified))]
    return certified, np.array(searched)


def assert_just_below(certified, searched):
    assert (certified <= searched + 1e-7 * (1 + np.abs(searched))).all()
    close = certified >= searched - 1.1 * tolerance(CELL_TOLERANCE, searched)
    assert close[searched > 0].all()


@pytest.mark.parametrize("family", FAMILIES, ids=label)
def test_the_infimum_lies_just_below_a_brute_force_search_for_every_kind_of_claim(family):
    random, strong = np.random.default_rng(0), 0
    for design in designs(3, family, rules=RULES[:1]):
        certified, searched = certified_and_searched(design, random_totals(family, random, 8, 3))
        assert_just_below(certified, searched)
        strong += (searched > 3).sum()
    assert strong > 20


def test_the_infimum_lies_just_below_the_search_for_gaussian_totals_with_no_pilot():
    family, random = next(each for each in FAMILIES if each.needs_pilot), np.random.default_rng(1)
    for design in designs(3, family, rules=RULES[:1]):
        assert_just_below(
            *certified_and_searched(design, random_totals(family, random, 2, 3), None)
        )


@pytest.mark.parametrize("family", FAMILIES, ids=label)
def test_the_infimum_holds_under_a_prior_of_extreme_bets(family):
    prior = {
        "sizes": [1e-9, 0.5, 30.0],
        "size_weights": [1e-12, 1.0, 1e6],
        "splits": [0.0, 1.0],
        "split_weights": [1.0, 1e6],
    }
    totals = random_totals(family, np.random.default_rng(2), 10, 2)
    for epsilon in (0, 0.02):
        design = design_of(2, reward=family, goal={"epsilon": epsilon}, prior=prior)
        assert_just_below(*certified_and_searched(design, totals))


def test_leaving_out_witnesses_only_lowers_the_evidence():
    design = design_of(9)
    totals = random_totals(design.reward, np.random.default_rng(3), 4, 9)
    certified, searched = certified_and_searched(design, totals)
    assert (certified <= searched + 1e-7 * (1 + np.abs(searched))).all()


@pytest.mark.parametrize("arms", [2, 3, 5, 6, 40])
def test_no_arm_testifies_twice_or_against_itself_and_the_leader_always_does(arms):
    question = design_of(arms).question
    totals = totals_of(100, np.random.default_rng(4).random((3, arms)))
    claims = question.claims(question.answer(totals, np.zeros((3, arms), dtype=bool)))
    claims = claims[claims.needed]
    for row, called in enumerate(witnesses(question, claims, totals)):
        assert len(set(called) - {claims.second[row]}) == len(called) == min(WITNESSES, arms - 1)
        assert claims.first[row] in called


@pytest.mark.parametrize(
    ("expand", "bounds", "least"),
    [
        (lambda y: ((y - 3) ** 2 + 1, 2 * (y - 3), 0 * y + 2), (-np.inf, np.inf), 1),
        (lambda y: (1e6 * abs(y - 70) + 1, 1e6 * np.sign(y - 70), 0 * y), (-np.inf, np.inf), 1),
        (lambda y: (y + 2, 0 * y + 1, 0 * y), (-1, 1), 1),
    ],
    ids=["smooth", "a distant kink", "at the end"],
)
def test_a_convex_minimum_is_found_from_below(expand, bounds, least):
    ends = tuple(np.array([end], dtype=float) for end in bounds)
    found = convex_minimum(lambda _, y: expand(y), np.zeros(1), ends, np.ones(1), 0)
    assert least - 0.003 <= found[0] <= least + 1e-7


def test_branch_and_bound_finds_a_dip_that_no_first_cell_centre_sees():
    def bound(rows, low, high):
        value = np.minimum(5, 1 + 1000 * np.abs((low + high) / 2 - 0.123))
        return value, value - 1000 * (high - low) / 2

    found = cell_minimum(bound, np.array([[0.0, 0.5, 1]]), np.array([5.0]), 1, 0)
    assert 0.97 <= found[0] <= 1
