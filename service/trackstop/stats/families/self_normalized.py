"""Bets that need no variance: B = ηΣ(x−y) − (η²/2)Σ(x−y)², for symmetric unimodal rewards.

A fixed tilt would lose everything far from the data, so η = s/√(scale² + (y − centre)²). With
y = centre + spread·tan φ the whole real line becomes the angles from −π/2 to π/2, and B becomes a
trigonometric polynomial whose curvature has a simple bound.
"""

from dataclasses import dataclass

import numpy as np

from trackstop.stats.bets.boundary import Boundary
from trackstop.stats.bets.prior import Prior, single_arm
from trackstop.stats.data.dataset import Scale
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, Bundle
from trackstop.stats.numerics.infimum import cell_minimum
from trackstop.stats.numerics.logsums import chunks, mix
from trackstop.stats.values import LARGEST_REWARD

# With no pilot, the tilts span every accepted reward and favour everyday units.
WIDE_TILTS = 2.5 ** np.arange(-38.0, 24.0)
WIDE_SIZES = WIDE_TILTS * LARGEST_REWARD
WIDE_WEIGHTS = np.where((WIDE_TILTS > 1e-6) & (WIDE_TILTS < 1e3), 1.0, 0.1)
WIDE_SHARES = WIDE_WEIGHTS / WIDE_WEIGHTS.sum()

HINT_RATIOS = np.array([0.5, 1.0, 2.0])
HINT_SHARES = np.array([0.15, 0.25, 0.15])

# The first cells grow away from the likely minimum, in standard errors.
STEPS = np.concatenate([[0.5, 2], 8 * 8.0 ** np.arange(29)])
STEPS = np.concatenate([[-np.inf], -STEPS[::-1], STEPS, [np.inf]])
# About how many numbers describe one cell before they meet the components.
COEFFICIENTS = 24


@dataclass(frozen=True)
class Side(Bundle):
    """Totals in the pilot's scale, and the direction of their bets, shaped (rows, witnesses)."""

    counts: Array
    means: Array
    variances: Array
    signs: Array

    def coefficients(self, angle: Array) -> Array:
        """What multiplies s and s² in B, in its derivative, and in a bound on its second one."""
        cos, sin = np.cos(angle)[:, None], np.sin(angle)[:, None]
        excess, turn = self.means * cos - sin, -self.means * sin - cos
        amplitude = 1 + self.means**2
        rows = [
            [self.signs * excess, -(excess**2 + self.variances * cos**2) / 2],
            [self.signs * turn, self.variances * cos * sin - excess * turn],
            [np.sqrt(amplitude), amplitude + self.variances],
        ]
        return (self.counts * np.array(rows)).transpose(0, 2, 3, 1)


