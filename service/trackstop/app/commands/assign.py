"""Asking which arm comes next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from trackstop.app.commands.base import Applied, Command, Reply, Stage
from trackstop.app.experiment import status, together
from trackstop.app.experiment.decision import state_of
from trackstop.app.experiment.experiment import Experiment
from trackstop.app.records.subjects import Wanted
from trackstop.app.schemas.errors import ConflictError
from trackstop.app.schemas.replies import AssignmentBatch


@dataclass
class Assign(Command):
    units: Sequence[str | None]
    batch: bool = False

    @property
    def stage(self) -> Stage:
        return Stage.ENROL

    @property
    def size(self) -> int:
        return len(self.units)

    def want(self, key: int, wanted: Wanted) -> None:
        wanted.units.update((key, unit) for unit in self.units if unit is not None)

    def apply(self, experiment: Experiment) -> Applied:
        enrolment, subjects, key = experiment.enrolment, experiment.store.subjects, experiment.key
        patients = experiment.design.goal.treats_patients
        if patients:
            known = {unit: subjects.by_unit(key, unit) for unit in self.units if unit}
            if voided := [unit for unit, subject in known.items() if subject and subject.void]:
                detail = f"The assignment of {voided[0]!r} was voided, and a unit has only one."
                raise ConflictError("assignment_void", detail)
            named = {unit for unit, subject in known.items() if subject is None}
            newcomers = self.units.count(None) + len(named - enrolment.units.keys())
            if newcomers > enrolment.room(newcomers):
                _refuse_patient(experiment)
        waiting = len(enrolment.asks)
        over = experiment.progress.stop is not None and not patients
        asks = [None if over else enrolment.ask(unit) for unit in self.units]
        created = len(enrolment.asks) > waiting

        def reply() -> Reply:
            served = [
                status.of_assignment(
                    experiment.design, experiment.decision, ask.subject if ask else None, unit
                )
                for ask, unit in zip(asks, self.units, strict=True)
            ]
            body = AssignmentBatch(assignments=served) if self.batch else served[0]
            return Reply.of(body, created=created)

        return Applied(reply)


def _refuse_patient(experiment: Experiment) -> NoReturn:
    """A dose is never served to someone who is not enrolled."""
    progress = experiment.progress
    if progress.stop or progress.paused:
        raise ConflictError("not_enrolling", f"The experiment is {state_of(progress)}.")
    if room := experiment.enrolment.room(10**9):
        raise ConflictError("too_few_places", f"Only {room} more can be enrolled now.")
    # Those who asked earlier in this transaction are among the patients awaited.
    together.enrol([experiment])
    raise experiment.method.why_no_places()
