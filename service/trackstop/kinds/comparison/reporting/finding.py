"""What is kept of one run's look for the decision."""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.ledger.progress import Finding, Gain, arm_set, arms_in
from trackstop.experiments.schemas.replies import known
from trackstop.kinds.comparison.evidence.contrast import contrast
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.scales import (
    FEWEST_UNBOUNDED,
    LARGEST_STATISTIC,
    fewest_per_arm,
    period_tested,
)
from trackstop.kinds.comparison.evidence.ties import tied_among
from trackstop.kinds.comparison.evidence.verdict import Verdict, threshold_for
from trackstop.kinds.comparison.look import Look
from trackstop.kinds.comparison.readings import to_date
from trackstop.kinds.comparison.reporting.adjusted import adjusted, reward_variances
from trackstop.kinds.comparison.reporting.assumptions import assumptions
from trackstop.kinds.comparison.reporting.time_left import time_left
from trackstop.kinds.comparison.reporting.warnings import warnings
from trackstop.kinds.comparison.table import mask_of
from trackstop.stats.data.doubts import ABOUT_THE_FIT, Doubt
from trackstop.stats.goals.base import Comparison
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.question.question import Guarantee, weakest

# A summary gives a lift only if the reference's mean is this many standard errors above 0.
CLEARLY_POSITIVE = 3


def finding_of(judges: list[Judge], look: Look) -> Finding:
    design, reward = judges[0].design, look.reward
    if not reward.estimates.counts.any():
        return Finding()
    selected = design.goal.selected(reward.answer, reward.certified)
    pick = design.goal.recommend(
        design.names, reward.answer, reward.certified, reward.estimates.means
    )
    finding = Finding(
        recommendation=int(pick[0]),
        selected=None if selected is None else np.flatnonzero(selected[0]).tolist(),
        answer=arm_set(np.flatnonzero(reward.answer[0])),
        eliminated=arm_set(np.flatnonzero(look.eliminated(design)[0])),
        harmful=np.flatnonzero(look.harmful[0]).tolist(),
        level=_is_level(look),
        unproven=[
            name
            for name, guard in zip(design.guardrails, look.guards, strict=True)
            if (look.unproven & reward.answer & ~guard.certified).any()
        ],
    )
    awaited = _awaited_units(judges, finding)
    if ((reward.estimates.counts > 0) | look.out).all() and _has_arms_to_compare(judges[0]):
        _add_figures(design, finding, look)
        if awaited:
            # Evidence from so few values with no bound says nothing of a risk.
            finding.risk = None
    # The forecast knows only the data as they were counted, so it cannot time another reading.
    can_end = (design.max_observations or not finding.tied) and not _waits_for_a_reading(look)
    if look.confident[0]:
        finding.gain = _gain(judges[0], look, int(pick[0]))
    elif finding.threshold is not None and can_end:
        finding.remaining, finding.remaining_range = time_left(judges, look, awaited)
    add_conditions(finding, judges, look.doubts[0], reward.would_stop[0], look.confident[0])
    return finding


def _waits_for_a_reading(look: Look) -> bool:
    return any(each.would_stop[0] and not each.complete[0] for each in (look.reward, *look.guards))


def add_conditions(
    finding: Finding, judges: list[Judge], doubts: Array, would_stop: bool, confident: bool
) -> None:
    """Add the warnings, what is assumed and what can be promised. `doubts` has each judge's."""
    first, standing = judges[0], [Doubt(int(each)) for each in doubts]
    accepted = Doubt(first.design.accepted)
    if confident:
        # The answer has passed on every reading, so no question is left to ask.
        failed = (Doubt(int(judge.failed[0])) for judge in judges)
        standing = [each & (accepted | kept) for each, kept in zip(standing, failed, strict=True)]
    unanswered = Doubt(int(np.bitwise_or.reduce(doubts))) & ~accepted
    barred = any(judge.barred[0] for judge in judges) or Doubt.SAMPLE_RATIO_MISMATCH in unanswered
    if not confident and (barred or unanswered & ~ABOUT_THE_FIT):
        finding.held = bool(would_stop) or any(map(first.would_stop_on, first.other_readings()))
    finding.guarantee = weakest(
        _guarantee(*each, confident) for each in zip(judges, standing, strict=True)
    )
    if finding.held or (barred and not confident):
        finding.guarantee, finding.remaining, finding.remaining_range = "none", None, None
    finding.warnings, finding.assumes = warnings(judges, standing), assumptions(judges)
    start, end = period_tested(first.table, first.measure)[0]
    finding.period = None if np.isnan(start) else (float(start), float(end))
    finding.gate = _gate(judges, finding, end - start)
    if unanswered & ~ABOUT_THE_FIT:
        # More of the same data may never end it.
        finding.tied = finding.remaining = finding.remaining_range = None


