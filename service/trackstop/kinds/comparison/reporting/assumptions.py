"""What an answer rests on that the service cannot check, in sentences."""

from collections.abc import Iterator

import numpy as np

from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.stats.data.table import Source

LASTING = "The effect does not turn after the period that was tested."
SENT = (
    "Every arm sends all its outcomes, since one that is not sent counts as the window's default."
)
ALIKE = "The units that have no outcome are alike in all arms."
SKIPPED = "Whether a unit has an outcome does not depend on its arm or its value."
FOREIGN = (
    "The totals and the outcomes by arm count each visitor once, and not each visit or only the "
    "buyers. Their visitors were assigned at random, and one arm's conversions do not merely come "
    "sooner."
)
COMPLETE = "Every arm sends all its outcomes, since a small loss may not show in the counts."
STEADY = "The split did not change within one key, or within one day of a file."
PULLED = "The arms that were disabled were not chosen for their results."
APART = "The arms whose data were sent apart ran at the same times."
SEPARATE = "Every key, file and posted outcome counts different units."
EXCLUDED = "Whether a unit is excluded does not depend on its arm."
LOGINS = "No arm changes how often people log in."
EXPOSED = (
    "Every arm sends the first exposure of all its units, or loses them equally often, since a "
    "small loss may not show in the counts."
)
ONE_ARM = (
    "Few people see a second arm, on another device or under another id. That would make the arms "
    "look closer than they are, and so within a margin."
)
SYNCED = (
    "The warehouse's times are in the zones that were stated, its events are complete as far as "
    "they were taken to be loaded, and its queries choose no unit, and link no ids, by anything "
    "that happened after the exposure. Its unit is the id that was randomised, and not a visit. A "
    "unit that saw two arms counts for the first, and no arm changes who sees two at one instant."
)
FIXED_BEFORE = "The covariate that came with totals was fixed before each unit was assigned."


def assumptions(judges: list[Judge]) -> list[str]:
    design = judges[0].design
    names = ["The rewards", *(f"The values of “{name}”" for name in design.guardrails)]
    ratios = {metric.name for metric in design.metrics if metric.ratio}
    found = [
        text
        for name, subject, judge in zip([None, *design.guardrails], names, judges, strict=True)
        for text in _of_measure(judge, subject, name if name in ratios else None)
    ]
    return list(dict.fromkeys([*found, *_of_sources(judges[0]), LASTING]))


def _of_measure(judge: Judge, subject: str, ratio: str | None) -> Iterator[str]:
    family, measure = judge.design.reward, judge.measure
    if ratio is not None:
        yield f"The parts of “{ratio}” have no tail beyond the largest seen."
    elif not np.isfinite(family.support).all():
        if family.law is not None and not judge.scales.alone[0]:
            yield f"{subject} are {family.law}."
        else:
            largest = measure.extremes[0, 1]
            known = not np.isnan(largest) and not (measure.shapes and measure.shapes.summed.any())
            seen = f"the largest seen, {largest:,.15g}" if known else "the largest seen"
            yield f"{subject} have no tail beyond {seen}."
    if measure.defaults is not None and measure.defaults.any():
        yield SENT
    if measure.with_excluded is not None:
        yield EXCLUDED
    if measure.unlinked is not None and judge.design.links:
        yield LOGINS
    if measure.missing is not None or (measure.switched and measure.switched.counts.any()):
        yield SKIPPED if judge.design.missing else ALIKE


def _of_sources(judge: Judge) -> Iterator[str]:
    design, table, counts = judge.design, judge.table, judge.measure.cells.counts[0]
    # An arm that no round has drawn from, such as a retired one, had no results to be chosen for.
    drawn = table.origins is None or table.origins.published.any(axis=0)
    if (table.disabled & drawn).any():
        yield PULLED
    if design.is_fed and counts[table.rounds.source[0] == Source.DRAWN].any():
        yield EXPOSED
        if design.goal.margin or design.guardrails:
            yield ONE_ARM
    foreign = counts[table.rounds.source[0] >= Source.BY_ARM]
    if foreign.any() and design.goal.serves_outsiders:
        yield FOREIGN
        yield COMPLETE
        if table.origins is not None and table.origins.reports:
            yield STEADY
            if any(each.is_synced and counts[each.round].any() for each in table.origins.reports):
                yield SYNCED
        present = (foreign > 0).sum(axis=1)
        if ((present > 0) & (present < foreign.any(axis=0).sum())).any():
            yield APART
        if design.totals:
            yield SEPARATE
        if design.covariate and design.covariate.before_assignment:
            yield FIXED_BEFORE