class Mixture:
    """F for each row: over witnesses and components, the sum of the sides' joint wealth."""

    def __init__(self, sides: list[Side], sizes: list[Array], log_weights: Array) -> None:
        """Each side's `sizes` are shaped (components,) or (rows, components)."""
        powers = [size**power for size in sizes for power in (1, 2)]
        self.sides, self.basis = sides, np.stack(np.broadcast_arrays(*powers, log_weights), -2)
        self.terms = sides[0].counts.shape[1] * len(log_weights)

    def values(self, angle: Array) -> Array:
        """log F at one angle for each row."""
        rows = np.arange(len(angle))
        numbers = self._coefficients(rows, angle)[0]
        parts = chunks(len(rows), self.terms)
        return np.concatenate([mix(self._terms(rows[i], numbers[i]))[0] for i in parts])

    def least(self, low: Array, start: Array, high: Array, floor: float) -> Array:
        """The infimum of log F between two angles, certified where it reaches the floor."""
        last = self.sides[-1][:, 0]
        error = np.sqrt(last.variances / (last.counts + 1)) * np.cos(start) ** 2 + 1e-26
        edges = np.clip(start[:, None] + error[:, None] * STEPS, low[:, None], high[:, None])
        return cell_minimum(self._bound, edges, self.values(start), COEFFICIENTS, floor)

    def _coefficients(self, rows: Array, angle: Array) -> Array:
        """Shaped (3, rows, witnesses, basis): for each term's logarithm, slope and most bend."""
        numbers = np.zeros((3, len(rows), self.sides[0].counts.shape[1], self.basis.shape[-2]))
        for position, side in enumerate(self.sides):
            numbers[..., 2 * position : 2 * position + 2] = side[rows].coefficients(angle)
        numbers[0, ..., -1] = 1
        return numbers

    def _terms(self, rows: Array, numbers: Array) -> Array:
        if self.basis.ndim == 3:
            return (numbers @ self.basis[rows]).reshape(len(rows), -1)
        return (numbers.reshape(-1, len(self.basis)) @ self.basis).reshape(len(rows), -1)

    def _bound(self, rows: Array, left: Array, right: Array) -> tuple[Array, Array]:
        """log F at each cell's middle, and the better of two lower bounds over the cell.

        Far from the minimum, one term is enough. Near it their slopes cancel: for any shares q,
        log F ≥ Σ q (log term − log q), with equality at the middle for the terms' own shares.
        """
        numbers, half = self._coefficients(rows, (left + right) / 2), (right - left) / 2
        numbers[1] *= half[:, None, None]
        numbers[2] *= half[:, None, None] ** 2 / 2
        values, least = np.empty((2, len(rows)))
        for i in chunks(len(rows), self.terms):
            logs, slopes, bends = (self._terms(rows[i], each[i]) for each in numbers)
            alone = np.max(logs - bends - np.abs(slopes), axis=1)
            values[i], shares, total = mix(logs)
            drop = (np.abs(np.vecdot(shares, slopes)) + np.vecdot(shares, bends)) / total
            least[i] = np.maximum(values[i] - drop, alone)
        return values, least


def least_evidence(boundary: Boundary, prior: Prior, gap: float, floor: float) -> Array:
    centre, spread, sizes, shares = _measures(boundary.scale, prior, len(boundary.start))
    if gap and boundary.scale is not None:
        hinted = np.minimum(gap / spread[:, None] * HINT_RATIOS, 30)
        sizes = np.hstack([np.broadcast_to(sizes, (len(spread), len(shares))), hinted])
        shares = np.concatenate([shares * (1 - HINT_SHARES.sum()), HINT_SHARES])
    bets = prior.with_sizes(sizes, shares)
    # Moving the first arm's rewards onto the second's scale gives both the same null mean.
    moved = (boundary.first.means - boundary.intercept) * boundary.slope
    first = Totals(boundary.first.counts, moved, boundary.first.variances)
    sides = [
        _side(first[..., 0], centre, spread, boundary.slope * boundary.first_sign),
        _side(boundary.second[..., 0], centre, spread, boundary.second_sign),
    ]
    mixture = Mixture(sides, [bets.first, bets.second], bets.log_weights)
    low, start, high = (
        np.arctan((each - centre) / spread)
        for each in (boundary.low, boundary.start, boundary.high)
    )
    return mixture.least(low, start, high, floor)


def arm_evidence(
    totals: Totals, scale: Scale | None, point: Array, sign: Array, prior: Prior, *, certify: bool
) -> Array:
    centre, spread, sizes, shares = _measures(scale, prior, len(point))
    tilts, log_weights = single_arm(sizes, shares)
    mixture = Mixture([_side(totals[:, None], centre, spread, sign)], [tilts], log_weights)
    angle = np.arctan((point - centre) / spread)
    if not certify:
        return mixture.values(angle)
    low, high = np.where(sign > 0, -np.pi / 2, angle), np.where(sign > 0, angle, np.pi / 2)
    return mixture.least(low, angle, high, 0.0)


def _measures(scale: Scale | None, prior: Prior, rows: int) -> tuple[Array, Array, Array, Array]:
    if scale is None:
        return np.zeros(rows), np.full(rows, LARGEST_REWARD), WIDE_SIZES, WIDE_SHARES
    return scale.centre, scale.spread, np.array(prior.sizes), prior.size_shares


def _side(totals: Totals, centre: Array, spread: Array, sign: Array) -> Side:
    centre, spread = centre[:, None], spread[:, None]
    signs = np.reshape(sign, (-1, 1)) + np.zeros(centre.shape)
    return Side(
        totals.counts, (totals.means - centre) / spread, totals.variances / spread**2, signs
    )