def _guarantee(judge: Judge, doubts: Doubt, confident: bool) -> Guarantee:
    design = judge.design
    if doubts & design.accepted or (design.stopper.as_published and judge.fit[0]):
        return "heuristic"
    own = design.stopping.guarantee(design.question)
    approximate = judge.scales.alone[0] or (confident and judge.rests_on_extremes[0])
    if design.stopper.as_published and judge.has_totals_to_date:
        return "heuristic"
    return weakest([own, "asymptotic"]) if approximate else own


def _gate(judges: list[Judge], finding: Finding, seconds: float) -> str | None:
    design = judges[0].design
    if not _has_arms_to_compare(judges[0]):
        return "too few arms are left to compare"
    if design.min_seconds and not seconds >= design.min_seconds:
        return "its units do not yet span min_seconds"
    if _awaited_units(judges, finding):
        return f"numeric values need {FEWEST_UNBOUNDED:,} observations of each arm"
    snapshots = to_date.readings(design, judges[0].table, judges[0].measure)
    if not all(each.totals.counts.any() for each in snapshots):
        return "totals to date need an earlier snapshot with fewer units, or to be put as final"
    return None


def _awaited_units(judges: list[Judge], finding: Finding) -> int:
    """The units that must still come before values with no bound can decide. The reward needs
    them of every arm in play, and a guardrail only of the answer and the reference."""
    design, guards = judges[0].design, len(judges) - 1
    in_play = ~(judges[0].table.disabled | mask_of(design, finding.harmful))
    chosen = {*arms_in(finding.answer)} - {design.reference} if guards else set()
    guarded = mask_of(design, [*chosen, design.reference] if chosen else [])
    lacking = [
        (fewest_per_arm(judge.design) - judge.measure.totals.counts) * arms
        for judge, arms in zip(judges, [in_play, *[guarded] * guards], strict=True)
    ]
    return int(np.max(lacking, axis=0).clip(0).sum())


def _has_arms_to_compare(judge: Judge) -> bool:
    return bool((~judge.table.disabled).sum() >= judge.design.goal.fewest_arms)


def _add_figures(design: Design, finding: Finding, look: Look) -> None:
    """Those of the claim with the least evidence, among all that the answer needs."""
    reward, level, confident = look.reward, -np.log(design.delta), bool(look.confident[0])
    parts: list[tuple[Verdict, Array]] = [(reward, reward.claims.needed)]
    # The answer also rests on the harm of each arm that is ruled out. One guardrail's is enough.
    harms = [np.where(each.certified & each.answer, each.evidence, 0) for each in look.guards]
    for place, guard in enumerate(look.guards):
        ruled_out = look.harmful & (np.argmax(harms, axis=0) == place)
        parts.append((guard, guard.claims.needed & (reward.answer | ruled_out)))
    evidence = np.concatenate([verdict.evidence[needed] for verdict, needed in parts])
    statistics = np.concatenate([verdict.statistic[needed] for verdict, needed in parts])
    if not len(evidence):
        return
    weakest_claim = evidence.argmin()
    least, statistic = evidence[weakest_claim], statistics[weakest_claim]
    # A reading with too little data has no evidence at all, which would be no threshold to show.
    shortfall = level - (least if least > -LARGEST_STATISTIC else 0)
    finding.statistic, finding.threshold = (
        known(statistic),
        known(threshold_for(statistic, shortfall)),
    )
    finding.risk = known(min(np.exp(-max(least, 0)), design.delta if confident else 1))
    if confident or finding.threshold is None:
        return
    if not design.goal.margin:
        unsettled = replace(reward.claims, needed=reward.claims.needed & ~reward.certified)
        finding.tied = tied_among(design, reward.estimates, unsettled)


def _gain(judge: Judge, look: Look, chosen: int) -> Gain | None:
    """That of the chosen arm or, if it is the reference itself, of the best other arm in play."""
    goal, reference, estimates = judge.design.goal, judge.design.reference, look.reward.estimates
    if not isinstance(goal, Comparison):
        return None
    others = goal.scores(estimates, look.out | (np.arange(look.out.size) == reference))[0]
    arm = int(others.argmax()) if chosen == reference else chosen
    difference, lift = (each[arm] for each in adjusted(judge, reference))
    if np.isinf(others[arm]) or np.isnan(difference):
        return None
    error = np.sqrt(reward_variances(judge.scales)[reference] / estimates.counts[0, reference])
    has_level = contrast(judge.scales, reference).base[arm] > CLEARLY_POSITIVE * error
    return Gain(arm, float(difference), known(lift) if has_level else None)


def _is_level(look: Look) -> bool:
    """Whether an arm in the answer has the very mean of one outside it."""
    means, answer = look.reward.estimates.means[0], look.reward.answer[0]
    seen = (look.reward.estimates.counts[0] > 0) & ~look.out[0]
    return not set(means[answer & seen].tolist()).isdisjoint(means[~answer & seen].tolist())
