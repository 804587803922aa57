"""Relabelling, pausing and stopping an experiment, and opening its rounds."""

from dataclasses import dataclass
from typing import ClassVar

from trackstop.app.commands.base import Applied, Command, Reply, Stage
from trackstop.app.experiment import status
from trackstop.app.experiment.decision import state_of
from trackstop.app.experiment.experiment import Experiment, search_text
from trackstop.app.ledger.effect import Effect
from trackstop.app.methods.base import no_rounds
from trackstop.app.schemas.errors import ConflictError
from trackstop.app.schemas.requests import ExperimentChange

MOST_ROUNDS = 10_000


@dataclass
class Change(Command):
    change: ExperimentChange

    stage: ClassVar[Stage] = Stage.STEER

    def apply(self, experiment: Experiment) -> Applied:
        change, progress = self.change, experiment.progress
        if "paused" in change.model_fields_set:
            if progress.stop is not None:
                detail = "A stopped experiment cannot be paused or resumed."
                raise ConflictError("experiment_stopped", detail, "/paused")
            if change.paused != progress.paused:
                progress.paused = change.paused
                experiment.record("pause" if change.paused else "resume", self.author)
        if labels := change.model_dump(exclude_unset=True, exclude={"paused"}):
            row = experiment.row._replace(**labels)
            experiment.row = row._replace(search=search_text(row.id, row.name, row.description))
            experiment.store.transaction.relabel(experiment.row)
        effect = Effect.STATE if labels else Effect.NONE
        return Applied(lambda: Reply.of(status.of_experiment(experiment)), effect)


@dataclass
class StopByHand(Command):
    note: str | None

    stage: ClassVar[Stage] = Stage.STEER

    def apply(self, experiment: Experiment) -> Applied:
        if experiment.progress.stop is None:
            experiment.stop("manual", author=self.author, note=self.note)
        return Applied(lambda: Reply.of(experiment.decision))


@dataclass
class OpenRound(Command):
    stage: ClassVar[Stage] = Stage.STEER

    def apply(self, experiment: Experiment) -> Applied:
        method, rounds = experiment.method, experiment.ledger.rounds
        if not method.publishes_rounds:
            raise no_rounds()
        if experiment.progress.stop is not None:
            raise ConflictError("experiment_stopped", "A stopped experiment opens no more rounds.")
        if rounds.current.number >= MOST_ROUNDS:
            raise ConflictError("too_many_rounds", f"At most {MOST_ROUNDS:,} rounds can be opened.")
        method.open_round()
        opened = status.of_round(experiment.design, rounds.current, state_of(experiment.progress))
        return Applied(lambda: Reply.of(opened, created=True))


@dataclass
class Tick(Command):
    """Asks for nothing: every transaction first closes the windows that are due."""

    def apply(self, experiment: Experiment) -> Applied:
        return Applied(lambda: Reply(""))
