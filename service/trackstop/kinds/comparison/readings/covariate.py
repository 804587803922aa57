"""Was a covariate that came with totals fixed before the assignment, or can an arm move it?"""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Answer, Concern
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Source, Table

CONCERN = Concern(
    Doubt.COVARIATE_TIMING,
    "The answer rests on a covariate that came with totals, which misleads if an arm can change it",
    "Say whether it was fixed before each unit was assigned",
    (
        Answer(
            "The covariate was fixed before each unit was assigned",
            {"covariate": {"before_assignment": True}},
        ),
    ),
)


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table with only the covariates that came with an ask, which no arm can have changed."""
    pairs, summed = measure.pairs, (table.rounds.source == Source.TOTALS)[..., None]
    if pairs is None or design.covariate is None or design.covariate.before_assignment:
        return []
    if not (pairs.covariates.counts * summed).any():
        return []
    return [replace(measure, pairs=pairs.mapped(lambda values: np.where(summed, 0.0, values)))]


QUESTION = OpenQuestion(CONCERN, readings)
