"""The answer that one measure suggests, and which of its claims are certified."""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.scales import fewest_per_arm
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.table import Certificates
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle, mark

# However many claims are open, a detailed look weighs this many of the weakest.
WEAKEST = 4
# Stored beside the bits of `Doubt` when the test within rounds has decided alone.
DECIDED_ALONE = 2**30


@dataclass(frozen=True)
class Verdict(Bundle):
    """Arrays are shaped (runs, claims), unless they are about arms or about whole runs."""

    answer: Array
    estimates: Totals
    claims: Claims
    statistic: Array
    evidence: Array
    """Each claim's log evidence. For a claim that is far from passing it may be an upper bound."""
    certified: Array
    ready: Array
    """The runs with enough data for a claim to pass."""
    would_stop: Array
    """The runs whose claims all pass on the data as they were counted."""
    footing: Array
    """The failed checks under which the claims were weighed, and whether the proof applied."""

    @property
    def complete(self) -> Array:
        """The runs whose claims are all certified."""
        return (self.certified | ~self.claims.needed).all(axis=1) & self.ready

    def certificates(self, resting: Array) -> Certificates:
        """What a round that leaves these arms out records."""
        kept = self.certified & _rests(self.claims, resting)
        return Certificates(self.answer, np.where(kept, self.evidence, 0), self.footing)


def reach_verdict(
    judge: Judge,
    earlier: Certificates | None,
    out: Array,
    *,
    detailed: bool,
    barred: Array = False,
    answer: Array | None = None,
    in_pairs: bool = False,
) -> Verdict:
    """Weigh the claims of the answer that the data suggest, or of a given one.

    The arms that are `out` take no part, and no claim passes in the runs that are `barred`. A
    look that is not `detailed` certifies the same claims, but does not weigh the hopeless ones.
    A claim waits until every arm has enough data, or with `in_pairs` only until its own two have.
    """
    design, scales, level = judge.design, judge.scales, judge.level
    question, estimates = design.question, scales.estimates
    answer, claims, kept = _standing_claims(judge, earlier, out, answer)
    statistic = scales.statistics(claims)
    observations = estimates.counts.sum(axis=1, keepdims=True)
    fewest = np.where(out, np.inf, estimates.counts).min(axis=1, keepdims=True)
    if in_pairs:
        fewest = np.minimum(*(side.counts for side in claims.sides(estimates)))
    seen = fewest > 0
    may_pass = seen & (fewest >= fewest_per_arm(design)) & scales.enough[:, None]
    ready = may_pass.all(axis=1)
    unsettled = claims.needed & (kept < level)
    ceiling = design.stopper.ceiling(question, statistic, observations)
    weighed = hopeful = unsettled & may_pass & (ceiling >= level)
    if detailed:
        weighed = hopeful | (unsettled & seen & _weakest(unsettled, statistic))
    evidence = np.where(unsettled, ceiling, np.where(claims.needed, kept, np.inf))
    if weighed.any():
        found = scales.weigh(claims[weighed], statistic[weighed], 0.0 if detailed else level)
        # The cap keeps a detailed look from showing a pass that a quick one would not find.
        evidence[weighed] = np.where(found < level, found, np.minimum(found, ceiling[weighed]))
    passed = hopeful & (evidence >= level)
    would_stop = (passed | ~unsettled).all(axis=1) & ready
    if passed.any():
        evidence[passed] = judge.confirm(claims[passed], evidence[passed])
    passed &= (evidence >= level) & ~(judge.barred | barred)[:, None]
    if design.sampler.races and design.stopper.as_published and question.goal.pools_witnesses:
        # The published races drop only the worst arm at a time.
        passed &= mark(np.where(passed, statistic, -1).argmax(axis=1), passed.shape[1])
    certified = passed | (claims.needed & ~unsettled)
    ready &= ~(judge.barred | barred)
    return Verdict(
        answer,
        estimates,
        claims,
        statistic,
        evidence,
        certified,
        ready,
        would_stop,
        _footing(judge),
    )


def threshold_for(statistic: Array, shortfall: Array) -> Array:
    """The threshold to show beside a statistic. Rounding must not close a shortfall."""
    least = np.where(shortfall > 0, np.nextafter(statistic, np.inf), -np.inf)
    return np.maximum(statistic + shortfall, least)


def _standing_claims(
    judge: Judge, earlier: Certificates | None, out: Array, answer: Array | None
) -> tuple[Array, Claims, Array]:
    """The answer, its claims, and the evidence of those whose certificates still stand.

    A certificate stands only while its arm rests, the footing is the one on which it was given, and
    the judge upholds it. Every other claim must pass on the data as they are now.
    """
    design, estimates = judge.design, judge.scales.estimates
    question = design.question
    if earlier is None or not earlier.evidence.any():
        answer = question.answer(estimates, out) & ~out if answer is None else answer
        claims = question.claims(answer, out)
        return answer, claims, np.zeros(claims.needed.shape)
    before = question.claims(earlier.answer)
    stands = (earlier.evidence > 0) & _rests(before, judge.table.resting)
    stands &= (earlier.doubts == _footing(judge))[:, None]
    eliminated = question.goal.eliminated(before, stands, question.arms)
    if answer is None:
        answer = question.answer(estimates, eliminated | out)
        answer = question.goal.keep(answer, earlier.answer, stands) & ~out
    claims = question.claims(answer, out)
    kept = np.where(stands & _same(design, before, claims), earlier.evidence, 0)
    kept = np.maximum(kept, judge.level * eliminated[claims.run, claims.second])
    if judge.table.origins is not None and (held := claims.needed & (kept > 0)).any():
        # Only data that change after the fact can refute a claim whose arm gets no new units.
        kept[held] *= judge.upholds(claims[held])
    return answer, claims, kept


def _footing(judge: Judge) -> Array:
    """A claim that passed on the asymptotic test alone must not be carried into a proven stop."""
    return judge.fit | DECIDED_ALONE * judge.scales.alone


def _same(design: Design, before: Claims, claims: Claims) -> Array:
    if design.question.goal.pools_witnesses:
        # Such a claim says only that its second arm is beaten, by whichever arm.
        return True
    same_arms = (before.first == claims.first) & (before.second == claims.second)
    return same_arms & (before.second_sign == claims.second_sign)


def _rests(claims: Claims, resting: Array) -> Array:
    return resting[claims.run, claims.first] | resting[claims.run, claims.second]


def _weakest(unsettled: Array, statistic: Array) -> Array:
    if unsettled.shape[1] <= WEAKEST:
        return unsettled
    slots = np.argpartition(np.where(unsettled, statistic, np.inf), WEAKEST, axis=1)[:, :WEAKEST]
    return mark(slots, unsettled.shape[1])


def of_guardrail(judge: Judge, earlier: Certificates | None, *, detailed: bool) -> Verdict:
    """A guardrail is a `control` goal turned round: an arm that beats the reference is harmful,
    and one that beats it by at most the margin is safe.

    An arm that still gets units must be safe on the data as they are now, even if the reference
    rests, so that its certificate cannot outlive a change for the worse. An arm that lost
    early may never get enough data for this guardrail, so the other arms do not wait for it.
    """
    if earlier is not None:
        earlier = replace(earlier, evidence=earlier.evidence * judge.table.resting)
    return reach_verdict(judge, earlier, judge.table.disabled, detailed=detailed, in_pairs=True)
