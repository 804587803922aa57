"""What an answer rests on that the service cannot check, in sentences."""

from collections.abc import Iterator

import numpy as np

from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.stats.data.table import Source

LASTING = "The effect does not turn after the period that was tested."
SENT = "Every arm sends all its outcomes, since the loss of a part of them may not show."
ALIKE = "The units that have no outcome are alike in all arms."
SKIPPED = "Whether a unit has an outcome does not depend on its arm or its value."
FOREIGN = (
    "The totals and the outcomes by arm count each visitor once, and not each visit or only the "
    "buyers. Their visitors were assigned at random, and one arm's conversions do not merely come "
    "sooner."
)
STEADY = "The split did not change within one key, or within one day of a file."
PULLED = "The arms that were disabled were not chosen for their results."
APART = "The arms whose data were sent apart ran at the same times."
SEPARATE = "Every key, file and posted outcome counts different units."
EXCLUDED = "Whether a unit is excluded does not depend on its arm."
LOGINS = "No arm changes how often people log in."
EXPOSED = (
    "Every arm sends the first exposure of all its units, at the same point of the visit, or loses "
    "them equally often, since a small loss may not show in the counts."
)
SAME_ID = (
    "No arm gives its visitors a new id that nothing links to the old one, as a logout or a move "
    "to another domain can. Their later events would be lost."
)
AMOUNTS = "All arms send each event once, and any amounts in the same unit and currency."
PARTLY_LOST = (
    "No part of the outcomes is lost in all arms alike, as when one platform renames an event. "
    "That would make the arms look closer than they are, and so within a margin."
)
ONE_ARM = (
    "Few people see a second arm under an id that nothing links to their first. That would make "
    "the arms look closer than they are, and so within a margin."
)
NO_THIRD_ARM = (
    "No arm leads more people than the others do to see a second arm under an id that nothing "
    "links to their first. A third arm could then change the order of two others."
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
        if judge.design.goal.margin:
            yield PARTLY_LOST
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
    if design.streamed:
        yield SAME_ID
        if design.goal.margin or design.guardrails:
            yield ONE_ARM
        if len(design.arms) > 2:
            yield NO_THIRD_ARM
        if any(family.support != (0, 1) or family.value for family in design.streamed.values()):
            yield AMOUNTS
    foreign = counts[table.rounds.source[0] >= Source.BY_ARM]
    if foreign.any() and design.goal.serves_outsiders:
        yield FOREIGN
        yield SENT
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
