"""A lift's interval: its width, the bets behind it, and its coverage when the baseline moves."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import lifts, remaining
from benchmarks.validity import DELTA, exceeds_delta
from tests.stats.parts import FAMILIES, design_of, drawn, label, table_of, totals_of
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.live_intervals import difference_ranges, lift_ranges
from trackstop.stats.covariates.fit import adjusted_draws
from trackstop.stats.covariates.pairs import Covariate, Pairs
from trackstop.stats.data.dataset import Draws

BETTING = {"stopping": {"rule": "betting"}}
SIGNED, RATINGS = ({"family": "bounded", "low": low, "high": 5} for low in (-5, 1))


def scales_of(design, *rounds):
    table = table_of(design, *rounds)
    return Judge(design, table, table.measures[0]).scales


@pytest.mark.parametrize(
    ("fields", "level"),
    [
        *(pytest.param({"reward": family}, 0.3, id=label(family)) for family in FAMILIES),
        pytest.param(BETTING, 0.3, id="betting"),
        pytest.param({"reward": RATINGS}, 3, id="ratings"),
        pytest.param(BETTING | {"reward": RATINGS}, 3, id="betting on ratings"),
        pytest.param(BETTING | {"reward": SIGNED}, 1, id="betting on signed rewards"),
    ],
)
def test_a_small_lift_is_about_as_sure_as_its_difference(fields, level):
    design, lift = design_of(3, **fields), np.array([0, 0.05, -0.05])
    totals = drawn(design.reward, np.random.default_rng(0), [[200_000] * 3], level * (1 + lift))
    scales = scales_of(design, totals)
    found, difference = lift_ranges(scales, 0)[1:], difference_ranges(scales, 0)[1:]
    assert ((found[0] < lift) & (lift < found[1]))[1:].all()
    widths = np.diff(found, axis=0) * totals.means[0, 0] / np.diff(difference, axis=0)
    assert widths[0, 1:] == pytest.approx([1, 1], abs=0.15)


def test_a_lift_may_pass_minus_one_only_if_rewards_may_be_negative():
    design = design_of(2, reward={"family": "gaussian", "sd": 1})
    found = lift_ranges(scales_of(design, totals_of(1000, [2, -1])), 0)
    assert found.low[1] < found.estimate[1] == -1.5 < found.high[1] < -0.9
    found = lift_ranges(scales_of(design_of(2), totals_of(1000, [0.2, 0])), 0)
    assert found.low[1] == -1 < found.high[1] < -0.9


def test_a_control_that_may_be_zero_leaves_a_lift_no_upper_bound():
    found = lift_ranges(scales_of(design_of(2), totals_of(1000, [0.002, 0.1])), 0)
    assert (found.low[1] > 3, found.high[1]) == (True, np.inf)


def test_scaling_the_rewards_leaves_their_predictions_alone():
    random, factors = np.random.default_rng(0), np.array([0.7, 1.0])
    covariates = random.random((500, 2))
    rewards = covariates * random.random((500, 2))

    def totals(values):
        return totals_of(len(values), values.mean(axis=0), values.var(axis=0))[:, None]

    pairs = Pairs.of(totals(covariates), totals(rewards), totals(covariates + rewards))
    plain, line = Draws(np.full((1, 1, 2), 0.5), np.ones((1, 1)), totals(rewards)), np.ones((1, 1))
    draws = adjusted_draws(Covariate(low=0, high=1), plain, pairs, 0.5 * line, 0.4 * line)
    found = draws.in_pairs(0, np.array([1])).scaled(factors).totals
    expected = totals(factors * rewards - 0.5 * (covariates - 0.4))
    np.testing.assert_allclose([*vars(found).values()], [*vars(expected).values()])


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [True, False], ids=["by the bets", "within rounds"])
def test_a_lift_holds_through_a_sale_that_comes_as_the_weights_move(weighted):
    design, random = design_of(2, delta=DELTA, **BETTING), np.random.default_rng(0)
    rounds, runs, misses = [(0.05, 0.5), (0.2, 0.9), (0.1, 0.3)], 100, np.zeros(2)
    for _ in range(runs):
        counts = [random.multinomial(20_000, [1 - share, share], size=1) for _, share in rounds]
        means = [level * np.array([1, 1.2]) for level, _ in rounds]
        table = table_of(
            design,
            *(drawn(design.reward, random, *each) for each in zip(counts, means, strict=True)),
        )
        table.rounds.weights[0] = [[1 - share, share] for _, share in rounds]
        table.rounds.lines[..., 0] = 0.1
        table = replace(
            table, rounds=replace(table.rounds, weights=table.rounds.weights * weighted)
        )
        _, low, high = np.array(lift_ranges(Judge(design, table, table.measures[0]).scales, 0))[
            :, 1
        ]
        misses += [not low < 0.2 < high, not low < 0.45 < high]
    assert (exceeds_delta(misses[0], runs), misses[1] > 0.9 * runs) == (False, True)


@pytest.mark.slow
def test_the_adjusted_lift_is_right_on_average_where_the_plain_one_is_not():
    plain, fair = lifts.estimates(lifts.Setting(0.15), 0.15, runs=300, seed=0).mean(axis=1)
    assert 0.8 < fair < 1.2 < 1.35 < plain


@pytest.mark.slow
def test_most_runs_end_within_the_range_that_they_showed():
    _, _, left, low, high = remaining.ranges(lifts.Setting(0.15).at(0.15), runs=120, seed=0)
    assert 0.7 < ((low <= left) & (left <= high))[~np.isnan(low)].mean() < 0.9
