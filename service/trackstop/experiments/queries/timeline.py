"""Everything that was done to an experiment, in one order: who, what, why, and the old value."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from pydantic import JsonValue
from pydantic_core import from_json

from trackstop.experiments.ledger.progress import PROGRESS
from trackstop.experiments.queries.experiments import as_checkpoint, head_of
from trackstop.experiments.queries.paging import Paging
from trackstop.experiments.records.designs import with_points
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.tallies import from_text
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.experiments.schemas.replies import Page
from trackstop.stats.reply import ReplyBody
from trackstop.storage.rows import CheckpointRow, CorrectionRow, StateRow, SummaryRow
from trackstop.storage.timeline import Recent

# A cursor counts this much for each earlier phase, and then the sequence number.
_PER_PHASE = 10**15


class TimelineEvent(ReplyBody):
    sequence: int
    """The same as in the export."""
    at: datetime
    event: str
    """An event of the history other than `look`; or `pause`, `resume`, `rename`, `note`, `import`,
    `sync` or `summary`; or in a trial `cohort`, `backfill`, `close`, `start`, `onset`,
    `response`, `evaluable` or `unit`."""
    author: str | None
    note: str | None = None
    """The reason that was given."""
    record: str | None = None
    """An import's id, a summary's key, or what was corrected: an import, or else the unit or the
    observation's id."""
    value: JsonValue = None
    """What a setting, a corrected record or a key's totals became."""
    previous: JsonValue = None
    void: bool = False
    """For an import, that it no longer counts. For a correction, that it voided its record."""
    observations: int | None = None
    """The decision's count at the time. Null for imports, summaries, corrections and cohorts."""
    summary: str | None = None
    """The decision's sentence at the time. Null for the same."""
    phase: int = 1
    """The phase whose records hold it. Each numbers its `sequence` from 1."""


def timeline(store: Store, experiment_id: str, wanted: Paging) -> Page[TimelineEvent]:
    """It goes on into the earlier phases."""
    key = head_of(store.queries, experiment_id).key
    (state,) = store.queries.rows(StateRow, key)
    keys = *PROGRESS.validate_json(state.progress).phase.earlier, key
    start, before = divmod(int(wanted.cursor or len(keys) * _PER_PHASE), _PER_PHASE)
    events: list[TimelineEvent] = []
    for place in reversed(range(min(start + 1, len(keys)))):
        if (room := wanted.limit + 1 - len(events)) > 0:
            found = _newest(store, keys[place], before if place == start else None, room)
            events += [event.model_copy(update={"phase": place + 1}) for event in found]
    items = events[: wanted.limit]
    if len(events) == len(items):
        return Page(items=items, next_cursor=None)
    last = items[-1]
    return Page(items=items, next_cursor=str((last.phase - 1) * _PER_PHASE + last.sequence))


def _newest(store: Store, key: int, before: int | None, limit: int) -> list[TimelineEvent]:
    recent = Recent(store.queries, key, before, limit)
    # A correction's own record says more than the checkpoint that follows it.
    checkpoints = recent.checkpoints(other_than=("look", "correction"))
    events = [
        *map(_of_checkpoint, checkpoints),
        *_of_summaries(store, key, recent.summaries()),
        *_of_corrections(store, key, recent),
        *_of_trial(store, key, recent),
    ]
    return sorted(events, key=lambda event: -event.sequence)[:limit]


def _of_checkpoint(row: CheckpointRow) -> TimelineEvent:
    fields = as_checkpoint(row).model_dump(include=set(TimelineEvent.model_fields))
    return TimelineEvent(sequence=row.sequence, **fields)


def _of_summaries(
    store: Store, key: int, rows: list[tuple[SummaryRow, str | None]]
) -> Iterator[TimelineEvent]:
    imports = [row.sequence for row, _ in rows if row.kind == "import"]
    voided = store.queries.corrections(key, imports)
    for row, replaced in rows:
        is_import = row.kind == "import"
        yield TimelineEvent(
            sequence=row.sequence,
            at=as_datetime(row.at),
            event=row.kind,
            author=row.author,
            record=row.key,
            value={"observations": row.patients} if row.patients else _totals(row.totals),
            previous=None if is_import or replaced is None else _totals(replaced),
            void=row.sequence in voided,
        )


def _totals(text: str) -> JsonValue:
    tallies = from_text(text).values()
    return {
        "observations": sum(tally.size for tally in tallies),
        "sum": sum(float(tally.total) for tally in tallies),
    }


def _of_corrections(store: Store, key: int, recent: Recent) -> Iterator[TimelineEvent]:
    queries, rows = store.queries, recent.corrections()
    if not rows:
        return
    names = with_points(queries, key, queries.experiment(key).design).names
    subjects = [row.subject for row in rows]
    labels = _labels(store, key, subjects) | recent.imports(subjects)
    for row in rows:
        yield _of_correction(row, labels.get(row.subject), names)


def _of_trial(store: Store, key: int, recent: Recent) -> Iterator[TimelineEvent]:
    rows = recent.trial_events()
    labels = _labels(store, key, [row.subject for row in rows if row.subject is not None])
    for row in rows:
        value: JsonValue = row.value if row.cohort is None else row.cohort
        if row.event in ("start", "onset") and row.value is not None:
            value = as_datetime(row.value).isoformat()
        yield TimelineEvent(
            sequence=row.sequence,
            at=as_datetime(row.at),
            event=row.event,
            author=row.author,
            note=row.note,
            record=None if row.subject is None else labels.get(row.subject),
            value=value,
        )


def _labels(store: Store, key: int, subjects: list[int]) -> dict[int, str]:
    """Each subject's unit, or else its observation's id."""
    queries, keys = store.queries, {(key, subject) for subject in subjects}
    labels = {row.subject: row.id for row in queries.observations("subject", keys) if row.id}
    assigned = queries.assignments("sequence", keys)
    return labels | {row.sequence: row.unit for row, _ in assigned if row and row.unit}


def _of_correction(row: CorrectionRow, label: str | None, names: Sequence[str]) -> TimelineEvent:
    def outcome(arm: int | None, reward: float | None, metrics: str | None) -> JsonValue:
        if arm is None:
            return None
        return {"arm": names[arm], "reward": reward, "metrics": from_json(metrics or "{}")}

    return TimelineEvent(
        sequence=row.sequence,
        at=as_datetime(row.at),
        event="correction",
        author=row.author,
        note=row.reason,
        record=label,
        value=None if row.void else outcome(row.arm, row.reward, row.metrics),
        previous=outcome(row.previous_arm, row.previous_reward, row.previous_metrics),
        void=row.void,
    )
