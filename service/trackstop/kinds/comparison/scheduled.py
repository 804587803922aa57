"""What comparisons and trees share: looks that wait until they are due, and published rounds."""

from abc import abstractmethod
from typing import Any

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
from trackstop.experiments.schemas.clock import SECOND
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.experiments.schemas.replies import Decision
from trackstop.experiments.warnings import about_stop
from trackstop.kinds.comparison.reporting.warnings import about_design
from trackstop.kinds.comparison.reporting.wording import sentence
from trackstop.kinds.comparison.stop import StopRecord

# However few they are, outcomes get their look within this long.
LONGEST_UNSEEN = 5 * SECOND
MOST_ROUNDS = 10_000


class ScheduledKind(Kind):
    """A request that adds outcomes only counts them. The look comes when the data have grown
    enough, when some time has passed, or when somebody needs its result."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self.memories = Memories(experiment.key)
        self.stop_record = StopRecord(experiment, self.memories)

    @abstractmethod
    def take_look(self, *, urgent: bool = False) -> None:
        """Look at the data, or review the stop, and then call `caught_up`. That may be left to
        another process. The look is `urgent` if somebody is waiting for its result."""

    @abstractmethod
    def open_round(self) -> None:
        """Publish new weights, for a caller who splits the traffic by them."""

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
        may_correct = isinstance(request, Correct | Summarize | Change)
        if may_correct and progress.stop is not None and progress.looks.stale:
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
        # A backlog of windows closes in steps, and a look between two would see only a part of it.
        is_closing = self.design.window is not None and self.progress.due_at == now
        is_early = is_closing or self.ledger.observations < looks.at_observations
        if may_wait and (is_early or self.put_off_look()):
            return effect
        looks.at_time = now + LONGEST_UNSEEN
        self.take_look(urgent=effect >= Effect.URGENT)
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
            looks.at_time = None
        return effect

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

    def _may_enrol(self) -> bool:
        enrolment = self.experiment.enrolment
        return enrolment.room(1) > 0 and not enrolment.asks

    def _open_for_caller(self, request: OpenRound) -> Applied:
        progress, rounds = self.progress, self.ledger.rounds
        if request.only_if_due:
            if progress.looks.round_is_due and progress.stop is None:
                self.open_round()
        elif progress.stop is not None:
            raise ConflictError("experiment_stopped", "A stopped experiment opens no more rounds.")
        elif len(rounds) >= MOST_ROUNDS:
            raise ConflictError("too_many_rounds", f"At most {MOST_ROUNDS:,} rounds can be opened.")
        else:
            self.open_round()
        opened = status.of_round(self.design, progress.controls, rounds[-1].row, state_of(progress))
        return Applied(lambda: Reply.of(opened, created=True))
