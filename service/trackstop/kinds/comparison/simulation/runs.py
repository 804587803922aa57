"""Many simulated runs, which fill the same table, take the same looks and open the same rounds as
the service does."""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.allocation.fixed_order import Target, next_in_order
from trackstop.kinds.comparison.allocation.lottery import takes_turns
from trackstop.kinds.comparison.allocation.rounds import may_end_early, opening, round_end
from trackstop.kinds.comparison.allocation.weights import needs_of
from trackstop.kinds.comparison.look import Look, take_look
from trackstop.kinds.comparison.schedule import next_look
from trackstop.kinds.comparison.simulation.early import EarlyRewards
from trackstop.kinds.comparison.simulation.sides import pairs_of
from trackstop.kinds.comparison.simulation.sums import Batch, add_to
from trackstop.simulation.results import REASONS, Endings
from trackstop.stats.data.dataset import PILOT_SIZE
from trackstop.stats.data.table import Certificates, Source, Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, fill

# The table grows by this many rounds at a time.
MORE_ROUNDS = 8


class Runs:
    """A run keeps its row in every array to the end. `ids` holds the rows that are still going."""

    def __init__(self, design: Design, runs: int, origin: float) -> None:
        self.design, self.ids, arms = design, np.arange(runs), len(design.arms)
        self.table = Table.empty(runs, 2, arms, len(design.tests), paired=False)
        self.endings = Endings.blank(runs, arms, len(design.choices))
        self.pending, self.enrolled = np.zeros((runs, arms)), np.zeros(runs, dtype=np.int64)
        self.round = np.zeros(runs, dtype=int)
        self.weights, self.target = np.full((runs, arms), 1 / arms), Target.blank(arms, runs)
        self._opened_at, self.look_at = np.zeros(runs), np.ones(runs)
        # Sums keep ties between whole numbers exact. They are taken from a whole origin, so that
        # the rounding of large rewards does not build up.
        self._origin, self._sums = origin, np.zeros((runs, arms))
        self.early: EarlyRewards | None = None
        """Kept only where some rewards arrive before their windows close."""
        self._high = Totals.empty(runs, 2, arms)
        """With a covariate: the rewards of the units in which it is high."""
        self.table.describe_round((self.ids, 0), Source.DRAWN, self.weights, [np.nan, 0, 0])
        if design.reward.needs_pilot:
            self.table.describe_round((self.ids, 0), Source.PILOT, 0, [np.nan, 0, 0])
            self.table.describe_round((self.ids, 1), Source.DRAWN, self.weights, [np.nan, 0, 0])
            self.table = replace(self.table, pilot_done=np.zeros(runs, dtype=bool))

    @property
    def observations(self) -> Array:
        return self.table.measures[0].totals.counts[self.ids].sum(axis=1)

    def undisturbed(self) -> Array:
        """How many units each run can take before it needs a look, if their outcomes come at once.
        It is 0 where every draw depends on the ones before it."""
        if self.design.stopper.as_published:
            return np.zeros(len(self.ids))
        ends = round_end(self.design, self._opened_at[self.ids])
        return np.ceil(np.minimum(ends, self.look_at[self.ids])) - self.enrolled[self.ids]

    def assign(self, counts: Array, random: np.random.Generator) -> Array:
        """How many of each run's next units go to each arm."""
        ids, drawn = self.ids, self._draw(counts, random)
        self.pending[ids] += drawn
        self.enrolled[ids] += counts
        if self.design.window is None:
            self.table.rounds.units[ids, self.round[ids]] += drawn
        return drawn

    def _draw(self, counts: Array, random: np.random.Generator) -> Array:
        ids, design, totals = self.ids, self.design, self.table.measures[0].totals
        weights, pending = self.weights[ids], self.pending[ids]
        if design.stopper.as_published:
            drawn, target = next_in_order(
                design, totals[ids], weights > 0, self.target[ids], pending, counts, lambda: random
            )
            self.target.put(ids, target)
            return drawn
        if takes_turns(design):
            behind = random.random(weights.shape) - totals.counts[ids] - pending
            return fill(np.where(weights > 0, behind, -np.inf), counts)
        return random.multinomial(counts, weights)

    def observe(self, batch: Batch) -> None:
        table, arms = self.table, len(self.design.arms)
        if self.design.window and self.design.stopping.needs_random_arms:
            self._fix_centres(batch)
        rows = batch.run * arms + batch.arm
        cells = (batch.run * table.rounds.units.shape[1] + batch.round) * arms + batch.arm
        for measure, values in zip(table.measures, (batch, *batch.sides), strict=False):
            add_to(measure.cells, cells, values.totals)
            add_to(measure.totals, rows, values.totals)
        if self.design.covariate is not None:
            add_to(self._high, cells, batch.sides[-1].totals)
        totals, sums = table.measures[0].totals, self._sums.ravel()
        sums[rows] += batch.sums - batch.counts * self._origin
        totals.means.ravel()[rows] = self._origin + sums[rows] / totals.counts.ravel()[rows]
        self.pending.ravel()[rows] -= batch.counts
        if self.design.window is not None:
            table.rounds.units.ravel()[cells] += batch.counts

    def _fix_centres(self, batch: Batch) -> None:
        """A round that opened with no centre takes the level of the rounds before it, just before
        its own first windows close."""
        rounds, totals = self.table.rounds, self.table.measures[0].totals
        batch = batch[np.isnan(rounds.lines[batch.run, batch.round, 0])]
        batch = batch[~rounds.units[batch.run, batch.round].any(axis=1)]
        earlier = totals[batch.run].pooled()[:, 0]
        rounds.lines[batch.run, batch.round, 0] = np.where(earlier.counts, earlier.means, np.nan)

    def advance(self, spent: Array) -> None:
        """Take the looks and open the rounds that are due, and end the runs that are over.

        `spent` marks the runs that will get no more outcomes.
        """
        self._end_pilots()
        ids = self.ids
        full = self.enrolled[ids] >= round_end(self.design, self._opened_at[ids])
        due = full | spent | (self.observations >= self.look_at[ids])
        if due.any():
            confident = self._look(ids[due], full[due], spent[due])
            over = ids[due][confident | spent[due]]
            self._finish(over, confident[confident | spent[due]])

    def _look(self, rows: Array, full: Array, spent: Array) -> Array:
        design, table = self.design, self.table_of(rows)
        look = take_look(design, table)
        observations = table.measures[0].totals.counts.sum(axis=1)
        self.look_at[rows] = next_look(design, look, observations)
        self.endings.doubts[rows] |= np.bitwise_or.reduce(look.doubts, axis=1)
        if (over := look.confident | spent).any():
            self._record(rows[over], _picked(look, over))
        needs = needs_of(design, look)
        # A round ends when it is full, when other arms should play, or at once for a harmful arm.
        playing = self.weights[rows] > 0
        changed = (needs.active != playing).any(axis=1)
        changed &= may_end_early(design, self.enrolled[rows], self._opened_at[rows])
        if (fresh := (full | changed | (playing & look.out).any(axis=1)) & ~over).any():
            rows, needs = rows[fresh], needs.picked(fresh)
            size = round_end(design, self.enrolled[rows]) - self.enrolled[rows]
            rest = self.pending[rows], size, self.early.windows(rows) if self.early else None
            opened = opening(design, table[fresh], _picked(look, fresh), needs, *rest)
            self.open_round(rows, opened.weights, opened.line)
            self._keep(rows, opened.certificates)
        return look.confident

    def table_of(self, rows: Array) -> Table:
        table = self.table[rows]
        if self.design.covariate is None:
            return table
        reward, *others = table.measures
        pairs = pairs_of(self.design.covariate, reward.cells, self._high[rows])
        return replace(table, measures=(replace(reward, pairs=pairs), *others))

    def open_round(self, rows: Array, weights: Array, line: Array) -> None:
        self.round[rows] += 1
        if self.round[rows].max() >= self.table.rounds.units.shape[1]:
            self.table = self.table.lengthened(MORE_ROUNDS)
            self._high = self._high.mapped(
                lambda old: np.pad(old, ((0, 0), (0, MORE_ROUNDS), (0, 0)))
            )
        self.table.describe_round((rows, self.round[rows]), Source.DRAWN, weights, line)
        self.weights[rows], self.table.resting[rows] = weights, weights == 0
        self._opened_at[rows] = self.enrolled[rows]

    def _keep(self, rows: Array, certificates: tuple[Certificates, ...]) -> None:
        if not self.table.certificates:
            runs = len(self.round)
            blank = (
                each.mapped(lambda a: np.zeros((runs, *a.shape[1:]), a.dtype))
                for each in certificates
            )
            self.table = replace(self.table, certificates=tuple(blank))
        for stored, fresh in zip(self.table.certificates, certificates, strict=True):
            stored.put(rows, fresh)

    def _end_pilots(self) -> None:
        done = self.table.pilot_done
        if done is not None and not done[self.ids].all():
            is_full = (self.round[self.ids] == 0) & (self.enrolled[self.ids] >= PILOT_SIZE)
            self.round[self.ids[is_full]] = 1
            beyond = self.ids[self.round[self.ids] > 0]
            answered = self.table.measures[0].cells.counts[beyond, 0].sum(axis=1)
            done[beyond] = answered >= PILOT_SIZE

    def _record(self, rows: Array, look: Look) -> None:
        reward = look.reward
        selected = self.design.goal.selected(reward.answer, reward.certified)
        self.endings.answer[rows] = reward.answer if selected is None else selected
        self.endings.eliminated[rows] = look.eliminated(self.design)

    def _finish(self, rows: Array, confident: Array) -> None:
        endings, counts = self.endings, self.table.measures[0].totals.counts[rows]
        endings.counts[rows] = counts + self.pending[rows]
        endings.sums[rows] = self._sums[rows] + self._origin * counts
        undecided = REASONS.index("budget" if self.design.max_observations else None)
        endings.reason[rows] = np.where(confident, REASONS.index("confident"), undecided)
        self.ids = np.setdiff1d(self.ids, rows, assume_unique=True)


def _picked(look: Look, rows: Array) -> Look:
    """Some runs of a look, numbered from 0 again."""
    look = look[rows]
    reward, *guards = (
        replace(v, claims=v.claims.renumbered()) for v in (look.reward, *look.guards)
    )
    return replace(look, reward=reward, guards=tuple(guards))
