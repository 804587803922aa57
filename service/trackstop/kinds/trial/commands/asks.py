"""Asking for a patient's dose: in the escalation's next cohort, as a backfill, or in a stage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.base import Applied, Reply, Stage
from trackstop.experiments.commands.batch_reply import batch_body
from trackstop.experiments.experiment.decision import state_of
from trackstop.experiments.experiment.enrolment import Ask
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.serving import of_subject
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.replies import Notice
from trackstop.kinds.trial.commands.admission import awaiting, check_room
from trackstop.kinds.trial.commands.base import TrialCommand
from trackstop.kinds.trial.commands.facts import check_stratum
from trackstop.kinds.trial.commands.ids import Spellings
from trackstop.kinds.trial.dosing.cohorts import Register
from trackstop.kinds.trial.running import warnings, wording
from trackstop.kinds.trial.running.expansion import Expansion
from trackstop.kinds.trial.running.roster import Roster


@dataclass(kw_only=True)
class AssignPatients(Assign):
    roster: Roster

    def apply(self, experiment: Experiment) -> Applied:
        self.check_caller(experiment)
        if self.roster.stages:
            asked = AssignOutsideCohorts(
                self.experiment_id, self.units, self.batch, author=self.author
            )
            return asked.run(experiment, self.roster)
        _check_ids(experiment, self.roster, self.units, "/units" if self.batch else "/unit")
        return super().apply(experiment)

    def why_no_places(self) -> ConflictError:
        return _no_places(self.roster)

    def warnings_for(self, subject: Subject) -> list[Notice]:
        return warnings.of_patient(self.roster, subject)


@dataclass
class AssignOutsideCohorts(TrialCommand):
    """A backfill or an expansion's patient. Each one's dose depends on those enrolled before."""

    units: Sequence[str | None]
    batch: bool = False
    backfill: bool = False
    stratum: str | None = None

    @property
    def stage(self) -> Stage:
        return Stage.ENROL

    @property
    def size(self) -> int:
        return len(self.units)

    def run(self, experiment: Experiment, roster: Roster) -> Applied:
        # Those who asked earlier in this transaction come first.
        experiment.enrolment.admit()
        _check_ids(experiment, roster, self.units, "/units" if self.batch else "/unit")
        subjects, key = experiment.store.subjects, experiment.key
        named = {unit: Ask(unit, subjects.by_unit(key, unit)) for unit in self.units if unit}
        asks = [named[unit] if unit else Ask(None) for unit in self.units]
        if voided := [ask.unit for ask in asks if ask.subject and ask.subject.void]:
            detail = f"The assignment of {voided[0]!r} was voided, and a unit has only one."
            raise ConflictError("assignment_void", detail)
        fresh = list({id(ask): ask for ask in asks if ask.subject is None}.values())
        if fresh:
            self._enrol(experiment, roster, fresh)

        def warnings_for(subject: Subject) -> list[Notice]:
            return warnings.of_patient(roster, subject)

        def reply() -> Reply:
            served = [(ask.subject, ask.unit, True) for ask in asks]
            if self.batch:
                return Reply(batch_body(experiment, served, warnings_for), bool(fresh))
            assert asks[0].subject is not None
            assignment = of_subject(experiment.design, experiment.decision, asks[0].subject)
            assignment.warnings = warnings_for(asks[0].subject)
            return Reply.of(assignment, created=bool(fresh))

        return Applied(reply)

    def _enrol(self, experiment: Experiment, roster: Roster, asks: list[Ask]) -> None:
        progress, expansion = experiment.progress, roster.expansion
        if self.backfill and (roster.protocol.backfill is None or expansion):
            detail = (
                "only an escalation whose design has sampling.backfill chooses a backfill's dose. "
                "Record any other backfill as a cohort"
            )
            raise InvalidError("no_backfill", detail, "/backfill")
        check_stratum(roster, self.stratum, required=True)
        if progress.stop or progress.paused:
            raise ConflictError("not_enrolling", f"The experiment is {state_of(progress)}.")
        check_room(roster, len(asks))
        doses = (
            self._drawn(roster, expansion, len(asks))
            if expansion
            else _backfills(roster, len(asks))
        )
        for ask, dose in zip(asks, doses, strict=True):
            cohort = expansion.cohort if expansion else roster.new_cohort()
            if not expansion:
                roster.record("backfill", self.author, cohort=cohort)
            experiment.enrolment.asks = [ask]
            experiment.enrolment.admit(([roster.doses.arms[dose]], cohort))
            if self.stratum is not None:
                facts = {"stratum": self.stratum}
                roster.record("stratum", self.author, subject=roster.newest().number, detail=facts)

    def _drawn(self, roster: Roster, expansion: Expansion, count: int) -> list[int]:
        """A place in the list is used up even if its patient is later voided."""
        if not expansion.places:
            raise _no_places(roster)
        if count > expansion.places:
            raise _too_few(expansion.places)
        earlier = [
            roster.doses.levels[each.origin.arm]
            for each in roster.cohorts.get(expansion.cohort, {}).values()
            if each.assignment
            and each.number not in roster.listed
            and roster.strata.get(each.number) == self.stratum
        ]
        return expansion.draw(roster.planned.seed, self.stratum, earlier, count)


def _backfills(roster: Roster, count: int) -> list[int]:
    """Each patient fills a place under the cap, so the next one may get a lower dose."""
    standing, protocol = roster.standing, roster.protocol
    backfill, limits, first = protocol.backfill, protocol.boundaries(), standing.backfill_dose
    if backfill is None or limits is None or first is None:
        raise ConflictError("no_backfill_dose", wording.why_no_backfill(roster))
    data, doses = standing.data, list[int]()
    responses, allowed = (
        Register(protocol, roster.course()).responses(),
        protocol.open_doses(np.array([first + 1])),
    )
    while len(doses) < count:
        if (dose := int(backfill.dose(limits, data, responses, allowed)[0])) < 0:
            raise _too_few(len(doses))
        data = replace(data, pending=data.pending + (np.arange(protocol.doses) == dose))
        doses.append(dose)
    return doses


def _check_ids(
    experiment: Experiment, roster: Roster, units: Sequence[str | None], pointer: str
) -> None:
    subjects = experiment.store.subjects
    if new := [unit for unit in units if unit and not subjects.by_unit(experiment.key, unit)]:
        spellings = Spellings(roster, experiment.enrolment.units)
        for unit in new:
            spellings.add(unit, pointer)


def _no_places(roster: Roster) -> ConflictError:
    cause, standing = wording.why_nobody(roster), roster.standing
    if roster.awaited() and (
        roster.stages or not (standing.needs_review or standing.sentinel_until)
    ):
        return awaiting(roster, f"{cause} These outcomes are awaited")
    return ConflictError("not_enrolling", cause)


def _too_few(places: int) -> ConflictError:
    return ConflictError("too_few_places", f"Only {places} more can be enrolled now.")
