"""Correcting a patient: their dose, outcome, start or id, and whether they can be evaluated."""

from dataclasses import dataclass, replace

from trackstop.experiments.commands.base import Applied
from trackstop.experiments.commands.records.correct import Correct
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import as_moment
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.outcomes import NewCorrection
from trackstop.kinds.trial.commands.base import TrialCommand
from trackstop.kinds.trial.commands.facts import (
    check_facts,
    check_followed,
    check_onset,
    record_facts,
)
from trackstop.kinds.trial.commands.ids import Spellings
from trackstop.kinds.trial.running.follow_up import entered_with_outcome
from trackstop.kinds.trial.running.roster import Roster
from trackstop.storage.rows import CorrectionRow
from trackstop.storage.teams.erasure import rewrite


@dataclass
class CorrectPatientFacts(TrialCommand):
    """A correction with fields that only a trial has."""

    correction: NewCorrection

    def run(self, experiment: Experiment, roster: Roster) -> Applied:
        return CorrectPatient(**vars(self), roster=roster).apply(experiment)


@dataclass(kw_only=True)
class CorrectPatient(Correct):
    roster: Roster

    def _amend(self, experiment: Experiment, subject: Subject) -> tuple[int, Effect]:
        asked, roster, arm = self.correction, self.roster, subject.arm
        if self._voids_import(experiment) and not entered_with_outcome(subject):
            # They were enrolled before the import, so only their outcome is taken back.
            pending = {"void": False, "pending": True}
            return replace(self, correction=asked.model_copy(update=pending))._amend(
                experiment, subject
            )
        if (given := asked.point or asked.arm) is not None:
            arm = experiment.position(given, "/point" if asked.point else "/arm")
        self._check(experiment, subject)
        was_evaluable = subject.number not in roster.not_evaluable
        # Someone who left the trial early can be evaluated after all once they have a toxicity.
        unless_told = was_evaluable or bool(asked.reward and not subject.reward)
        evaluable = asked.void or (unless_told if asked.evaluable is None else asked.evaluable)
        reward = subject.reward if asked.reward is None else float(asked.reward)
        # To the totals, someone who cannot be evaluated is void.
        stored = replace(
            self, correction=asked.model_copy(update={"void": asked.void or not evaluable})
        )
        after = arm, None if asked.pending else reward
        row = stored._record(experiment, subject.number, after, (subject.arm, subject.reward))
        experiment.ledger.book(subject, -1)
        subject.amend(row)
        experiment.ledger.book(subject, 1)
        roster.note(subject)
        record_facts(roster, subject, asked.response, asked.started_at, row.author, row.reason)
        onset = None if asked.occurred_at is None else as_moment(asked.occurred_at)
        if onset not in (None, roster.follow_up.onset(subject)):
            roster.record("onset", row.author, subject=subject.number, value=onset, note=row.reason)
        if evaluable != was_evaluable:
            roster.record(
                "evaluable",
                row.author,
                subject=subject.number,
                value=int(evaluable),
                note=row.reason,
            )
        if asked.unit not in (None, subject.unit):
            self._rename(experiment, subject, row)
        return row.sequence, Effect.CORRECTION

    def _voids_import(self, experiment: Experiment) -> bool:
        """An import is named like an observation, and each of its patients is then amended."""
        name, subjects = self.correction.observation_id, experiment.store.subjects
        is_import = name is not None and subjects.by_observation(experiment.key, name) is None
        return self.correction.void and is_import

    def _check(self, experiment: Experiment, subject: Subject) -> None:
        asked, roster, follow_up = self.correction, self.roster, self.roster.follow_up
        if asked.reward is not None:
            experiment.check_reward(asked.reward)
        experiment.check_metrics(asked.metrics or {})
        check_facts(roster, asked.response, asked.started_at)
        restores = asked.reward is not None or asked.pending or asked.evaluable is not None
        if subject.void and subject.number not in roster.not_evaluable and not restores:
            detail = "The record is void. Give a reward, or pending: true, to restore it."
            raise ConflictError("already_void", detail)
        if asked.occurred_at is not None:
            reward = subject.reward if asked.reward is None else asked.reward
            if asked.pending or not reward:
                detail = "occurred_at is the time of a toxicity, and this patient would have none"
                raise InvalidError("no_toxicity", detail, "/occurred_at")
            check_onset(roster, subject, asked.occurred_at, asked.started_at)
        if asked.reward == 0 and asked.started_at is not None:
            check_followed(roster, as_moment(asked.started_at), None)
        elif asked.reward == 0 and not follow_up.is_undated(subject):
            check_followed(roster, follow_up.started(subject), None)
        if asked.unit is None or asked.unit == subject.unit:
            return
        if subject.assignment is None:
            detail = "an outcome that was posted by dose has no id: void it, and post a cohort"
            raise InvalidError("assignment_required", detail, "/unit")
        if experiment.store.subjects.by_unit(experiment.key, asked.unit):
            raise ConflictError(
                "unit_taken", f"Another patient has the id {asked.unit!r}.", "/unit"
            )
        Spellings(roster, but=subject).add(asked.unit)

    def _rename(self, experiment: Experiment, subject: Subject, row: CorrectionRow) -> None:
        """Lookups by id read the assignment, so that is changed. An event keeps the old id."""
        assert subject.assignment is not None
        ids = {"unit": self.correction.unit, "previous": subject.unit}
        rewrite(experiment.store.transaction, subject.assignment, "unit", ids["unit"])
        subject.assignment = subject.assignment._replace(unit=ids["unit"])
        experiment.store.subjects.remember(subject)
        self.roster.record("unit", row.author, subject=subject.number, note=row.reason, detail=ids)


def mark_not_evaluable(
    experiment: Experiment, roster: Roster, subject: Subject, author: str
) -> None:
    """For a patient who was entered as such, in a cohort or a log."""
    names = (
        {"assignment_id": subject.assignment_id}
        if subject.assignment
        else {"observation_id": subject.observation_id}
    )
    correction = NewCorrection.model_validate(
        names | {"evaluable": False, "reason": "Entered as not evaluable."}
    )
    CorrectPatient(experiment.row.id, correction, author=author, roster=roster)._amend(
        experiment, subject
    )
