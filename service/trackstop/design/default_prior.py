"""The prior that a design gets when it names none. A stored design keeps its own copy."""

import numpy as np

from trackstop.stats.bets.prior import Prior
from trackstop.stats.families.base import Family
from trackstop.stats.numerics.arrays import Array

SIZES = 0.1 * 2.0 ** np.array([-14, -11, -8.5, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6])
SIZE_WEIGHTS = np.array([0.02, 0.05, 0.1, 0.2, 0.6, 1.5, 4.5, 12, 19, 25, 23, 10.5, 2.6, 0.7, 0.25])

# A bet does best when it is split in inverse proportion to the two arms' counts.
EVEN = {0: 0.004, 0.15: 0.012, 0.35: 0.06, 0.47: 0.53, 0.53: 0.37, 0.7: 0.016, 1: 0.008}
STAR = {0: 0.1, 0.25: 0.2, 0.44: 0.34, 0.52: 0.34, 0.75: 0.012, 1: 0.008}
BROAD = {0: 0.08, 0.25: 0.12, 0.45: 0.35, 0.55: 0.345, 0.75: 0.08, 1: 0.025}

# Among many arms, most rivals are settled while they have far fewer observations than the leader.
MANY_ARMS = 10
THIN_RIVAL_WEIGHT = 0.6

# In a tree most claims set a thin leaf against a busy one, either way round, and hold by far.
LOPSIDED = {0: 0.14, 0.25: 0.1, 0.5: 0.55, 0.75: 0.09, 1: 0.12}
LARGE_SIZES = {0.2: 0.02, 0.4: 0.04, 0.8: 0.05, 1.6: 0.05, 3.2: 0.03, 6.4: 0.01}

HINT_SHARE = 0.85
MARGIN_SHARE = 0.6


def default_prior(
    family: Family,
    *,
    arms: int,
    even: bool,
    star: bool,
    margin: float,
    effect: float | None,
    baseline: float | None,
    lopsided: bool = False,
    starves_rivals: bool = False,
) -> Prior:
    """A prior for this family and allocation, moved toward the hints.

    `even` says that the arms will be sampled equally, and `star` that every claim shares its
    first arm. A claim with a `margin` (epsilon) is true by about that margin or more.
    """
    weights: Array = sum(
        share * _near(SIZES * ratio, SIZE_WEIGHTS) for ratio, share in family.size_ratios.items()
    )
    if effect is not None:
        weights = _toward(weights, family, effect + margin, baseline, HINT_SHARE)
    elif margin:
        weights = _toward(weights, family, 1.5 * margin, baseline, MARGIN_SHARE)
    splits = BROAD if family.estimates_variance else EVEN if even else STAR if star else BROAD
    if starves_rivals or (star and not even and arms >= MANY_ARMS):
        splits = splits | {0: THIN_RIVAL_WEIGHT}
    if lopsided:
        large, shares = np.array(list(LARGE_SIZES.items())).T
        weights = (1 - shares.sum()) * weights + shares.sum() * _near(large, shares)
        splits = LOPSIDED
    return Prior(
        sizes=tuple(SIZES.tolist()),
        size_weights=tuple(float(f"{max(weight, 1e-6):.4g}") for weight in weights),
        splits=tuple(map(float, splits)),
        split_weights=tuple(splits.values()),
    )


def _toward(
    weights: Array, family: Family, gap: float, baseline: float | None, share: float
) -> Array:
    """Move a share of the weight to the sizes that this gap has at the plausible baselines."""
    levels = family.plausible_levels() if baseline is None else np.array([baseline])
    sizes = family.effect_sizes(gap, levels)
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not len(sizes):
        return weights
    likelihood = np.interp(np.log(sizes), np.log(SIZES), SIZE_WEIGHTS)
    hinted = sum(
        part * _near(sizes * ratio, likelihood) for ratio, part in family.size_ratios.items()
    )
    return (1 - share) * weights + share * hinted


def _near(sizes: Array, weights: Array) -> Array:
    """Share each weight between the two grid sizes next to its size. The result sums to 1."""
    grid = np.log(SIZES)
    shares = np.array([np.interp(np.log(sizes), grid, column) for column in np.eye(len(grid))])
    return shares @ weights / weights.sum()
