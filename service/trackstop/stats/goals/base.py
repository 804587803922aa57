"""What every goal provides."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from trackstop.stats.claims.oracle import Optimum, optimum
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.part import Part
from trackstop.stats.values import Number

EXACT_TOLERANCE = 1e-9


class Conclusion(NamedTuple):
    headline: str
    """What was tested, and so carries the guarantee."""
    aside: str = ""
    """What was not."""


class Goal(Part):
    """A goal knows its answer, the two-arm claims that make it, its weights and its sentence.

    An answer is a (runs, arms) mask.
    """

    method: ClassVar[Literal["tree"] | None] = None
    """The method that runs it, where that does not follow from the stopping rule."""
    usual_sampling: ClassVar[str] = "tracking"
    selects_a_set: ClassVar[bool] = False
    compares_arms: ClassVar[bool] = False
    """Whether its claims are about differences, which a common shift of the means leaves alone."""
    has_one_leader: ClassVar[bool] = False
    """Whether every claim says that one leading arm is no worse than a rival."""
    treats_patients: ClassVar[bool] = False
    """Whether an arm may be given only to someone who is enrolled, and no outcome presumed."""
    tie_cure: ClassVar[str] = "with max_observations"
    """How to design an experiment so that a tie ends."""

    star: ClassVar[bool] = True
    """Whether all the claims of an answer share their first arm."""
    lopsided: ClassVar[bool] = False
    """Whether most claims set an arm with few observations against one with many."""
    explores_every_arm: ClassVar[bool] = False
    """Whether an answer's claims can leave an arm out. It is then sampled all the same, since no
    claim passes until every arm has an observation."""

    @property
    def margin(self) -> float:
        """A difference too small to matter."""
        return 0.0

    @property
    def pools_witnesses(self) -> bool:
        """Whether a claim only says that its second arm is beaten, by whichever arm."""
        return False

    @property
    def serves_outsiders(self) -> bool:
        """Whether someone who is not enrolled is given an arm all the same."""
        return not self.treats_patients

    def choices(self, names: Sequence[str]) -> tuple[str, ...]:
        """The names among which the recommendation is made."""
        return tuple(names)

    def check(self, names: Sequence[str], family: Family) -> None:
        """Raise ValueError, with the reason, if the goal makes no sense for these arms."""

    def check_setting(self, field: str, value: Any) -> None:
        """Raise ValueError, with the reason, if the goal cannot honour a field of the design."""

    def reference(self, names: Sequence[str]) -> int | None:
        """The position of the arm that the others are measured against, if the goal names one."""
        return None

    @abstractmethod
    def answer(self, names: Sequence[str], family: Family, totals: Totals, out: Array) -> Array:
        """The answer that the means suggest, given the arms that are eliminated."""

    @abstractmethod
    def claims(self, names: Sequence[str], answer: Array) -> Claims:
        """The claims that together make the answer right."""

    def wrong(self, names: Sequence[str], answer: Array, means: Array, out: Array = False) -> Array:
        """Which runs' answers are strictly wrong at these true means, shaped (arms,). The arms
        that are `out` are no rivals."""
        claims = self.claims(names, answer).without(np.broadcast_to(out, answer.shape))
        margins = claims.margins(means[claims.first], means[claims.second])
        rounding = 1e-13 * np.abs(means).max()
        return (claims.needed & (margins < -rounding)).any(axis=1)

    def multiplicity(self, arms: int) -> int:
        """How many false claims could lead to a wrong answer. They share δ."""
        return arms - 1

    def variant(self, guardrails: int, *, pooled: bool) -> "Goal":
        """The goal as it is tested beside so many guardrails; ValueError if it cannot be. Unless
        `pooled`, each claim must pass on its own two arms."""
        if guardrails:
            raise ValueError("a guardrail needs the goal best or control: leave out its margin")
        return self

    @property
    def fewest_arms(self) -> int:
        """With fewer arms in play there is nothing to decide."""
        return 2

    def keep(self, answer: Array, earlier: Array, certified: Array) -> Array:
        """The new answer, with whatever the certified claims of the earlier one have fixed."""
        return answer

    def eliminated(self, claims: Claims, certified: Array, arms: int) -> Array:
        """The arms that the certified claims rule out for good."""
        return np.zeros((len(certified), arms), dtype=bool)

    def selected(self, answer: Array, certified: Array) -> Array | None:
        """The set to report, for a goal whose answer is a set."""
        return None

    def recommend(
        self, names: Sequence[str], answer: Array, certified: Array, means: Array
    ) -> Array:
        """The position of the one arm to choose now."""
        return answer.argmax(axis=1)

    def optimum(self, family: Family, claims: Claims, truth: Totals, tolerance: float) -> Optimum:
        """The weights that settle these claims soonest, which steer the sampling."""
        return optimum(family, claims, truth, tolerance, star=self.star)

    def exact_optimum(self, family: Family, claims: Claims, truth: Totals) -> Optimum:
        """w* and T* for a plan, with whatever else the goal assumes of the means."""
        return self.optimum(family, claims, truth, EXACT_TOLERANCE)

    def admits(self, means: Array) -> Array:
        """Which runs' means are as the goal assumes."""
        return np.ones(len(means), dtype=bool)

    @abstractmethod
    def conclusion(self, leader: str, selected: Sequence[str], *, level: bool) -> Conclusion:
        """What a confident answer says."""

    @abstractmethod
    def standing(self, leader: str, selected: Sequence[str], *, level: bool) -> str:
        """How things stand before that, as a clause. `level` says that the lead is shared."""


class Comparison(Goal):
    """A goal that ranks arms by their means."""

    direction: Literal["maximize", "minimize"] = "maximize"
    """Whether high or low rewards are good."""
    epsilon: Annotated[Number, Field(ge=0, examples=[0.02])] = 0.0
    """A difference, in reward units, too small to matter. Above 0, ties end too."""

    compares_arms: ClassVar[bool] = True
    tie_cure: ClassVar[str] = (
        "with goal.epsilon, the smallest difference that matters, or with max_observations"
    )

    @property
    def _beyond_margin(self) -> str:
        return f" by more than {self.epsilon:g}" if self.epsilon else ""

    @property
    def sign(self) -> float:
        return 1.0 if self.direction == "maximize" else -1.0

    @property
    def margin(self) -> float:
        return self.epsilon

    def check(self, names: Sequence[str], family: Family) -> None:
        low, high = family.support
        if self.epsilon >= high - low:
            raise ValueError("epsilon must be smaller than the range of the rewards")

    def scores(self, totals: Totals, out: Array) -> Array:
        """Higher is better. Arms without data come next to last, and eliminated arms last."""
        scores = np.where(totals.counts > 0, self.sign * totals.means, -1e300)
        return np.where(out, -np.inf, scores)
