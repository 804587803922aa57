"""The sampling rule of the move goal. Its work is done in `kinds/tree/search/draws.py`."""

from collections.abc import Sequence
from typing import Literal, Self

from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Goal
from trackstop.stats.question.rules import Sampling


class TreeSearch(Sampling):
    """Sample the leaves of the proof that looks cheapest to finish, its weakest claims first."""

    rule: Literal["tree_search"] = "tree_search"

    def resolved(self, names: Sequence[str], family: Family, goal: Goal) -> Self:
        if goal.usual_sampling != self.rule:
            raise ValueError("tree_search needs a tree, which only the move goal has")
        return self
