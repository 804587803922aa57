"""Test functions to maximise. Each takes rows of the unit box."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

HEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
WIDTHS_3 = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
CENTRES_3 = 1e-4 * np.array(
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
)
WIDTHS_6 = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
CENTRES_6 = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def bump(x: np.ndarray, centre: float, width: float) -> np.ndarray:
    return np.exp(-(((x[:, 0] - centre) / width) ** 2))


def hump(x: np.ndarray) -> np.ndarray:
    return bump(x, 0.62, 0.25)


def two_humps(x: np.ndarray) -> np.ndarray:
    return 0.8 * bump(x, 0.25, 0.12) + bump(x, 0.75, 0.08)


def spike(x: np.ndarray) -> np.ndarray:
    return 0.7 * bump(x, 0.3, 0.25) + bump(x, 0.83, 0.012)


def branin(x: np.ndarray) -> np.ndarray:
    """Scaled to a mean of 0 and a standard deviation of 1."""
    a, b = 15 * x[:, 0] - 5, 15 * x[:, 1]
    valley = b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6
    return -(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10 - 54.81) / 51.95


def hartmann(x: np.ndarray) -> np.ndarray:
    widths, centres = (WIDTHS_3, CENTRES_3) if x.shape[1] == 3 else (WIDTHS_6, CENTRES_6)
    return np.exp(-(widths * (x[:, None] - centres) ** 2).sum(axis=2)) @ HEIGHTS


class Problem(NamedTuple):
    function: Callable[[np.ndarray], np.ndarray]
    dimensions: int
    best: float
    sd: float = 0.1


PROBLEMS = {
    "Branin": Problem(branin, 2, (54.81 - 0.397887) / 51.95),
    "Hartmann 3": Problem(hartmann, 3, 3.86278),
    "Hartmann 6": Problem(hartmann, 6, 3.32237),
}
BUDGETS = (100, 200)
