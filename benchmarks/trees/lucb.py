"""LUCB-MCTS (Kaufmann and Koolen, 2017) with KL bounds, for Bernoulli leaves.

It shares no code with the service. To save time a leaf with n draws gets 1 + n // 200 at once,
which adds about a quarter of a percent to a run.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np

Level = Callable[[int, float, int], float]


def smaller_level(leaves: int, delta: float, draws: int) -> float:
    """No proof covers this one."""
    return math.log(leaves / delta) + math.log(math.log(draws) + 1)


def larger_level(leaves: int, delta: float, draws: int) -> float:
    """Proven with Hoeffding's bounds."""
    base = math.log(leaves / delta)
    return base + 3 * math.log(base) + 1.5 * math.log(math.log(draws) + 1)


def upper_bound(mean: float, budget: float) -> float:
    """The largest y with kl(mean, y) ≤ budget, by Newton's method from above."""
    if mean == 1:
        return 1.0
    entropy = -(1 - mean) * math.log(1 - mean) - (mean and mean * math.log(mean))
    bound = min(mean + math.sqrt(budget / 2), -math.expm1(-(budget + entropy) / (1 - mean)))
    while bound < 1:
        excess = -entropy - mean * math.log(bound) - (1 - mean) * math.log1p(-bound) - budget
        if excess < 1e-4 * budget:
            break
        step = excess * bound * (1 - bound) / (bound - mean)
        if step < 1e-15:
            break
        bound -= step
    return bound


class Node:
    def __init__(self, below: Mapping | str, parent: "Node | None", means: Mapping[str, float]):
        self.parent, self.ours = parent, parent is None or not parent.ours
        self.low, self.high, self.value, self.draws, self.wins = 0.0, 1.0, 0.5, 0, 0
        self.mean = means[below] if isinstance(below, str) else None
        moves = () if isinstance(below, str) else below.values()
        self.children = [Node(child, self, means) for child in moves]

    def leaves(self) -> list["Node"]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]

    def representative(self) -> "Node":
        node = self
        while node.children:
            node = max(node.children, key=_high) if node.ours else min(node.children, key=_low)
        return node

    def back_up(self) -> None:
        pick = max if self.ours else min
        self.low = pick([child.low for child in self.children])
        self.high = pick([child.high for child in self.children])
        self.value = pick([child.value for child in self.children])


def _high(node: Node) -> float:
    return node.high


def _low(node: Node) -> float:
    return node.low


def search(
    tree: Mapping,
    means: Mapping[str, float],
    epsilon: float,
    delta: float,
    level: Level,
    random: np.random.Generator,
) -> tuple[int, int]:
    """The playouts, and the position of the chosen root move."""
    root = Node(tree, None, means)
    leaves = root.leaves()

    def draw(leaf: Node) -> None:
        count = 1 + leaf.draws // 200
        leaf.wins += int(random.binomial(count, leaf.mean))
        leaf.draws += count
        leaf.value = leaf.wins / leaf.draws
        budget = level(len(leaves), delta, leaf.draws) / leaf.draws
        leaf.low = 1 - upper_bound(1 - leaf.value, budget)
        leaf.high = upper_bound(leaf.value, budget)
        node = leaf.parent
        while node is not root:
            node.back_up()
            node = node.parent

    for leaf in leaves:
        draw(leaf)
    while True:
        leader = max(root.children, key=lambda move: move.value)
        rival = max((move for move in root.children if move is not leader), key=_high)
        if rival.high - leader.low < epsilon:
            return sum(leaf.draws for leaf in leaves), root.children.index(leader)
        pair = leader.representative(), rival.representative()
        draw(max(pair, key=lambda leaf: leaf.high - leaf.low))
