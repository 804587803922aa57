"""A trial's patients and events, as the rules read them. They are few, so all are held."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import DAY
from trackstop.kinds.trial.dosing.base import MOST_PATIENTS
from trackstop.kinds.trial.dosing.cohorts import Course, Patient
from trackstop.kinds.trial.dosing.standing import Standing, replay
from trackstop.storage.rows import TrialEventRow

# Voided patients and those entered beyond the budget are recorded too, up to here.
MOST_RECORDED = 2 * MOST_PATIENTS
# The author of an event that nobody asked for.
THE_RULES = "rules"
# The last visit may come this much early: a share of the window, up to a day.
VISIT_SLACK = 0.1

Event = Literal[
    "cohort",
    "backfill",
    "aside",
    "close",
    "listed",
    "start",
    "response",
    "budget",
    "converge",
    "resume",
]
"""These names are a storage format. An `aside` is a backfill that was posted by dose while others
were awaited. `listed` is a patient whom a log enrolled with no outcome. `converge` ends a timed
trial's enrolment before its follow-up, until `resume`."""


class Roster:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.protocol = ledger, ledger.design.protocol
        self.subjects: dict[int, Subject] = {}
        self.cohorts: defaultdict[int, dict[int, Subject]] = defaultdict(dict)
        self.marks: dict[int, str] = {}
        """The event that closed each cohort, if one did."""
        self.starts: dict[int, int] = {}
        self.responses: dict[int, int] = {}
        self.listed: set[int | None] = set()
        self.converged = False
        self._standing: Standing | None = None
        store, key = ledger.store, ledger.key
        rows = store.queries.observations_after(key, 0, MOST_RECORDED)
        found = store.subjects.after(key, 0, MOST_RECORDED) + store.subjects.of_observations(rows)
        for subject in sorted(found, key=lambda each: each.number):
            self.note(subject)
        for event in store.queries.rows(TrialEventRow, key):
            self._apply(event)

    def note(self, subject: Subject) -> None:
        self.subjects[subject.number] = self.cohorts[cohort_of(subject)][subject.number] = subject
        self._standing = None

    def record(
        self,
        event: Event,
        author: str,
        *,
        cohort: int | None = None,
        subject: int | None = None,
        value: int | None = None,
        note: str | None = None,
    ) -> None:
        ledger, store = self.ledger, self.ledger.store
        sequence = ledger.next_sequence()
        row = TrialEventRow(
            ledger.key, sequence, store.now, author, event, cohort, subject, value, note
        )
        store.transaction.add(row)
        self._apply(row)

    def _apply(self, row: TrialEventRow) -> None:
        self._standing = None
        if row.cohort is not None:
            self.marks.setdefault(row.cohort, row.event)
        elif row.event == "listed":
            self.listed.add(row.subject)
        elif row.subject is not None and row.value is not None:
            (self.starts if row.event == "start" else self.responses)[row.subject] = row.value
        elif row.value is not None:
            self.protocol = replace(self.protocol, max_patients=row.value)
        else:
            self.converged = row.event == "converge"

    def time_has_passed(self) -> None:
        if self.protocol.window is not None:
            self._standing = None

    @property
    def standing(self) -> Standing:
        if self._standing is None:
            self._standing = replay(self.protocol, self.course())
        return self._standing

    def course(self) -> Course:
        now, news = self.ledger.store.now, self._latest_news()
        patients = [
            Patient(
                cohort_of(subject),
                subject.origin.arm,
                subject.arm,
                None if self.is_followed(subject) else subject.reward,
                self.responses.get(subject.number),
                self.was_asked(subject),
                (self.started(subject) - now) / DAY,
                (self.known(subject) - now) / DAY,
                subject.number < news,
            )
            for subject in self.enrolled()
        ]
        backfill = {number for number, mark in self.marks.items() if mark in ("backfill", "aside")}
        return Course(patients, set(self.marks), backfill, converged=self.converged)

    def _latest_news(self) -> int:
        """The sequence of the last toxicity or correction, whenever it says that it happened."""
        subjects = self.subjects.values()
        rows = [*(s.correction for s in subjects), *(s.observation for s in subjects if s.reward)]
        return max((row.sequence for row in rows if row), default=0)

    def enrolled(self) -> Iterator[Subject]:
        return (subject for subject in self.subjects.values() if not subject.void)

    def newest(self) -> Subject:
        return next(reversed(self.subjects.values()))

    def ordered(self) -> list[Subject]:
        return sorted(self.subjects.values(), key=cohort_of)

    def pending(self) -> list[Subject]:
        """Those whose toxicity is not known."""
        return [subject for subject in self.enrolled() if subject.reward is None]

    def awaited(self) -> list[Subject]:
        return [subject for subject in self.enrolled() if self.awaits(subject)]

    def awaits(self, subject: Subject) -> bool:
        no_response = self.protocol.weighs_response and subject.number not in self.responses
        return not subject.void and (self.is_followed(subject) or no_response)

    def is_followed(self, subject: Subject) -> bool:
        """Whether a toxicity may still come, as it may after a correction to 0 in the window."""
        if subject.reward is None:
            return True
        now = self.ledger.store.now
        return self.was_cleared_early(subject) and self.is_too_soon(self.started(subject), now)

    def was_cleared_early(self, subject: Subject) -> bool:
        """Whether "no toxicity" was last recorded before the window's end."""
        if self.protocol.window is None or subject.reward != 0 or self.is_undated(subject):
            return False
        recorded = max(row.at for row in (subject.observation, subject.correction) if row)
        return self.is_too_soon(self.started(subject), recorded)

    def is_too_soon(self, started: int, moment: int) -> bool:
        """Whether a timed design's window was still open at that moment."""
        window, days = self.protocol.window, (moment - started) / DAY
        return window is not None and days < window - min(VISIT_SLACK * window, 1)

    def was_asked(self, subject: Subject) -> bool:
        """Whether the rules chose the dose. An ask's outcome cannot come in its own transaction."""
        mark, row = self.marks.get(cohort_of(subject)), subject.observation
        with_outcome = row is not None and row.at == subject.origin.at
        entered = with_outcome or subject.number in self.listed or mark not in (None, "close")
        return subject.assignment is not None and not entered

    def started(self, subject: Subject) -> int:
        return self.starts.get(subject.number, subject.origin.at)

    def window_end(self, subject: Subject) -> int | None:
        window = self.protocol.window
        return None if window is None else self.started(subject) + round(window * DAY)

    def is_overdue(self, subject: Subject) -> bool:
        end = self.window_end(subject)
        return end is not None and self.awaits(subject) and end <= self.ledger.store.now

    def is_undated(self, subject: Subject) -> bool:
        """Entered with the outcome and no start, so treated at some unknown time before."""
        row = subject.observation
        return bool(row and row.at == subject.origin.at and subject.number not in self.starts)

    def known(self, subject: Subject) -> float:
        """From when the outcome was known, as far as the records tell."""
        row, end = subject.observation, self.window_end(subject) or np.inf
        if self.is_undated(subject):
            return -np.inf
        return end if row is None else min(row.occurred_at or row.at, end)

    def members(self, number: int) -> list[Subject]:
        return [subject for subject in self.cohorts.get(number, {}).values() if not subject.void]

    def new_cohort(self) -> int:
        used = (number for number in sorted(self.cohorts, reverse=True) if self.members(number))
        return 1 + max([next(used, 0), *self.marks])

    def cohort_joined(self, arm: int) -> int | None:
        """The last cohort, if it is at this dose and has room. Extra patients at lower doses do not
        end a cohort that has had no toxicity."""
        passed = False
        for number in sorted(self.cohorts, reverse=True):
            members, mark = self.members(number), self.marks.get(number)
            if not members or mark in ("backfill", "aside"):
                continue
            if mark is not None or len(members) >= self.protocol.cohort_size:
                return None
            if members[-1].arm == arm:
                is_over = passed and any(subject.reward for subject in members)
                return number if not is_over and len(members) < self._size(number, arm) else None
            if members[-1].arm > arm or self.was_asked(members[-1]):
                return None
            passed = True
        return None

    def _size(self, number: int, arm: int) -> int:
        before = [subject.arm for subject in self.enrolled() if cohort_of(subject) < number]
        counts = np.bincount(np.array(before, dtype=int), minlength=self.protocol.doses)
        return int(self.protocol.size(counts[None], np.array([arm]))[0])

    def named(self, subject: Subject) -> str:
        record = "assignment" if subject.assignment else "observation"
        identifier = subject.assignment_id or subject.observation_id
        who = f"{record} {identifier}"
        who = f"patient {subject.unit} ({who})" if subject.unit else who
        return f"{who} at “{self.ledger.design.names[subject.arm]}”"


def cohort_of(subject: Subject) -> int:
    return subject.origin.round or 0
