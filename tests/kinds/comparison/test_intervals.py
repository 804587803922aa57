"""Intervals for means, differences and lifts. Their coverage is tested in tests/statistical."""

import numpy as np
import pytest

from tests.stats.parts import FAMILIES, data_of, design_of, drawn, first_look, label, totals_of
from trackstop.kinds.comparison.evidence.intervals import arm_intervals, comparisons
from trackstop.stats.stopping.base import MOST_INVERTED_ARMS

every_family = pytest.mark.parametrize("family", FAMILIES, ids=label)
CONTROL = {"kind": "control", "control": "blue"}


def holds_its_estimate(interval):
    return (interval.low <= interval.estimate) & (interval.estimate <= interval.high)


@every_family
@pytest.mark.parametrize("delta", [0.05, 1e-100])
def test_an_interval_is_a_little_wider_than_a_fixed_sample_one(family, delta):
    design = design_of(2, reward=family, delta=delta)
    totals = drawn(family, np.random.default_rng(0), [[1e5, 1e6]], 0.3)
    interval = arm_intervals(design, data_of(design, totals))
    fixed = np.sqrt(2 * np.log(4 / delta) * family.variance(0.3, totals.variances) / totals.counts)
    for reach in (interval.estimate - interval.low, interval.high - interval.estimate):
        assert ((reach > 0.9 * fixed) & (reach < 1.6 * fixed)).all()


@every_family
def test_thin_constant_and_huge_samples_have_bounds_and_an_empty_arm_has_none(family):
    design = design_of(5, reward=family)
    evidence = data_of(design, totals_of([1, 5, 1e12, 1e12, 0], [1, 1, 1, 1e-9, 0]))
    for interval in (arm_intervals(design, evidence), comparisons(design, evidence, 0)[0]):
        assert holds_its_estimate(interval)[:4].all()
        assert np.isnan(np.array(interval)[:, 4]).all()


def test_an_arm_with_no_conversions_reaches_down_to_zero_and_up_a_few_events():
    design = design_of(2)
    interval = arm_intervals(design, data_of(design, totals_of(1000, [0, 1])))
    assert (interval.low[0], interval.high[1]) == (0, 1)
    assert np.log(4 / 0.05) < 1000 * interval.high[0] < 12
    assert interval.high[0] == pytest.approx(1 - interval.low[1])


@every_family
@pytest.mark.parametrize("arms", [3, MOST_INVERTED_ARMS + 1])
def test_clear_differences_and_lifts_exclude_zero_and_hold_the_truth(family, arms):
    means = np.array([0.4, 0.6, *[0.2] * (arms - 2)])
    design = design_of(arms, reward=family, goal=CONTROL)
    totals = drawn(family, np.random.default_rng(1), np.full((1, arms), 20_000), means)
    difference, lift = comparisons(design, data_of(design, totals), 0)
    for interval, truth in ((difference, means - 0.4), (lift, means / 0.4 - 1)):
        assert holds_its_estimate(interval).all()
        assert ((interval.low <= truth) & (truth <= interval.high)).all()
        assert interval.high[2] < 0 < interval.low[1]
        assert interval.low[0] == interval.high[0] == 0


def test_a_difference_is_tighter_than_two_separate_intervals_allow():
    design = design_of(2, goal=CONTROL)
    evidence = data_of(design, totals_of(10_000, [0.3, 0.33]))
    arms, (difference, _) = arm_intervals(design, evidence), comparisons(design, evidence, 0)
    assert difference.high[1] - difference.low[1] < 0.8 * (arms.high - arms.low).sum()


@pytest.mark.parametrize("rule", ["chernoff", "betting"])
def test_differences_do_not_depend_on_the_goal(rule):
    prior, totals = design_of(4).prior, totals_of(5000, [0.3, 0.33, 0.4, 0.2])
    found = [
        comparisons(design, data_of(design, totals), 0)[0]
        for goal in (CONTROL, {"kind": "best"}, {"kind": "top", "count": 2})
        for design in [design_of(4, goal=goal, prior=prior, stopping={"rule": rule})]
    ]
    np.testing.assert_array_equal(found[1:], [found[0]] * 2)


@pytest.mark.parametrize("rule", ["chernoff", "betting"])
def test_a_lift_has_no_bounds_when_the_control_has_had_no_reward(rule):
    design = design_of(2, goal=CONTROL, stopping={"rule": rule})
    difference, lift = comparisons(design, data_of(design, totals_of(5000, [0, 0.4])), 0)
    assert difference.low[1] > 0
    assert np.isnan([lift.low, lift.high]).all()


def test_a_lift_is_unbounded_below_when_the_control_is_unbounded_above():
    design = design_of(2, reward={"family": "exponential"}, goal=CONTROL)
    _, lift = comparisons(design, data_of(design, totals_of([1, 100], [1, 2])), 0)
    assert holds_its_estimate(lift).all()


def test_the_arms_share_delta_equally():
    design = design_of(4, delta=0.2)
    evidence = data_of(design, totals_of(500, [0.1, 0.2, 0.3, 0.4]))
    np.testing.assert_allclose(
        arm_intervals(design, evidence), arm_intervals(design, evidence, 0.05)
    )


def test_the_intervals_rule_stops_only_once_the_shown_intervals_have_parted():
    design = design_of(2, stopping={"rule": "intervals"})
    stops, parted = [], []
    for gap in np.linspace(0.05, 0.2, 16):
        totals = totals_of(1000, [0.5 + gap / 2, 0.5 - gap / 2])
        interval = arm_intervals(design, data_of(design, totals))
        stops.append(first_look(design, totals).confident[0])
        parted.append(interval.low[0] > interval.high[1])
    assert stops == parted
    assert 0 < sum(stops) < 16


@pytest.mark.parametrize("rule", ["chernoff", "betting"])
def test_a_difference_excludes_zero_when_the_claim_passes_at_its_share_of_delta(rule):
    shown = design_of(4, goal=CONTROL, stopping={"rule": rule})
    one_sided = shown.delta / 2
    tested = design_of(4, goal=CONTROL, stopping={"rule": rule}, delta=one_sided)
    passes, excludes = [], []
    for gap in np.linspace(0.04, 0.07, 5):
        totals = totals_of(2000, 0.4 + np.array([0, gap, gap + 0.0025, gap + 0.005]))
        passes.extend(first_look(tested, totals).reward.certified[0, 1:])
        excludes.extend(comparisons(shown, data_of(shown, totals), 0)[0].low[1:] > 0)
    assert passes == excludes
    assert 0 < sum(passes) < 15
