"""What every stopping rule owes, for every family and goal that it covers."""

from itertools import product

import numpy as np
import pytest

from tests.stats.parts import (
    FAMILIES,
    RULES,
    design_of,
    designs,
    drawn,
    finding_for,
    first_look,
    label,
    table_of,
    totals_of,
)
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset, Draws
from trackstop.stats.numerics.arrays import quiet

every_pairing = pytest.mark.parametrize(
    ("family", "rule"),
    [pair for pair in product(FAMILIES, RULES) if any(designs(3, pair[0], rules=pair[1:]))],
    ids=label,
)


@every_pairing
def test_quick_and_detailed_looks_agree_and_the_numbers_tell_the_same_story(family, rule):
    random = np.random.default_rng(0)
    counts = np.ceil(10 ** (np.linspace(0, 5, 16)[:, None] + random.uniform(0, 0.5, (16, 3))))
    totals = drawn(family, random, counts, [0.15, 0.32, 0.5])
    for design in designs(3, family, rules=[rule]):
        look, quick = first_look(design, totals), first_look(design, totals, detailed=False)
        assert np.array_equal(look.reward.certified, quick.reward.certified)
        assert np.array_equal(look.eliminated(design), quick.eliminated(design))
        assert 0 < look.confident.mean() < 1
        first = look.confident.argmax()
        for run in (first - 1, first):
            finding = finding_for(design, table_of(design, totals[[run]]))
            if finding.gate:
                assert (finding.risk, look.confident[run]) == (None, False)
                continue
            assert (finding.statistic >= finding.threshold) == look.confident[run]
            assert (finding.risk <= design.delta) == look.confident[run]


@pytest.mark.slow
@every_pairing
def test_extreme_totals_give_finite_numbers_and_no_false_confidence(family, rule):
    low, high = family.support
    levels = [m for m in (0, 1e-9, 0.3, 1, 5, 1e9) if low <= m <= high and _possible(family, m)]
    counts = [(1, 1, 1), (5, 5, 5), (1, 1e6, 1e12), (1e12, 1e12, 1e12)]
    counts, level = map(np.array, zip(*product(counts, levels), strict=True))
    tied = totals_of(counts, level[:, None])
    apart = totals_of(counts, np.stack([level, np.roll(level, 1), np.roll(level, 2)], axis=1))
    for design in designs(3, family, rules=[rule], delta=1e-100):
        verdicts = first_look(design, tied), first_look(design, apart)
        for look in verdicts:
            needed = look.reward.claims.needed
            assert np.isfinite([look.reward.statistic[needed], look.reward.evidence[needed]]).all()
        if design.goal.kind != "dose" and not design.goal.margin:
            assert not verdicts[0].confident.any()


def _possible(family, mean):
    try:
        family.check_mean(mean)
    except ValueError:
        return False
    return True


@every_pairing
def test_nothing_is_certified_while_an_arm_has_no_data(family, rule):
    totals = totals_of([[0, 0, 0], [1, 0, 0], [1e6, 1e6, 0]], [[0, 0, 0], [1, 0, 0], [0.1, 0.9, 0]])
    for design in designs(3, family, rules=[rule]):
        look = first_look(design, totals)
        assert not look.reward.certified.any()
        finding = finding_for(design, table_of(design, totals[[2]]))
        assert finding.statistic is finding.threshold is finding.risk is None


@pytest.mark.parametrize("rule", RULES, ids=label)
@pytest.mark.parametrize("direction", ["maximize", "minimize"])
@pytest.mark.parametrize("end", [0, 1])
def test_epsilon_ends_a_tie_at_the_end_of_the_range(rule, direction, end):
    goal, sampling = {"epsilon": 0.02, "direction": direction}, {"rule": "uniform"}
    design = design_of(2, goal=goal, sampling=sampling, stopping=rule, max_observations=20_000)
    assert first_look(design, totals_of([[20, 20], [1e4, 1e4]], end)).confident.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("fields", "guarantee"),
    [
        ({}, "proven"),
        ({"goal": {"epsilon": 0.1}}, "heuristic"),
        ({"goal": {"kind": "top", "count": 1}}, "heuristic"),
        ({"reward": {"family": "poisson"}}, "heuristic"),
    ],
)
def test_the_informational_threshold_is_proven_only_for_the_best_bernoulli_arm(fields, guarantee):
    assert design_of(3, stopping={"threshold": "informational"}, **fields).guarantee == guarantee


