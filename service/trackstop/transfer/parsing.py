"""Reduces a file to what the writer commits: each arm's exact totals, or a trial's patients."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal, localcontext
from pathlib import Path
from typing import BinaryIO

from trackstop.design.metrics import Metric
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.summaries import FilePeriod
from trackstop.experiments.records.tallies import added_up
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.kinds.space.surrogate.space.space import Space
from trackstop.kinds.trial.patient_log.gaps import awaited_rows, skipping_blanks
from trackstop.kinds.trial.patient_log.rows import (
    MOST_PATIENT_ROWS,
    PatientRow,
    fact_columns,
    too_many_rows,
    with_columns,
)
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import EXACT, Tally
from trackstop.stats.families.base import Family
from trackstop.stats.values import LARGEST_COUNT, LARGEST_REWARD
from trackstop.transfer.columns_read import Columns
from trackstop.transfer.daily import Daily, Pair
from trackstop.transfer.files import (
    FileError,
    Header,
    Layout,
    LeftOut,
    Outcome,
    PointOutcomes,
    Question,
    read_outcomes,
)
from trackstop.transfer.files.cells.names import Names
from trackstop.transfer.files.formats.packed import unpacked
from trackstop.transfer.files.questions.misfits import MisfitError
from trackstop.transfer.files.reader import NoOutcomesError, Outcomes
from trackstop.transfer.files.units.sample import Sample
from trackstop.transfer.identity import import_id
from trackstop.transfer.periods import periods_of
from trackstop.transfer.questions import refusing_bad_files

# Equal rewards are counted and then added once, until there are this many different ones.
DIFFERENT_REWARDS = 5000


@dataclass
class Contents:
    totals: dict[int, Tally] = field(default_factory=dict)
    patients: list[PatientRow] = field(default_factory=list)
    """For a trial, in place of totals: its patients, in the order of the file."""
    shapes: dict[int, Shape] = field(default_factory=dict)
    """For a family that watches skew: each arm's shape, from the rewards given one by one."""
    left_out: tuple[LeftOut, ...] = ()
    id: str = ""
    points: Sequence[str] = ()
    """For a space: the names of the file's own points, which the totals are keyed by."""
    metrics: dict[int, dict[int, Tally]] = field(default_factory=dict)
    """The metrics' totals, by series and then by arm."""
    metric_ids: list[str] = field(default_factory=list)
    """The id that each of the metrics' columns would have as an import of its own."""
    sample: Sample = field(default_factory=lambda: Sample({}))
    """A sample of the file's units. It is empty if the file has no column of ids."""
    clipped: dict[int, int] = field(default_factory=dict)
    """How many of each series' values lay above its range."""
    columns: Columns = field(default_factory=Columns)
    periods: list[FilePeriod] = field(default_factory=list)
    """The same totals by period, if the file holds several."""

    @property
    def by_arm(self) -> dict[int, Tally]:
        rewards: Counter[tuple[int, float | Decimal]] = Counter(
            (row.arm, row.reward) for row in self.patients if row.reward is not None
        )
        return self.totals or next(iter(self.metrics.values()), added_up(rewards))

    @property
    def observations(self) -> int:
        return sum(tally.size for tally in self.by_arm.values())


