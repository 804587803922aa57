"""The end of a dose trial."""

from typing import ClassVar, Literal

from trackstop.stats.question.question import Guarantee, Question
from trackstop.stats.question.rules import MethodName, Stopping


class _ByDoseRule(Stopping):
    method: ClassVar[MethodName] = "escalation"

    def guarantee(self, question: Question) -> Guarantee:
        return "none"


class TrialStopping(_ByDoseRule):
    """Stop at the budget, or when the dose rule ends the trial. It bounds no error."""

    rule: Literal["trial"] = "trial"


class BoinStopping(_ByDoseRule):
    """The same as `trial`, under the name that a BOIN design has."""

    rule: Literal["boin"] = "boin"
