"""Did a key grow because more units came, or because units that had been left out were put back?

Each version of a key is a round of its own. Units that were put back did not arrive together, so a
claim must also pass with each key as one round.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.table import Measure, Table


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """A covariate's line comes from earlier rounds, so a table with one keeps its rounds."""
    if table.origins is None or measure.pairs is not None:
        return []
    versions: defaultdict[str, list[int]] = defaultdict(list)
    for report in table.origins.reports:
        if report.final and measure.cells.counts[0, report.round].any():
            versions[report.key].append(report.round)
    if not (revised := [rounds for rounds in versions.values() if len(rounds) > 1]):
        return []
    cells = measure.cells.mapped(np.copy)
    for rounds in revised:
        whole = measure.cells[:, rounds].over_rounds()
        for name, values in vars(cells).items():
            values[:, rounds] = 0
            values[:, rounds[-1]] = getattr(whole, name)
    return [replace(measure, cells=cells, arrivals=measure.arrived)]


QUESTION = OpenQuestion(None, readings)
