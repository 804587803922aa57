"""Find the best few arms."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Comparison, Conclusion
from trackstop.stats.numerics.arrays import Array, mark
from trackstop.stats.values import Count
from trackstop.stats.wording import quoted

MOST_CLAIMS = 100_000


class Top(Comparison):
    """Find `count` arms, none of which an outside arm beats by more than `epsilon`."""

    kind: Literal["top"] = "top"
    count: Annotated[Count, Field(ge=1, examples=[2])]
    """How many arms to select."""

    star: ClassVar[bool] = False
    selects_a_set: ClassVar[bool] = True

    def check(self, names: Sequence[str], family: Family) -> None:
        super().check(names, family)
        if self.count >= len(names):
            raise ValueError(f"count must be below the number of arms, {len(names)}")
        if self.multiplicity(len(names)) > MOST_CLAIMS:
            raise ValueError(f"count × (arms − count) may be at most {MOST_CLAIMS:,}")

    def answer(self, names: Sequence[str], family: Family, totals: Totals, out: Array) -> Array:
        order = np.argsort(-self.scores(totals, out), axis=1, kind="stable")
        return mark(order[:, : self.count], len(names))

    def claims(self, names: Sequence[str], answer: Array) -> Claims:
        order = np.argsort(~answer, axis=1, kind="stable")
        inside, outside = order[:, : self.count], order[:, self.count :]
        first, second = inside.repeat(outside.shape[1], axis=1), np.tile(outside, self.count)
        return Claims.of(first, second, (self.sign, -self.sign), -self.epsilon)

    def multiplicity(self, arms: int) -> int:
        return self.count * (arms - self.count)

    @property
    def fewest_arms(self) -> int:
        return self.count + 1

    def eliminated(self, claims: Claims, certified: Array, arms: int) -> Array:
        """An arm that `count` others beat cannot belong to the set."""
        beaten = certified.reshape(len(certified), self.count, -1).all(axis=1)
        outside = claims[:, : arms - self.count]
        out = np.zeros((len(certified), arms), dtype=bool)
        out[outside.run, outside.second] = beaten & (self.epsilon == 0)
        return out

    def selected(self, answer: Array, certified: Array) -> Array:
        return answer

    def recommend(
        self, names: Sequence[str], answer: Array, certified: Array, means: Array
    ) -> Array:
        return np.where(answer, self.sign * means, -np.inf).argmax(axis=1)

    def conclusion(self, leader: str, selected: Sequence[str], *, level: bool) -> Conclusion:
        them = "one of them" if len(selected) > 1 else "it"
        return Conclusion(
            f"Choose {quoted(selected)}: no other arm beats {them}{self._beyond_margin}"
        )

    def standing(self, leader: str, selected: Sequence[str], *, level: bool) -> str:
        if level:
            return f"the last of the top {self.count} places is shared"
        return f"the lead is with {quoted(selected)}"
