"""Sums of terms that are known by their logarithms, in pieces that fit the cache."""

import numpy as np

from trackstop.stats.numerics.arrays import Array

# exp is many times slower where it underflows, and a term this small changes no sum.
NEGLIGIBLE = -600.0
# Arrays of this many floats stay in the processor's cache, and are reused by the allocator.
CACHED_CELLS = 15_000


def mix(logs: Array) -> tuple[Array, Array, Array]:
    """For each row, log F from its terms' logarithms; then the terms and their sum, rescaled.

    Overwrites `logs`.
    """
    terms = logs.reshape(len(logs), -1)
    top = np.maximum.reduce(terms, axis=1, initial=-1e300)
    terms -= top[:, None]
    np.exp(np.maximum(terms, NEGLIGIBLE, out=terms), out=terms)
    total = np.add.reduce(terms, axis=1)
    return top + np.log(total), terms, total


def chunks(rows: int, width: int) -> list[slice]:
    """Slices of rows, each small enough to work on within the cache."""
    step = max(CACHED_CELLS // width, 1)
    return [slice(start, start + step) for start in range(0, rows, step)]
