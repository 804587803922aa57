"""Asking which arm comes next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NoReturn

from trackstop.experiments.commands.base import Applied, Command, Reply, Stage
from trackstop.experiments.commands.batch_reply import batch_body
from trackstop.experiments.experiment.decision import state_of
from trackstop.experiments.experiment.enrolment import Ask
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.serving import (
    PLACEHOLDERS,
    assignment_for,
    is_in_audience,
)
from trackstop.experiments.experiment.switches import note_switches
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.subjects import Wanted
from trackstop.experiments.schemas.errors import ConflictError, InvalidError, unknown_experiment
from trackstop.experiments.schemas.replies import Notice
from trackstop.stats.wording import MOST_LISTED


@dataclass
class Assign(Command):
    units: Sequence[str | None]
    batch: bool = False
    covariates: Sequence[float | None] = ()
    attributes: Sequence[Mapping[str, Any] | None] = field(default=(), kw_only=True)
    from_page: bool = field(default=False, kw_only=True)
    """Whether the caller's key is public, so that it must not enrol a patient or a playout."""

    @property
    def stage(self) -> Stage:
        return Stage.ENROL

    @property
    def size(self) -> int:
        return len(self.units)

    def want(self, key: int, wanted: Wanted) -> None:
        wanted.units.update((key, unit) for unit in self.units if unit is not None)

    def check_caller(self, experiment: Experiment) -> None:
        if self.from_page and not experiment.design.goal.serves_outsiders:
            raise unknown_experiment(self.experiment_id)

    def apply(self, experiment: Experiment) -> Applied:
        self.check_caller(experiment)
        enrolment, subjects, key = experiment.enrolment, experiment.store.subjects, experiment.key
        design, controls = experiment.design, experiment.progress.controls
        if design.covariate is None and any(each is not None for each in self.covariates):
            pointer = "/covariates" if self.batch else "/covariate"
            raise InvalidError("no_covariate", "the experiment's design has no covariate", pointer)
        if None in self.units and (design.is_fed or design.layer):
            why = "its reward is an event" if design.is_fed else "it is in a layer"
            detail = f"name the unit: the experiment needs one, because {why}"
            raise InvalidError("unit_required", detail, "/units" if self.batch else "/unit")
        enrolled_only = not design.goal.serves_outsiders
        if enrolled_only:
            known = {unit: subjects.by_unit(key, unit) for unit in self.units if unit}
            if voided := [unit for unit, subject in known.items() if subject and subject.void]:
                detail = f"The assignment of {voided[0]!r} was voided, and a unit has only one."
                raise ConflictError("assignment_void", detail)
            named = {unit for unit, subject in known.items() if subject is None}
            newcomers = self.units.count(None) + len(named - enrolment.units.keys())
            if newcomers > enrolment.room(newcomers):
                self._refuse_newcomer(experiment)
        waiting, drawn = len(enrolment.asks), controls.anonymous
        over = experiment.progress.stop is not None and not enrolled_only
        callers = zip_longest(self.units, self.covariates, self.attributes)
        asks = [None if over else enrolment.ask(*caller) for caller in callers]
        created = len(enrolment.asks) > waiting
        # Until a leader is served, the audience only says which newcomers are enrolled.
        inside = [True] * len(asks)
        if over or design.sampling.earns:
            described = zip_longest(self.units, self.attributes)
            inside = [is_in_audience(design, each) for _, each in described]

        def reply() -> Reply:
            subjects = [ask.subject if ask else None for ask in asks]
            if self.batch:
                served_to = zip(subjects, self.units, inside, strict=True)
                return Reply(batch_body(experiment, served_to, self.warnings_for), created)
            served = assignment_for(
                experiment.design,
                controls,
                experiment.decision,
                subjects[0],
                self.units[0],
                inside[0],
                experiment.open_weights,
            )
            if enrolled_only and subjects[0]:
                served.warnings = self.warnings_for(subjects[0])
            return Reply.of(served, created=created)

        noted = _note_placeholders(experiment, asks)
        noted |= note_switches(experiment, zip(self.units, inside, strict=True))
        return Applied(reply, Effect.STATE if noted or controls.anonymous > drawn else Effect.NONE)

    def _refuse_newcomer(self, experiment: Experiment) -> NoReturn:
        """A dose or a playout is never given to someone who is not enrolled."""
        progress = experiment.progress
        if progress.stop or progress.paused:
            raise ConflictError("not_enrolling", f"The experiment is {state_of(progress)}.")
        if room := experiment.enrolment.room(10**9):
            raise ConflictError("too_few_places", f"Only {room} more can be enrolled now.")
        # Those who asked earlier in this transaction are among the patients awaited.
        experiment.enrolment.admit()
        raise self.why_no_places()

    def why_no_places(self) -> ConflictError:
        return ConflictError("not_enrolling", "The experiment has reached max_observations.")

    def warnings_for(self, subject: Subject) -> list[Notice]:
        """What whoever asks for this subject's assignment must be told."""
        return []


def _note_placeholders(experiment: Experiment, asks: list[Ask | None]) -> bool:
    seen = experiment.progress.placeholders
    found = {
        ask.unit for ask in asks if ask and ask.unit and ask.unit.strip().lower() in PLACEHOLDERS
    }
    fresh = sorted(found.difference(seen))[: MOST_LISTED - len(seen)]
    seen += fresh
    return bool(fresh)
