"""Relabelling, pausing, stopping and reopening an experiment, and opening its rounds."""

from dataclasses import dataclass

from trackstop.experiments.commands import answers, controls
from trackstop.experiments.commands.base import Applied, Command, Reply, Stage
from trackstop.experiments.commands.records.losses import forget_all_lost
from trackstop.experiments.experiment import layers, status
from trackstop.experiments.experiment.experiment import Experiment, search_text
from trackstop.experiments.kind import no_rounds
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.subjects import Wanted
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.experiments.schemas.requests import ExperimentChange
from trackstop.experiments.stream.intake import glance


@dataclass
class Change(Command):
    change: ExperimentChange

    @property
    def stage(self) -> Stage:
        """A change that bears on the look is made before it, and any other after it."""
        early = {*answers.FIELDS, "resent", "disabled", "overrides"} & self.change.model_fields_set
        return Stage.RECORD if early else Stage.STEER

    @property
    def needs_look(self) -> bool:
        return True

    def want(self, key: int, wanted: Wanted) -> None:
        wanted.units.update((key, unit) for unit in self.change.overrides)

    def apply(self, experiment: Experiment) -> Applied:
        change, progress = self.change, experiment.progress
        settings, answered = (
            controls.checked(experiment, change),
            answers.checked(experiment, change),
        )
        if "paused" in change.model_fields_set:
            if progress.stop is not None:
                detail = "A stopped experiment cannot be paused or resumed."
                raise ConflictError("experiment_stopped", detail, "/paused")
            if change.paused != progress.paused:
                progress.paused = change.paused
                experiment.record("pause" if change.paused else "resume", self.author, change.note)
        effect = answers.put_in_force(experiment, answered, self.author, change.note)
        effect = max(effect, controls.put_in_force(experiment, settings, self.author, change.note))
        if change.resent:
            effect = max(effect, forget_all_lost(experiment, self.author, change.note))
        if labels := change.model_dump(exclude_unset=True, include={"name", "description"}):
            row = experiment.row._replace(**labels)
            if row.name != experiment.row.name:
                names = {"value": row.name, "previous": experiment.row.name}
                experiment.record("rename", self.author, change.note, **names)
            experiment.row = row._replace(search=search_text(row.id, row.name, row.description))
            experiment.store.transaction.relabel(experiment.row)
            effect = max(effect, Effect.STATE)
        if change.note and change.model_fields_set == {"note"}:
            experiment.record("note", self.author, change.note)
        return Applied(lambda: Reply.of(status.of_experiment(experiment)), effect)


@dataclass
class StopByHand(Command):
    note: str | None
    serve: str | None = None
    # Only an experiment that has stopped can be archived.
    makes_room = True

    @property
    def stage(self) -> Stage:
        return Stage.STEER

    @property
    def needs_look(self) -> bool:
        return True

    def apply(self, experiment: Experiment) -> Applied:
        if self.serve is not None:
            settings = controls.checked(experiment, ExperimentChange(serve=self.serve))
            controls.put_in_force(experiment, settings, self.author, self.note)
        if experiment.progress.stop is None:
            experiment.stop("manual", author=self.author, note=self.note)
        elif self.note:
            experiment.record("note", self.author, self.note)
        return Applied(lambda: Reply.of(experiment.decision))


@dataclass
class Reopen(Command):
    note: str

    def is_allowed(self, experiment: Experiment) -> bool:
        stop = experiment.progress.stop
        return stop is not None and (stop.withdrawn or stop.reason == "manual")

    def apply(self, experiment: Experiment) -> Applied:
        if not self.is_allowed(experiment):
            detail = "Only a stop that was withdrawn, or made by hand, can be reopened."
            raise ConflictError("cannot_reopen", detail)
        layers.claim(experiment.store, experiment.key, experiment.design.layer)
        experiment.progress.stop, experiment.progress.paused = None, False
        experiment.progress.looks.basis += 1
        experiment.record("reopen", self.author, self.note)
        return Applied(lambda: Reply.of(experiment.decision), Effect.URGENT)


@dataclass
class OpenRound(Command):
    """Opens a new round. Only a kind that publishes weights takes this command."""

    only_if_due: bool = False
    """For someone who reads the weights: nothing opens unless the last look found a round due."""

    @property
    def stage(self) -> Stage:
        return Stage.STEER

    @property
    def needs_look(self) -> bool:
        return True

    def apply(self, experiment: Experiment) -> Applied:
        raise no_rounds("This kind of experiment publishes no weights.")


@dataclass
class CatchUp(Command):
    """Takes a look if the stored decision lags behind the outcomes, and gives the decision."""

    @property
    def needs_look(self) -> bool:
        return True

    def apply(self, experiment: Experiment) -> Applied:
        return Applied(lambda: Reply.of(experiment.decision))


@dataclass
class Glance(Command):
    """Posts some of the latest events to the open windows. `created` says that more are left."""

    def apply(self, experiment: Experiment) -> Applied:
        effect = glance(experiment, now=True)
        is_behind = bool(effect) and not experiment.progress.glanced_at
        return Applied(lambda: Reply("", created=is_behind), effect)


@dataclass
class Tick(Command):
    """Asks for nothing: every transaction first does what the clock has made due."""

    def apply(self, experiment: Experiment) -> Applied:
        return Applied(lambda: Reply(""), Effect.STATE)
