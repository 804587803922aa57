"""Track-and-Stop and its relatives, for one stored experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NoReturn, Self

import numpy as np

from trackstop.app.ledger.books.blocks import BlockBook
from trackstop.app.ledger.books.memories import Memories
from trackstop.app.ledger.books.rounds import RoundBook
from trackstop.app.ledger.books.shapes import ShapeBook
from trackstop.app.ledger.effect import Effect
from trackstop.app.ledger.ledger import Ledger
from trackstop.app.methods.base import Choice, Counted, Method
from trackstop.app.methods.sequential import sending, stacking
from trackstop.app.methods.sequential.reading.arms import add_estimates
from trackstop.app.methods.sequential.reading.finding import finding_of
from trackstop.app.methods.sequential.reading.warnings import warnings
from trackstop.app.methods.sequential.reading.wording import sentence
from trackstop.app.methods.sequential.support import Support
from trackstop.app.records.subjects import Subject
from trackstop.app.records.summaries import Revision
from trackstop.app.schemas.replies import ArmStatus, Decision, Notice, Reason
from trackstop.core.allocation.rounds import round_end, round_is_due, round_weights
from trackstop.core.allocation.split import misfit_arm
from trackstop.core.allocation.targets import Target, allocate, target_weights
from trackstop.core.checks.conditions import Conditions, guarantee_under
from trackstop.core.checks.diagnostics import diagnose
from trackstop.core.checks.evidence import estimates_under
from trackstop.core.data.dataset import Dataset, stacked_data
from trackstop.core.data.doubts import ABOUT_THE_LAW, Doubt
from trackstop.core.data.totals import Totals
from trackstop.core.inference.look import take_look
from trackstop.core.inference.memory import Memory
from trackstop.core.inference.weighing import Look, weigh_answer
from trackstop.core.numerics.arrays import Array, quiet, stacked
from trackstop.core.question.question import Guarantee


class Sequential(Method):
    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        arms = len(self.design.arms)
        self._stored = stored = Memories(ledger.store, ledger.key)
        blank, target = Memory.blank(self.design), Target.blank(arms)
        self.memory = Memory(**{name: stored.get(name, v) for name, v in vars(blank).items()})
        self.target = Target(**{name: stored.get(name, v) for name, v in vars(target).items()})
        self._eliminated_at = stored.get("eliminated_at", np.zeros(arms, dtype=int))
        unknown = Support.at(np.full(blank.peaks.shape, np.inf))
        self._support = Support(**{name: stored.get(name, v) for name, v in vars(unknown).items()})
        self._blocks = BlockBook(ledger)
        self._shapes = ShapeBook(ledger, self._blocks) if self.design.reward.watches_shape else None
        ledger.accumulators += [self._blocks, *filter(None, [self._shapes])]
        self._estimates: Totals | None = None
        self._fits_round: tuple[bytes, bytes, int] | None = None
        """The last standing that was compared with the round's weights, to spare the next check."""

    @property
    @quiet
    def estimates(self) -> Totals:
        if self._estimates is None:
            self._estimates = estimates_under(self.design, self.data(), self._conditions())
        return self._estimates

    def data(self) -> Dataset:
        return replace(
            self.ledger.data(),
            shapes=None if self._shapes is None else self._shapes.view(),
            remarks=sending.remarks(self.ledger, Doubt.named(self.accepted)),
            fetch_blocks=lambda runs: self._blocks.view(),
        )

    def _conditions(self) -> Conditions:
        standing, accepted = Doubt.named(self.progress.doubts), Doubt.named(self.accepted)
        return Conditions.of(self.design, np.array([standing.value]), accepted.value)

    def corrected(self, subject: Subject, before: Counted, after: Counted) -> Effect:
        """What was concluded stands unless an outcome that it rested on has changed."""
        stop, posted = self.progress.stop, subject.observation
        late = stop and stop.sequence and posted and posted.sequence > stop.sequence
        if before == after or late or (before.reward is None and after.reward is None):
            return Effect.OUTCOMES
        if stop is None and None not in (before.reward, after.reward):
            self.progress.sending.revised += before.reward != after.reward
        return Effect.CORRECTION

    def replace_totals(self, revision: Revision) -> Effect:
        """Totals that only grow are new data, and so are totals to date. Others are corrections."""
        ledger, (earlier, latest, _) = self.ledger, revision
        ledger.revise(revision)
        sending.note(self.progress.sending, revision)
        self._check_again()
        for number in {earlier.round, latest.round}:
            if number is not None:
                self._check_split(number)
        moved = self.counts_by_round and earlier.sequence and latest.round != earlier.round
        if moved or not (revision.only_grows or not earlier.detail.final):
            return Effect.CORRECTION
        if not (self.design.window or self.counts_by_round):
            for arm, tally in latest.beyond(earlier).items():
                ledger.adjust_pending(arm, credit=max(tally.size, 0))
        return Effect.OUTCOMES

    def accept(self, codes: Sequence[str]) -> None:
        if self.design.tests_in_blocks and Doubt.named(self.progress.doubts) & ~Doubt.named(codes):
            # Certificates may have been given while a warning was accepted that no longer is.
            self.forget()
        super().accept(codes)

    def prepare(self, effect: Effect) -> Effect:
        if effect == Effect.CORRECTION and self.progress.stop is None:
            self.forget()
        return effect

    def forget(self) -> None:
        arms = len(self.design.arms)
        self.memory = replace(Memory.blank(self.design), doubts=self.memory.doubts)
        self.target, self._eliminated_at = Target.blank(arms), np.zeros(arms, dtype=int)

    def _check_again(self) -> None:
        """Run the diagnostics at the next look, however little the data have grown."""
        self.memory = replace(self.memory, check_at=np.zeros(1))

    @classmethod
    def look_at(cls, methods: Sequence[Self]) -> list[Reason | None]:
        reasons = {}
        for group in stacking.similar(methods):
            data = stacked_data([method.data() for method in group])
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
        self.progress.doubts = Doubt(int(look.memory.doubts[0])).codes
        if look.confident[0]:
            return "confident"
        budget = design.max_observations
        return "budget" if budget is not None and observations >= budget else None

    def stopped(self) -> None:
        if self.progress.stop and self.progress.stop.reason == "confident":
            self._support = Support.at(self._weigh_again().evidence)

    def review(self, effect: Effect) -> None:
        design, progress, stop = self.design, self.progress, self.progress.stop
        assert stop is not None
        before, corrected = Doubt.named(progress.doubts), effect == Effect.CORRECTION
        # Later traffic says nothing against the stop's own, unless it shows the rewards' law.
        claims = design.question.claims(self.memory.answer)
        found = Doubt(
            int(
                diagnose(
                    design, self.data(), np.zeros(1, dtype=int), claims, np.array([before.value])
                )[0]
            )
        )
        doubts = before | (found if corrected else found & ABOUT_THE_LAW)
        progress.doubts = doubts.codes
        look = self._weigh_again()
        self._estimates = look.estimates
        if stop.reason == "confident":
            self._support = self._support.after(
                look.evidence, corrected=corrected or doubts != before
            )
            lost = self._support.is_lost(-np.log(design.delta)) or not look.estimates.counts.all()
            stop.withdrawn = stop.contradicted = lost or self.is_held()
        elif progress.finding.recommendation is not None and look.estimates.counts.all():
            means = look.estimates.means[0]
            stop.contradicted = bool(design.goal.wrong(design.names, self.memory.answer, means)[0])

    @quiet
    def _weigh_again(self) -> Look:
        """Every claim of the final answer, on the data as they now stand."""
        blank, answer = Memory.blank(self.design), self.memory.answer
        return weigh_answer(self.design, self.data(), blank, self._conditions(), answer=answer)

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
                _no_randomness,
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
            **vars(self._support),
        )

    def guarantee(self) -> Guarantee:
        if not self.progress.doubts:
            return self.design.guarantee
        standing, accepted = Doubt.named(self.progress.doubts), Doubt.named(self.accepted)
        return guarantee_under(self.design, standing, accepted)

    def is_held(self) -> bool:
        return bool(self.progress.doubts) and bool(self._conditions().held[0])

    def warnings(self) -> list[Notice]:
        return warnings(self.ledger)

    def sentence(self, decision: Decision) -> str:
        return sentence(self.ledger, decision, Doubt.named(self.accepted))

    def describe(self, arms: list[ArmStatus]) -> None:
        weights = self._weights()
        eliminated = self.memory.eliminated[0] & self.design.sampler.eliminates
        for position, arm in enumerate(arms):
            arm.weight, arm.eliminated = float(weights[position]), bool(eliminated[position])
            if arm.eliminated:
                arm.eliminated_at = int(self._eliminated_at[position])
        add_estimates(
            arms, self.design, self.data(), self.estimates, self.memory, self._conditions()
        )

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


def _no_randomness() -> NoReturn:
    raise AssertionError("a rule that draws at random must not be stacked")


def _interleaved(shares: Array) -> list[int]:
    """The arms in an order of which every prefix has about the same proportions."""
    arms = np.flatnonzero(shares)
    if len(arms) == 1:
        return [int(arms[0])] * int(shares[arms[0]])
    drawn = np.repeat(arms, shares[arms])
    turns = np.arange(len(drawn)) - np.searchsorted(drawn, drawn)
    order: list[int] = drawn[np.argsort((turns + 0.5) / shares[drawn], kind="stable")].tolist()
    return order
