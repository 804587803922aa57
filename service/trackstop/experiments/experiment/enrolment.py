"""Enrolment. All who ask in one transaction get their arms from one allocation."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from trackstop.experiments.experiment.draws import is_in_coverage
from trackstop.experiments.experiment.serving import coverage_of, is_covered, is_in_audience
from trackstop.experiments.experiment.timeouts import lifetime
from trackstop.experiments.kind import Choice, Kind
from trackstop.experiments.records.aside import Aside
from trackstop.experiments.records.subject import Subject
from trackstop.stats.data.table import Source
from trackstop.storage.rows import AssignmentRow

TOKEN_LENGTH = 12


@dataclass(slots=True)
class Ask:
    unit: str | None
    subject: Subject | None = None
    """Filled in by `admit`."""
    covariate: float | None = None
    attributes: Mapping[str, Any] | None = None
    at: int | None = None
    """When the unit met its arm, if that was before now."""
    is_excluded: bool = False


class Enrolment:
    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self.asks: list[Ask] = []
        self.units: dict[str, Ask] = {}

    def room(self, wanted: int) -> int:
        """How many of the wanted places are free."""
        progress = self._kind.progress
        closed = progress.stop or progress.paused or progress.controls.serve is not None
        places = 0 if closed else self._kind.places()
        return wanted if places is None else min(wanted, places - len(self.asks))

    def ask(
        self,
        unit: str | None,
        covariate: float | None = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> Ask | None:
        """A known unit with its subject, a new ask, or None for someone who is not enrolled."""
        ledger = self._kind.ledger
        if unit is not None:
            if subject := ledger.store.subjects.by_unit(ledger.key, unit):
                return Ask(unit, subject)
            kept = ledger.progress.phase.kept
            if kept and (subject := ledger.store.subjects.by_unit_among(kept, unit)):
                return Ask(unit, subject)
            if unit in self.units:
                return self.units[unit]
        if not (self.room(1) and self._is_eligible(unit, attributes)):
            return None
        self.asks.append(ask := Ask(unit, covariate=covariate, attributes=attributes))
        if unit is not None:
            self.units[unit] = ask
        return ask

    def _is_eligible(self, unit: str | None, attributes: Mapping[str, Any] | None) -> bool:
        design, controls = self._kind.design, self._kind.progress.controls
        if unit in controls.overrides or not is_in_audience(design, attributes):
            return False
        if design.layer and not design.layer.holds(unit or ""):
            return False
        if (coverage := coverage_of(design, controls)) == 1:
            return True
        if design.is_fed:
            return is_in_coverage(self._kind.ledger.rounds[-1].detail.salt, coverage, unit or "")
        controls.anonymous += unit is None
        return is_covered(design, controls, unit or f"\0{controls.anonymous}")

    def admit(self, choice: Choice | None = None) -> None:
        """Give every new ask its arm, and record it. Unless it is given, the kind chooses."""
        kind, asks = self._kind, self.asks
        if not asks:
            return
        (arms, round_number), self.asks, self.units = choice or kind.choose(len(asks)), [], {}
        self.record([(ask, arm, round_number) for ask, arm in zip(asks, arms, strict=True)])

    def record(self, drawn: Sequence[tuple[Ask, int, int]]) -> None:
        """Store and book new assignments, each with its arm and its round."""
        kind = self._kind
        if not drawn:
            return
        ledger, progress, store = kind.ledger, kind.progress, kind.ledger.store
        tokens = secrets.token_hex(len(drawn) * TOKEN_LENGTH // 2)
        earliest = store.now
        ledger.begin(Source.DRAWN)
        for number, (ask, arm, round_number) in enumerate(drawn):
            token = tokens[number * TOKEN_LENGTH : (number + 1) * TOKEN_LENGTH]
            sequence, at = ledger.next_sequence(), store.now if ask.at is None else ask.at
            about = ask.unit, ask.covariate, ledger.segments_for(ask.attributes)
            row = AssignmentRow(ledger.key, sequence, at, token, arm, round_number, *about)
            store.transaction.add(row)
            ask.subject = subject = Subject.of(row, None)
            store.subjects.remember(subject)
            ledger.book(subject, 1)
            if ask.is_excluded:
                kind.experiment.set_aside(subject, Aside(excluded=True))
            kind.note(subject)
            earliest = at if number == 0 else min(earliest, at)
        progress.assignments += len(drawn)
        if (span := lifetime(ledger.design)) is not None:
            progress.wake_by(earliest + span)
