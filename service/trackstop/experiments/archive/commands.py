"""Which commands an archived experiment still takes."""

from dataclasses import dataclass

from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.base import Applied, Command, Reply
from trackstop.experiments.commands.deliver import Deliver, Restate
from trackstop.experiments.commands.manage import CatchUp, Change, Glance, StopByHand, Tick
from trackstop.experiments.commands.records.admission import Admission
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.phases.family import phase_is_over
from trackstop.experiments.schemas.errors import experiment_archived
from trackstop.experiments.schemas.outcomes import Malformed, NewObservation
from trackstop.storage.archive import discard_mail

# What a PATCH may still give: its labels, and what is served.
CHANGEABLE = frozenset({"name", "description", "note", "serve", "overrides"})


def catch_up(experiment: Experiment) -> Effect:
    """No window closes and no mail is read, so neither may go on waking the timekeeper."""
    if experiment.has_mail:
        discard_mail(experiment.store.transaction, experiment.key)
    if (experiment.progress.due_at or 0) <= experiment.store.now:
        experiment.progress.due_at = None
    return Effect.NONE


def handle(experiment: Experiment, command: Command) -> Applied:
    """A command is refused unless it is named here, so a new one cannot change the table."""
    match command:
        case CatchUp() | Tick() | Deliver() | Restate():
            pass
        case Glance():
            return Applied(lambda: Reply(""))
        case Observe():
            return _ObserveLate(**vars(command)).apply(experiment)
        case Assign() | StopByHand() | Change() if experiment.progress.phase.is_over:
            raise phase_is_over(experiment.row.id)
        case Change() if fixed := command.change.model_fields_set - CHANGEABLE:
            raise experiment_archived(f"/{min(fixed)}")
        case Assign() | StopByHand() | Change():
            pass
        case _:
            raise experiment_archived()
    return experiment.kind.handle(command)


@dataclass
class _ObserveLate(Observe):
    def admission(self, experiment: Experiment) -> Admission:
        return _NobodyIsEnrolled(experiment)


class _NobodyIsEnrolled(Admission):
    """A program that posts by `unit` goes on doing so after the stop, for people who were only
    served, so such a post is ignored as theirs are. Any other is an outcome that would be lost."""

    def check(self, item: NewObservation) -> None:
        if item.unit is None:
            raise experiment_archived()

    def refuse(self, item: NewObservation | Malformed) -> None:
        """Nothing is kept, since an archived table never changes."""
