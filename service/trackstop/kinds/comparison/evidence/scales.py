"""Weighing claims on one reading of one measure: by the stopping rule, and within rounds."""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence import rare_events, within_rounds
from trackstop.stats.claims.pairs import Claims, closest
from trackstop.stats.covariates.fit import adjusted_draws, adjustment
from trackstop.stats.data.dataset import Dataset, Draws, Pilot, Scale
from trackstop.stats.data.doubts import Doubt, any_of
from trackstop.stats.data.levels import levelled
from trackstop.stats.data.table import Measure, Source, Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.numeric import Numeric
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.numerics.logsums import chunks
from trackstop.stats.stopping.mixture import witnesses
from trackstop.stats.values import SMALLEST_SCALE

# Keeps the difference between a statistic and its threshold visible in a float.
LARGEST_STATISTIC = 1e12
# No test of a mean is valid without a bound on the tail. Where the family gives none, this many
# observations of each arm make it likely that anything as common as one in 300 has been seen.
FEWEST_UNBOUNDED = 1000


def dataset_of(design: Design, table: Table, measure: Measure) -> Dataset:
    rounds, cells, pairs = table.rounds, measure.cells, measure.pairs
    draws = None
    if design.stopper.allows_drift:
        draws = Draws(rounds.weights * ~table.disabled[:, None], rounds.lines[..., 0], cells)
        if design.covariate is not None and pairs is not None:
            slopes, pivots = rounds.lines[..., 1], rounds.lines[..., 2]
            draws = adjusted_draws(design.covariate, draws, pairs, slopes, pivots)
    return Dataset(
        measure.totals,
        _pilot(table, measure) if design.reward.needs_pilot else None,
        draws,
        cells,
        rounds.source <= Source.PILOT,
        measure.shapes,
        None if pairs is None else adjustment(cells, pairs),
    )


