"""A tree as arrays, a level at a time, so that many runs are backed up at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from trackstop.kinds.tree.structure.nodes import Node
from trackstop.stats.numerics.arrays import Array


class Level(NamedTuple):
    """The nodes that lie the same number of moves from the root. Siblings are neighbours."""

    moves: list[str]
    """The move that leads to each node."""
    parents: Array
    """Each node's parent, as a position among the inner nodes of the level above."""
    starts: Array
    """Where each of those parents' children begin."""
    inner: Array
    """The positions of the nodes that have children."""
    ends: Array
    """The positions of the nodes that are leaves."""
    leaves: slice
    """The numbers that those leaves have among all the leaves of the tree."""
    ours: bool
    """Whether we choose among these siblings."""


class Tree:
    """Arrays over leaves are shaped (runs, leaves), and those over root moves (runs, moves)."""

    def __init__(self, root: Node, names: Sequence[str]) -> None:
        positions = {name: position for position, name in enumerate(names)}
        self.moves, self.levels = tuple(root), list[Level]()
        arms: list[int] = []
        nodes = [root]
        while nodes:
            children: list[Any] = [child for node in nodes for child in node.values()]
            is_leaf = np.array([isinstance(child, str) for child in children])
            widths, first = np.array([len(node) for node in nodes]), len(arms)
            arms += [positions[child] for child in children if isinstance(child, str)]
            self.levels.append(
                Level(
                    moves=[move for node in nodes for move in node],
                    parents=np.repeat(np.arange(len(nodes)), widths),
                    starts=widths.cumsum() - widths,
                    inner=np.flatnonzero(~is_leaf),
                    ends=np.flatnonzero(is_leaf),
                    leaves=slice(first, len(arms)),
                    ours=len(self.levels) % 2 == 0,
                )
            )
            nodes = [child for child in children if not isinstance(child, str)]
        self.arms = np.array(arms)
        """Each leaf's arm."""
        self.shares_arms = len(arms) > len(names)

    @cached_property
    def move_of(self) -> Array:
        """The root move above each leaf."""
        found, above = [], np.arange(len(self.moves))
        for depth, level in enumerate(self.levels):
            here = above[level.parents] if depth else above
            found.append(here[level.ends])
            above = here[level.inner]
        return np.concatenate(found)

    def back_up(self, leaves: Array, ours: np.ufunc, theirs: np.ufunc) -> list[Array]:
        """Every level's values, the root moves' first. A node combines its children's with
        `ours` where we move, and with `theirs` where the opponent does."""
        found: list[Array] = []
        inner = leaves[:, :0]
        for level in reversed(self.levels):
            values = inner if len(level.inner) else leaves[:, level.leaves]
            if len(level.inner) and len(level.ends):
                values = np.empty((len(leaves), len(level.moves)), dtype=leaves.dtype)
                values[:, level.inner], values[:, level.ends] = inner, leaves[:, level.leaves]
            found.append(values)
            inner = (ours if level.ours else theirs).reduceat(values, level.starts, axis=1)
        return found[::-1]

    def values(self, scores: Array) -> Array:
        """The root moves' minimax values, where high scores are ours. NaN is passed over."""
        return self.back_up(scores, np.fmax, np.fmin)[0]

    def strategy(self, costs: Array, *, ours: bool, combine: np.ufunc = np.add) -> Array:
        """The leaves that can be reached, below each root move, when one player always takes
        the cheapest child and the other may take any."""
        rules = (np.minimum, combine) if ours else (combine, np.minimum)
        by_level = self.back_up(costs, *rules)
        reached, above = np.empty(costs.shape, dtype=bool), np.ones((len(costs), 1), dtype=bool)
        for depth, (level, values) in enumerate(zip(self.levels, by_level, strict=True)):
            here = above.take(level.parents, axis=1)
            if depth and level.ours == ours:
                here &= _first_least(values, level)
            reached[:, level.leaves], above = here[:, level.ends], here[:, level.inner]
        return reached

    def lines(self, scores: Array, moves: Sequence[int]) -> list[list[str]]:
        """For one run: the play that these scores expect after each of these root moves.

        A line ends early where nothing below has a score.
        """
        by_level = [values[0] for values in self.back_up(scores, np.fmax, np.fmin)]
        found = []
        for node in moves:
            line = [self.moves[node]]
            for above, level, values in zip(
                self.levels, self.levels[1:], by_level[1:], strict=False
            ):
                parent = above.inner.searchsorted(node)
                if parent == len(above.inner) or above.inner[parent] != node:
                    break
                start, end = level.parents.searchsorted([parent, parent + 1])
                children = values[start:end] if level.ours else -values[start:end]
                if np.isnan(children).all():
                    break
                node = start + np.nanargmax(children)
                line.append(level.moves[node])
            found.append(line)
        return found

    def largest_strategies(self, *, ours: bool) -> list[Array]:
        """For every node, the most leaves that one strategy of this player can reach below it."""
        rules = (np.maximum, np.add) if ours else (np.add, np.maximum)
        return [each[0] for each in self.back_up(np.ones((1, len(self.arms))), *rules)]

    def portions(self, *, ours: bool) -> Array:
        """Weights that add up to at most 1 over the leaves of any one strategy of this player
        below a root move. None is less than 1 over the largest such strategy."""
        sizes, found = self.largest_strategies(ours=ours), []
        above = np.ones(1)
        for depth, level in enumerate(self.levels):
            here = above[level.parents]
            if depth and level.ours != ours:
                here *= sizes[depth] / np.add.reduceat(sizes[depth], level.starts)[level.parents]
            found.append(here[level.ends])
            above = here[level.inner]
        return np.concatenate(found)

    @cached_property
    def multiplicity(self) -> int:
        """M: the most pairs of leaves that one root move's proof can need, or that can refute
        it falsely."""
        ours, theirs = (self.largest_strategies(ours=each)[0] for each in (True, False))
        return int((ours * (theirs.sum() - theirs)).max())

    @cached_property
    def credits(self) -> tuple[Array, Array]:
        """A claim's share of δ is e^(first + second)/M, with `first` that of the leaf said to be
        better and `second` that of the other. Their sum is 0 in an even tree, and never less."""
        theirs = self.largest_strategies(ours=False)[0]
        first = self.portions(ours=False) * theirs[self.move_of]
        second = self.portions(ours=True) / (theirs.sum() - theirs)[self.move_of]
        return np.log(first), np.log(second * self.multiplicity)


def _first_least(values: Array, level: Level) -> Array:
    """A mask of one least node among each group of siblings."""
    least = np.minimum.reduceat(values, level.starts, axis=1).take(level.parents, axis=1)
    places = np.arange(values.shape[1])
    first = np.minimum.reduceat(np.where(values == least, places, len(places)), level.starts, 1)
    return first.take(level.parents, axis=1) == places
