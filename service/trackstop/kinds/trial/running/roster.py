"""A trial's patients and events, as the rules read them. They are few, so all are held."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic_core import to_json

from trackstop.design.arms import Arm
from trackstop.design.model import Design
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import DAY
from trackstop.kinds.trial.dosing.base import MOST_PATIENTS
from trackstop.kinds.trial.dosing.cohorts import Course, Patient
from trackstop.kinds.trial.dosing.protocol import Protocol
from trackstop.kinds.trial.dosing.standing import Standing
from trackstop.kinds.trial.running.doses import Doses
from trackstop.kinds.trial.running.events import THE_RULES, Event, detail_of
from trackstop.kinds.trial.running.expansion import Expansion
from trackstop.kinds.trial.running.follow_up import FollowUp, entered_with_outcome
from trackstop.kinds.trial.running.kept_turns import kept_replay
from trackstop.storage.rows import TrialEventRow

# Voided patients and those entered beyond the budget are recorded too, up to here.
MOST_RECORDED = 2 * MOST_PATIENTS


class Roster:
    def __init__(self, ledger: Ledger, planned: Design) -> None:
        self.ledger, self.planned, self.doses = ledger, planned, Doses(planned)
        self.follow_up = FollowUp(ledger, planned.protocol.window)
        self.subjects: dict[int, Subject] = {}
        self.cohorts: defaultdict[int, dict[int, Subject]] = defaultdict(dict)
        self.marks: dict[int, str] = {}
        """The event that closed each cohort, if one did."""
        self.responses: dict[int, int] = {}
        self.strata: dict[int, str] = {}
        self.listed: set[int] = set()
        self.not_evaluable: set[int] = set()
        """They are void to the totals and the rules, and differ only in how they are shown."""
        self.stages: list[TrialEventRow] = []
        self.committee: TrialEventRow | None = None
        self.converged = False
        self._reviewed: set[int] = set()
        """The arms at which a review has let the trial go on."""
        self._last_news = 0
        # The rest only saves work.
        self._patients: dict[int, Patient] = {}
        self._standing: Standing | None = None
        self._expansions: list[Expansion] | None = None
        store, key = ledger.store, ledger.key
        rows = store.queries.observations_after(key, 0, MOST_RECORDED)
        found = store.subjects.after(key, 0, MOST_RECORDED) + store.subjects.of_observations(rows)
        for subject in sorted(found, key=lambda each: each.number):
            self.note(subject)
        for event in store.queries.rows(TrialEventRow, key):
            self._apply(event)

    @property
    def protocol(self) -> Protocol:
        return self.doses.protocol

    # Changes

    def note(self, subject: Subject) -> None:
        self.subjects[subject.number] = self.cohorts[cohort_of(subject)][subject.number] = subject
        news = [subject.correction, *(subject.posts if subject.reward else ())]
        self._last_news = max([self._last_news, *(row.sequence for row in news if row)])
        self._patients.pop(subject.number, None)
        self._standing = self._expansions = None

    def record(
        self,
        event: Event,
        author: str,
        *,
        cohort: int | None = None,
        subject: int | None = None,
        value: int | None = None,
        note: str | None = None,
        detail: dict[str, Any] | None = None,
    ) -> None:
        ledger, store = self.ledger, self.ledger.store
        text = None if detail is None else to_json(detail).decode()
        about = event, cohort, subject, value, note, text
        row = TrialEventRow(ledger.key, ledger.next_sequence(), store.now, author, *about)
        store.transaction.add(row)
        self._apply(row)

    def _apply(self, row: TrialEventRow) -> None:
        self._standing = self._expansions = None
        if row.cohort is not None:
            self.marks.setdefault(row.cohort, row.event)
            for number in self.cohorts.get(row.cohort, ()):
                self._patients.pop(number, None)
            if row.event == "stage":
                self.stages.append(row)
                self.committee = None
        elif row.subject is not None:
            self._patients.pop(row.subject, None)
            self._apply_to_patient(row, row.subject)
        elif row.event != "join":
            self._patients = {}
            self._apply_to_trial(row)

    def _apply_to_patient(self, row: TrialEventRow, number: int) -> None:
        match row.event:
            case "listed":
                self.listed.add(number)
            case "start":
                self.follow_up.starts[number] = row.value or 0
            case "onset":
                self.follow_up.onsets[number] = row
            case "response":
                self.responses[number] = row.value or 0
            case "stratum":
                self.strata[number] = detail_of(row)["stratum"]
            case "evaluable":
                (self.not_evaluable.discard if row.value else self.not_evaluable.add)(number)

    def _apply_to_trial(self, row: TrialEventRow) -> None:
        detail, design, value = detail_of(row), self.ledger.design, row.value or 0
        match row.event:
            case "budget":
                self.doses.set_budget(value)
            case "add_dose":
                arm = Arm.model_validate(detail["dose"])
                self.doses.add(arm.name, detail["after"], value)
                if arm.name not in design.positions:
                    self.ledger.redesign(design.with_arms((*design.arms, arm)))
            case "close_dose":
                self.doses.close(detail["dose"], value, with_higher=detail["with_higher"])
            case "review":
                self._reviewed.add(self.doses.lowest_open_arm)
            case "converge":
                self.converged = True
            case "committee":
                self.committee = row
            case "resume":
                self.converged, self.committee = False, None

    def resume(self) -> None:
        """Undo an early end of enrolment, and a committee's choice."""
        if self.converged or self.committee:
            self.record("resume", THE_RULES)

    def time_has_passed(self) -> None:
        if self.protocol.window or self.protocol.sentinel:
            self._standing = self._expansions = None

    # What the rules make of the records

    @property
    def standing(self) -> Standing:
        """Of the escalation."""
        if self._standing is None:
            self._standing = kept_replay(self.ledger.key, self.protocol, self.course())
        return self._standing

    @property
    def expansions(self) -> list[Expansion]:
        if self._expansions is None:
            self._expansions = []
            for row in self.stages:
                earlier = self._expansions[-1:]
                ceiling = (
                    earlier[0].ceiling
                    if earlier
                    else self.standing.selection_ceiling(self.protocol)
                )
                patients = list(map(self._patient, self.members(row.cohort or 0)))
                self._expansions.append(Expansion(row, self.doses, patients, ceiling))
        return self._expansions

    @property
    def expansion(self) -> Expansion | None:
        """The latest, once the escalation has given way to one."""
        return self.expansions[-1] if self.stages else None

    def course(self) -> Course:
        first_stage = (self.stages[0].cohort or 0) if self.stages else np.inf
        patients = [
            each for each in map(self._patient, self.enrolled()) if each.cohort < first_stage
        ]
        left_out = (self._patient(s) for n, s in self.subjects.items() if n in self.not_evaluable)
        return Course(
            patients,
            closed=set(self.marks),
            backfill={n for n, mark in self.marks.items() if mark in ("backfill", "aside")},
            converged=self.converged,
            now=self.ledger.store.now / DAY,
            last_news=self._last_news,
            reviewed=self.doses.lowest_open_arm in self._reviewed,
            earlier=self.doses.earlier,
            not_evaluable=[each for each in left_out if each.cohort < first_stage],
        )

    def _patient(self, subject: Subject) -> Patient:
        if known := self._patients.get(subject.number):
            return known
        follow_up, levels = self.follow_up, self.doses.levels
        patient = Patient(
            cohort_of(subject),
            levels[subject.origin.arm],
            levels[subject.arm],
            None if follow_up.is_open(subject) else subject.reward,
            self.responses.get(subject.number),
            self.was_asked(subject),
            follow_up.started(subject) / DAY,
            follow_up.known(subject) / DAY,
            subject.number,
        )
        self._patients[subject.number] = patient
        return patient

    # Patients

    def level(self, subject: Subject) -> int:
        return self.doses.levels[subject.arm]

    def enrolled(self) -> Iterator[Subject]:
        return (subject for subject in self.subjects.values() if not subject.void)

    def treated(self) -> Iterator[Subject]:
        """The enrolled patients, and also those who cannot be evaluated."""
        return (s for n, s in self.subjects.items() if not s.void or n in self.not_evaluable)

    def newest(self) -> Subject:
        return next(reversed(self.subjects.values()))

    def ordered(self) -> list[Subject]:
        return sorted(self.subjects.values(), key=cohort_of)

    def pending(self) -> list[Subject]:
        """Those for whom no toxicity outcome has been recorded."""
        return [subject for subject in self.enrolled() if subject.reward is None]

    def awaited(self) -> list[Subject]:
        return [subject for subject in self.enrolled() if self.awaits(subject)]

    def awaits(self, subject: Subject) -> bool:
        if subject.void:
            return False
        patient = self._patient(subject)
        weighs = self.protocol.weighs_response and self.marks.get(patient.cohort) != "stage"
        return patient.toxicity is None or (weighs and patient.response is None)

    def is_overdue(self, subject: Subject) -> bool:
        end = self.follow_up.window_end(subject)
        return end is not None and self.awaits(subject) and end <= self.ledger.store.now

    def was_asked(self, subject: Subject) -> bool:
        """Whether the escalation chose the patient's dose, and not the caller."""
        if subject.assignment is None or entered_with_outcome(subject):
            return False
        mark = self.marks.get(cohort_of(subject))
        return subject.number not in self.listed and mark in (None, "close")

    @property
    def overlaps(self) -> bool:
        """Whether new patients are enrolled while earlier cohorts are in follow-up."""
        return bool(self.protocol.is_timed or self.protocol.backfill or self.stages)

    def members(self, number: int) -> list[Subject]:
        return [subject for subject in self.cohorts.get(number, {}).values() if not subject.void]

    def new_cohort(self) -> int:
        used = (number for number in sorted(self.cohorts, reverse=True) if self.members(number))
        return 1 + max([next(used, 0), *self.marks])

    def named(self, subject: Subject) -> str:
        record = "assignment" if subject.assignment else "observation"
        who = f"{record} {subject.assignment_id or subject.observation_id}"
        who = f"patient {subject.unit} ({who})" if subject.unit else who
        return f"{who} at “{self.ledger.design.names[subject.arm]}”"


def cohort_of(subject: Subject) -> int:
    return subject.origin.round or 0
