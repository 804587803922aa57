"""Reading a comparison's results, for everyone or by segment."""

from dataclasses import dataclass

from trackstop.design.model import Design
from trackstop.experiments.experiment import status
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.replies import Notice, Range, known
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.live_intervals import lift_ranges
from trackstop.kinds.comparison.look import judge_of_metric
from trackstop.kinds.comparison.ratios import measure_of
from trackstop.kinds.comparison.readings import missing
from trackstop.kinds.comparison.readings.questions import QUESTIONS
from trackstop.kinds.comparison.reporting.ranges import on_every_reading
from trackstop.kinds.comparison.reporting.status import is_trusted
from trackstop.kinds.comparison.results import wording
from trackstop.kinds.comparison.results.analysis import Analysis, analyse
from trackstop.kinds.comparison.results.schemas import (
    ArmResult,
    Results,
    ResultsFilter,
    SegmentResult,
)
from trackstop.kinds.comparison.results.slices import Slices
from trackstop.stats.breakdown.effects import Effect
from trackstop.stats.numerics.arrays import quiet
from trackstop.stats.wording import quoted


@dataclass
class ReadResults:
    wanted: ResultsFilter

    @quiet
    def apply(self, experiment: Experiment) -> Results:
        design, ledger, wanted = experiment.design, experiment.ledger, self.wanted
        series, whole = self._series(design), ledger.table()
        slices = Slices(design, ledger.settled_cells(), series, wanted.by)
        results = Results(
            **wanted.model_dump(),
            reference=design.names[design.reference],
            segments=[],
            differs=False,
            summary=wording.nothing_yet(pending=False),
            warnings=[],
        )
        if not slices.values:
            return results
        judge = Judge(design, whole, whole.measures[REWARD])
        if series != REWARD:
            judge = judge_of_metric(
                design.measures[series - 1], whole, measure_of(design, whole, series)
            )
        found = analyse(slices, whole, judge, provisional=wanted.provisional)
        withheld = bool(found.uneven or judge.barred[0] or not is_trusted(experiment))
        bounded = not (withheld or found.open_units)
        results.segments = [
            SegmentResult(value=value, arms=_arms(design, found, segment, bounded=bounded))
            for segment, value in enumerate(slices.values)
        ]
        results.differs = bounded and bool(found.differing)
        results.summary = wording.summary_of(
            design, wanted.by, slices.values, found, withheld=withheld
        )
        if judge.has_totals_to_date:
            results.summary = f"{wording.TO_DATE} {results.summary}"
        if wanted.by is None and not found.open_units:
            self._as_in_the_experiment(experiment, judge, results.segments[0].arms)
            covered = [each.concern for each in QUESTIONS if each.changes_values]
            covered += [missing.CONCERN] * judge.lacks_unequally
            found.concerns = [each for each in found.concerns if each in covered]
        results.warnings = self._warnings(experiment, slices, found)
        return results

    def _series(self, design: Design) -> int:
        by, metric = self.wanted.by, self.wanted.metric
        if design.run_by != "sequential" or not design.goal.compares_arms:
            detail = "Only the goals best, top and control, among arms, have such results."
            raise ConflictError("no_results", f"{detail} Read the experiment itself.")
        if by is not None and by not in design.segments:
            known_ones = (
                f"which are {quoted(design.segments)}" if design.segments else "and it has none"
            )
            detail = f"{by!r} is not one of the design's segments, {known_ones}"
            raise InvalidError("unknown_segment", detail, "/by")
        names = [None, *(each.name for each in design.metrics)]
        if metric not in names:
            raise InvalidError("unknown_metric", f"{metric!r} is not one of the metrics", "/metric")
        return names.index(metric)

    def _as_in_the_experiment(
        self, experiment: Experiment, judge: Judge, arms: list[ArmResult]
    ) -> None:
        """The overall result has one set of intervals: those that agree with the decision."""
        metric = self.wanted.metric
        both = zip(arms, status.of_experiment(experiment).arms, strict=True)
        if metric is None:
            for arm, shown in both:
                arm.difference, arm.lift = shown.difference, shown.lift
            return
        lifts = zip(*on_every_reading(lift_ranges, judge), strict=True)
        for (arm, shown), lift in zip(both, lifts, strict=True):
            arm.difference = difference = shown.metrics[metric].difference
            if difference is not None and difference.estimate is not None:
                estimate, low, high = map(known, lift)
                low, high = (None, None) if difference.low is None else (low, high)
                arm.lift = Range(estimate=estimate, low=low, high=high)

    def _warnings(self, experiment: Experiment, slices: Slices, found: Analysis) -> list[Notice]:
        notices = [] if is_trusted(experiment) else list(experiment.progress.finding.warnings)
        if found.uneven and self.wanted.by:
            values = [slices.values[segment] for segment in found.uneven]
            notices.append(wording.uneven(self.wanted.by, values))
        return notices or [*map(wording.widened_by, found.concerns)]


def _arms(design: Design, found: Analysis, segment: int, *, bounded: bool) -> list[ArmResult]:
    def as_range(effect: Effect, arm: int) -> Range | None:
        estimate, low, high = (known(each[segment, arm]) for each in effect)
        low, high = (low, high) if bounded else (None, None)
        return None if arm == design.reference else Range(estimate=estimate, low=low, high=high)

    return [
        ArmResult(
            name=name,
            observations=int(found.observations[segment, arm]),
            pending=int(found.pending[segment, arm]),
            mean=known(found.means[segment, arm]),
            difference=as_range(found.difference, arm),
            lift=as_range(found.lift, arm),
        )
        for arm, name in enumerate(design.names)
    ]
