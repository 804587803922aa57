"""Track-and-Stop and its relatives, for one stored experiment."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Self

import numpy as np

from trackstop.app.ledger.effect import Effect
from trackstop.app.ledger.ledger import Ledger
from trackstop.app.ledger.memories import Memories
from trackstop.app.ledger.rounds import RoundBook
from trackstop.app.ledger.tallies import Put
from trackstop.app.methods.base import Choice, Method
from trackstop.app.methods.sequential import stacking
from trackstop.app.methods.sequential.arms import add_estimates
from trackstop.app.methods.sequential.finding import finding_of
from trackstop.app.methods.sequential.warnings import warnings
from trackstop.app.methods.sequential.wording import sentence
from trackstop.app.schemas.replies import ArmStatus, Decision, Notice, Reason
from trackstop.core.allocation.rounds import round_end, round_is_due, round_weights
from trackstop.core.allocation.targets import Target, allocate, target_weights
from trackstop.core.data.dataset import Dataset
from trackstop.core.data.totals import Tally, Totals
from trackstop.core.inference.diagnostics import baseline_moved, misfit_arm
from trackstop.core.inference.look import Look, Memory, take_look
from trackstop.core.numerics.arrays import Array, quiet, stacked

# Newer rewards are compared with a snapshot that is renewed when the data have grown this much.
DRIFT_GROWTH = 1.3


class Sequential(Method):
    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        arms = len(self.design.arms)
        self._stored = stored = Memories(ledger.store, ledger.key)
        blank, target = Memory.blank(self.design), Target.blank(arms)
        self.memory = Memory(**{name: stored.get(name, v) for name, v in vars(blank).items()})
        self.target = Target(**{name: stored.get(name, v) for name, v in vars(target).items()})
        self._eliminated_at = stored.get("eliminated_at", np.zeros(arms, dtype=int))
        self._earlier = stored.get("earlier", np.zeros((2, 1, arms)))
        """The counts and means at the last snapshot."""
        self._estimates: Totals | None = None
        self._fits_round: tuple[bytes, bytes, int] | None = None
        """The last standing that was compared with the round's weights, to spare the next check."""

    @property
    @quiet
    def estimates(self) -> Totals:
        if self._estimates is None:
            data = self.data()
            self._estimates = self.design.stopper.estimates(self.design.question, data)
        return self._estimates

    def data(self) -> Dataset:
        return self.ledger.data()

    def replace_totals(self, earlier: Put, latest: Put) -> Effect:
        """Totals that only grow are new data. Anything else is a correction."""
        ledger, family = self.ledger, self.design.reward
        for put, sign in ((earlier, -1), (latest, 1)):
            tallies = {arm: t if sign > 0 else t.negated() for arm, t in put.tallies.items()}
            ledger.book_totals(tallies)
            for arm, tally in tallies.items() if put.round else ():
                ledger.rounds.add(ledger.store, put.round or 0, arm, tally)
        for number in {earlier.round, latest.round}:
            if number is not None:
                self._check_split(number)
        growth = {
            arm: latest.tallies.get(arm, Tally()).minus(earlier.tallies.get(arm, Tally()))
            for arm in {*earlier.tallies, *latest.tallies}
        }
        moved = self.counts_by_round and latest.round != earlier.round
        if moved or not all(family.could_give(growth[arm]) for arm in earlier.tallies):
            return Effect.CORRECTION
        if not (self.design.window or self.counts_by_round):
            for arm, tally in growth.items():
                ledger.adjust_pending(arm, credit=tally.size)
        return Effect.OUTCOMES

    def prepare(self, effect: Effect) -> Effect:
        if effect == Effect.CORRECTION and self.progress.stop is None:
            arms = len(self.design.arms)
            self.memory, self.target = Memory.blank(self.design), Target.blank(arms)
            self._eliminated_at = np.zeros(arms, dtype=int)
            self._earlier, self.progress.drifted = np.zeros((2, 1, arms)), False
        return effect

    @classmethod
    def look_at(cls, methods: Sequence[Self]) -> list[Reason | None]:
        reasons = {}
        for group in stacking.similar(methods):
            data = stacked([method.data() for method in group])
            looks = take_look(group[0].design, data, stacked([each.memory for each in group]))
            for run, method in enumerate(group):
                reasons[method] = method._conclude(looks[run : run + 1])
        return [reasons[each] if each in reasons else each.look() for each in methods]

    def look(self) -> Reason | None:
        return self._conclude(take_look(self.design, self.data(), self.memory))

    def _conclude(self, look: Look) -> Reason | None:
        design, observations = self.design, self.ledger.observations
        if look.memory.eliminated.tobytes() != self.memory.eliminated.tobytes():
            fresh = (look.memory.eliminated & ~self.memory.eliminated)[0]
            self._eliminated_at = np.where(fresh, observations, self._eliminated_at)
        self.memory, self._estimates = look.memory, look.estimates
        self.progress.finding = finding_of(design, look, observations)
        if observations >= self.progress.checkpoint_at and not design.stopper.allows_drift:
            self._watch_baseline()
        if look.confident[0]:
            return "confident"
        budget = design.max_observations
        return "budget" if budget is not None and observations >= budget else None

    def review(self, effect: Effect) -> None:
        design, stop, answer = self.design, self.progress.stop, self.memory.answer
        assert stop is not None
        look = take_look(design, self.data(), Memory.blank(design), answer=answer)
        self._estimates = look.estimates
        if stop.reason == "confident":
            stop.contradicted = not look.risk[0] < 1
            if effect == Effect.CORRECTION:
                stop.withdrawn = not look.confident[0]
        elif self.progress.finding.recommendation is not None and look.estimates.counts.all():
            means = look.estimates.means[0]
            stop.contradicted = bool(design.goal.wrong(design.names, answer, means)[0])

    @classmethod
    def choose_for(cls, counts: Mapping[Self, int]) -> list[Choice]:
        """Only rules that need no random numbers are stacked, since each has its own seed."""
        choices = {}
        plain = (each for each in counts if each.design.sampler.tracks or each.design.sampler.even)
        for group in stacking.similar(plain):
            shares, targets = allocate(
                group[0].design,
                stacked([each.estimates for each in group]),
                stacked([each.memory for each in group]),
                stacked([each.target for each in group]),
                np.concatenate([each.ledger.pending_by_arm() for each in group]),
                np.array([counts[each] for each in group]),
                group[0]._random,
            )
            for run, method in enumerate(group):
                choices[method] = method._follow(shares[run], targets[run : run + 1])
        return [choices.get(method) or method.choose(count) for method, count in counts.items()]

    def choose(self, count: int) -> Choice:
        """The draws depend on the seed and the stored state alone, so a restart changes none."""
        shares, target = allocate(
            self.design,
            self.estimates,
            self.memory,
            self.target,
            self.ledger.pending_by_arm(),
            np.array([count]),
            cache(self._random),
        )
        return self._follow(shares[0], target)

    def _follow(self, shares: Array, target: Target) -> Choice:
        self.target = target
        return _interleaved(shares), self.ledger.rounds.current.number

    def refresh_round(self) -> None:
        design, ledger, rounds = self.design, self.ledger, self.ledger.rounds
        enrolled, before = ledger.observations + ledger.pending, rounds.current.enrolled
        if not self._round_may_end(enrolled, before):
            return
        memory, number = self.memory, rounds.current.number
        standing = memory.answer.tobytes(), memory.certified.tobytes(), number
        if standing == self._fits_round and enrolled < round_end(design, before):
            return
        self._fits_round = standing
        due = round_is_due(design, memory, rounds.weights[None], enrolled, before)
        if due[0] and self.estimates.counts.any():
            self.open_round()

    def open_round(self) -> None:
        design, ledger, store = self.design, self.ledger, self.ledger.store
        weights = round_weights(design, self.estimates, self.memory)[0]
        centre = self._round_centre()
        number, enrolled = ledger.rounds.current.number + 1, ledger.observations + ledger.pending
        sequence = ledger.next_sequence()
        row = RoundBook.row(ledger.key, number, sequence, store.now, enrolled, weights, centre)
        ledger.rounds.open(store, row)

    def save(self) -> None:
        self._stored.put(
            self.ledger.store,
            **vars(self.memory),
            **vars(self.target),
            eliminated_at=self._eliminated_at,
            earlier=self._earlier,
        )

    def warnings(self) -> list[Notice]:
        return warnings(self.ledger)

    def sentence(self, decision: Decision) -> str:
        return sentence(self.design, decision)

    def describe(self, arms: list[ArmStatus]) -> None:
        weights = self._weights()
        eliminated = self.memory.eliminated[0] & self.design.sampler.eliminates
        for position, arm in enumerate(arms):
            arm.weight, arm.eliminated = float(weights[position]), bool(eliminated[position])
            if arm.eliminated:
                arm.eliminated_at = int(self._eliminated_at[position])
        add_estimates(arms, self.design, self.data(), self.estimates, self.memory)

    def _weights(self) -> Array:
        """The share of new traffic that each arm gets."""
        return target_weights(self.design, self.estimates, self.memory)[0]

    def _round_may_end(self, enrolled: int, before: int) -> bool:
        """Nothing is drawn from the weights, so one more settled arm is no reason for a round."""
        return enrolled > before * (1 + 1e-4 * len(self.design.arms))

    def _round_centre(self) -> float:
        return np.nan

    def _check_split(self, number: int) -> None:
        rounds = self.ledger.rounds.all(self.ledger.store)
        arm = misfit_arm(rounds.totals.counts[0, number - 1], rounds.weights[0, number - 1])
        if arm is None:
            self.progress.misfits.pop(number, None)
        else:
            self.progress.misfits[number] = arm

    def _random(self) -> np.random.Generator:
        return np.random.default_rng([self.design.seed, self.progress.assignments])

    def _watch_baseline(self) -> None:
        totals, (counts, means) = self.ledger.totals(), self._earlier
        self.progress.drifted |= baseline_moved(self.design, counts, means, totals)
        if self.ledger.observations >= DRIFT_GROWTH * counts.sum():
            self._earlier = np.stack([totals.counts, totals.means])


def _interleaved(shares: Array) -> list[int]:
    """The arms in an order of which every prefix has about the same proportions."""
    arms = np.flatnonzero(shares)
    if len(arms) == 1:
        return [int(arms[0])] * int(shares[arms[0]])
    drawn = np.repeat(arms, shares[arms])
    turns = np.arange(len(drawn)) - np.searchsorted(drawn, drawn)
    order: list[int] = drawn[np.argsort((turns + 0.5) / shares[drawn], kind="stable")].tolist()
    return order
