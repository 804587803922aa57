"""Root finding on whole arrays, with far less overhead per call than scipy's."""

from collections.abc import Callable

import numpy as np

from trackstop.stats.numerics.arrays import Array


def fixed_point(
    update: Callable[[Array], Array], start: Array, low: Array, high: Array, tolerance: float
) -> Array:
    """Solve x = update(x) between low and high, where x − update(x) rises through zero.

    The search stays where `update` gives NaN.
    """
    point, slope = start, 1.0
    residual = point - update(point)
    for _ in range(40):
        unsolved = (np.abs(residual) > tolerance) & (high - low > tolerance)
        if not unsolved.any():
            break
        low = np.where(residual < 0, point, low)
        high = np.where(residual > 0, point, high)
        guess = point - residual / slope
        halfway = np.minimum((low + high) / 2, 4 * point + 1)
        guess = np.where(unsolved, np.where((guess > low) & (guess < high), guess, halfway), point)
        following = guess - update(guess)
        point, slope, residual = guess, (following - residual) / (guess - point), following
    return point


def nearest_passing(passes: Callable[[Array], Array], stride: Array, room: Array) -> Array:
    """The smallest distance up to `room` that passes a monotone test, or `room` if none does.

    The result errs outward, by at most 0.2%, so an interval built from it is never too narrow.
    """
    near, far = np.full(stride.shape, -4.0), np.full(stride.shape, 20.0)
    found = np.zeros(stride.shape, dtype=bool)
    for _ in range(14):
        middle = (near + far) / 2
        distance = stride * 2**middle
        good = (distance >= room) | passes(np.minimum(distance, room))
        near, far, found = np.where(good, near, middle), np.where(good, middle, far), found | good
    return np.where(found, np.minimum(stride * 2**far, room), room)