class Scales:
    """`doubts` are each run's failed checks of the family and the baseline, less those accepted.
    `alone` marks the runs in which the stopping rule's proof does not apply for another reason."""

    def __init__(
        self,
        design: Design,
        table: Table,
        measure: Measure,
        data: Dataset,
        doubts: Array,
        alone: Array,
    ) -> None:
        self.design, self.data = design, data
        self._slack, self._dilution = measure.slack, measure.dilution
        self._crossing = measure.crossing
        if design.stopper.as_published:
            doubts, alone = 0 * doubts, np.zeros(len(doubts), dtype=bool)
        self.doubts = doubts
        self.alone = alone | (doubts > 0) | measure.lawless
        """The runs in which the test within rounds decides alone."""
        self.estimates = self._estimates()
        """The means that the answer and the sampling follow."""
        self.enough = _has_enough(design, table, measure)
        """The runs with enough units, over a long enough time, for any claim to pass."""

    def statistics(self, claims: Claims) -> Array:
        """Chernoff's Z for each claim; with the observed variance where the family's is refuted."""
        family, claims = self.design.reward, self._demanding(claims)
        found = closest(family, claims, *claims.sides(self.estimates)).cost
        if (refuted := any_of(self.doubts, Doubt.EXCESS_VARIANCE)).any():
            spread = rare_events.variances(family, self.estimates)
            observed = claims.sides(replace(self.estimates, variances=spread))
            found = np.where(refuted[claims.run], closest(Numeric(), claims, *observed).cost, found)
        if self.data.adjustment is not None:
            found = found * self.data.adjustment.gain[claims.run]
        return np.minimum(found, LARGEST_STATISTIC)

    def weigh(self, claims: Claims, statistic: Array, floor: float) -> Array:
        """The log evidence for a flat list of claims, net of their multiplicity: the lesser of the
        two tests'. A result at or above the floor is never overstated."""
        design, claims = self.design, self._demanding(claims)
        found, trusted = np.full(len(statistic), np.inf), ~self.alone[claims.run]

        def by_the_rule(rows: Array) -> Array:
            question, some = design.question, (claims[rows], statistic[rows])
            return design.stopper.weigh(question, self.data, self.estimates, *some, floor)

        def by_rounds(rows: Array) -> Array:
            parts = chunks(len(rows), self.data.by_round.counts.shape[1] // 4 + 1)
            return np.concatenate([self._within_rounds(claims[rows[part]]) for part in parts])

        tests = [(by_the_rule, trusted), (by_rounds, ~trusted | (not design.stopper.as_published))]
        # The cheaper test goes first, and spares the other for the claims that fail it.
        for test, applies in tests[::-1] if design.stopper.allows_drift else tests:
            if len(rows := np.flatnonzero(applies & (found >= floor))):
                found[rows] = np.minimum(found[rows], test(rows))
        return np.fmax(found, -LARGEST_STATISTIC)

    def score(self, claims: Claims, arms: Array) -> within_rounds.Score:
        overdispersed = any_of(self.doubts, Doubt.EXCESS_VARIANCE)
        family = self.design.reward
        return within_rounds.score(family, self.data, claims, arms, self.alone, overdispersed)

    def _within_rounds(self, claims: Claims) -> Array:
        question = self.design.question
        scored = self.score(claims, witnesses(question, claims, self.estimates))
        largest = np.maximum(*(side.counts for side in claims.sides(self.data.totals)))
        exempt = (largest < within_rounds.TINY_SAMPLE) & ~self.alone[claims.run]
        exempt &= np.isfinite(scored.variance).all(axis=1)
        found = np.where(exempt, np.inf, within_rounds.evidence_of(self.design, scored))
        return found - np.log(question.goal.multiplicity(question.arms))

    def _demanding(self, claims: Claims) -> Claims:
        if self._dilution is not None or self._crossing is not None:
            claims = replace(claims, offset=self._diluted_offset(claims))
        if self._slack is None:
            return claims
        return replace(claims, offset=claims.offset + self._slack[claims.run])

    def _diluted_offset(self, claims: Claims) -> Array:
        """For a flat list of claims."""
        first, second = claims.first, claims.second
        left, pull = np.ones(len(first)), np.zeros(len(first))
        if (lost := self._dilution) is not None:
            left -= lost[claims.run, first] + lost[claims.run, second]
        if (crossing := self._crossing) is not None:
            left -= crossing.lost(first, second)
            pull = crossing.pull(*np.where(claims.first_sign > 0, (first, second), (second, first)))
        return claims.offset * np.maximum(left, 0) + pull

    def _estimates(self) -> Totals:
        design, data = self.design, self.data
        estimates = design.stopper.estimates(design.question, data)
        runs = np.flatnonzero(any_of(self.doubts, Doubt.BASELINE_MOVED))
        if not len(runs):
            return estimates
        totals, means = data.totals[runs], estimates.means.copy()
        origin = totals.pooled().means
        fitted = levelled(data.compared[runs], origin, totals.means - origin)
        means[runs] = np.clip(fitted, *design.reward.support)
        return replace(estimates, means=means)


def period_tested(table: Table, measure: Measure) -> Array:
    """Each run's first and last arrival among the units that count, shaped (runs, 2)."""
    assert table.rounds.times is not None, "a simulated table has no times"
    times = np.where(measure.arrived.any(axis=2)[..., None], table.rounds.times, np.nan)
    first, last = np.fmin.reduce(times[..., 0], axis=1), np.fmax.reduce(times[..., 1], axis=1)
    return np.stack([first, last], axis=1)


def fewest_per_arm(design: Design) -> int:
    unbounded = design.reward.guarantee != "proven"
    return FEWEST_UNBOUNDED if unbounded and not design.min_observations else 0


def _has_enough(design: Design, table: Table, measure: Measure) -> Array:
    counts = measure.totals.counts
    enough = counts.sum(axis=1) >= design.min_observations
    if design.min_seconds and table.rounds.times is not None:
        enough &= np.diff(period_tested(table, measure))[:, 0] >= design.min_seconds
    return enough


def _pilot(table: Table, measure: Measure) -> Pilot | None:
    if table.pilot_done is None:
        return None
    done, cells = table.pilot_done, measure.cells
    held_out = (table.rounds.source == Source.PILOT)[..., None]
    sample = replace(cells, counts=cells.counts * held_out).over_rounds().pooled()[:, 0]
    if (done & (sample.variances < SMALLEST_SCALE**2)).any():
        # Corrections have left the pilot with no spread, so it gives no scale.
        return None
    rest = replace(cells, counts=cells.counts * (~held_out & done[:, None, None])).over_rounds()
    return Pilot(Scale(sample.means * done, np.where(done, np.sqrt(sample.variances), 1)), rest)
