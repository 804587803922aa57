"""Find the best arm."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Comparison, Conclusion
from trackstop.stats.numerics.arrays import Array, mark


class Best(Comparison):
    """Find an arm that no other beats by more than `epsilon`."""

    kind: Literal["best"] = "best"

    has_one_leader: ClassVar[bool] = True

    @property
    def pools_witnesses(self) -> bool:
        return self.epsilon == 0

    def variant(self, guardrails: int, *, pooled: bool) -> "Best":
        if pooled and not guardrails:
            return self
        return PairwiseBest(direction=self.direction, epsilon=self.epsilon, guardrails=guardrails)

    def answer(self, names: Sequence[str], family: Family, totals: Totals, out: Array) -> Array:
        return mark(self.scores(totals, out).argmax(axis=1), len(names))

    def claims(self, names: Sequence[str], answer: Array) -> Claims:
        leader, rivals = answer.argmax(axis=1)[:, None], np.arange(len(names))
        return Claims.of(leader, rivals, (self.sign, -self.sign), -self.epsilon)

    def eliminated(self, claims: Claims, certified: Array, arms: int) -> Array:
        # An arm shown to be no more than epsilon ahead may still be the best, so it only rests.
        return certified & (self.epsilon == 0)

    def conclusion(self, leader: str, selected: Sequence[str], *, level: bool) -> Conclusion:
        headline = f"Choose “{leader}”: no other arm is better{self._beyond_margin}"
        return Conclusion(headline, "it is level with another arm" if level else "")

    def standing(self, leader: str, selected: Sequence[str], *, level: bool) -> str:
        return f"“{leader}” {'shares the lead' if level else 'leads'}"


class PairwiseBest(Best):
    """Each rival is compared with the current leader only. Beside guardrails, a third arm
    that beats a rival proves nothing, because that arm may turn out to be harmful."""

    guardrails: int

    @property
    def pools_witnesses(self) -> bool:
        return False

    def multiplicity(self, arms: int) -> int:
        return arms - 1 + self.guardrails

    def eliminated(self, claims: Claims, certified: Array, arms: int) -> Array:
        # The leader may turn out to be harmful too, and then the arms that it beat are back in
        # play.
        return super().eliminated(claims, certified, arms) & (self.guardrails == 0)