@dataclass
class Parse:
    """Everything that the reading needs, so that another process can do it."""

    path: Path
    layout: Layout
    arms: Sequence[str]
    family: Family
    row_by_row: bool
    """Whether each row is kept as a patient of a trial, and not added to totals."""
    metrics: Sequence[Metric] = ()
    space: Space | None = None

    def run(self) -> Contents:
        with refusing_bad_files(), self.path.open("rb") as file, unpacked(file) as stream:
            if self.layout.period_column not in (None, "none") and not self._is_by_day:
                detail = "period_column does not apply to a dose trial or a space."
                raise InvalidError("invalid_file", detail)
            if self.layout.metric is not None:
                return self._metric_alone(stream, self.layout.metric)
            return self._with_metrics(stream)

    @property
    def _is_by_day(self) -> bool:
        return not self.row_by_row and self.space is None

    def _with_metrics(self, stream: BinaryIO) -> Contents:
        """Each metric is read in a pass of its own, from the column of its name."""
        if (self.layout.start_column or self.layout.order) and not self.row_by_row:
            detail = "start_column and order apply only to a dose trial's patient log."
            raise InvalidError("invalid_file", detail)
        contents, header, daily = self._read(stream)
        by_day = {REWARD: daily}
        contents.columns.note(header, [*self.arms])
        for position, fact in fact_columns(header, self.layout).items() if self.row_by_row else ():
            contents.columns.add(position, "patient", fact)
        columns = Names(header.names)
        for series, metric in enumerate(self.metrics, 1):
            unread = header.counted is not None or metric.ratio is not None
            found = [] if unread else columns.find(metric.name)
            if header.reward in found and metric.name != "reward":
                raise Question(
                    "This column is a metric, not the reward.",
                    f"If the file holds no rewards, pass metric={metric.name}.",
                    ("metric",),
                    suggested={"metric": metric.name},
                )
            if found:
                squares = f"{metric.name}_sum_squares"
                count = None if header.count is None else header.names[header.count]
                options = {
                    "reward_column": metric.name,
                    "count_column": count,
                    "sum_squares_column": squares if count and columns.find(squares) else None,
                }
                layout = self.layout.model_copy(update=options)
                reading = replace(self, layout=layout, family=metric.reward)
                part, read, daily = reading._read(stream, as_metric=True)
                by_day[series] = daily
                read = read if layout.sum_squares_column else replace(read, sum_squares=None)
                contents.columns.note(read, [*self.arms], metric.name)
                contents.metrics[series] = part.totals
                contents.metric_ids.append(part.id)
                contents.clipped[series] = part.clipped[REWARD]
        return _with_periods(contents, header, by_day, self.family)

    def _metric_alone(self, stream: BinaryIO, name: str) -> Contents:
        for series, metric in enumerate(self.metrics, 1):
            if metric.name == name and not metric.ratio:
                column = self.layout.reward_column or name
                layout = self.layout.model_copy(update={"reward_column": column})
                reading = replace(self, layout=layout, family=metric.reward)
                part, header, daily = reading._read(stream)
                contents = Contents(
                    left_out=part.left_out,
                    id=part.id,
                    metrics={series: part.totals},
                    metric_ids=[part.id],
                    sample=part.sample,
                    clipped={series: part.clipped[REWARD]},
                )
                contents.columns.note(header, [*self.arms], name)
                return _with_periods(contents, header, {series: daily}, metric.reward)
        raise InvalidError("unknown_metric", f"{name!r} is not one of the metrics", "/metric")

    def _read(self, stream: BinaryIO, *, as_metric: bool = False) -> tuple[Contents, Header, Daily]:
        daily = Daily()
        with localcontext(EXACT):
            at_points = self.space and PointOutcomes(stream, self.layout, self.space)
            layout = skipping_blanks(self.layout) if self.row_by_row else self.layout
            outcomes = at_points or read_outcomes(stream, layout, self.arms, by_day=self._is_by_day)
            rows: Iterable[Outcome] = outcomes
            if as_metric and self.layout.sum_squares_column is None:
                # A column that is only called sum_squares belongs to the reward.
                rows = (replace(each, sum_squares=None) for each in outcomes)
            try:
                if self.row_by_row:
                    contents = Contents(patients=self._patients(stream, outcomes))
                else:
                    contents = _totals(self.family, rows, daily)
                    contents.sample = outcomes.sample
            except MisfitError as misfit:
                could_be_sums = not (self.row_by_row or self.layout.each_row == "unit")
                raise misfit.explained(outcomes.header, could_be_sums=could_be_sums) from None
            header, arms = outcomes.header, contents.by_arm
            contents.points = at_points.points if at_points else ()
            contents.left_out = outcomes.left_out
            contents.id = import_id(stream, header, arms or {row.arm for row in contents.patients})
        return contents, header, daily

    def _patients(self, stream: BinaryIO, outcomes: Outcomes) -> list[PatientRow]:
        """A log may hold nothing but patients in follow-up."""
        kept, nothing = [], None
        try:
            kept = _evaluated(self.family, outcomes)
        except NoOutcomesError as error:
            nothing = error
        causes = [each.cause for each in outcomes.left_out]
        rows = kept + awaited_rows(stream, self.layout, self.arms, kept, causes)
        rows.sort(key=lambda row: row.line)
        if nothing and not rows:
            raise nothing
        cells = outcomes.cells({row.line for row in rows})
        return with_columns(rows, outcomes.header, cells, self.layout)


def _with_periods(
    contents: Contents, header: Header, by_day: dict[int, Daily], family: Family
) -> Contents:
    if header.period is not None and not next(iter(by_day.values())).dates_only_rewards:
        contents.columns.add(header.period, "period")
        contents.periods = periods_of(by_day, family)
    return contents


