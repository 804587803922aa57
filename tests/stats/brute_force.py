"""The evidence for a claim, straight from its definition and by search over a grid."""

import numpy as np

from trackstop.stats.families.convex import ConvexFamily
from trackstop.stats.families.self_normalized import WIDE_SHARES, WIDE_SIZES
from trackstop.stats.values import LARGEST_REWARD


def least_log_mixture(design, evidence, claim):
    """The smallest log F found on the boundary of one claim, with every witness."""
    totals, family = evidence.totals[claim.run], design.reward
    pooled = design.goal.pools_witnesses
    others = [arm for arm in range(len(design.arms)) if arm != claim.second]
    bet, bets = _bets(design, evidence, claim.run)

    def partner(y):
        return (claim.offset - claim.second_sign * y) * claim.first_sign

    def log_mixture(y):
        null = y[:, None]
        shared = bet(totals[claim.second], null, null, claim.second_sign, bets.second)
        logs = bets.log_weights + np.stack(
            [
                shared + bet(totals[arm], partner(null), null, claim.first_sign, bets.first)
                for arm in (others if pooled else [claim.first])
            ]
        )
        top = logs.max(axis=(0, 2), keepdims=True)
        return top.ravel() + np.log(np.exp(np.maximum(logs - top, -99)).sum(axis=(0, 2)))

    def allowed(y):
        low, high = family.support
        # Rounding may put two grid points so close that they bracket nothing.
        y = np.array([float(f"{each:.13g}") for each in y])
        inside = (low <= y) & (y <= high) & (low <= partner(y)) & (partner(y) <= high)
        if claim.first_sign == claim.second_sign:
            inside &= (y - partner(y)) * (claim.second - claim.first) >= 0
        return np.unique(y[inside])

    steps = np.concatenate([[0], 10.0 ** np.arange(-9, 17, 1.0)])
    firsts = np.array(
        [totals.means[claim.first], *family.support, claim.offset * claim.first_sign / 2]
    )
    anchors = np.array(
        [
            totals.means[claim.second],
            *family.support,
            *(claim.offset - claim.first_sign * firsts) * claim.second_sign,
        ]
    )
    anchors = anchors[np.isfinite(anchors), None]
    grid = allowed(np.concatenate([anchors + steps, anchors - steps]).ravel())
    least = np.inf
    for _ in range(10):
        values = log_mixture(grid)
        best, least = values.argmin(), min(least, values.min())
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 11)
    return least


def _bets(design, evidence, run):
    if not design.reward.needs_pilot:
        assert isinstance(design.reward, ConvexFamily)
        return lambda totals, y, _, *tilt: design.reward.bet(totals, y, *tilt), design.prior.bets
    if evidence.pilot is None:
        centre, scale, bets = 0, LARGEST_REWARD, design.prior.with_sizes(WIDE_SIZES, WIDE_SHARES)
    else:
        unit = evidence.pilot.scale[run]
        centre, scale, bets = unit.centre, unit.spread, design.prior.bets

    def bet(totals, y, shared, sign, sizes):
        tilts, excess = sign * sizes / np.hypot(scale, shared - centre), totals.means - y
        return totals.counts * (tilts * excess - tilts**2 / 2 * (excess**2 + totals.variances))

    return bet, bets
