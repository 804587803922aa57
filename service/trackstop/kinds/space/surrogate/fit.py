"""What a fit is given, what it finds, and when the next one is due."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from trackstop.kinds.space.surrogate.process.sample import Problem
from trackstop.kinds.space.surrogate.space.space import Values
from trackstop.kinds.space.surrogate.stops.doubts import Mark
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array

# The model is fitted again when the observations have grown by this share, or by one if more.
GROWTH = 0.02


@dataclass(frozen=True)
class Evidence:
    """An experiment's points at one moment, with their totals and pending counts."""

    names: tuple[str, ...]
    points: Sequence[Values]
    totals: Totals
    pending: Array
    assignments: int
    may_stop: bool = True
    accepted: tuple[str, ...] = ()
    answer: str | None = None
    """After the stop: the point that was recommended, which is only judged again."""
    answered: Array | None = None
    """How many of each point's outcomes answer an assignment. Default: all."""
    shapes: Sequence[Shape] = ()
    """Of the points' single rewards, where the proven rule rests on a declared sd."""

    @property
    def assigned(self) -> Array:
        return self.totals.counts if self.answered is None else self.answered


class Fit(BaseModel):
    """These field names are a storage format. Values are in the rewards' own unit."""

    number: int = 0
    observations: int = 0
    assignments: int = 0
    leader: str | None = None
    estimate: float | None = None
    """The model's mean at the leader."""
    estimates: list[float | None] = []
    """The same at each point that has outcomes."""
    risk: float | None = None
    """The share of paths on which the leader is wrong."""
    statistic: float | None = None
    threshold: float | None = None
    passed: bool = False
    """Whether the stopping rule is met."""
    overtaken: bool = False
    """After the stop: whether another point now looks clearly better."""
    attempts: int = 0
    """How often a stop under the model has been put to the test."""
    plan: list[str] = []
    """The next points, in order. While it is empty, they come from the opening."""
    kernels: list[list[float]] = []
    """Length scales, amplitude and noise: the most probable kernel, and then the draws."""
    doubts: list[str] = []
    wildest: str | None = None
    mark: Mark = Mark()
    copies: bool = False
    """Whether, since the last correction, many rewards have looked like copies of others."""

    def holds(self, problem: Problem) -> list[str]:
        """The doubts that keep a stop back. The model itself allows for more noise than was
        declared, and the proof for rewards that are all alike."""
        allowed = "rewards_alike" if problem.model else "excess_variance"
        return [code for code in self.doubts if code != allowed]

    def after_correction(self) -> "Fit":
        """Earlier totals are no longer a part of the present ones, so they cannot be compared."""
        return self.model_copy(update={"mark": Mark(), "doubts": [], "copies": False})

    def is_behind(self, observations: int) -> bool:
        return observations - self.observations >= max(int(GROWTH * self.observations), 1)

    def is_used_up(self, assignments: int) -> bool:
        """Whether so many have been enrolled that the plan should allow for them."""
        since = assignments - self.assignments
        return bool(self.plan) and since >= max(len(self.plan), self.assignments // 4)

    def next_points(self, plan: Sequence[str], assignments: int, count: int) -> list[str]:
        """Those who were enrolled during the fit are taken to have had the plan's first points."""
        start = self.assignments if self.plan else 0
        return [plan[(assignments - start + each) % len(plan)] for each in range(count)]
