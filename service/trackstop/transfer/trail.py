"""An experiment's whole audit trail, in order, from one snapshot and in flat memory.

Every record appears as it was made. Of the rows about one unit or one key of totals, only the one
that holds what counts now is `counted`, so the counted rows add up to the arms' totals.
Where no record holds what counts, a row that is worked out from them does.
"""

import heapq
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import islice
from operator import itemgetter
from typing import TypeVar

from pydantic_core import from_json

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.timeouts import lifetime
from trackstop.experiments.ledger.rounds import Round
from trackstop.experiments.records.subject import (
    Post,
    Subject,
    assignment_id,
    correction_id,
    is_failure,
    observation_id,
    values_of,
)
from trackstop.storage.rows import (
    AssignmentRow,
    CheckpointRow,
    CorrectionRow,
    EventRow,
    ObservationRow,
    RoundRow,
    Row,
    SummaryRow,
)
from trackstop.targeting.ranges import spans
from trackstop.transfer.trail_record import Record, record_of
from trackstop.transfer.trail_totals import records_of_totals

AnyRow = TypeVar("AnyRow", bound=Row)

ROWS_PER_LOOKUP = 500


class ReadTrail:
    def apply(self, experiment: Experiment) -> "Trail":
        return Trail(experiment)


class Trail:
    def __init__(self, experiment: Experiment, *, has_rounds: bool = True) -> None:
        self.has_rounds = has_rounds
        self._experiment, self._key = experiment, experiment.key
        self._queries, self._names = experiment.store.queries, experiment.design.names
        self._cursors = ExitStack()

    def records(self) -> Generator[Record, None, None]:
        with self._cursors:
            yield from self._design()
            yield from heapq.merge(
                self._rounds(),
                self._assignments(),
                self._posts("observation", self._stream(ObservationRow)),
                self._posts("event", self._stream(EventRow)),
                self._summaries(),
                self._corrections(),
                self._own_records(),
                self._checkpoints(),
                key=itemgetter("sequence"),
            )
            yield from self._closing_records()
            yield self._end()

    def _design(self) -> Iterator[Record]:
        """Arms and weights get a row each: ten thousand would not fit in a spreadsheet's cell."""
        row = self._experiment.row
        # The answers that a PATCH has given since are checkpoints, each in its own place.
        design, start = from_json(row.design), {"sequence": 0, "at": row.created_at}
        del design["arms"]
        labels = {"name": row.name, "description": row.description}
        yield start | {"record": "design", "id": row.id, "detail": labels | design}
        for arm in self._experiment.design.arms:
            detail = arm.model_dump(exclude={"name"}, exclude_none=True) or None
            yield start | {"record": "arm", "arm": arm.name, "detail": detail}

    def _rounds(self) -> Iterator[Record]:
        if not self.has_rounds:
            return
        for row in self._stream(RoundRow):
            hashed, weights = Round(row).detail, from_json(row.weights)
            for arm, (name, weight) in enumerate(zip(self._names, weights, strict=True)):
                record = record_of("round", row, round=row.number, arm=name, weight=weight)
                if hashed.salt:
                    own = [[start, end] for start, end, its in spans(hashed.ranges) if its == arm]
                    record["detail"] = {"salt": hashed.salt, "buckets": own}
                yield record

    def _assignments(self) -> Iterator[Record]:
        design = self._experiment.design
        for rows in _chunks(self._stream(AssignmentRow)):
            subjects = {}
            has_asides = self._experiment.progress.has_asides
            if design.window or design.metrics or design.reward.clips or has_asides:
                subjects = self._subjects([row.sequence for row in rows])
            for row in rows:
                identifier = assignment_id(row)
                about = {"unit": row.unit, "round": row.round, "assignment_id": identifier}
                about["segments"] = row.segments and from_json(row.segments)
                arm = self._names[row.arm]
                yield record_of(
                    "assignment", row, id=identifier, arm=arm, covariate=row.covariate, **about
                )
                if subject := subjects.get(row.sequence):
                    yield from self._derived(subject)

    def _derived(self, subject: Subject) -> Iterator[Record]:
        """The rows that say what counts for a unit, where no stored record does. They follow its
        first record, because nothing is stored when a window closes."""
        design, ledger, origin = self._experiment.design, self._experiment.ledger, subject.origin
        span = lifetime(design) if design.window else 0
        about = about_subject(subject) | {
            "at": origin.at + (span or 0),
            "arm": self._names[subject.arm],
        }
        if subject.aside and subject.aside.excluded:
            yield record_of("excluded", origin, **about)
        reward = ledger.counted_reward(subject)
        if reward is not None and not self._is_as_posted(subject):
            kind = "default" if subject.reward is None else "total"
            yield record_of(kind, origin, reward=reward, count=1, counted=True, **about)
        if metrics := ledger.counted_metrics(subject):
            named = {design.metrics[series - 1].name: value for series, value in metrics.items()}
            yield record_of("metrics", origin, metrics=named, **about)

    def _posts(self, kind: str, stream: Iterable[Post]) -> Iterator[Record]:
        for rows in _chunks(stream):
            subjects = self._subjects({row.subject for row in rows})
            for row in rows:
                subject = subjects[row.subject]
                holds = kind == "observation" and _last_word(subject) == row.sequence
                yield record_of(
                    kind,
                    row,
                    id=observation_id(row),
                    arm=self._names[row.arm],
                    reward=row.reward,
                    count=1 if kind == "observation" else None,
                    counted=holds and self._counts(subject),
                    occurred_at=row.occurred_at,
                    metrics=values_of(row.metrics) or None,
                    detail={"failed": True} if is_failure(row) else None,
                    **about_subject(subject),
                )
                if row.subject == row.sequence:
                    yield from self._derived(subject)

    def _summaries(self) -> Iterator[Record]:
        for row in self._stream(SummaryRow):
            yield from records_of_totals(self._experiment, row)

    def _corrections(self) -> Iterator[Record]:
        for rows in _chunks(self._stream(CorrectionRow)):
            subjects = self._subjects({row.subject for row in rows})
            for row in rows:
                # The subject of a voided import is no unit.
                subject = subjects.get(row.subject)
                holds = subject is not None and _last_word(subject) == row.sequence
                has_reward = row.reward is not None and not row.void
                yield record_of(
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
                    metrics=values_of(row.metrics) or None,
                    detail=row.previous_metrics
                    and {"previous_metrics": values_of(row.previous_metrics)},
                    **about_subject(subject) if subject else {"subject": row.subject},
                )

    def _own_records(self) -> Iterator[Record]:
        """The records that only this kind of experiment keeps, in order."""
        return iter(())

    def _closing_records(self) -> Iterator[Record]:
        """What this kind of experiment works out from its records, and lists after them."""
        return iter(())

    def _checkpoints(self) -> Iterator[Record]:
        for row in self._stream(CheckpointRow):
            detail = from_json(row.detail)
            shown = ("recommendation", "next_dose", "summary", "author")
            columns = {name: detail.pop(name, None) for name in shown}
            columns["reason"] = detail.pop("note", None)
            yield record_of("checkpoint", row, event=row.event, detail=detail, **columns)

    def _end(self) -> Record:
        """It tells a whole file from one that was cut short, wherever the file goes."""
        decision = self._experiment.decision.model_dump(mode="json")
        shown = {name: decision.pop(name) for name in ("recommendation", "next_dose", "summary")}
        sequence = self._experiment.progress.sequence
        return {"record": "end", "sequence": sequence, "detail": decision} | shown

    def _subjects(self, numbers: Collection[int]) -> dict[int, Subject]:
        subjects = self._experiment.store.subjects
        subjects.clear()
        return {subject.number: subject for subject in subjects.numbered(self._key, numbers)}

    def _counts(self, subject: Subject) -> bool:
        return self._is_as_posted(subject)

    def _is_as_posted(self, subject: Subject) -> bool:
        """Whether the reward that counts stands in one record."""
        counted = self._experiment.ledger.counted_reward(subject)
        whole = self._experiment.design.adding.reward == "once"
        return whole and counted is not None and counted == subject.reward

    def _name(self, arm: int | None) -> str | None:
        return None if arm is None else self._names[arm]

    def _stream(self, kind: type[AnyRow]) -> Iterator[AnyRow]:
        """A cursor that is closed before its connection is, however the export ends."""

        def rows() -> Generator[AnyRow, None, None]:
            yield from self._queries.stream(kind, self._key)

        return self._cursors.enter_context(closing(rows()))


def about_subject(subject: Subject) -> Record:
    return {
        "unit": subject.unit,
        "round": subject.origin.round,
        "assignment_id": subject.assignment_id,
        "subject": subject.number,
    }


def _last_word(subject: Subject) -> int:
    """The number of the last record that set the reward."""
    return max(
        (row.sequence for row in (subject.observation, subject.correction) if row), default=0
    )


def _chunks(rows: Iterable[AnyRow]) -> Iterator[list[AnyRow]]:
    waiting = iter(rows)
    while chunk := list(islice(waiting, ROWS_PER_LOOKUP)):
        yield chunk
