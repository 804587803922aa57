"""The settings that every dose rule has, and their checks."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from trackstop.kinds.trial.dosing.protocol import Protocol
from trackstop.stats.families.base import Family
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.goals.base import Goal
from trackstop.stats.goals.dose import Dose
from trackstop.stats.question.question import Question
from trackstop.stats.question.rules import Sampling
from trackstop.stats.values import Count, Name, Number

MOST_DOSES = 100
MOST_PATIENTS = 1_000
# A timed trial is replayed with each patient's follow-up at each decision, which costs more.
MOST_TIMED_PATIENTS = 200
LARGEST_COHORT = 100
TOXICITY_TARGETS = (0.01, 0.7)

CohortSize = Annotated[Count, Field(ge=1, le=LARGEST_COHORT)]
Rate = Annotated[Number, Field(gt=0, lt=1)]
Cutoff = Annotated[Number, Field(ge=0.5, lt=1)]
Days = Annotated[Number, Field(gt=0, le=3660, examples=[28])]
PendingShare = Annotated[Number, Field(ge=0, le=0.65)]


class DoseRule(Sampling):
    """The settings of a trial that treats patients in cohorts."""

    rule: str
    cohort_size: CohortSize = 3
    """The patients treated between two decisions."""
    start: Name | None = None
    """The first cohort's dose. Default: the lowest."""

    usual_stopping: ClassVar[str] = "trial"
    even: ClassVar[bool] = True
    escalates: ClassVar[bool] = True
    most_patients: ClassVar[int] = MOST_PATIENTS

    def resolved(self, names: Sequence[str], family: Family, goal: Goal) -> Self:
        if not isinstance(goal, Dose):
            raise ValueError(f"{self.rule} escalates doses, so it needs the dose goal")
        if not isinstance(family, Bernoulli):
            raise ValueError(
                "a dose rule, such as the default boin, needs bernoulli toxicities; for other "
                "rewards name a sampling rule such as tracking, which does not protect patients"
            )
        low, high = TOXICITY_TARGETS
        if not low <= goal.target <= high:
            raise ValueError(f"{self.rule} needs a toxicity target from {low} to {high}")
        if len(names) > MOST_DOSES:
            raise ValueError(f"{self.rule} takes at most {MOST_DOSES} doses")
        if self.start is not None and self.start not in names:
            raise ValueError(f"{self.start!r} is not one of the arms")
        filled = {"start": self.start or names[0], **self._filled(names, goal.target)}
        rule = self.model_copy(update=filled)
        # A default that is filled in was not sent, so creating the trial again may leave it out.
        rule.model_fields_set.intersection_update(self.model_fields_set)
        return rule

    def _filled(self, names: Sequence[str], target: float) -> dict[str, Any]:
        """Check the rule's own settings, and give those that follow from the rest."""
        return {}

    def check_budget(self, budget: int | None) -> None:
        if budget is None or budget > self.most_patients:
            raise ValueError(
                f"a {self.rule} trial needs max_observations, at most {self.most_patients:,}"
            )

    def check_rounds(self, rounds: str) -> None:
        if rounds == "manual":
            raise ValueError(f"a {self.rule} trial moves in cohorts, not in manual rounds")

    def protocol(self, question: Question, fewest: int, most: int) -> Protocol:
        names, goal = question.names, question.goal
        assert isinstance(goal, Dose)
        start = names.index(self.start or names[0])
        return self._protocol(
            target=goal.target,
            doses=len(names),
            start=start,
            cohort_size=self.cohort_size,
            min_patients=fewest,
            max_patients=most,
        )

    @abstractmethod
    def _protocol(self, **shared: Any) -> Protocol:
        """The rule's own protocol, from the fields that all protocols share."""
