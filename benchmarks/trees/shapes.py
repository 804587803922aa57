"""Trees with their leaves' true means."""

from collections.abc import Sequence

import numpy as np

from trackstop.simulation.scenario import Scenario

PUBLISHED = [[0.45, 0.5, 0.55], [0.35, 0.4, 0.6], [0.3, 0.47, 0.52]]


def game(means: Sequence | np.ndarray) -> tuple[dict, dict[str, float]]:
    """From nested lists of means: the tree, and each arm's mean. `1.0` is below move `1`."""
    arms: dict[str, float] = {}

    def grow(node, name: str) -> dict | str:
        if np.isscalar(node):
            arms[name] = float(node)
            return name
        return {str(n): grow(child, f"{name}.{n}".lstrip(".")) for n, child in enumerate(node)}

    return grow(means, ""), arms


def case(means, epsilon: float = 0, direction: str = "maximize", **design) -> Scenario:
    tree, arms = game(means)
    goal = {"kind": "move", "tree": tree, "epsilon": epsilon, "direction": direction}
    design = {"arms": list(arms), "goal": goal, "delta": 0.1, **design}
    return Scenario(design=design, means=list(arms.values()))


def uneven(random: np.random.Generator, depth: int, widest: int, *, root: bool = True):
    """Nodes have from 1 to `widest` moves, and a fifth of the lines end early."""
    if not depth or (not root and random.random() < 0.2):
        return random.random()
    width = widest if root else random.integers(1, widest + 1)
    return [uneven(random, depth - 1, widest, root=False) for _ in range(width)]


def inherited(random: np.random.Generator, shape: Sequence[int]) -> np.ndarray:
    """As in a real game, each move shifts the log odds of everything below it."""
    odds = sum(
        random.normal(0, 0.5, (*shape[: depth + 1], *[1] * (len(shape) - depth - 1)))
        for depth in range(len(shape))
    )
    return 1 / (1 + np.exp(-odds))
