"""The rules of a design that has a space."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from trackstop.kinds.space.surrogate.space.space import MOST_PARAMETERS, Space
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Goal
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.part import Part
from trackstop.stats.question.question import Guarantee, Question
from trackstop.stats.question.rules import MethodName, Sampling, Stopping
from trackstop.stats.values import SMALLEST_SCALE, Number

# The proven rule compares every point with the leader at every look.
LARGEST_GRID = 20_000
# A stop under the model draws paths in proportion to 1/δ.
SMALLEST_DELTA = 1e-3
# Along a range, a longer length scale allows little but a straight line, of which only the ends
# are sampled.
LONGEST_LENGTH = 2

Length = Annotated[Number, Field(ge=1e-3, le=1e3)]


class Model(Part):
    """What the proven rule assumes: up to a constant, the function has a norm of at most
    `norm_bound` in the Hilbert space of this Matérn 5/2 kernel."""

    length_scale: Length | Annotated[dict[str, Length], Field(max_length=MOST_PARAMETERS)]
    """As a share of a parameter's range, and then at most 2. Two choices are 1 apart. One number,
    or one for each parameter by name."""
    amplitude: Annotated[Number, Field(ge=SMALLEST_SCALE)]
    """The kernel's standard deviation, in reward units."""
    norm_bound: Annotated[Number, Field(gt=0, le=1e6)]
    """A bump as wide as the kernel and as high as `amplitude` has norm 1."""

    def lengths(self, space: Space) -> Array:
        given = self.length_scale
        return np.array([given[key] if isinstance(given, dict) else given for key in space.root])

    def largest_difference(self, space: Space) -> float:
        """Between two values of any function within the bound."""
        gap = np.sqrt(5) * np.linalg.norm(1 / self.lengths(space))
        correlation = (1 + gap + gap**2 / 3) * np.exp(-gap)
        return float(self.norm_bound * self.amplitude * np.sqrt(2 * max(1 - correlation, 0)))


class Surrogate(Sampling):
    """For a space: sample where a Gaussian process learns most about the leader and its rivals."""

    rule: Literal["surrogate"] = "surrogate"

    usual_stopping: ClassVar[str] = "posterior"

    def resolved(self, names: Sequence[str], family: Family, goal: Goal) -> Self:
        if names:
            raise ValueError("the surrogate rule needs a space in place of arms")
        return self


class SpaceStopping(Stopping):
    method: ClassVar[MethodName] = "space"
    honours: ClassVar[frozenset[str]] = frozenset({"min_seconds"})

    def check(self, sampling: Sampling, arms: int, family: Family, goal: Goal) -> None:
        if arms:
            raise ValueError("this rule needs a space in place of arms")


class Posterior(SpaceStopping):
    """For a space: stop when the model gives a wrong answer a probability of at most δ."""

    rule: Literal["posterior"] = "posterior"

    def guarantee(self, question: Question) -> Guarantee:
        return "model" if question.goal.margin else "none"


class NormBound(SpaceStopping):
    """For a space with a `model`: stop when no function within its bound has a better point."""

    rule: Literal["norm_bound"] = "norm_bound"

    def guarantee(self, question: Question) -> Guarantee:
        return "proven"
