"""What comparisons and trees share: looks that wait until they are due, and published rounds."""

from abc import abstractmethod
from typing import Any

import numpy as np

from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.base import Applied, Reply
from trackstop.experiments.commands.manage import Change, OpenRound
from trackstop.experiments.commands.records.correct import Correct
from trackstop.experiments.commands.records.summarize import Summarize
from trackstop.experiments.experiment import status
from trackstop.experiments.experiment.decision import recommend, state_of
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Kind, Request
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.memories import Memories
from trackstop.experiments.ledger.progress import Stop
from trackstop.experiments.schemas.clock import SECOND
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.experiments.schemas.replies import Decision
from trackstop.experiments.warnings import about_stop
from trackstop.kinds.comparison.reporting.warnings import about_design
from trackstop.kinds.comparison.reporting.wording import sentence
from trackstop.kinds.comparison.review import Review, Support
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.numerics.arrays import Array

# However few they are, outcomes get their look within this long.
LONGEST_UNSEEN = 5 * SECOND
MOST_ROUNDS = 10_000


class ScheduledKind(Kind):
    """A request that adds outcomes only counts them. The look comes when the data have grown
    enough, when some time has passed, or when somebody needs its result."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self.memories = Memories(experiment.key)
        self.is_awaited = False
        """Whether somebody is waiting for a look that has not been taken in yet."""

    @abstractmethod
    def take_look(self) -> None:
        """Look at the data, or review the stop, and then call `caught_up`. That may be left to
        another process."""

    @abstractmethod
    def open_round(self, *, for_caller: bool) -> None:
        """Publish new weights. A round that is opened `for_caller` may be followed for long."""

    @abstractmethod
    def prepare_for(self, count: int) -> None:
        """Before so many ask for an arm, open the next round if it is due."""

    def handle(self, request: Request[Any]) -> Any:
        progress = self.progress
        if isinstance(request, Assign) and self._may_enrol():
            # The look that opens a round can end the experiment, so it comes before any ask.
            self.prepare_for(request.size)
        if isinstance(request, OpenRound):
            return self._open_for_caller(request)
        may_correct = progress.stop is not None and isinstance(
            request, Correct | Summarize | Change
        )
        if may_correct and progress.looks.stale:
            # What a correction does to the stop's support must be told from what new data did.
            self.take_look()
        return super().handle(request)

    def look(self, effect: Effect) -> Effect:
        looks, now = self.progress.looks, self.ledger.store.now
        if effect >= Effect.OUTCOMES:
            looks.changes += 1
            looks.basis += effect == Effect.CORRECTION
            looks.at_time = min(looks.at_time or now + LONGEST_UNSEEN, now + LONGEST_UNSEEN)
        if not looks.stale:
            return effect
        may_wait = effect < Effect.URGENT and now < (looks.at_time or 0)
        if may_wait and (self.ledger.observations < looks.at_observations or self.put_off_look()):
            return effect
        self.is_awaited |= effect >= Effect.URGENT
        looks.at_time = now + LONGEST_UNSEEN
        self.take_look()
        return max(effect, Effect.STATE)

    def put_off_look(self) -> bool:
        """The data have grown enough for a look. Set a later one instead, if it would be idle."""
        return False

    def caught_up(self, changes: int, basis: int, next_look: int) -> Effect:
        """The finding now reflects so many changes. It gives the effect that they had."""
        looks = self.progress.looks
        effect = Effect.CORRECTION if basis != looks.seen_basis else Effect.OUTCOMES
        looks.seen, looks.seen_basis, looks.at_observations = changes, basis, next_look
        if not looks.stale:
            looks.at_time, self.is_awaited = None, False
        return effect

    def judge_stop(
        self, stop: Stop, result: Review, effect: Effect, counts: Stop, *, pulled: bool = False
    ) -> None:
        """Withdraw or restore a confident stop. It is `pulled` if its arm has been disabled."""
        finding, afresh = self.progress.finding, result.afresh
        news = result.law & ~Doubt.named(notice.code for notice in finding.warnings)
        corrected = effect == Effect.CORRECTION or bool(news)
        earlier = self.support
        self.support = support = (
            earlier.after(result.support, corrected=corrected) if earlier else result.support
        )
        shaken = stop.withdrawn or (corrected and earlier is None)
        shaken = shaken or support.is_weakened(-np.log(self.design.delta))
        lost = support.has_collapsed or result.is_refuted or (shaken and not result.passes_afresh)
        if lost or pulled or corrected or stop.withdrawn:
            finding.warnings = afresh.warnings
        if not (lost or pulled) and (corrected or stop.withdrawn):
            # The stop now rests on other data than it was made on, and says so.
            stop.observations, stop.pending, stop.sequence = (
                counts.observations,
                counts.pending,
                counts.sequence,
            )
            if result.passes_afresh:
                self.support = result.support
                for name in ("statistic", "threshold", "risk", "guarantee", "assumes", "period"):
                    setattr(finding, name, getattr(afresh, name))
            elif news:
                finding.guarantee = afresh.guarantee
        stop.withdrawn = stop.contradicted = lost or pulled

    def verdict(self, decision: Decision) -> None:
        design, progress, finding = self.design, self.progress, self.progress.finding
        arm = finding.recommendation
        disabled = design.goal.compares_arms and arm in progress.controls.disabled
        choice = None if arm is None or disabled else design.choices[arm]
        recommend(decision, choice, finding.guarantee or design.guarantee, held=finding.held)
        decision.warnings[:0] = [
            *finding.warnings,
            *about_design(design, progress),
            *about_stop(progress),
        ]
        decision.summary = sentence(design, progress, decision)

    @property
    def support(self) -> Support | None:
        """For a confident stop: the evidence of its claims. None if it has not been measured."""
        store, blank = self.ledger.store, np.zeros(0)
        found = [
            self.memories.get(store, f"support.{name}", blank)
            for name in Support.__dataclass_fields__
        ]
        return Support(*found) if len(found[0]) else None

    @support.setter
    def support(self, support: Support) -> None:
        arrays: dict[str, Array] = {f"support.{name}": each for name, each in vars(support).items()}
        self.memories.put(self.ledger.store, **arrays)

    def _may_enrol(self) -> bool:
        enrolment = self.experiment.enrolment
        return enrolment.room(1) > 0 and not enrolment.asks

    def _open_for_caller(self, request: OpenRound) -> Applied:
        progress, rounds = self.progress, self.ledger.rounds
        if request.only_if_due:
            if progress.looks.round_is_due and progress.stop is None:
                self.open_round(for_caller=True)
        elif progress.stop is not None:
            raise ConflictError("experiment_stopped", "A stopped experiment opens no more rounds.")
        elif len(rounds) >= MOST_ROUNDS:
            raise ConflictError("too_many_rounds", f"At most {MOST_ROUNDS:,} rounds can be opened.")
        else:
            self.open_round(for_caller=True)
        opened = status.of_round(self.design, progress.controls, rounds[-1].row, state_of(progress))
        return Applied(lambda: Reply.of(opened, created=True))
