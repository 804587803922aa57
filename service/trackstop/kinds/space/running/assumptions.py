"""What a search's answer rests on that the service cannot check, in sentences."""

from collections.abc import Iterator

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.space.surrogate.fit import Evidence

SMOOTH = (
    "The function is smooth. A narrow peak, such as a price just below a round number, is missed "
    "unless it was tried often."
)
BOUNDED = "The function is within the declared norm bound."
LASTING = "The best point does not change after the period that was tested."
SENT = "Every point sends all its outcomes, since one that is not sent counts as the default."
ALIKE = "The units that have no outcome are alike at all points."
SKIPPED = "Whether a unit has an outcome does not depend on its point or its value."
FOREIGN = (
    "The files and the outcomes by point count each unit once, and not only the buyers or the "
    "runs that went well. Their points ran under the same conditions."
)
UNWORKABLE = "Points where evaluations keep failing, and those around them, are not wanted."
SEPARATE = "Every file and posted outcome counts different units."


def assumptions(design: Design, evidence: Evidence) -> list[str]:
    if not (design.goal.margin and evidence.totals.counts.any()):
        return []
    return [BOUNDED if design.model else SMOOTH, *_of_data(design, evidence), LASTING]


def _of_data(design: Design, evidence: Evidence) -> Iterator[str]:
    family, table = design.reward, evidence.table
    assert table is not None
    is_foreign = (evidence.assigned < evidence.totals.counts).any() or table.periods.answers.any()
    if not np.isfinite(family.support).all():
        largest = "" if is_foreign or np.isnan(table.ends[1]) else f", {table.ends[1]:,.15g}"
        tail = f"have no tail beyond the largest seen{largest}"
        yield f"The rewards {f'are {family.law}' if family.law else tail}."
    if evidence.failed is not None and evidence.failed.any() and design.model is None:
        yield UNWORKABLE
    if table.defaults:
        yield SENT
    if table.missing.any() or table.switched.counts.any():
        yield SKIPPED if design.missing else ALIKE
    if is_foreign:
        yield FOREIGN
        if design.totals:
            yield SEPARATE
