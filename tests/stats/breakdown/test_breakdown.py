"""The mathematics behind segments and ratios, against direct calculation."""

import numpy as np
import pytest

from benchmarks.segments import DELTA, NULLS, RATIOS, REAL, by_segment, overall_ratio
from trackstop.stats.breakdown import boundary
from trackstop.stats.breakdown.effects import effects
from trackstop.stats.breakdown.matched import Law, matched
from trackstop.stats.breakdown.ratios import linearised
from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.totals import Totals


def totals_of(values):
    """From [round][arm] arrays, for one run or one segment."""
    found = [
        [(len(x), *((x.mean(), x.var()) if len(x) else (0, 0))) for x in row] for row in values
    ]
    return Totals(*np.moveaxis(np.array([found], dtype=float), -1, 0))


def pairs_of(above, below):
    rows = zip(above, below, strict=True)
    sums = [[y + x for y, x in zip(*row, strict=True)] for row in rows]
    return Pairs.of(totals_of(below), totals_of(above), totals_of(sums))


@pytest.mark.parametrize("information", [5.0, 1e3, 1e8])
def test_the_evidence_averages_1_and_the_boundary_is_where_it_passes(information):
    information = np.array(information)
    z = boundary.critical_errors(information, 0.01)
    assert boundary.log_evidence(z**2, information) == pytest.approx(np.log(100))
    grid, step = np.linspace(-3e4, 3e4, 60_001, retstep=True)
    terms = boundary.log_evidence(grid**2, information) - grid**2 / 2
    assert np.exp(terms).sum() * step / np.sqrt(2 * np.pi) == pytest.approx(1, rel=1e-3)


def test_a_linear_ratio_has_the_variance_of_the_jackknife():
    random = np.random.default_rng(0)
    x = random.poisson(0.7, 4000)
    y = x * random.lognormal(3, 1, 4000)
    cells, _ = linearised(pairs_of([[y, y]], [[x, x]]), 0)
    left_out = (y.sum() - y) / (x.sum() - x)
    assert cells.means[0, 0, 1] == pytest.approx(y.sum() / x.sum())
    assert cells.variances[0, 0, 1] / 4000 == pytest.approx(3999 * left_out.var(), rel=0.02)


def test_each_arm_meets_the_references_ratio_of_their_own_rounds():
    """The last arm leaves after the first round, in which orders are rarer and larger."""
    random, sizes = np.random.default_rng(1), np.array([[900, 300, 2000], [4000, 9000, 0]])
    x = [
        [random.poisson(rate, n) for n in row] for rate, row in zip((0.1, 0.8), sizes, strict=True)
    ]
    y = [
        [n * random.gamma(2, size, len(n)) for n in row]
        for size, row in zip((90, 20), x, strict=True)
    ]
    cells, _ = linearised(pairs_of(y, x), 0)
    difference, _ = effects(matched(cells, 0, Law()), Law(), 0.05)
    for arm in (1, 2):
        weights = sizes[:, 0] * sizes[:, arm] / (sizes[:, 0] + sizes[:, arm])
        above, below = (weights @ totals_of(each).means[0] for each in (y, x))
        assert difference.estimate[0, arm] == pytest.approx(
            (above / below)[arm] - (above / below)[0]
        )
    first = [(y[0][arm], x[0][arm]) for arm in (0, 2)]
    variance = sum(np.var(a - a.sum() / b.sum() * b) / b.mean() ** 2 / len(b) for a, b in first)
    z = boundary.critical_errors(np.array(900 * 2000 / 2900), 0.05)
    assert 0.99 < (difference.high - difference.estimate)[0, 2] / (z * np.sqrt(variance)) < 1.3


@pytest.mark.parametrize("mean", [-3, -0.2, 0, 0.2, 1, 3])
def test_a_lift_is_bounded_where_fiellers_test_rejects(mean):
    cells = Totals(np.full((1, 1, 2), 400.0), np.array([[[1.0, mean]]]), np.full((1, 1, 2), 9.0))
    difference, lift = effects(matched(cells, 0, Law()), Law(), 0.05)
    margin = (difference.high - difference.estimate)[0, 1] / np.sqrt(2)
    assert lift.low[0, 1] < mean - 1 < lift.high[0, 1]
    for ratio in (lift.low[0, 1] + 1, lift.high[0, 1] + 1):
        assert abs(mean - ratio) == pytest.approx(margin * np.hypot(1, ratio))


def test_an_arm_with_no_conversion_is_allowed_as_many_as_wilson_allows():
    counts, rates = np.array([[[5000.0, 100]]]), np.array([[[0.05, 0]]])
    pairs = matched(Totals(counts, rates, rates * (1 - rates)), 0, Law(0, 1))
    difference, lift = effects(pairs, Law(0, 1), 0.05)
    z = boundary.critical_errors(pairs.information, 0.05)[0, 0, 1]
    assert difference.high[0, 1] + 0.05 == pytest.approx(z**2 / 100, rel=0.01)
    assert lift.low[0, 1] == -1 < 0 < lift.high[0, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["No effect", "The same lift, which fades", "Order value, the same lift"]
)
def test_intervals_cover_and_differs_is_silent_under_drift_and_adaptive_weights(name):
    found = by_segment(NULLS[name], 150, np.random.default_rng(2))
    assert max(found[each].mean() for each in ("difference", "lift", "differs")) <= DELTA
    assert found["shown"].mean() > 0.95


@pytest.mark.slow
def test_a_real_difference_between_segments_is_found():
    found = by_segment(REAL["−50% in the segment at 2%"], 100, np.random.default_rng(3))
    assert found["differs"].mean() > 0.8


@pytest.mark.slow
def test_a_ratios_interval_covers_with_a_long_tail_and_adaptive_weights():
    assert (
        overall_ratio(
            RATIOS["Equal, steady, with a long tail"], 300, np.random.default_rng(4)
        ).mean()
        <= DELTA
    )
