"""A warehouse's periods, checked as summaries are and put into the form in which they are kept."""

from trackstop.design.model import Design
from trackstop.experiments.commands.records.groups import parts_of, possible
from trackstop.experiments.commands.records.summarize import checked
from trackstop.experiments.commands.records.totals import tally_of
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.timeouts import CLOCK_SKEW
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.segments import KnownValues
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.experiments.records.summaries import Put, SyncedPeriod
from trackstop.experiments.schemas.clock import as_moment
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.outcomes import Summary
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import Tally, exact
from trackstop.transfer.warehouse.totals import Remarks, WarehouseArm, WarehousePeriod

# The first periods do not count towards `min_seconds` while they hold less than this share of the
# units. A few wrong clocks, or a tester's visits before the launch, would otherwise meet it.
STRAGGLERS = 0.01


def as_puts(experiment: Experiment, periods: list[WarehousePeriod]) -> list[Put]:
    found, known, start = [], KnownValues(), _start(periods)
    for index, period in enumerate(periods):
        try:
            found.append(_as_put(experiment, period, known, start))
        except InvalidError as error:
            pointer = f"/periods/{index}{error.pointer or ''}"
            raise InvalidError(error.code, f"in {period.name}, {error.detail}", pointer) from None
    return found


def _start(periods: list[WarehousePeriod]) -> int:
    """When the test began in earnest. Earlier units count, but as if they had come then."""
    firsts = (min(as_moment(arm.first_at) for arm in each.arms) for each in periods)
    sizes = [sum(arm.count for arm in each.arms) for each in periods]
    few = STRAGGLERS * sum(sizes)
    for first, size in sorted(zip(firsts, sizes, strict=True)):
        if (few := few - size) <= 0:
            return first
    return 0


def content(put: Put) -> object:
    """What tells two versions of a period apart. Cubes are added up as floats, so their last
    digits may differ from run to run."""
    synced = put.detail.synced
    moments = {
        arm: {name: value for name, value in each.items() if not name.endswith(".cubes")}
        for arm, each in put.moments().items()
    }
    about = synced and (synced.name, synced.times, synced.extremes)
    return moments, put.detail.segments, put.description, about


def _as_put(experiment: Experiment, period: WarehousePeriod, known: KnownValues, start: int) -> Put:
    summary = Summary.model_construct(arms=[*period.arms], round=period.round, split=period.split)
    put = checked(experiment, summary, known)
    put.detail.synced = synced = SyncedPeriod(name=f"warehouse {period.name}")
    for index, arm in enumerate(period.arms):
        position, pointer = experiment.design.positions[arm.arm], f"/arms/{index}"
        if as_moment(arm.last_at) > experiment.store.now:
            raise InvalidError("invalid_request", "last_at is in the future", f"{pointer}/last_at")
        first, last = (max(as_moment(each), start) for each in (arm.first_at, arm.last_at))
        synced.times[position] = first, last
        _add_remarks(experiment, put, arm, pointer)
    return Put(put.tallies, _drawn_in(experiment, period), 0, put.detail, synced.name)


def _drawn_in(experiment: Experiment, period: WarehousePeriod) -> int | None:
    """The round that the period names, or None if the period begins before that round opened.

    A round cannot have drawn units that came before it, and its weights may even have been
    worked out from them. The column is then another tool's, or another experiment's.
    """
    named = None if period.round is None else experiment.ledger.round(period.round)
    first = min(as_moment(arm.first_at) for arm in period.arms)
    return period.round if named and first >= named.row.at - CLOCK_SKEW else None


def keeps_earlier_units(design: Design, before: Put, period: WarehousePeriod) -> bool:
    """Whether the units that the last sync reached are still as it found them. Totals alone cannot
    tell: rows that were missing can look just like further units."""
    had = {arm: (each.size, float(each.total)) for arm, each in before.tallies.items()}
    has = {design.positions[each.arm]: each.earlier for each in period.arms}
    return had == {arm: (each.count, each.sum) for arm, each in has.items() if each.count}


def _add_remarks(experiment: Experiment, put: Put, arm: WarehouseArm, pointer: str) -> None:
    design, synced = experiment.design, put.detail.synced
    assert synced is not None
    numbers = {metric.name: series for series, metric in enumerate(design.metrics, 1)}
    if unknown := arm.metric_remarks.keys() - numbers.keys():
        detail = f"{min(unknown)!r} is not one of the metrics"
        raise InvalidError("unknown_metric", detail, f"{pointer}/metric_remarks")
    position = design.positions[arm.arm]
    synced.remarks[position] = moments = Moments()
    by_series = {numbers[name]: each for name, each in arm.metric_remarks.items()}
    for series, remarks in ({REWARD: arm.remarks} | by_series).items():
        tally = put.series.get(series, {}).get(position, Tally())
        with possible(arm.arm, pointer):
            moments.add(_moments(design, series, remarks, tally, arm.count))
        if remarks.extremes is not None and tally.size:
            synced.extremes.setdefault(position, {})[series] = remarks.extremes


def _moments(design: Design, series: int, remarks: Remarks, tally: Tally, units: int) -> Moments:
    families, moments = families_of(design), Moments()
    doubted = tally_of(families[series], remarks.in_doubt) if remarks.in_doubt else Tally()
    most = max(remarks.defaults, remarks.clipped, remarks.zeros, doubted.size)
    if most > tally.size or (remarks.open_windows and remarks.open_windows > units - tally.size):
        raise ValueError("the remarks are about more units than there are")
    moments.add_to(f"{series}.open", remarks.open_windows)
    moments.add_to(f"{series}.defaults", remarks.defaults)
    moments.add_to(f"{series}.clipped", remarks.clipped)
    moments.add_to(f"{series}.rounding", exact(remarks.rounding))
    moments.add_tally(f"{series}.switched", doubted)
    if remarks.parts_in_doubt is not None and series in design.ratios:
        parts = parts_of(
            remarks.parts_in_doubt, [(families[n], None) for n in design.ratios[series]]
        )
        moments.add_parts(f"{series}.switched", parts)
    _add_unsigned(moments, design, series, remarks, tally)
    if remarks.sum_cubes is not None and families[series].watches_shape and tally.size:
        moments.add_shape(series, Shape(tally, exact(remarks.sum_cubes), remarks.zeros))
    return moments


def _add_unsigned(
    moments: Moments, design: Design, series: int, remarks: Remarks, tally: Tally
) -> None:
    """Keep how the totals would change if the units' negative totals lost their signs."""
    families, name = families_of(design), f"{series}.refused"
    if remarks.negative is not None:
        cut, unsigned = (tally_of(families[series], each) for each in remarks.negative)
        if not cut.size == unsigned.size <= tally.size:
            raise ValueError("both parts of negative must be about the same counted units")
        moments.add_tally(name, unsigned.minus(cut))
    if remarks.parts_negative is not None and series in design.ratios:
        for sign, each in zip((-1, 1), remarks.parts_negative, strict=True):
            parts = parts_of(each, [(families[n], None) for n in design.ratios[series]])
            moments.add_parts(name, parts, sign)
