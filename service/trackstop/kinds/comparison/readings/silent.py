"""Has an arm with nothing but a window's defaults had no outcomes, or have none been sent?"""

from trackstop.design.model import Design
from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Table
from trackstop.stats.numerics.arrays import Array

CONCERN = Concern(
    Doubt.REWARD_NEVER_POSTED,
    "Nothing has been posted for one arm or for all, so their units count as the window's default",
    "Check that every arm sends it, under the units that were enrolled, and that any event has the "
    "name that the design gives. If an arm has had nothing to send, post a 0 for one of its units, "
    "or for an event correct one to 0",
    acceptance="Those arms have truly had nothing to send",
)
# After this many units, an experiment in which no arm has had anything is worth a question.
LONG_SILENCE = 1000


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table in which the outcomes of such an arm are all missing."""
    silent = _silent(measure)
    return [measure.only(~silent[:, None])] if silent.any() else []


def is_pressing(design: Design, measure: Measure) -> bool:
    counts = measure.totals.counts
    return bool(counts.sum() >= LONG_SILENCE and (_silent(measure) == (counts > 0)).all())


def _silent(measure: Measure) -> Array:
    counts = measure.totals.counts
    return (counts > 0) & (counts <= (0 if measure.defaults is None else measure.defaults))


QUESTION = OpenQuestion(CONCERN, readings, is_pressing)
