"""What the data say of each arm: its interval, its optimal weight and its differences."""

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.schemas.replies import ArmStatus, MetricStatus, Range, known
from trackstop.kinds.comparison.allocation.weights import TOLERANCE, shrunk
from trackstop.kinds.comparison.evidence.intervals import Interval
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.live_intervals import (
    arm_ranges,
    difference_ranges,
    lift_ranges,
)
from trackstop.kinds.comparison.evidence.verdict import of_guardrail
from trackstop.kinds.comparison.look import judge_of_metric
from trackstop.kinds.comparison.ratios import measure_of, observed_means
from trackstop.kinds.comparison.reporting.adjusted import Adjusted, adjusted
from trackstop.kinds.comparison.reporting.agreement import bounds_on_lifts, claimed_bounds, within
from trackstop.kinds.comparison.reporting.ranges import inside, on_every_reading
from trackstop.stats.data.table import Table
from trackstop.stats.numerics.arrays import Array, quiet


@quiet
def add_estimates(arms: list[ArmStatus], judge: Judge, out: Array, *, trusted: bool) -> None:
    """Unless the data are `trusted`, a question or a check stands, and no interval holds."""
    design, scales = judge.design, judge.scales
    claims = design.question.claims(design.question.answer(scales.estimates, out) & ~out, out)
    if (scales.estimates.counts + out).all() and claims.needed.any():
        optimal, _ = design.question.optimum(claims, shrunk(design, scales.estimates), TOLERANCE)
        for arm, share in zip(arms, optimal[0].tolist(), strict=True):
            arm.optimal_weight = share
    if scales.data.totals.counts.any() and trusted:
        _, lows, highs = arm_ranges(scales)
        for arm, low, high in zip(arms, lows, highs, strict=True):
            arm.low, arm.high = known(low), known(high)


@quiet
def add_comparisons(arms: list[ArmStatus], judge: Judge, claimed: Array, *, trusted: bool) -> None:
    """`claimed` holds the bounds that the decision's claims put on the differences."""
    reference = judge.design.reference
    difference = within(on_every_reading(difference_ranges, judge), claimed)
    lift = on_every_reading(lift_ranges, judge)
    # A lift has its difference's sign only if the reference's mean is not below 0.
    has_sign = np.isfinite(lift.high) | (judge.design.reward.support[0] >= 0)
    lift = within(lift, np.where(has_sign, bounds_on_lifts(claimed), np.nan))
    fair = Adjusted(*map(inside, adjusted(judge, reference), (difference, lift)))
    for position, arm in enumerate(arms):
        if position != reference:
            arm.difference = _range(difference, position, trusted, fair.difference[position])
            arm.lift = _range(lift, position, trusted, fair.lift[position])


@quiet
def add_metrics(
    arms: list[ArmStatus],
    design: Design,
    whole: Table,
    guarded: Table,
    vouched: Array,
    *,
    trusted: bool,
) -> None:
    """`whole` has every metric, and `guarded` is the table of a look. A confident stop has
    `vouched` for the safety of some arms."""
    certificates = iter(guarded.certificates[1:])
    for series, (metric, test) in enumerate(zip(design.metrics, design.measures, strict=True), 1):
        measure, means = measure_of(design, whole, series), observed_means(whole.measures[series])
        judge, statuses = judge_of_metric(test, guarded, measure), [None] * len(arms)
        difference = on_every_reading(difference_ranges, judge)
        if metric.margin is not None:
            guard = of_guardrail(judge, next(certificates, None), detailed=False)
            safe = guard.certified | vouched | (np.arange(len(arms)) == design.reference)
            harmful = guard.certified & guard.answer
            statuses = np.select([harmful, safe], ["harmful", "safe"], "open")[0].tolist()
            claimed = claimed_bounds(
                test.question.claims(harmful), safe, design.reference, len(arms)
            )
            difference = within(difference, claimed)
        # A ratio that one of the two arms does not have is compared with nothing.
        difference = Interval(
            *np.where(np.isnan(means + means[design.reference]), np.nan, difference)
        )
        counts = measure.totals.counts[0]
        for position, arm in enumerate(arms):
            is_reference = position == design.reference
            arm.metrics[metric.name] = MetricStatus(
                observations=int(counts[position]),
                mean=known(means[position]),
                difference=None
                if is_reference
                else _range(difference, position, trusted and not judge.barred[0]),
                status=statuses[position],
            )


def _range(interval: Interval, position: int, trusted: bool, fair: float = np.nan) -> Range:
    estimate, low, high = (known(each[position]) for each in interval)
    if not trusted:
        return Range(estimate=estimate, low=None, high=None)
    return Range(estimate=estimate, low=low, high=high, adjusted=known(fair))
