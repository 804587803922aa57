"""Two-arm claims, and how far the data lie from contradicting them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import TINY, Array, Bundle
from trackstop.stats.numerics.roots import fixed_point


@dataclass(frozen=True)
class Claims(Bundle):
    """Statements that first_sign·μ[first] + second_sign·μ[second] > offset.

    Shaped (runs, slots). The signs and the offset are scalars where they never differ. A slot
    that is not `needed` is padding, which keeps a claim in its slot when the answer changes.
    """

    run: Array
    first: Array
    second: Array
    needed: Array
    first_sign: Array
    second_sign: Array
    offset: Array

    @classmethod
    def of(cls, first: Array, second: Array, signs: tuple[Array, Array], offset: Array) -> "Claims":
        """Claims between arms that broadcast to (runs, slots); an arm against itself pads."""
        zeros = (first + second) * 0
        run = zeros + np.arange(len(zeros))[:, None]
        return cls(run, first + zeros, second + zeros, first != second, *signs, offset)

    @property
    def is_plain(self) -> bool:
        """Whether every claim only says that one mean is above another."""
        if isinstance(self.offset, np.ndarray):
            return not (self.offset.any() or np.any(self.first_sign == self.second_sign))
        return bool(self.offset == 0)

    def without(self, out: Array) -> "Claims":
        """With no claim needed about the arms of this (runs, arms) mask."""
        if not out.any():
            return self
        gone = out[self.run, self.first] | out[self.run, self.second]
        return replace(self, needed=self.needed & ~gone)

    def renumbered(self) -> "Claims":
        """After some runs have been picked out, with the runs numbered from 0 again."""
        return replace(self, run=np.indices(self.run.shape)[0])

    def sides(self, totals: Totals) -> tuple[Totals, Totals]:
        return totals[self.run, self.first], totals[self.run, self.second]

    def margins(self, first: Array, second: Array) -> Array:
        """By how much each claim holds at these means."""
        return self.first_sign * first + self.second_sign * second - self.offset

    def arms(self, chosen: Array, width: int) -> Array:
        """A (runs, arms) mask of the arms that appear in the chosen slots."""
        mask = np.zeros((len(chosen), width), dtype=bool)
        run = self.run[chosen]
        mask[run, self.first[chosen]] = mask[run, self.second[chosen]] = True
        return mask


class Alternative(NamedTuple):
    """A pair of means on a claim's boundary, where the first arm has moved `share` of the way.

    `first` and `second` are each arm's divergence from its alternative mean.
    """

    margin: Array
    share: Array
    first: Array
    second: Array
    cost: Array


def closest(family: Family, claims: Claims, first: Totals, second: Totals) -> Alternative:
    """The means that contradict each claim at the least cost, N_a d(m_a, y_a) + N_b d(m_b, y_b).

    With observed counts the cost is Chernoff's statistic Z. A claim that the means already
    contradict costs nothing.
    """
    margin = np.maximum(claims.margins(first.means, second.means), 0)
    share = closest_share(family, claims, first, second, margin, 1e-9)
    return _alternative(family, claims, first, second, margin, share)


def closest_share(
    family: Family, claims: Claims, first: Totals, second: Totals, margin: Array, tolerance: float
) -> Array:
    """The share of each margin that the first arm gives up in the closest alternative."""
    if family.variance_is_fixed:
        give = family.variance(first.means, first.variances) * second.counts
        return give / (give + family.variance(second.means, second.variances) * first.counts + TINY)
    pooled = second.counts / (first.counts + second.counts + TINY)
    if claims.is_plain:
        return pooled
    near, far = claims.first_sign * margin, claims.second_sign * margin

    def balance(share: Array) -> Array:
        give = family.variance(first.means - share * near, first.variances) * second.counts
        take = family.variance(second.means - (1 - share) * far, second.variances) * first.counts
        return give / (give + take + TINY)

    low, high = _share_range(family, claims, first, second, margin)
    return fixed_point(balance, low + pooled * (high - low), low, high, tolerance)


def meeting(family: Family, claims: Claims, first: Totals, second: Totals) -> Alternative:
    """The point of the boundary at which the two arms' divergence intervals touch.

    Both arms then bear half of the cost.
    """
    margin = np.maximum(claims.margins(first.means, second.means), 0)

    def balance(share: Array) -> Array:
        point = _alternative(family, claims, first, second, margin, share)
        steep = np.sqrt(second.counts * point.second) * share
        return steep / (steep + np.sqrt(first.counts * point.first) * (1 - share))

    low, high = _share_range(family, claims, first, second, margin)
    share = fixed_point(balance, (low + high) / 2, low, high, 1e-5)
    return _alternative(family, claims, first, second, margin, share)


def divergence_radius(family: Family, totals: Totals, sign: Array, level: Array) -> Array:
    """How far each mean can move in one direction before N·d reaches the level."""
    budget = level / np.maximum(totals.counts, TINY)
    unit = np.sqrt(2 * budget * family.variance(totals.means, totals.variances))
    if family.variance_is_fixed:
        return unit
    unit = np.where(unit > 0, unit, budget)
    room = family.room(totals.means, sign) / unit

    def update(units: Array) -> Array:
        spent = family.divergence(totals.means, sign * units * unit, totals.variances)
        return units * np.sqrt(budget / spent)

    return unit * fixed_point(update, np.minimum(room / 2, 1), 0 * unit, room, 1e-4)


def _share_range(
    family: Family, claims: Claims, first: Totals, second: Totals, margin: Array
) -> tuple[Array, Array]:
    """The shares that keep both alternative means inside the family's range."""
    low = 1 - family.room(second.means, -claims.second_sign) / (margin + TINY)
    high = family.room(first.means, -claims.first_sign) / (margin + TINY)
    return np.maximum(low, 0), np.minimum(high, 1)


def _alternative(
    family: Family, claims: Claims, first: Totals, second: Totals, margin: Array, share: Array
) -> Alternative:
    step = share * margin
    near = family.divergence(first.means, -claims.first_sign * step, first.variances)
    far = family.divergence(second.means, claims.second_sign * (step - margin), second.variances)
    cost = np.fmax(first.counts * near + second.counts * far, 0)
    return Alternative(margin, share, near, far, cost)
