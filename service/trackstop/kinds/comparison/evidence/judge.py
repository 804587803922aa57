"""Judging claims about one measure: on every reading of the table, and with every check."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import TypeAlias

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks import answered, baseline, family, reversal
from trackstop.kinds.comparison.evidence.scales import (
    LARGEST_STATISTIC,
    Scales,
    dataset_of,
    fewest_per_arm,
)
from trackstop.kinds.comparison.evidence.within_rounds import terms_of
from trackstop.kinds.comparison.readings import missing
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.kinds.comparison.readings.questions import QUESTIONS
from trackstop.kinds.comparison.readings.to_date import has_totals_to_date
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.doubts import ABOUT_THE_FIT, Doubt, any_of
from trackstop.stats.data.table import Measure, Source, Table
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.numerics.logsums import chunks

Weigh: TypeAlias = Callable[[Claims, Array], Array]
"""Gives the evidence for claims on one reading. It is exact from each claim's level up."""


class Judge:
    """For one look. Its arrays have one entry for each run, and doubts are the bits of `Doubt`."""

    def __init__(self, design: Design, table: Table, measure: Measure) -> None:
        if table.disabled.any():
            kept = measure.only(~table.disabled[:, None])
            if measure.crossed is not None:
                kept = replace(kept, of_disabled=measure.only(table.disabled[:, None]).cells)
            measure = replace(kept, totals=measure.totals.without(table.disabled))
        self.design, self.table, self.level = design, table, -np.log(design.delta)
        self.measure = measure = missing.with_missing(table, measure)
        data, runs = dataset_of(design, table, measure), len(table.disabled)
        self.failed = family.misfits(design.reward, data)
        """The checks that fail, whether or not they are accepted."""
        if not design.stopper.allows_drift:
            self.failed |= Doubt.BASELINE_MOVED.value * baseline.has_moved(design.reward, measure)
        self._unbounded = not np.isfinite(design.reward.support).all()
        if design.missing or self._unbounded:
            self.failed |= Doubt.UNEQUAL_RESPONSE.value * self.answered_unequally
        self.has_totals_to_date = has_totals_to_date(table)
        self._unproven = self._proof_does_not_apply()
        self.fit = self.failed & ABOUT_THE_FIT.value & ~design.accepted
        """The failed checks under which the test within rounds decides alone."""
        self.scales = Scales(design, table, measure, data, self.fit, self._unproven)
        """For the data as they were counted."""
        self.blocking = np.zeros(runs, dtype=int)
        """The questions and checks that have kept a claim back, in the calls of `confirm`."""
        self.rests_on_extremes = np.zeros(runs, dtype=bool)
        """Whether a claim has passed only with the furthest values seen standing in for bounds."""

    @property
    def _checked_for_gaps(self) -> Measure:
        """Values that are only in doubt count as gaps too, except where a failed check of the gaps
        would bar every claim."""
        return self.measure if self._unbounded else missing.without_switched(self.measure)

    @cached_property
    def answered_unequally(self) -> Array:
        measure = self._checked_for_gaps
        if measure.missing is None:
            return np.zeros(len(self.table.disabled), dtype=bool)
        overdue = missing.overdue_rounds(self.table, measure)
        counts, lost = measure.cells.counts * overdue, measure.missing * overdue
        if self.table.origins is not None and self.table.origins.answered.any():
            # Outcomes by arm lie in other rounds than the units that they answer.
            counts, lost = counts.sum(axis=1, keepdims=True), lost.sum(axis=1, keepdims=True)
        return answered.is_unequal(counts, lost)

    @property
    def lacks_unequally(self) -> bool:
        """For one run: whether the arms lack unequal shares of values, and nobody accepted that."""
        is_accepted = self.design.accepted & (Doubt.MISSING_OUTCOMES | Doubt.UNEQUAL_RESPONSE)
        return bool(self.answered_unequally[0]) and not is_accepted

    @property
    def lacks_assigned_outcomes(self) -> bool:
        """For one run: whether any unit that the service assigned has no value."""
        lost = self.measure.missing
        return lost is not None and bool(lost[self.table.rounds.source <= Source.PILOT].any())

    @property
    def barred(self) -> Array:
        """The runs in which a failed check lets no claim pass."""
        bars = Doubt(0)
        if self._unbounded:
            bars |= Doubt.UNEQUAL_RESPONSE
        if not (self.design.goal.compares_arms or self.design.stopper.as_published):
            # Comparing within rounds does not repair a claim about the level itself.
            bars |= Doubt.BASELINE_MOVED
        return any_of(self.failed & ~self.design.accepted, bars)

    def confirm(self, claims: Claims, evidence: Array, credit: Array = 0.0) -> Array:
        """The least evidence on any reading, for a flat list of claims that have this much on the
        data as they were counted. Claims that fall short already are left as they are.

        `credit` is what each claim's evidence gains by having more than an even share of δ.
        """
        levels = self.level - credit + np.zeros(len(evidence))
        evidence = evidence - credit
        for each, doubt in self._lower_to_readings(claims, evidence, levels):
            weigh = partial(self._despite_missing, each)
            self._lower(claims, evidence, levels, weigh, doubt or Doubt.MISSING_OUTCOMES)
        rows = np.flatnonzero(evidence >= levels)
        evidence[rows[self.refuted(claims[rows])]] = -LARGEST_STATISTIC
        return evidence + credit

    def upholds(self, claims: Claims) -> Array:
        """Which of a flat list of claims may keep their certificates. What has come since may have
        refuted a claim, or its leaving out of missing units, or opened a reading on which it has
        no evidence at all."""
        evidence, levels = np.full(len(claims.run), np.inf), np.zeros(len(claims.run))
        self._lower_to_readings(claims, evidence, levels)
        unequal = any_of(self.failed & ~self.design.accepted, Doubt.UNEQUAL_RESPONSE)[claims.run]
        found = (evidence >= 0) & ~unequal & ~self.refuted(claims)
        if self._unbounded and self.measure.missing is not None and not self.design.missing:
            lost = self.measure.missing.any(axis=1)
            filled = lost[claims.run, claims.first] | lost[claims.run, claims.second]
            self.rests_on_extremes[claims.run[found & filled]] = True
        return found

    def refuted(self, claims: Claims) -> Array:
        """Which of a flat list of claims have an opposite that passes."""
        design, data = self.design, self.scales.data
        found = np.zeros(len(claims.run), dtype=bool)
        if design.goal.compares_arms and not design.stopper.as_published:
            for part in chunks(len(found), data.by_round.counts.shape[1] // 16 + 1):
                some = claims[part]
                terms = terms_of(design.reward, data, some, some.first[:, None])
                found[part] = reversal.is_reversed(design.question, terms)
        self.failed[claims.run[found]] |= Doubt.EFFECT_CHANGED.value
        return found & (not design.accepted & Doubt.EFFECT_CHANGED)

    def doubts(self, would_stop: Array) -> Array:
        """What to warn of: the failed checks, and the questions that are costing time.

        `would_stop` marks the runs whose claims all pass on the data as they were counted.
        """
        design, asked = self.design, self.blocking * would_stop
        for question, _ in self._open:
            is_pressing = question.is_pressing
            pressing = is_pressing and is_pressing(design, self.table, self.measure)
            if question.concern and (pressing or self._is_accepted(question)):
                asked = asked | question.concern.doubt.value
        gaps, flag = missing.without_switched(self.measure), Doubt.MISSING_OUTCOMES.value
        if gaps.missing is not None:
            # Outcomes that are only on their way raise no question, unless even the first are.
            overdue = (gaps.missing * missing.overdue_rounds(self.table, gaps)).any(axis=(1, 2))
            first = (gaps.cells.counts + gaps.missing).any(axis=2).argmax(axis=1)
            overdue |= gaps.missing[np.arange(len(first)), first].any(axis=1)
            pressing = missing.is_pressing(design, self.table, gaps) & ~self._skips
            asked = np.where(overdue, asked, asked & ~flag) | flag * pressing
            # If they are accepted, any answer rests on leaving them out.
            asked |= (design.accepted & flag) * gaps.missing.any(axis=(1, 2))
        return self.failed | asked

    def other_readings(self) -> list[Scales]:
        """For one run: the readings that an answer to an open question could make the only one."""
        found = [other for question, others in self._open for other in others if question.concern]
        if (gaps := missing.without_switched(self.measure)).missing is not None:
            # A window would put every missing unit at 0, which is the second reading.
            found += [
                each.readings[1]
                for each in missing.prefixes(self.design, self.table, gaps)
                if each.filled[0]
            ]
        return [self._scales_of(each) for each in found]

    def other_values(self) -> list[Scales]:
        """For one run: the readings that count other values, and that nobody has ruled out.
        Missing values give such readings once the arms lack unequal shares of them."""
        found = [
            other
            for question, others in self._open
            if question.changes_values and not self._is_accepted(question)
            for other in others
        ]
        if self.lacks_unequally:
            prefixes = [*missing.prefixes(self.design, self.table, self._checked_for_gaps)]
            found += prefixes[-1].readings[1:] if prefixes else []
        return [self._scales_of(each) for each in found]

    def would_stop_on(self, scales: Scales) -> bool:
        """For one run: whether the answer that one reading suggests would pass on it alone."""
        question, out = self.design.question, self.table.disabled
        if not (scales.enough[0] and ((scales.estimates.counts > 0) | out).all()):
            return False
        claims = question.claims(question.answer(scales.estimates, out) & ~out, out)
        claims = claims[claims.needed]
        statistic = scales.statistics(claims)
        ceiling = self.design.stopper.ceiling(question, statistic, scales.estimates.counts.sum())
        hopeful = len(statistic) > 0 and (ceiling >= self.level).all()
        return bool(hopeful and (scales.weigh(claims, statistic, self.level) >= self.level).all())

    @cached_property
    def _open(self) -> list[tuple[OpenQuestion, list[Measure]]]:
        """The simulator's data have only one meaning, apart from the outcomes on their way."""
        asked = () if self.table.origins is None else QUESTIONS
        found = ((question, self._readings(question, self.measure)) for question in asked)
        return [(question, others) for question, others in found if others]

    def _lower_to_readings(
        self, claims: Claims, evidence: Array, levels: Array
    ) -> list[tuple[Measure, Doubt]]:
        """Lower the evidence, in place, to that on each combination of the open questions'
        readings. It gives the data as they were counted, and then each reading with the question
        whose answer would do away with it."""
        tables = [(self.measure, Doubt(0))]
        for question, own in self._open:
            if not self._is_accepted(question):
                doubt = question.concern.doubt if question.concern else Doubt(0)
                combined = (self._readings(question, each) for each, _ in tables[1:])
                others = [*chain(own, *combined)]
                for other in others:
                    self._lower(claims, evidence, levels, partial(self._weigh, other), doubt)
                tables += [(other, doubt) for other in others]
        return tables

    def _lower(
        self, claims: Claims, evidence: Array, levels: Array, weigh: Weigh, doubt: Doubt
    ) -> None:
        if len(rows := np.flatnonzero(evidence >= levels)):
            found = weigh(claims[rows], levels[rows])
            evidence[rows] = np.minimum(evidence[rows], found)
            self.blocking[claims.run[rows[found < levels[rows]]]] |= doubt.value

    def _readings(self, question: OpenQuestion, measure: Measure) -> list[Measure]:
        return question.readings(self.design, self.table, measure)

    def _is_accepted(self, question: OpenQuestion) -> bool:
        return question.concern is not None and bool(self.design.accepted & question.concern.doubt)

    @property
    def _skips(self) -> Array:
        """The runs in which units with no value are simply left out."""
        refuted = any_of(self.failed & ~self.design.accepted, Doubt.UNEQUAL_RESPONSE)
        return ~refuted & (self.design.missing == "skip")

    def _despite_missing(self, measure: Measure, claims: Claims, levels: Array) -> Array:
        """Each claim's evidence on the prefix that suits it best, by the least of its readings."""
        gaps, best = missing.without_switched(measure), np.full(len(claims.run), np.inf)
        if gaps.missing is None or self.design.accepted & Doubt.MISSING_OUTCOMES:
            return best
        skipping = self._skips[claims.run]
        if gaps is not measure and skipping.any():
            best[skipping] = self._weigh(gaps, claims[skipping], levels[skipping])
        open_runs = gaps.missing.any(axis=(1, 2))[claims.run] & ~skipping
        best[open_runs] = -LARGEST_STATISTIC
        for readings, margins, filled in missing.prefixes(self.design, self.table, gaps):
            rows = np.flatnonzero(open_runs & (best < levels))
            found = np.full(len(rows), np.inf)
            for reading, margin in zip(readings, margins, strict=True):
                if (alive := found >= levels[rows]).any():
                    some = claims[rows[alive]]
                    if self.design.goal.margin and filled.any():
                        some = replace(some, offset=some.offset * margin[some.run])
                    weighed = self._weigh(reading, some, levels[rows[alive]])
                    found[alive] = np.minimum(found[alive], weighed)
            best[rows] = np.maximum(best[rows], found)
            passed = claims.run[rows[found >= levels[rows]]]
            self.rests_on_extremes[passed] |= filled[passed] & self._unbounded
        return best

    def _weigh(self, measure: Measure, claims: Claims, levels: Array) -> Array:
        scales = self._scales_of(measure)
        fewer = np.minimum(*(side.counts for side in claims.sides(measure.totals)))
        usable = scales.enough[claims.run] & (fewer >= max(fewest_per_arm(self.design), 1))
        found = np.full(len(usable), -LARGEST_STATISTIC)
        if usable.any():
            some = claims[usable]
            found[usable] = scales.weigh(some, scales.statistics(some), levels.min())
        return found

    def _scales_of(self, measure: Measure) -> Scales:
        data = dataset_of(self.design, self.table, measure)
        return Scales(self.design, self.table, measure, data, self.fit, self._unproven)

    def _proof_does_not_apply(self) -> Array:
        design, table = self.design, self.table
        unproven = design.stopping.guarantee(design.question) == "asymptotic"
        found = np.full(len(table.disabled), unproven or self.has_totals_to_date)
        if design.stopper.allows_drift:
            # Bets on the assignment need the chances with which each unit's arm was drawn.
            found |= (self.measure.cells.counts.any(axis=2) & ~table.rounds.weighted).any(axis=1)
        return found
