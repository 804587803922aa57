"""What a fit is given, what it finds, and when the next one is due."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from pydantic import BaseModel

from trackstop.kinds.space.surrogate.process.sample import Problem
from trackstop.kinds.space.surrogate.space.space import Values
from trackstop.kinds.space.surrogate.table import Table
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array

# The model is fitted again when the observations have grown by this share, or by one if more.
GROWTH = 0.02
SHORTEST_PLAN, LONGEST_PLAN = 32, 128


def is_full(before: int, assignments: int) -> bool:
    """Whether a period that opened after so many assignments ends when the next plan comes."""
    return assignments - before >= max(SHORTEST_PLAN, GROWTH / 2 * before)


@dataclass(frozen=True)
class Gate:
    """The least that a stop may rest on."""

    observations: int = 0
    seconds: float = 0

    def is_met(self, table: Table) -> bool:
        first, last = table.span() or (0, 0)
        return bool(table.cells.counts.sum() >= self.observations and last - first >= self.seconds)


@dataclass(frozen=True)
class Evidence:
    """An experiment's points at one moment, with their totals and pending counts."""

    names: tuple[str, ...]
    points: Sequence[Values]
    totals: Totals
    pending: Array
    assignments: int
    gate: Gate = field(default_factory=Gate)
    accepted: tuple[str, ...] = ()
    answer: str | None = None
    """After the stop: the point that was recommended, which is only judged again."""
    answered: Array | None = None
    """How many of each point's outcomes answer an assignment. Default: all."""
    shapes: Sequence[Shape] = ()
    """Of the points' single rewards, where the proven rule rests on a declared sd."""
    table: Table | None = None
    """The same outcomes by period. Without it, they are all of one period and in no doubt."""
    skips_missing: bool = False
    has_window: bool = False
    separate: bool = False
    """Whether the caller has said that no two files or outcomes are of the same evaluation."""
    weighs_readings: bool = True
    """False after a stop that no answer can change."""
    failed: Array | None = None
    voided: Array | None = None
    """By point, the evaluations that gave no value, and the assignments that are void."""

    @property
    def trusts_repeats(self) -> bool:
        return self.separate or "repeated_rewards" in self.accepted

    @property
    def assigned(self) -> Array:
        return self.totals.counts if self.answered is None else self.answered


class Fit(BaseModel):
    """These field names are a storage format. Values are in the rewards' own unit."""

    number: int = 0
    observations: int = 0
    failures: int = 0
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
    """Whether the stopping rule is met, with the data taken as they were counted."""
    ripe: bool = True
    """Whether the data meet `min_observations` and `min_seconds`."""
    period: tuple[float, float] | None = None
    """When the first and the last of the units that count arrived."""
    overtaken: bool = False
    """After the stop: whether another point now looks clearly better."""
    attempts: int = 0
    """How often a stop under the model has been put to the test."""
    plan: list[str] = []
    """The next points, in order. While it is empty, they come from the opening."""
    kernels: list[list[float]] = []
    """Length scales, amplitude and noise: the most probable kernel, and then the draws."""
    doubts: list[str] = []
    """The checks that have failed."""
    questions: list[str] = []
    """The open questions that are worth asking."""
    unsettled: list[str] = []
    """The open questions under some reading of which the stopping rule is not met."""
    waning: list[str] = []
    """Those of them that more outcomes should settle with no answer."""
    fills_by_extremes: bool = False
    """Whether missing outcomes were taken at the furthest values seen, which are no bound."""
    wildest: str | None = None
    copies: bool = False
    """Whether, since the last correction, many rewards have looked like copies of others."""

    @property
    def spent(self) -> int:
        """The part of the budget that has been used."""
        return self.observations + self.failures

    @property
    def tried(self) -> int:
        """How many points have an outcome."""
        return sum(each is not None for each in self.estimates)

    @property
    def is_proven(self) -> bool:
        """Whether the data allow the proven rule its proof."""
        return "baseline_moved" not in self.doubts and not self.fills_by_extremes

    def objections(self, problem: Problem) -> list[str]:
        """The failed checks that keep a stop back. The model itself allows for more noise than
        was declared, the proof for rewards that are all alike, and both for a level that moves."""
        allowed = "baseline_moved", "rewards_alike" if problem.model else "excess_variance"
        return [code for code in self.doubts if code not in allowed]

    def holds(self, problem: Problem, accepted: Sequence[str]) -> list[str]:
        """The checks and questions that keep a stop back."""
        codes = *self.objections(problem), *self.unsettled
        return [code for code in codes if code not in accepted]

    def stops(self, problem: Problem, accepted: Sequence[str]) -> bool:
        return self.passed and self.ripe and not self.holds(problem, accepted)

    def after_correction(self) -> "Fit":
        """The fit without its memory of copies, which a correction may have taken out."""
        return self.model_copy(update={"copies": False})

    def is_behind(self, spent: int) -> bool:
        return spent - self.spent >= max(int(GROWTH * self.spent), 1)

    def is_used_up(self, assignments: int) -> bool:
        """Whether so many have been enrolled that the plan should allow for them."""
        since = assignments - self.assignments
        return bool(self.plan) and since >= max(len(self.plan), self.assignments // 4)

    def next_points(
        self, plan: Sequence[str], assignments: int, count: int, salt: str
    ) -> list[str]:
        """Those who were enrolled during the fit are taken to have had the plan's first points.

        The first turn through a plan has its most useful points first. Each later turn is
        shuffled, so that no pattern among the visitors can line up with a point.
        """
        start = self.assignments if self.plan else 0
        turn, skipped = divmod(assignments - start, len(plan))
        names: list[str] = []
        while len(names) < skipped + count:
            names += Random(f"{salt}:{start}:{turn}").sample(plan, len(plan)) if turn else plan
            turn += 1
        return names[skipped : skipped + count]