@quiet
def expected_wealth(rates, shares, centres, offset):
    """The mean wealth of the claim μ₀ − μ₁ > offset, over all paths with one visitor a round."""
    design = design_of(2, stopping={"rule": "betting"}, goal={"epsilon": 0.5})
    paths = np.array(list(product(product(range(2), range(2)), repeat=len(rates))))
    arms, rewards, numbers = paths[..., 0], paths[..., 1], np.arange(len(rates))
    weights = np.column_stack([shares, 1 - np.array(shares)])
    ones = np.array(rates)[numbers, arms]
    chances = (weights[numbers, arms] * np.where(rewards, ones, 1 - ones)).prod(axis=1)
    counts, run = np.eye(2)[arms], np.arange(len(paths))
    rounds = Draws(
        np.broadcast_to(weights, counts.shape),
        np.broadcast_to(centres, arms.shape),
        totals_of(counts, counts * rewards[..., None]),
    )
    claims = Claims(run, 0 * run, 0 * run + 1, True, 1.0, -1.0, offset)
    evidence = Dataset(None, None, rounds)
    return chances @ np.exp(design.stopper.weigh(design.question, evidence, None, claims, None, 0))


@pytest.mark.parametrize("centres", [[np.nan] * 4, [np.nan, 0.9, np.nan, 0], [1, 0.2, 0.5, 0.7]])
def test_betting_is_exactly_fair_on_a_boundary_however_the_baseline_and_weights_move(centres):
    levels, shares = np.array([[0.3], [0.7], [0.25], [0.5]]), [0.5, 0.9, 0.02, 0.6]
    for gap in (0, -0.2):
        assert expected_wealth(levels + np.array([gap, 0]), shares, centres, gap) == pytest.approx(
            1
        )
    assert expected_wealth(levels + np.array([-0.1, 0]), shares, centres, 0.0) < 1
    assert expected_wealth(levels + np.array([0.1, 0]), shares, centres, 0.0) > 1
    # An interval also asks about leads above 0, where some stakes are ruined.
    assert 0.5 < expected_wealth(levels + np.array([0.25, 0]), shares, centres, 0.25) <= 1 + 1e-12


def test_betting_steers_by_means_that_are_corrected_for_each_round():
    design = design_of(2, stopping={"rule": "betting"})
    cells = totals_of([[[500, 500], [200, 800]]], [[[0.12, 0.1], [0.52, 0.5]]])
    pooled = cells[:, 0].merged(cells[:, 1])
    rounds = Draws(cells.counts / 1000, np.array([[np.nan, 0.11]]), cells)
    means = design.stopper.estimates(design.question, Dataset(pooled, None, rounds)).means[0]
    assert pooled.means[0, 0] < pooled.means[0, 1]
    assert means[0] - means[1] == pytest.approx(0.02, abs=1e-6)


@pytest.mark.parametrize(("rule", "ratio"), [("chernoff", 3), ("betting", 3), ("intervals", 2)])
def test_two_more_arms_make_a_claim_share_delta_with_more_false_claims(rule, ratio):
    fields = {"goal": {"epsilon": 0.01}, "stopping": {"rule": rule}, "prior": design_of(2).prior}
    pair, four = (
        finding_for(design, table_of(design, totals_of(2000, means)))
        for means in ([0.5, 0.47], [0.5, 0.47, 0.1, 0.1])
        for design in [design_of(len(means), **fields)]
    )
    assert four.threshold - pair.threshold == pytest.approx(np.log(ratio))