def _evaluated(family: Family, outcomes: Iterable[Outcome]) -> list[PatientRow]:
    patients: list[PatientRow] = []
    for outcome in outcomes:
        if outcome.count != 1:
            cause = "a trial needs one row for each patient, in order, and not totals."
            raise FileError(cause, outcome.line, outcome.column)
        if len(patients) == MOST_PATIENT_ROWS:
            raise too_many_rows(outcome.line)
        patients.append(PatientRow(outcome.line, outcome.arm, _reward(family, outcome)))
    return patients


def _totals(family: Family, outcomes: Iterable[Outcome], daily: Daily) -> Contents:
    """Add the outcomes up by arm, and also by day into `daily`."""
    singles = _Singles(family, daily)
    totals: defaultdict[int, Tally] = defaultdict(Tally)
    for outcome in outcomes:
        if outcome.single:
            singles.add(outcome)
            continue
        tally, daily.has_sums = _tally(family, outcome), True
        totals[outcome.arm] = totals[outcome.arm].plus(tally)
        daily.add(outcome.day, outcome.arm, tally)
        if totals[outcome.arm].size > LARGEST_COUNT:
            cause = f"an arm may have at most {LARGEST_COUNT:,} units in one import."
            raise FileError(cause, outcome.line)
    singles.settle()
    for arm, shape in singles.shapes.items():
        totals[arm] = totals[arm].plus(shape.tally)
        if totals[arm].size > LARGEST_COUNT:
            raise FileError(f"An arm may have at most {LARGEST_COUNT:,} units in one import.")
    shapes = dict(singles.shapes) if family.watches_shape else {}
    return Contents(dict(totals), shapes=shapes, clipped={REWARD: singles.clipped})


class _Singles:
    """Adds up rewards as the ledger does, so that a file and its rows posted one by one agree."""

    def __init__(self, family: Family, daily: Daily) -> None:
        self._family, self._daily = family, daily
        self._checked: dict[Decimal, float] = {}
        self._waiting: Counter[tuple[int | None, int, float]] = Counter()
        self.shapes: defaultdict[int, Shape] = defaultdict(Shape)
        self._clips, self._top, self.clipped = family.clips, family.support[1], 0

    def add(self, outcome: Outcome) -> None:
        reward = self._checked.get(outcome.total)
        if reward is None:
            reward = self._checked[outcome.total] = _reward(self._family, outcome)
        self._waiting[outcome.day, outcome.arm, reward] += outcome.count
        if self._clips and float(outcome.total) > self._top:
            self.clipped += outcome.count
        if max(len(self._waiting), len(self._checked)) >= DIFFERENT_REWARDS:
            self.settle()

    def settle(self) -> None:
        shapes: defaultdict[Pair, Shape] = defaultdict(Shape)
        for (day, arm, reward), times in self._waiting.items():
            shapes[day, arm] = shapes[day, arm].plus(Shape.of(reward, times))
        for (day, arm), shape in shapes.items():
            self.shapes[arm] = self.shapes[arm].plus(shape)
            self._daily.add(day, arm, shape.tally, shape if self._family.watches_shape else None)
        self._waiting.clear()
        self._checked.clear()


def _reward(family: Family, outcome: Outcome) -> float:
    reward = float(outcome.total)
    try:
        if abs(reward) > LARGEST_REWARD:
            raise ValueError(f"a reward may be at most {LARGEST_REWARD:g} in size")
        family.check(reward)
    except ValueError as error:
        raise MisfitError(f"{error}.", outcome) from None
    return family.counted(reward)


def _tally(family: Family, outcome: Outcome) -> Tally:
    count, squares = outcome.count, outcome.sum_squares
    try:
        if abs(outcome.total) > LARGEST_REWARD * count:
            raise ValueError(f"a mean reward may be at most {LARGEST_REWARD:g} in size")
        if squares is not None and squares > LARGEST_COUNT * LARGEST_REWARD**2:
            raise ValueError("the sum of squares is too large")
        if squares is None and family.estimates_variance and count > 1:
            raise Question(
                "this reward family also needs each row's sum of squared rewards.",
                "Pass sum_squares_column, or import one row for each outcome.",
                ("sum_squares_column",),
                outcome.line,
                outcome.column,
            )
        return family.tally(count, outcome.total, squares)
    except ValueError as error:
        raise MisfitError(f"{error}.", outcome) from None
