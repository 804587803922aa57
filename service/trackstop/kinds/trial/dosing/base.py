"""The settings that every dose rule has, and their checks."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from trackstop.kinds.trial.dosing.protocol import Cut, Protocol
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
    cut: Cut = "certain"
    """When a part-filled cohort ends early. `eliminated`: when its dose is certain to be
    eliminated at the cohort's planned size. `certain`: also when the dose has two toxicities and
    going down is certain at that size. `eager`: as soon as the known outcomes call for going
    down."""
    min_evaluable: Annotated[Count, Field(le=LARGEST_COHORT)] | None = None
    """The patients who must have completed a dose before the trial goes above it. Default: one
    fewer than the cohort size, and at least 1. Titration is exempt."""
    window_days: Days | None = None
    """How long each patient is followed for a toxicity. "No toxicity" is refused before then."""
    sentinel_days: Days | None = None
    """The wait between a dose's first patient and its second."""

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
        filled: dict[str, Any] = {
            "start": self.start or names[0],
            **self._filled(names, goal.target),
        }
        if self.min_evaluable is None:
            filled["min_evaluable"] = max(self.cohort_size - 1, 1)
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
            cut=self.cut,
            min_evaluable=self.min_evaluable or 0,
            window=self.window_days,
            sentinel=self.sentinel_days,
        )

    @abstractmethod
    def _protocol(self, **shared: Any) -> Protocol:
        """The rule's own protocol, from the fields that all protocols share."""
