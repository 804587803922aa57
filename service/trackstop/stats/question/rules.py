"""What a design's `sampling` and `stopping` have in common, whichever method they belong to."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal, Self

from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Goal
from trackstop.stats.part import Part
from trackstop.stats.question.question import Guarantee, Question

MethodName = Literal["sequential", "escalation", "space", "tree"]


class Sampling(Part):
    """Each check raises ValueError, with the reason, for a design that the rule cannot run."""

    usual_stopping: ClassVar[str] = "chernoff"
    even: ClassVar[bool] = False
    """Whether it favours none of the arms in play."""
    eliminates: ClassVar[bool] = True
    """Whether it leaves settled arms alone."""
    escalates: ClassVar[bool] = False
    """Whether it is a dose rule, which treats patients in cohorts."""
    tracks: ClassVar[bool] = False
    """Whether it follows the optimal weights."""
    earns: ClassVar[bool] = False
    """Whether it favours the arms that are likely best, at the price of a much later stop."""

    @property
    def has_weights(self) -> bool:
        """Whether it gives every arm in play a steady share, as bets and guardrails need."""
        return self.tracks or self.even or self.earns

    def resolved(self, names: Sequence[str], family: Family, goal: Goal) -> Self:
        """The rule, checked and with its defaults filled in."""
        return self

    def check_budget(self, budget: int | None) -> None: ...

    def check_rounds(self, rounds: str) -> None: ...


class Stopping(Part):
    method: ClassVar[MethodName]
    """Which method runs the design, in the service and in the simulator."""
    usual_sampling: ClassVar[str | None] = None
    """The sampling rule that goes with it, if that is not the goal's."""
    needs_random_arms: ClassVar[bool] = False
    """Whether its proof rests on each unit counting for the arm that was drawn."""
    pools_witnesses: ClassVar[bool] = True
    uses_budget: ClassVar[bool] = False
    """Whether its evidence depends on `max_observations`."""
    honours: ClassVar[frozenset[str]] = frozenset()
    """Which of the design's `metrics`, `covariate`, `min_seconds` and `split` it can honour."""

    def check(self, sampling: Sampling, arms: int, family: Family, goal: Goal) -> None:
        """Raise ValueError, with the reason, if the rule does not cover the design."""
        if sampling.escalates != (self.method == "escalation"):
            raise ValueError(
                "a dose rule such as boin, which a bernoulli dose goal gets by default, and the "
                "boin or trial stopping rule work only together"
            )

    def check_covariate(self, family: Family) -> None: ...

    def check_guardrails(self, sampling: Sampling) -> None: ...

    @abstractmethod
    def guarantee(self, question: Question) -> Guarantee: ...
