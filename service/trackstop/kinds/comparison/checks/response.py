"""Whether two arms have had equal shares of their assignments answered.

If not, which outcomes are missing may depend on their values, as when only purchases are posted.
Every array has blocks on its last axis.
"""

from typing import NamedTuple

import numpy as np

from trackstop.stats.numerics.arrays import TINY, Array

# In a fair block each arm has at least this share answered, and the two shares are this close.
LEAST_ANSWERED = 0.5
MOST_UNEQUAL = 0.02
# Answers are still coming in where the share answered is this far below the previous block's.
ARRIVING = 0.05


class Response(NamedTuple):
    excess: Array
    """How many more answers the first arm has than its share of the assignments explains."""
    errors: Array
    """That excess in standard errors, without its sign."""
    fair: Array
    """The blocks that make a fair comparison even so."""


def response(counts: tuple[Array, Array], assigned: tuple[Array, Array]) -> Response:
    asked, answered = assigned[0] + assigned[1], counts[0] + counts[1]
    linked, share = asked > 0, assigned[0] / (asked + TINY)
    missing = ((asked - answered) * linked).sum(axis=-1)
    done = np.where(linked, answered / (asked + TINY), 0)
    # Where answers are still coming in, in order, they follow the split of the block's beginning.
    early = np.where(_before(done) > done + ARRIVING, _before(share), share)
    expected = np.clip(counts[0], *np.sort([answered * early, answered * share], axis=0))
    excess = ((counts[0] - expected) * linked).sum(axis=-1)
    noise = (answered * share * (1 - share) * (1 - done) * linked).sum(axis=-1)

    # Outcomes that name no assignment are taken to answer some, if enough are open.
    loose = (answered * ~linked).sum(axis=-1)
    answering = (loose > 0) & (loose <= missing)
    if answering.any():
        low, high = _likely_shares(assigned[0], asked, loose)
        mine = (counts[0] * ~linked).sum(axis=-1)
        excess = excess + answering * (mine - np.clip(mine, low * loose, high * loose))
        noise = noise + answering * loose * (1 - loose / (missing + TINY)) / 4

    first, second = (
        np.where(a > 0, n / (a + TINY), 1) for n, a in zip(counts, assigned, strict=True)
    )
    fair = (np.minimum(first, second) >= LEAST_ANSWERED) & (np.abs(first - second) <= MOST_UNEQUAL)
    fair = np.where(linked, fair, ~answering[..., None])
    return Response(excess, np.abs(excess) / np.sqrt(noise + 1), fair)


def _before(values: Array) -> Array:
    return np.concatenate([values[..., :1], values[..., :-1]], axis=-1)


def _likely_shares(mine: Array, asked: Array, answers: Array) -> tuple[Array, Array]:
    """The first arm's least and greatest share of the earliest so many assignments, or of more."""
    so_far = asked.cumsum(axis=-1)
    shares = mine.cumsum(axis=-1) / (so_far + TINY)
    # The answers may end inside a block, so the end of the block before that one counts too.
    too_few = np.where(so_far < answers[..., None], so_far, 0).max(axis=-1, keepdims=True)
    likely = (so_far >= too_few) & (so_far > 0)
    return np.where(likely, shares, 1).min(axis=-1), np.where(likely, shares, 0).max(axis=-1)
