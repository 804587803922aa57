"""The segments in a comparison's report."""

from itertools import chain, zip_longest

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.kinds.comparison.report.measure import Measure
from trackstop.kinds.comparison.results.query import ReadResults
from trackstop.kinds.comparison.results.schemas import Results, ResultsFilter, SegmentResult
from trackstop.report.figures import BLANK, between, short, written
from trackstop.report.formats import Section
from trackstop.report.frame import MOST_ROWS, confidence, left_out
from trackstop.stats.wording import quoted


def segments_section(experiment: Experiment, arm: str, measure: Measure) -> Section:
    """One arm against the reference, in each attribute's largest segments."""
    design = experiment.design
    found = [ReadResults(ResultsFilter(by=name)).apply(experiment) for name in design.segments]
    each_in_turn = zip_longest(*([(n, s) for s in each.segments] for n, each in enumerate(found)))
    every = [pair for pair in chain.from_iterable(each_in_turn) if pair]
    if not every:
        return Section("Segments")
    shown, position = sorted(every[:MOST_ROWS], key=lambda pair: pair[0]), design.positions[arm]
    rows = [["Attribute", "Value", "Observations", measure.name, f"{confidence(design)} range"]]
    rows += [_row(found[number], segment, position, measure) for number, segment in shown]
    note = f"The figures are for “{short(arm)}” against “{short(found[0].reference)}”, unadjusted."
    note += left_out(len(shown), len(every), "segment")
    return Section("Segments", [_finding(found), *_uneven(found)], rows, note=note)


def _finding(found: list[Results]) -> str:
    """A reader will look for a segment that stands out, and must be told if none really does."""
    if differing := [short(each.by or "") for each in found if each.differs]:
        return f"The effect of at least one arm differs by {quoted(differing)}."
    return (
        "No effect has been shown to differ between these segments. One of them can stand out by "
        "chance, so go by the overall result."
    )


def _uneven(found: list[Results]) -> list[str]:
    names = [
        short(each.by or "")
        for each in found
        if any(notice.code == "segments_uneven" for notice in each.warnings)
    ]
    return [f"The arms cannot be compared by {quoted(names)}, which they affect."] if names else []


def _row(results: Results, segment: SegmentResult, position: int, measure: Measure) -> list[str]:
    """A segment that has no range may not be comparable, so its estimate is left out too."""
    effect, cells = measure.of(segment.arms[position]), [BLANK, BLANK]
    if effect and (effect.low, effect.high) != (None, None):
        cells = [
            written(measure.write, effect.estimate),
            between(measure.write, effect.low, effect.high),
        ]
    count = sum(arm.observations for arm in segment.arms)
    return [short(results.by or "", 20), short(segment.value or "(none)", 26), f"{count:,}", *cells]
