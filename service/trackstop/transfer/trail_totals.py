"""The audit trail's rows for totals: summaries, imports and a warehouse's syncs."""

from collections.abc import Iterator
from itertools import zip_longest

from pydantic_core import from_json

from trackstop.design.model import Design
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.segments import attribute_and_value
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.summaries import SYNC, Put
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.stats.data.totals import Tally
from trackstop.storage.rows import SummaryRow
from trackstop.transfer.import_list import Kept
from trackstop.transfer.trail_record import Record, record_of


def records_of_totals(experiment: Experiment, row: SummaryRow) -> Iterator[Record]:
    """A row for each period and arm, and then for each segment and arm."""
    if row.kind == SYNC:
        # The periods that it changed follow it, and hold the totals.
        yield record_of(SYNC, row, author=row.author, detail=from_json(row.detail or "{}"))
        return
    design, queries, put = experiment.design, experiment.store.queries, Put.of(row)
    (last,) = queries.latest(SummaryRow, experiment.key, kind=row.kind, key=row.key)
    voided = queries.corrections(experiment.key, [row.sequence])
    shared = record_of(row.kind, row, id=row.key, round=row.round, author=row.author)
    detail = _detail(row, put)
    if not put.arms:
        yield shared | {"detail": detail or None}
    shared["counted"] = last.sequence == row.sequence and not voided
    for part, period in zip_longest(put.parts(), put.detail.periods):
        moments = part.moments()
        for arm in sorted(part.arms):
            about = detail | ({"period": period.days} if period else {}) | _times(put, arm)
            own = {"sequence": part.sequence, "detail": about or None}
            covariate = {"covariate": _covariate(part, arm)}
            yield shared | own | totals_of(design, arm, moments[arm]) | covariate
    # These are parts of the arms' totals, and so are not `counted` again.
    for segment, by_arm in sorted(put.detail.segments.items()):
        named = dict([attribute_and_value(segment)])
        head = record_of("segment", row, id=row.key, round=row.round, segments=named)
        for arm, sums in sorted(by_arm.items()):
            yield head | totals_of(design, arm, sums)


def totals_of(design: Design, arm: int, moments: Moments) -> Record:
    """The columns of one arm's reward and metrics."""
    reward, metrics = moments.tally(REWARD), Record()
    for series, metric in enumerate(design.metrics, 1):
        if (tally := moments.tally(series)).size:
            metrics[metric.name] = _sums(tally)
        elif (parts := moments.parts(series)).numerator.size:
            metrics[metric.name] = {
                "numerator": _sums(parts.numerator),
                "denominator": _sums(parts.denominator),
                "sum_products": float(parts.products),
            }
    sums = {"reward": reward.total, "count": reward.size, "sum_squares": reward.squares}
    return {"arm": design.names[arm], "metrics": metrics or None} | sums


def _detail(row: SummaryRow, put: Put) -> Record:
    detail: Record = {}
    if row.kind == "import":
        read = Kept.of(row).model_dump(mode="json", include={"options", "left_out"})
        detail = {name: each for name, each in ({"patients": row.patients} | read).items() if each}
    elif not put.detail.final:
        detail = {"final": False}
    elif put.detail.synced:
        detail = {"period": put.key}
    return detail | ({"split": put.detail.split} if put.detail.split else {})


def _times(put: Put, arm: int) -> Record:
    if put.detail.synced is None:
        return {}
    first, last = map(as_datetime, put.detail.synced.times[arm])
    return {"first_at": first.isoformat(), "last_at": last.isoformat()}


def _covariate(put: Put, arm: int) -> Record | None:
    if (joint := put.detail.pairs.get(arm)) is None:
        return None
    return _sums(joint.covariate) | {"sum_products": float(joint.products)}


def _sums(tally: Tally) -> Record:
    return {"count": tally.size, "sum": float(tally.total), "sum_squares": float(tally.squares)}
