"""Find the best move at the root of a game tree."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from trackstop.kinds.tree.structure.layout import Tree
from trackstop.kinds.tree.structure.nodes import Root, refuse, walk
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.goals.base import Comparison, Conclusion
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.wording import quoted

MOST_CLAIMS = 250_000
# For each field that a tree cannot honour: the value that asks for nothing, and the reason.
_UNAVAILABLE: dict[str, tuple[Any, str]] = {
    "metrics": ((), "they compare each arm with one control, which a tree does not have"),
    "covariate": (None, "it assumes that all arms draw on the same units, which leaves need not"),
    "coverage": (1, "no arm can be served to those who are left out"),
    "on_stop": ("recommendation", "the answer is a move, so no arm is served after the stop"),
}


class Move(Comparison):
    """Find a root move whose minimax value no other beats by more than `epsilon`."""

    kind: Literal["move"] = "move"
    tree: Root = Field(examples=[{"a": {"1": "a1", "2": "a2"}, "b": {"1": "b1", "2": "b2"}}])
    """Keys are moves, and each leads to an arm's name or to further moves. We move at the root
    and the players alternate. `direction` and every reward are from our side."""

    method: ClassVar[Literal["tree"]] = "tree"
    usual_sampling: ClassVar[str] = "tree_search"
    star: ClassVar[bool] = False
    lopsided: ClassVar[bool] = True

    @property
    def serves_outsiders(self) -> bool:
        """The answer is a move, so no arm stands for it."""
        return False

    def choices(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(self.tree)

    def check(self, names: Sequence[str], family: Family) -> None:
        super().check(names, family)
        known, used = set(names), set()
        for path, child in walk(self.tree):
            if isinstance(child, str):
                if child not in known:
                    refuse(("tree", *path), f"{child!r} is not one of the arms")
                used.add(child)
        if unused := [name for name in names if name not in used]:
            refuse(("tree",), f"every arm must be at a leaf, but the tree lacks {quoted(unused)}")
        if self._multiplicity > MOST_CLAIMS:
            refuse(
                ("tree",),
                f"a proof in this tree may compare {self._multiplicity:,} pairs of leaves, and the "
                f"limit is {MOST_CLAIMS:,}: narrow its widest nodes",
            )

    def check_setting(self, field: str, value: Any) -> None:
        if field == "sampling" and value.rule not in ("tree_search", "uniform"):
            raise ValueError(
                f"{value.rule} compares single arms, not moves: a move goal samples by "
                "tree_search or uniform"
            )
        if field == "stopping" and (value.rule != "chernoff" or value.threshold != "mixture"):
            raise ValueError(
                "a move is proven only by the chernoff rule with the mixture threshold: leave "
                "out stopping"
            )
        if field in _UNAVAILABLE and value != _UNAVAILABLE[field][0]:
            raise ValueError(f"a move goal takes no {field}: {_UNAVAILABLE[field][1]}")

    @cached_property
    def _layouts(self) -> dict[tuple[str, ...], Tree]:
        return {}

    def layout(self, names: Sequence[str]) -> Tree:
        """The tree as arrays, for arms in this order."""
        if (key := tuple(names)) not in self._layouts:
            self._layouts[key] = Tree(self.tree, key)
        return self._layouts[key]

    @cached_property
    def _multiplicity(self) -> int:
        arms = {child for _, child in walk(self.tree) if isinstance(child, str)}
        return Tree(self.tree, list(arms)).multiplicity

    def multiplicity(self, arms: int) -> int:
        return self._multiplicity

    def answer(self, names: Sequence[str], family: Family, totals: Totals, out: Array) -> Array:
        """No arm is ever the answer. The tree's own look finds the move."""
        return np.zeros(out.shape, dtype=bool)

    def claims(self, names: Sequence[str], answer: Array) -> Claims:
        """No real claim. The tree's own look picks the claims, since they depend on the data."""
        nobody = np.zeros((len(answer), 1), dtype=int)
        return self.between(nobody, nobody)

    def between(self, better: Array, worse: Array) -> Claims:
        """The claims that these arms are no worse than those, shaped (runs, slots)."""
        return Claims.of(better, worse, (self.sign, -self.sign), -self.epsilon)

    def wrong(self, names: Sequence[str], answer: Array, means: Array, out: Array = False) -> Array:
        """Which runs chose a move that another beats. `answer` is a (runs, moves) mask."""
        tree = self.layout(names)
        values = tree.values(self.sign * means[None, tree.arms])[0]
        beaten = values.max() - values > self.epsilon + 1e-13 * np.abs(means).max()
        return (answer & beaten).any(axis=1)

    def conclusion(self, leader: str, selected: Sequence[str], *, level: bool) -> Conclusion:
        headline = f"Choose “{leader}”: no other move has a better worst case{self._beyond_margin}"
        return Conclusion(headline, "it is level with another move" if level else "")

    def standing(self, leader: str, selected: Sequence[str], *, level: bool) -> str:
        return f"the move “{leader}” {'shares the lead' if level else 'leads'}"
