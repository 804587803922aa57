"""What callers are told about imports, and the list of an experiment's."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from pydantic import BaseModel, Field

from trackstop.experiments.queries.experiments import head_of
from trackstop.experiments.queries.paging import Paging
from trackstop.experiments.records.designs import with_points
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.summaries import Put
from trackstop.experiments.records.tallies import from_text
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.experiments.schemas.replies import Decided, Notice, Page
from trackstop.stats.data.totals import Tally
from trackstop.stats.reply import ReplyBody
from trackstop.storage.rows import SummaryRow
from trackstop.transfer.columns_read import ColumnRead
from trackstop.transfer.files import Cause


class RowsLeftOut(ReplyBody):
    """The rows of a file that gave no outcome, for one cause."""

    cause: Cause
    rows: int
    lines: list[int]
    """The first five."""


class ArmInFile(ReplyBody):
    """What a file holds for one arm."""

    name: str
    observations: int
    sum: float


class MetricInFile(ReplyBody):
    """What a file holds of one of the design's metrics."""

    name: str
    column: str | None
    """Null if the file has no column for it, as when its header is misspelt."""
    arms: list[ArmInFile]


class Imported(Decided):
    """What a file added or, in a dry run, would add."""

    id: str
    """From the bytes and the columns read. To void the import, give it as `observation_id`."""
    accepted: int
    """The outcomes that were added. A row of totals stands for its count."""
    duplicates: int
    """The outcomes that were not added, because this import or their patient counts already."""
    without_outcome: int = 0
    """In a trial, the patients who were added or changed by a row with no outcome."""
    left_out: list[RowsLeftOut]
    arms: list[ArmInFile]
    """The file's own totals, for each arm that it has outcomes of."""
    metrics: list[MetricInFile] = Field(default_factory=list)
    """Every metric of the design, with the file's totals of it."""
    columns: list[ColumnRead] = Field(default_factory=list)
    """Every column that was read, in the file's order."""
    unread_columns: list[str] = Field(default_factory=list)
    """The headers of the others, up to 200."""
    periods: list[str] = Field(default_factory=list)
    """The day, or the first and last days, of each round. Empty if the file is one round."""
    dry_run: bool
    """If true, nothing was stored, and `decision` is the one without the file."""
    warnings: list[Notice] = Field(default_factory=list)
    """About a trial's rows that have no unit, or no outcome."""


class ImportRecord(ReplyBody):
    """One import. A file that was voided and imported again has two, with one `id`."""

    id: str
    at: datetime
    author: str
    void: bool
    accepted: int
    arms: list[ArmInFile]
    """As the file gave them. Empty for a trial's import made by release 1.0.0."""
    options: dict[str, str] | None
    """As they were sent. This and `left_out` are null for an import made by release 1.0.0."""
    left_out: list[RowsLeftOut] | None
    split: dict[str, float] | None = None
    """The shares that the sender meant the arms to have, if they were given."""


class Kept(BaseModel):
    """An import's part of its row's `detail`. These field names are a storage format."""

    options: dict[str, str] | None = None
    left_out: list[RowsLeftOut] | None = None
    doses: str | None = None
    """A trial's totals. Its row has none, because its patients are records of their own."""
    sample_marks: dict[int, tuple[int, bool]] | None = None
    """The file's sample of units, as `known_units.marks` gives it. It holds no id."""

    @classmethod
    def of(cls, row: SummaryRow) -> "Kept":
        return cls.model_validate_json(row.detail or "{}")


def standing_imports(store: Store, key: int) -> list[SummaryRow]:
    """The imports of the phase with this key that have not been voided."""
    rows = store.queries.rows(SummaryRow, key, kind="import")
    voided = store.queries.corrections(key, [row.sequence for row in rows])
    return [row for row in rows if row.sequence not in voided]


def arms_in_file(names: Sequence[str], totals: Mapping[int, Tally]) -> list[ArmInFile]:
    return [
        ArmInFile(name=names[arm], observations=tally.size, sum=float(tally.total))
        for arm, tally in sorted(totals.items())
    ]


def list_imports(store: Store, experiment_id: str, wanted: Paging) -> Page[ImportRecord]:
    queries = store.queries
    key = head_of(queries, experiment_id).key
    design = with_points(queries, key, queries.experiment(key).design)
    names, after = design.names, int(wanted.cursor or 0)
    later = [row for row in queries.rows(SummaryRow, key, kind="import") if row.sequence > after]
    rows = sorted(later, key=lambda row: row.sequence)[: wanted.limit]
    voided = queries.corrections(key, [row.sequence for row in rows])
    items = [_record(row, names, void=row.sequence in voided) for row in rows]
    return Page(items=items, next_cursor=str(rows[-1].sequence) if len(later) > len(rows) else None)


def _record(row: SummaryRow, names: Sequence[str], *, void: bool) -> ImportRecord:
    kept, put = Kept.of(row), Put.of(row)
    totals = put.tallies or next(iter(put.detail.series.values()), {})
    return ImportRecord(
        id=row.key,
        at=as_datetime(row.at),
        author=row.author,
        void=void,
        accepted=row.patients or sum(tally.size for tally in totals.values()),
        arms=arms_in_file(names, from_text(kept.doses) if kept.doses else totals),
        options=kept.options,
        left_out=kept.left_out,
        split=put.detail.split,
    )
