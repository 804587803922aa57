"""Track-and-Stop and its relatives, for one stored experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NoReturn, Self

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.experiment.decision import recommend
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Choice, Counted, Kind
from trackstop.experiments.ledger.books.memories import Memories
from trackstop.experiments.ledger.books.rounds import RoundBook
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.summaries import Revision
from trackstop.experiments.schemas.replies import (
    Decision,
    ExperimentStatus,
    Reason,
)
from trackstop.kinds.comparison import sending, stacking
from trackstop.kinds.comparison.allocation.rounds import round_end, round_is_due, round_weights
from trackstop.kinds.comparison.allocation.split import misfit_arm
from trackstop.kinds.comparison.allocation.targets import Target, allocate, target_weights
from trackstop.kinds.comparison.checks.conditions import Conditions, guarantee_under, holding
from trackstop.kinds.comparison.checks.evidence import estimates_under
from trackstop.kinds.comparison.datasets import Datasets
from trackstop.kinds.comparison.evidence.look import take_look
from trackstop.kinds.comparison.evidence.memory import Memory
from trackstop.kinds.comparison.evidence.weighing import Look
from trackstop.kinds.comparison.guardrails.look import look_at_all
from trackstop.kinds.comparison.reporting.arms import add_estimates, add_metrics
from trackstop.kinds.comparison.reporting.finding import finding_of
from trackstop.kinds.comparison.reporting.warnings import warnings
from trackstop.kinds.comparison.reporting.wording import sentence
from trackstop.kinds.comparison.support import Support, evidence_now, rechecked
from trackstop.stats.data.dataset import Dataset, Rounds, stacked_data
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, quiet, stacked
from trackstop.stats.question.question import Guarantee, weakest


class Sequential(Kind):
    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        ledger = self.ledger
        arms = len(self.design.arms)
        self._stored = stored = Memories(ledger.store, ledger.key)
        blank, target = Memory.blank(self.design), Target.blank(arms)
        # The progress has the last word on the doubts, which a migration may have set.
        doubts = np.array([Doubt.named(self.progress.doubts).value])
        self.memory = replace(stored.memory(blank), doubts=doubts)
        self.target = Target(**{name: stored.get(name, v) for name, v in vars(target).items()})
        self._eliminated_at = stored.get("eliminated_at", np.zeros(arms, dtype=int))
        claims = blank.peaks.size + arms * len(blank.guards)
        unknown = Support.at(np.full((1, claims), np.inf))
        self._support = Support(**{name: stored.get(name, v) for name, v in vars(unknown).items()})
        self._datasets = Datasets(ledger)
        self._estimates: Totals | None = None
        self._fits_round: tuple[bytes, int] | None = None
        """The last standing that was compared with the round's weights, to spare the next check."""

    @property
    @quiet
    def estimates(self) -> Totals:
        if self._estimates is None:
            self._estimates = estimates_under(self.design, self.data(), self._conditions())
        return self._estimates

    def data(self) -> Dataset:
        accepted = Doubt.named(self.accepted)
        return self._datasets.of_reward(accepted, self.memory.disabled[0], self._rounds())

    def _rounds(self) -> Rounds | None:
        return None

    def _conditions(self) -> Conditions:
        return Conditions.of(self.design, self.memory.doubts, Doubt.named(self.accepted).value)

    def _parts(self) -> list[tuple[Design, Doubt]]:
        """The reward's test and each guardrail's, with the doubts that stand."""
        designs = self.design, *self.design.guardrails.values()
        both = zip(designs, (self.memory, *self.memory.guards), strict=True)
        return [(design, Doubt(int(memory.doubts[0]))) for design, memory in both]

    def _remember(self, memory: Memory) -> None:
        self.memory = memory
        self.progress.doubts, *others = (doubts.codes for _, doubts in self._parts())
        named = zip(self.design.guardrails, others, strict=True)
        self.progress.metric_doubts = {name: codes for name, codes in named if codes}

    def corrected(self, subject: Subject, before: Counted, after: Counted) -> Effect:
        """What was concluded stands unless an outcome that it rested on has changed."""
        stop, posted = self.progress.stop, subject.observation
        late = stop and stop.sequence and posted and posted.sequence > stop.sequence
        same_metrics = before.metrics == after.metrics and (
            before.arm == after.arm or not after.metrics
        )
        no_reward = before.reward is None and after.reward is None
        if before == after or late or (no_reward and same_metrics):
            return Effect.OUTCOMES
        values = [
            (before.reward, after.reward),
            *((v, after.metrics.get(n)) for n, v in before.metrics.items()),
        ]
        if stop is None and any(None not in pair and pair[0] != pair[1] for pair in values):
            self.progress.sending.revised += 1
        return Effect.CORRECTION

    def replace_totals(self, revision: Revision) -> Effect:
        """Totals that only grow are new data, and so are totals to date. Others are corrections."""
        ledger, (earlier, latest, _) = self.ledger, revision
        ledger.revise(revision)
        sending.note(self.progress.sending, revision, ledger.store.now)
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
        unaccepted = any(doubts & ~Doubt.named(codes) for _, doubts in self._parts())
        if self.design.tests_in_blocks and unaccepted:
            # Certificates may have been given while a warning was accepted that no longer is.
            self.forget()
        super().accept(codes)

    def check_can_disable(self) -> None:
        if not self.design.goal.compares_arms:
            super().check_can_disable()

    def disabled_changed(self) -> Effect:
        disabled = np.isin([range(len(self.design.arms))], self.progress.controls.disabled)
        guards = tuple(replace(each, disabled=disabled) for each in self.memory.guards)
        self.memory, self._estimates = replace(self.memory, disabled=disabled, guards=guards), None
        if self.progress.stop is not None:
            return Effect.CORRECTION
        self.forget()
        return Effect.OUTCOMES

    def prepare(self, effect: Effect) -> Effect:
        if effect == Effect.CORRECTION and self.progress.stop is None:
            self.forget()
        return effect

    def forget(self) -> None:
        arms = len(self.design.arms)
        self.memory = self.memory.afresh(self.design, self.memory.disabled)
        self.target, self._eliminated_at = Target.blank(arms), np.zeros(arms, dtype=int)

    def _check_again(self) -> None:
        """Run the diagnostics at the next look, however little the data have grown."""
        guards = tuple(replace(each, check_at=np.zeros(1)) for each in self.memory.guards)
        self.memory = replace(self.memory, check_at=np.zeros(1), guards=guards)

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
        return self._conclude(look_at_all(self.design, self.data(), self.memory))

    def _conclude(self, look: Look) -> Reason | None:
        design, observations = self.design, self.ledger.observations
        if (fresh := (_dropped(look.memory) & ~_dropped(self.memory))[0]).any():
            self._eliminated_at = np.where(fresh, observations, self._eliminated_at)
        self._remember(look.memory)
        self._estimates = look.estimates
        self.progress.finding = finding_of(design, look, observations)
        if look.confident[0]:
            return "confident"
        budget = design.max_observations
        return "budget" if budget is not None and observations >= budget else None

    def stopped(self) -> None:
        if self.progress.stop and self.progress.stop.reason == "confident":
            self._support = Support.at(evidence_now(self.design, self.data(), self.memory))

    @quiet
    def review(self, effect: Effect) -> None:
        design, stop, data = self.design, self.progress.stop, self.data()
        assert stop is not None
        before, corrected = self._parts(), effect == Effect.CORRECTION
        self._remember(rechecked(design, data, self.memory, corrected=corrected))
        memory, self._estimates = self.memory, None
        seen = (self.estimates.counts + memory.out).all()
        if stop.reason == "confident":
            corrected |= self._parts() != before
            evidence = evidence_now(design, data, memory)
            self._support = self._support.after(evidence, corrected=corrected)
            lost = self._support.is_lost(-np.log(design.delta)) or not seen
            pulled = bool((memory.answer & memory.disabled).any())
            stop.withdrawn = stop.contradicted = lost or pulled or self.is_held()
        elif self.recommendation() is not None and seen:
            means, out = self.estimates.means[0], memory.out
            stop.contradicted = bool(design.goal.wrong(design.names, memory.answer, means, out)[0])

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
        masks = memory.answer, memory.certified, memory.harmful, memory.reserved > 0
        standing = b"".join(mask.tobytes() for mask in masks), number
        if standing == self._fits_round and enrolled < round_end(design, before):
            return
        self._fits_round = standing
        due = round_is_due(design, memory, rounds.weights[None], enrolled, before)
        if due[0] and self.estimates.counts.any():
            self.open_round()

    def round_is_void(self) -> bool:
        out = [*self.progress.controls.disabled, *self.progress.finding.harmful]
        return bool(out) and bool(self.ledger.rounds.weights[out].any())

    def open_round(self) -> None:
        ledger, store = self.ledger, self.ledger.store
        weights, line = self._round_weights(), self._round_line()
        number, enrolled = ledger.rounds.current.number + 1, ledger.observations + ledger.pending
        sequence = ledger.next_sequence()
        row = RoundBook.row(ledger.key, number, sequence, store.now, enrolled, weights, *line)
        ledger.rounds.open(store, row)

    def save(self) -> None:
        self._stored.put_memory(self.ledger.store, self.memory)
        self._stored.put(
            self.ledger.store,
            **vars(self.target),
            eliminated_at=self._eliminated_at,
            **vars(self._support),
        )

    def recommendation(self) -> int | None:
        arm = self.progress.finding.recommendation
        return None if arm in self.progress.controls.disabled else arm

    def guarantee(self) -> Guarantee:
        if not (self.progress.doubts or self.progress.metric_doubts):
            return self.design.guarantee
        accepted = Doubt.named(self.accepted)
        return weakest(guarantee_under(*part, accepted) for part in self._parts())

    def is_held(self) -> bool:
        if not (self.progress.doubts or self.progress.metric_doubts):
            return False
        accepted = Doubt.named(self.accepted)
        return any(doubts & holding(design) & ~accepted for design, doubts in self._parts())

    def verdict(self, decision: Decision) -> None:
        arm = self.recommendation()
        choice = None if arm is None else self.design.choices[arm]
        recommend(decision, choice, self.guarantee(), held=self.is_held())
        decision.warnings[:0] = warnings(self.ledger)
        decision.summary = sentence(self.ledger, decision, Doubt.named(self.accepted))

    def eliminated(self) -> list[int]:
        out = _dropped(self.memory) if self.design.sampling.eliminates else self.memory.harmful
        arms: list[int] = out.nonzero()[1].tolist()
        return arms

    def describe(self, status: ExperimentStatus) -> None:
        arms, weights = status.arms, self._weights()
        eliminated = set(self.eliminated())
        for position, arm in enumerate(arms):
            arm.weight, arm.eliminated = float(weights[position]), position in eliminated
            if arm.eliminated:
                arm.eliminated_at = int(self._eliminated_at[position])
        add_estimates(
            arms, self.design, self.data(), self.estimates, self.memory, self._conditions()
        )
        accepted = Doubt.named(self.accepted)
        metrics = [
            self._datasets.of_metric(n + 1, accepted) for n in range(len(self.design.metrics))
        ]
        withdrawn = self.progress.stop is not None and self.progress.stop.withdrawn
        add_metrics(arms, self.design, metrics, self.memory, withdrawn=withdrawn)

    def _weights(self) -> Array:
        """The share of new traffic that each arm gets."""
        return target_weights(self.design, self.estimates, self.memory)[0]

    def _round_may_end(self, enrolled: int, before: int) -> bool:
        """Nothing is drawn from the weights, so one more settled arm is no reason for a round."""
        return enrolled > before * (1 + 1e-4 * len(self.design.arms))

    def _round_weights(self) -> Array:
        return round_weights(self.design, self.estimates, self.memory)[0]

    def _round_line(self) -> tuple[float, ...]:
        return (np.nan,)

    def _check_split(self, number: int) -> None:
        rounds = self.ledger.rounds.all(self.ledger.store)
        arm = misfit_arm(rounds.totals.counts[0, number - 1], rounds.weights[0, number - 1])
        if arm is None:
            self.progress.misfits.pop(number, None)
        else:
            self.progress.misfits[number] = arm

    def _random(self) -> np.random.Generator:
        return np.random.default_rng([self.design.seed, self.progress.assignments])


def _dropped(memory: Memory) -> Array:
    return memory.eliminated | memory.harmful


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
