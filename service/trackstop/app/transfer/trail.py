"""An experiment's whole audit trail, in order, from one snapshot and in flat memory.

Every record appears as it was made. Of the rows about one unit or one key of totals, only the one
that holds what counts now is `counted`, so the counted rows add up to the arms' totals.
"""

import heapq
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import islice
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

from pydantic_core import from_json

from trackstop.app.commands.records.correct import correction_id
from trackstop.app.experiment.experiment import Experiment
from trackstop.app.records.subjects import Subject, assignment_id, observation_id
from trackstop.app.records.summaries import Put
from trackstop.app.transfer.import_list import Kept
from trackstop.storage.rows import (
    AssignmentRow,
    CheckpointRow,
    CorrectionRow,
    ObservationRow,
    RoundRow,
    Row,
    SummaryRow,
)

Record: TypeAlias = dict[str, Any]
AnyRow = TypeVar("AnyRow", bound=Row)
# Each unit as it stands, with the correction that says so if one does.
Standings: TypeAlias = dict[int, tuple[Subject, CorrectionRow | None]]

ROWS_PER_LOOKUP = 500


class Trail:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._key = experiment, experiment.key
        self._queries, self._names = experiment.store.queries, experiment.design.names
        self._cursors = ExitStack()
        self._ordered = experiment.method.ordered_subjects()
        """If the order matters, these are what counts, in place of the records as they came."""

    def records(self) -> Generator[Record, None, None]:
        with self._cursors:
            yield from self._design()
            yield from heapq.merge(
                self._rounds(),
                self._assignments(),
                self._observations(),
                self._summaries(),
                self._corrections(),
                self._checkpoints(),
                key=itemgetter("sequence"),
            )
            yield from self._patients()
            yield self._end()

    def _design(self) -> Iterator[Record]:
        """Arms and weights get a row each: ten thousand would not fit in a spreadsheet's cell."""
        row = self._experiment.row
        design, start = from_json(row.design), {"sequence": 0, "at": row.created_at}
        arms = design.pop("arms")
        labels = {"name": row.name, "description": row.description}
        yield start | {"record": "design", "id": row.id, "detail": labels | design}
        for arm in arms:
            detail = None if arm.get("payload") is None else {"payload": arm["payload"]}
            yield start | {"record": "arm", "arm": arm["name"], "detail": detail}

    def _rounds(self) -> Iterator[Record]:
        if not self._experiment.method.publishes_rounds:
            return
        for row in self._stream(RoundRow):
            for name, weight in zip(self._names, from_json(row.weights), strict=True):
                yield _record("round", row, round=row.number, arm=name, weight=weight)

    def _assignments(self) -> Iterator[Record]:
        design, closed = self._experiment.design, self._experiment.progress.closed
        for rows in _chunks(self._stream(AssignmentRow)):
            standings: Standings = {}
            if design.window:
                numbers = [row.sequence for row in rows if row.sequence <= closed]
                standings = self._standings(numbers)
            for row in rows:
                identifier = assignment_id(row)
                about = {"unit": row.unit, "round": row.round, "assignment_id": identifier}
                yield _record("assignment", row, id=identifier, arm=self._names[row.arm], **about)
                subject, _ = standings.get(row.sequence, (None, None))
                if subject and subject.reward is None and not subject.void:
                    # Nothing is stored when a window closes, so this row has no place of its own.
                    closing_time = row.at + (self._experiment.method.lifetime(design) or 0)
                    yield _record(
                        "default",
                        row,
                        at=closing_time,
                        arm=self._names[subject.arm],
                        reward=self._experiment.ledger.counted_reward(subject),
                        count=1,
                        counted=True,
                        **about,
                    )

    def _observations(self) -> Iterator[Record]:
        for rows in _chunks(self._stream(ObservationRow)):
            standings = self._standings([row.subject for row in rows], rows)
            for row in rows:
                subject, correction = standings[row.subject]
                yield _record(
                    "observation",
                    row,
                    id=observation_id(row),
                    arm=self._names[row.arm],
                    reward=row.reward,
                    count=1,
                    counted=correction is None and self._counts(subject),
                    occurred_at=row.occurred_at,
                    **_about(subject),
                )

    def _summaries(self) -> Iterator[Record]:
        for row in self._stream(SummaryRow):
            (last,) = self._queries.latest(SummaryRow, self._key, kind=row.kind, key=row.key)
            voided = self._queries.corrections(self._key, [row.sequence])
            shared = _record(row.kind, row, id=row.key, round=row.round, author=row.author)
            put = Put.of(row)
            totals = put.tallies
            if not put.detail.final:
                shared["detail"] = {"final": False}
            if row.kind == "import":
                read = Kept.of(row).model_dump(mode="json", include={"options", "left_out"})
                detail = {"patients": row.patients} | read
                shared["detail"] = {name: each for name, each in detail.items() if each} or None
            if not totals:
                yield shared
            for arm, tally in totals.items():
                yield shared | {
                    "arm": self._names[arm],
                    "reward": tally.total,
                    "count": tally.size,
                    "sum_squares": tally.squares,
                    "counted": last.sequence == row.sequence and not voided,
                }

    def _corrections(self) -> Iterator[Record]:
        for rows in _chunks(self._stream(CorrectionRow)):
            standings = self._standings([row.subject for row in rows])
            for row in rows:
                # The subject of a voided import is no unit.
                subject, last = standings.get(row.subject, (None, None))
                holds = last is not None and last.sequence == row.sequence
                has_reward = row.reward is not None and not row.void
                yield _record(
                    "correction",
                    row,
                    id=correction_id(row.sequence),
                    arm=self._name(row.arm),
                    reward=row.reward if has_reward else None,
                    count=1 if has_reward else None,
                    counted=holds and has_reward and subject is not None and self._counts(subject),
                    author=row.author,
                    reason=row.reason,
                    void=bool(row.void),
                    previous_arm=self._name(row.previous_arm),
                    previous_reward=row.previous_reward,
                    **_about(subject) if subject else {"subject": row.subject},
                )

    def _checkpoints(self) -> Iterator[Record]:
        for row in self._stream(CheckpointRow):
            detail = from_json(row.detail)
            shown = ("recommendation", "next_dose", "summary", "author")
            columns = {name: detail.pop(name, None) for name in shown}
            columns["reason"] = detail.pop("note", None)
            yield _record("checkpoint", row, event=row.event, detail=detail, **columns)

    def _patients(self) -> Iterator[Record]:
        for subject in self._ordered or ():
            if subject.reward is not None and not subject.void:
                yield _about(subject) | {
                    "record": "patient",
                    "sequence": self._experiment.progress.sequence,
                    "at": subject.origin.at,
                    "id": subject.observation_id,
                    "arm": self._names[subject.arm],
                    "reward": subject.reward,
                    "count": 1,
                    "counted": True,
                }

    def _end(self) -> Record:
        """It tells a whole file from one that was cut short, wherever the file goes."""
        decision = self._experiment.decision.model_dump(mode="json")
        shown = {name: decision.pop(name) for name in ("recommendation", "next_dose", "summary")}
        sequence = self._experiment.progress.sequence
        return {"record": "end", "sequence": sequence, "detail": decision} | shown

    def _standings(
        self, numbers: list[int], observed: list[ObservationRow] | None = None
    ) -> Standings:
        queries, keys = self._queries, [(self._key, number) for number in numbers]
        if observed is None:
            observed = queries.observations("subject", keys)
        by_arm = {row.subject: Subject.of(None, row) for row in observed if _is_by_arm(row)}
        pairs = queries.assignments("sequence", [key for key in keys if key[1] not in by_arm])
        subjects = [*by_arm.values(), *(Subject.of(*pair) for pair in pairs)]
        standings: Standings = {subject.number: (subject, None) for subject in subjects}
        if self._experiment.progress.corrections:
            for number, correction in queries.corrections(self._key, standings).items():
                subject = standings[number][0]
                subject.amend(correction)
                if (
                    subject.observation is None
                    or correction.sequence > subject.observation.sequence
                ):
                    standings[number] = subject, correction
        return standings

    def _counts(self, subject: Subject) -> bool:
        counted = self._experiment.ledger.counted_reward(subject) is not None
        return counted and self._ordered is None

    def _name(self, arm: int | None) -> str | None:
        return None if arm is None else self._names[arm]

    def _stream(self, kind: type[AnyRow]) -> Iterator[AnyRow]:
        """A cursor that is closed before its connection is, however the export ends."""

        def rows() -> Generator[AnyRow, None, None]:
            yield from self._queries.stream(kind, self._key)

        return self._cursors.enter_context(closing(rows()))


def _record(kind: str, row: Any, **columns: Any) -> Record:
    return {"record": kind, "sequence": row.sequence, "at": row.at, **columns}


def _about(subject: Subject) -> Record:
    return {
        "unit": subject.unit,
        "round": subject.origin.round,
        "assignment_id": subject.assignment_id,
        "subject": subject.number,
    }


def _is_by_arm(row: ObservationRow) -> bool:
    return row.subject == row.sequence


def _chunks(rows: Iterable[AnyRow]) -> Iterator[list[AnyRow]]:
    waiting = iter(rows)
    while chunk := list(islice(waiting, ROWS_PER_LOOKUP)):
        yield chunk
