"""Corrections. Nothing is overwritten: each is a new record that keeps the earlier value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trackstop.experiments.commands.base import Applied, Command, Reply
from trackstop.experiments.commands.records.losses import forget_lost
from trackstop.experiments.commands.records.refusals import forget_refused
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.subject import Subject, correction_id, values_text
from trackstop.experiments.records.subjects import Wanted
from trackstop.experiments.records.summaries import Put, Revision
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.outcomes import NewCorrection
from trackstop.experiments.schemas.replies import Corrected
from trackstop.storage.rows import CorrectionRow, SummaryRow


@dataclass
class Correct(Command):
    correction: NewCorrection

    def want(self, key: int, wanted: Wanted) -> None:
        if self.correction.assignment_id is not None:
            wanted.assignment(key, self.correction.assignment_id)
        if self.correction.observation_id is not None:
            wanted.observations.add((key, self.correction.observation_id))

    def apply(self, experiment: Experiment) -> Applied:
        subjects, key, asked = experiment.store.subjects, experiment.key, self.correction
        if asked.assignment_id is not None:
            subject = subjects.by_assignment(key, asked.assignment_id)
            if subject is None:
                detail = f"this experiment has no assignment {asked.assignment_id!r}"
                raise InvalidError("unknown_assignment", detail, "/assignment_id")
        else:
            subject = subjects.by_observation(key, asked.observation_id or "")
        sequence, effect = (
            self._amend(experiment, subject) if subject else self._void_import(experiment)
        )

        def reply() -> Reply:
            body = Corrected(id=correction_id(sequence), decision=experiment.decision)
            return Reply.of(body, created=True)

        return Applied(reply, effect)

    def _amend(self, experiment: Experiment, subject: Subject) -> tuple[int, Effect]:
        asked, arm = self.correction, subject.arm
        if asked.reward is not None:
            experiment.check_reward(asked.reward)
        experiment.check_metrics(asked.metrics or {})
        if asked.arm is not None:
            if experiment.design.stopping.needs_random_arms and subject.assignment:
                detail = (
                    "under betting, an outcome belongs to the arm that was drawn; void it instead"
                )
                raise InvalidError("arm_is_fixed", detail, "/arm")
            arm = experiment.position(asked.arm, "/arm")
        elif asked.point is not None:
            arm = experiment.position(asked.point, "/point")
        adds_up = experiment.design.aggregate != "once"
        if adds_up and asked.observation_id and (asked.void or len(subject.posts) > 1):
            detail = (
                "this id is one event of a unit: cancel it with an opposite event, or correct the "
                "whole unit by its assignment_id"
            )
            raise InvalidError("event_is_part", detail, "/observation_id")
        if subject.void and asked.reward is None:
            raise ConflictError("already_void", "The record is void. Give a reward to restore it.")
        reward = subject.reward if asked.reward is None else float(asked.reward)
        ledger = experiment.ledger
        counted = _counted(ledger, subject)
        before = ledger.counted_reward(subject) if subject.reward is None else subject.reward
        metrics = {**subject.metrics, **(asked.metrics or {})}, subject.metrics
        row = self._record(
            experiment, subject.number, (arm, reward), (subject.arm, before), metrics
        )
        forget_refused(experiment, subject, asked)
        forget_lost(experiment, [asked.observation_id])
        ledger.book(subject, -1)
        subject.amend(row)
        ledger.book(subject, 1)
        experiment.kind.note(subject)
        # What was concluded stands, unless an outcome that it rested on has changed.
        stop, posted = experiment.progress.stop, subject.observation
        is_late = stop is not None and posted is not None and posted.sequence > stop.sequence
        is_harmless = is_late or counted == _counted(ledger, subject)
        return row.sequence, Effect.URGENT if is_harmless else Effect.CORRECTION

    def _void_import(self, experiment: Experiment) -> tuple[int, Effect]:
        asked, store, key = self.correction, experiment.store, experiment.key
        found = store.queries.latest(SummaryRow, key, kind="import", key=asked.observation_id)
        if not found:
            detail = f"this experiment has no observation or import {asked.observation_id!r}"
            raise InvalidError("unknown_observation", detail, "/observation_id")
        if not asked.void:
            raise InvalidError("import_is_whole", "an import can only be voided", "/void")
        imported = found[0]
        if store.queries.corrections(key, [imported.sequence]):
            raise ConflictError(
                "already_void", "The import is void. Import the file to restore it."
            )
        if (numbers := Put.of(imported).detail.subjects) is None:
            patients = store.queries.observations_after(key, imported.sequence, imported.patients)
        else:
            patients = store.queries.observations("subject", [(key, each) for each in numbers])
        row = self._record(experiment, imported.sequence, (None, None), (None, None))
        parts = Put.of(imported).parts()
        effect = max(experiment.replace_totals(Revision.voiding(part)) for part in parts)
        for subject in store.subjects.of_observations(patients):
            if not subject.void:
                effect = max(effect, self._amend(experiment, subject)[1])
        return row.sequence, effect

    def _record(
        self,
        experiment: Experiment,
        number: int,
        after: tuple[int | None, float | None],
        before: tuple[int | None, float | None],
        metrics: Sequence[Mapping[str, float]] = (),
    ) -> CorrectionRow:
        asked, store, progress = self.correction, experiment.store, experiment.progress
        author = self.author
        if asked.author is not None:
            author = asked.author if author == Command.author else f"{asked.author} (key {author})"
        sequence = experiment.ledger.next_sequence()
        row = CorrectionRow(
            experiment.key,
            number,
            sequence,
            store.now,
            author,
            asked.reason,
            *after,
            asked.void,
            *before,
            *map(values_text, metrics),
        )
        store.transaction.add(row)
        progress.corrections += 1
        experiment.note_later_records()
        return row


def _counted(ledger: Ledger, subject: Subject) -> tuple[object, ...]:
    reward, metrics = ledger.counted_reward(subject), ledger.counted_metrics(subject)
    return () if reward is None and not metrics else (subject.arm, reward, metrics)
