"""What a run's doubts mean for its test and for its guarantee."""

from dataclasses import dataclass

from trackstop.design.model import Design
from trackstop.stats.data.doubts import BEYOND_REPAIR, Doubt, any_of
from trackstop.stats.numerics.arrays import Array, Bundle
from trackstop.stats.question.question import Guarantee


@dataclass(frozen=True)
class Conditions(Bundle):
    """For each run."""

    doubts: Array
    """Those that stand and have not been accepted."""
    waived: Array
    """Those that stand and have been."""
    held: Array
    """Whether no claim may pass."""
    alone: Array
    """Whether the within-block test is all that is left."""

    @classmethod
    def of(cls, design: Design, standing: Array, accepted: Array) -> "Conditions":
        doubts, waived = standing & ~accepted, standing & accepted
        if not design.tests_in_blocks:
            doubts = 0 * doubts
        alone = (doubts > 0) | (design.stopping.guarantee(design.question) == "asymptotic")
        return cls(doubts, waived, any_of(doubts, holding(design)), alone)


def holding(design: Design) -> Doubt:
    """The doubts that keep a stop back. No comparison repairs a claim about a moving level."""
    if not design.tests_in_blocks:
        return Doubt(0)
    return BEYOND_REPAIR if design.goal.compares_arms else BEYOND_REPAIR | Doubt.BASELINE_MOVED


def guarantee_under(design: Design, standing: Doubt, accepted: Doubt) -> Guarantee:
    """What is still true of a confident stop."""
    if not standing:
        return design.guarantee
    if standing & ~accepted & holding(design):
        return "none"
    return "asymptotic" if design.tests_in_blocks and not standing & accepted else "heuristic"
