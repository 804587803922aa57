"""How many standard errors a difference must reach when it may be looked at at any time.

With U a weighted sum of differences and V its variance, exp(sU − s²V/2) averaged over a normal
stake s is a martingale. So is any mixture of those, and by Ville's inequality it ever reaches 1/α
with probability at most α. In terms of z = U/√V, one term is (1 + g)^(−1/2) exp(z²g/(2 + 2g)),
where g is the stake's variance times V.
"""

import numpy as np

from trackstop.stats.numerics.arrays import TINY, Array

# The squares of the effects that the stakes suit, in standard deviations of one unit's value.
SQUARED_EFFECTS = np.array([1e-1, 1e-2, 1e-3, 1e-4, 1e-5])
SHARES = np.array([0.1, 0.25, 0.35, 0.25, 0.05])
NEWTON_STEPS = 8


def log_evidence(squared_errors: Array, information: Array) -> Array:
    """Against a true difference of 0. `information` is the sum of n₁n₂/(n₁ + n₂) over rounds."""
    offsets, slopes = _terms(information)
    return np.logaddexp.reduce(offsets + slopes * squared_errors[..., None], axis=-1)


def critical_errors(information: Array, alpha: Array) -> Array:
    """The z at which the evidence reaches 1/α."""
    (offsets, slopes), level = _terms(information), -np.log(alpha)
    # The evidence is convex in z², and one term alone reaches the level here. So Newton's steps
    # come down from above, and any number of them gives a valid bound.
    squared = ((np.asarray(level)[..., None] - offsets) / slopes).min(axis=-1)
    for _ in range(NEWTON_STEPS):
        terms = offsets + slopes * squared[..., None]
        found = np.logaddexp.reduce(terms, axis=-1)
        squared = squared - (found - level) / np.vecdot(np.exp(terms - found[..., None]), slopes)
    return np.sqrt(squared)


def _terms(information: Array) -> tuple[Array, Array]:
    gains = np.maximum(information, np.sqrt(TINY))[..., None] * SQUARED_EFFECTS
    return np.log(SHARES) - np.log1p(gains) / 2, gains / (2 + 2 * gains)
