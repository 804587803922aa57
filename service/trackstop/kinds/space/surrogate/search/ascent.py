"""Climbing many functions at once, each from its own start, within a space."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from trackstop.kinds.space.surrogate.space.space import Space
from trackstop.stats.numerics.arrays import Array

Heights: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""From rows to each one's value and slopes."""

# In length scales.
FIRST_STEP, LONGEST_STEP = 0.15, 1.0


def ascend(
    space: Space, heights: Heights, rows: Array, lengths: Array, steps: int
) -> tuple[Array, Array]:
    """The best rows found, and their values. None is worse than its start.

    Steps are ignored while climbing. Then each row is rounded to them and tries its neighbouring
    steps and the other choices, and the real parameters climb once more.
    """
    real = np.array([parameter.levels is None for parameter in space.parameters])
    if real.all():
        return _climb(heights, rows, lengths, steps)
    best = rows, heights(rows)[0]
    if space.ranges.any():
        rounded = space.snapped(_climb(heights, rows, lengths * space.ranges, steps)[0])
        best = _better(best, (rounded, heights(rounded)[0]))
    for column, parameter in enumerate(space.parameters):
        shifts = range(1, len(parameter.choices)) if parameter.choices else (-1, 1)
        origins = best[0][:, column]
        for shift in shifts if parameter.levels else ():
            moved = best[0].copy()
            moved[:, column] = parameter.snapped(origins, shift)
            best = _better(best, (moved, heights(moved)[0]))
    return _climb(heights, best[0], lengths * real, steps // 2) if real.any() else best


def _better(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    higher = second[1] > first[1]
    return np.where(higher[:, None], second[0], first[0]), np.maximum(first[1], second[1])


def _climb(heights: Heights, rows: Array, lengths: Array, steps: int) -> tuple[Array, Array]:
    """Gradient ascent with Barzilai and Borwein's step. A parameter with length 0 stays put."""
    values, slopes = heights(rows)
    reach, moves = np.full(len(rows), FIRST_STEP), lengths > 0
    for _ in range(steps):
        blocked = ((rows <= 0) & (slopes < 0)) | ((rows >= 1) & (slopes > 0))
        uphill = np.where(blocked, 0, slopes * lengths)
        steepness = np.maximum(np.linalg.norm(uphill, axis=1), 1e-100)
        tried = rows + (reach / steepness)[:, None] * uphill * lengths
        tried = np.where(moves, np.clip(tried, 0, 1), rows)
        new_values, new_slopes = heights(tried)
        higher = new_values > values
        bend = np.maximum(((slopes - new_slopes) * (tried - rows)).sum(axis=1), 1e-100)
        rows = np.where(higher[:, None], tried, rows)
        slopes = np.where(higher[:, None], new_slopes, slopes)
        values = np.maximum(values, new_values)
        left = np.linalg.norm(np.where(blocked, 0, slopes * lengths), axis=1)
        newton = reach**2 * left / bend
        reach = np.minimum(newton, np.where(higher, np.minimum(4 * reach, LONGEST_STEP), reach / 2))
    return rows, values
