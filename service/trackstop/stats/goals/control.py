"""Find the treatments that beat a control."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Comparison, Conclusion
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.values import Name
from trackstop.stats.wording import quoted


class Control(Comparison):
    """Show that each treatment beats the control, or that it gains at most `epsilon`."""

    kind: Literal["control"] = "control"
    control: Annotated[Name, Field(examples=["blue"])]
    """The name of the control arm."""

    selects_a_set: ClassVar[bool] = True

    def reference(self, names: Sequence[str]) -> int:
        return names.index(self.control)

    def check(self, names: Sequence[str], family: Family) -> None:
        super().check(names, family)
        if self.control not in names:
            raise ValueError(f"the control {self.control!r} is not one of the arms")

    def variant(self, guardrails: int, *, pooled: bool) -> "Control":
        if not guardrails:
            return self
        fields = self.model_dump(include={"direction", "epsilon", "control"})
        return SharedControl(**fields, each=guardrails + 1)

    def answer(self, names: Sequence[str], family: Family, totals: Totals, out: Array) -> Array:
        """Between 0 and epsilon both claims are true, so take the one with more room."""
        gains = self.sign * (totals.means - totals.means[:, [names.index(self.control)]])
        return (gains > self.epsilon / 2) & (totals.counts > 0) & ~out

    def keep(self, answer: Array, earlier: Array, certified: Array) -> Array:
        return np.where(certified, earlier, answer)

    def claims(self, names: Sequence[str], answer: Array) -> Claims:
        control = np.full((len(answer), 1), names.index(self.control))
        sign = np.where(answer, self.sign, -self.sign)
        offset = np.where(answer, 0.0, -self.epsilon)
        return Claims.of(control, np.arange(len(names)), (-sign, sign), offset)

    def eliminated(self, claims: Claims, certified: Array, arms: int) -> Array:
        return certified & (claims.second_sign != self.sign)

    def selected(self, answer: Array, certified: Array) -> Array:
        return answer & certified

    def recommend(
        self, names: Sequence[str], answer: Array, certified: Array, means: Array
    ) -> Array:
        winners = answer & certified
        best = np.where(winners, self.sign * means, -np.inf).argmax(axis=1)
        return np.where(winners.any(axis=1), best, names.index(self.control))

    def wrong(self, names: Sequence[str], answer: Array, means: Array, out: Array = False) -> Array:
        """A treatment that only equals the control does not beat it."""
        gains = self.sign * (means - means[names.index(self.control)])
        return super().wrong(names, answer, means, out) | (answer & (gains <= 0)).any(axis=1)

    def conclusion(self, leader: str, selected: Sequence[str], *, level: bool) -> Conclusion:
        if not selected:
            return Conclusion(
                f"Choose “{leader}”: no treatment beats this control{self._beyond_margin}"
            )
        beaten = f"control “{self.control}” is beaten by {quoted(selected)}"
        if len(selected) == 1:
            return Conclusion(f"Choose “{leader}”: the {beaten}")
        aside = f"“{leader}” has the best mean, but was not tested against the other treatments"
        return Conclusion(f"The {beaten}", aside)

    def standing(self, leader: str, selected: Sequence[str], *, level: bool) -> str:
        if not selected:
            return f"no treatment has been shown to beat “{self.control}”"
        beaten = f"“{self.control}” is beaten by {quoted(selected)}"
        return f"{beaten}, but not every comparison is settled"


class SharedControl(Control):
    """Its claims share δ with others: `each` for every treatment, and `more` besides."""

    each: int = 1
    more: int = 0

    def multiplicity(self, arms: int) -> int:
        return (arms - 1) * self.each + self.more
