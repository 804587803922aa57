"""Is the cap meant to cut most amounts, or are they in another unit than the range?"""

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Table

CONCERN = Concern(
    Doubt.MOSTLY_CLIPPED,
    "Most amounts lie above the declared range and count as its top, in one arm or in all, as when "
    "they are in cents",
    "Start a new phase, or a clone, with a range in the amounts' own unit",
    acceptance="The cap is meant to cut most amounts",
)
# If half of the amounts are clipped and the rest spread below the cap, the clipped ones make up
# this share of the sum.
CLIPPED_SHARE = 2 / 3
# Fewer clipped amounts than this can be most of them by chance.
FEWEST_TO_ASK = 10


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """Nothing is known of the amounts as they were posted, so that reading has no data.

    One arm may have code of its own for sending them, so each is judged alone as well.
    """
    if measure.clipped is None:
        return []
    low, high = design.reward.support
    floor, totals = max(low, min(0, high)), measure.totals
    amounts, clipped = totals.counts * (totals.means - floor), measure.clipped * (totals.counts > 0)
    alone = clipped >= FEWEST_TO_ASK
    amounts, clipped = (np.append(each[alone], each.sum()) for each in (amounts, clipped))
    is_most = clipped * (high - floor) > np.maximum(CLIPPED_SHARE * amounts, 0)
    return [measure.only(False)] if is_most.any() else []


def is_pressing(design: Design, table: Table, measure: Measure) -> bool:
    return measure.clipped is not None and measure.clipped.sum() >= FEWEST_TO_ASK


QUESTION = OpenQuestion(CONCERN, readings, is_pressing)
