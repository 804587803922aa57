"""The end of a BOIN trial."""

from typing import ClassVar, Literal

from trackstop.core.question.question import Guarantee, Question
from trackstop.core.question.rules import MethodName, Stopping


class BoinStopping(Stopping):
    """Stop at the budget, at `max_per_dose`, or when no dose is safe. It bounds no error."""

    rule: Literal["boin"] = "boin"

    method: ClassVar[MethodName] = "escalation"

    def guarantee(self, question: Question) -> Guarantee:
        return "none"
