"""A dose trial. It is small, so it is replayed from all its patients after each change."""

from collections.abc import Collection
from typing import ClassVar

import numpy as np

from trackstop.app.ledger.effect import Effect
from trackstop.app.ledger.ledger import Ledger
from trackstop.app.ledger.progress import Finding
from trackstop.app.methods.base import Choice, Method
from trackstop.app.methods.escalation import wording
from trackstop.app.records.subject import Subject
from trackstop.app.schemas.errors import ConflictError, InvalidError
from trackstop.app.schemas.replies import ArmStatus, CohortStatus, Decision, Notice, Reason, known
from trackstop.core.design.model import Design
from trackstop.core.dosing.base import MOST_PATIENTS
from trackstop.core.dosing.cohorts import Patient, Standing, replay
from trackstop.core.dosing.intervals import exact_interval

# Voided patients and those entered beyond the budget are recorded too, up to here.
MOST_RECORDED = 2 * MOST_PATIENTS


class Escalation(Method):
    publishes_rounds: ClassVar[bool] = False
    imports_rows: ClassVar[bool] = True

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self.protocol = self.design.protocol
        store, key = ledger.store, ledger.key
        rows = store.queries.observations_after(key, 0, MOST_RECORDED)
        found = store.subjects.after(key, 0, MOST_RECORDED) + store.subjects.of_observations(rows)
        self.patients = {
            subject.number: subject for subject in sorted(found, key=lambda each: each.number)
        }
        self._standing: Standing | None = None

    @property
    def standing(self) -> Standing:
        if self._standing is None:
            patients = [
                Patient(subject.origin.round or 0, subject.origin.arm, subject.arm, subject.reward)
                for subject in self.patients.values()
                if not subject.void
            ]
            self._standing = replay(self.protocol, patients)
        return self._standing

    def attach(self) -> None:
        for subject in self.patients.values():
            self.ledger.store.subjects.remember(subject)

    def noted(self, subject: Subject) -> None:
        self.patients[subject.number], self._standing = subject, None

    def _awaited(self) -> list[Subject]:
        return [subject for subject in self.patients.values() if self.ledger.is_pending(subject)]

    def _name_awaited(self) -> str:
        return ", ".join(
            f"assignment {subject.assignment_id} at “{self.design.names[subject.arm]}”"
            + (f" (unit {subject.unit})" if subject.unit else "")
            for subject in self._awaited()
        )

    @classmethod
    def lifetime(cls, design: Design) -> None:
        return None

    def check_takes_summaries(self) -> None:
        detail = (
            "a boin trial needs its patients in order: post observations by arm, or import rows"
        )
        raise InvalidError("summary_not_allowed", detail)

    def check_import(self, rows: int) -> None:
        # A row would otherwise answer an open assignment, which voiding could not take back.
        if self._awaited():
            detail = f"No file can be imported until these outcomes are in: {self._name_awaited()}."
            raise ConflictError("awaiting_outcomes", detail)
        self.check_room(rows)

    def ignores_strangers(self) -> bool:
        """A trial serves nobody who is not enrolled, so no patient's outcome may be dropped."""
        return False

    def answered_by(self, arm: int, taken: Collection[int]) -> Subject | None:
        """The oldest open assignment at that dose."""
        waiting = [subject for subject in self._awaited() if subject.number not in taken]
        for subject in waiting:
            if subject.arm == arm:
                return subject
        if waiting:
            raise ConflictError(
                "awaiting_outcomes",
                f"Outcomes are awaited at another dose: {self._name_awaited()}. If a patient was "
                "given this dose instead, post a correction of the arm first.",
                "/arm",
            )
        return None

    def checkpoint_is_due(self) -> bool:
        return True

    def why_no_places(self) -> ConflictError:
        if not self._awaited():
            return ConflictError("not_enrolling", "The trial has no more places.")
        detail = f"No patient can be enrolled until these outcomes are in: {self._name_awaited()}."
        return ConflictError("awaiting_outcomes", detail)

    def check_room(self, newcomers: int) -> None:
        if len(self.patients) + newcomers > MOST_RECORDED:
            raise ConflictError(
                "trial_full", f"A trial records at most {MOST_RECORDED:,} patients."
            )

    def cohort_for(self, arm: int) -> int:
        latest: list[Subject] = []
        for subject in reversed(self.patients.values()):
            if latest and subject.origin.round != latest[0].origin.round:
                break
            if not subject.void:
                latest.append(subject)
        if not latest:
            return 1
        joins = len(latest) < self.protocol.cohort_size and latest[0].arm == arm
        return (latest[0].origin.round or 0) + (not joins)

    def look(self) -> Reason | None:
        standing = self.standing
        dose = self.protocol.select(standing.patients, standing.toxicities, self._ceiling())
        remaining = max(self.protocol.max_patients - self.ledger.observations, 0)
        self.progress.finding = Finding(recommendation=dose, remaining=remaining)
        return standing.ending

    def review(self, effect: Effect) -> None:
        stop, dose, standing = (
            self.progress.stop,
            self.progress.finding.recommendation,
            self.standing,
        )
        assert stop is not None
        ceiling = self._ceiling()
        stop.withdrawn = dose is not None and dose >= ceiling
        stop.contradicted = dose != self.protocol.select(
            standing.patients, standing.toxicities, ceiling
        )

    def places(self) -> int:
        return min(self.standing.places, MOST_RECORDED - len(self.patients))

    def choose(self, count: int) -> Choice:
        return [self.standing.dose] * count, self.standing.cohort

    def next_dose(self) -> int | None:
        return self.standing.dose if self.progress.stop is None and self.places() else None

    def warnings(self) -> list[Notice]:
        enrolled = sum(not subject.void for subject in self.patients.values())
        return wording.warnings(self.ledger, self.standing.deviations, enrolled)

    def recommendation(self) -> int | None:
        stop = self.progress.stop
        return None if stop and stop.withdrawn else super().recommendation()

    def sentence(self, decision: Decision) -> str:
        return wording.sentence(decision)

    def ordered_subjects(self) -> list[Subject]:
        """Late and corrected outcomes do not keep the order in which patients were treated."""
        return sorted(self.patients.values(), key=lambda each: each.origin.round or 0)

    def describe(self, arms: list[ArmStatus]) -> list[CohortStatus]:
        standing, names = self.standing, self.design.names
        low, high = exact_interval(standing.patients, standing.toxicities, self.design.delta)
        rates = self.protocol.estimates(standing.patients, standing.toxicities)
        ceiling = standing.ceiling if self.progress.stop is None else self._ceiling()
        for dose, arm in enumerate(arms):
            arm.low, arm.high, arm.estimate = (
                known(low[dose]),
                known(high[dose]),
                known(rates[dose]),
            )
            arm.weight, arm.eliminated = float(dose == self.next_dose()), dose >= ceiling
        return [
            CohortStatus(
                **cohort._asdict()
                | {
                    "dose": names[cohort.dose],
                    "next_dose": None if cohort.next_dose is None else names[cohort.next_dose],
                }
            )
            for cohort in standing.cohorts
        ]

    def _ceiling(self) -> int:
        """For choosing a dose, the outcomes of an unfinished cohort eliminate too."""
        standing = self.standing
        data = standing.patients[None], standing.toxicities[None]
        return int(self.protocol.lowered(np.array([standing.ceiling]), *data)[0])
