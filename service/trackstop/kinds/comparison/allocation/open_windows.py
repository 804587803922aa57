"""Steering by open windows: what the arms' means will probably be once those have closed.

Nothing here reaches a look. It only moves the weights of later units, and docs/statistics.md shows
why no proof minds that.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.allocation.speeds import speeds
from trackstop.kinds.comparison.allocation.weights import Needs, shrunk
from trackstop.stats.claims.pairs import Claims, closest
from trackstop.stats.data.levels import levelled
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, Bundle, quiet

# A claim passes when its statistic is about this many nats above log(M/δ).
OVERHEAD = 2.5


@dataclass(frozen=True)
class OpenWindows(Bundle):
    early: Totals
    """The rewards of the open units as they would count if their windows closed now, shaped
    (runs, rounds, arms)."""
    promptness: Totals
    """For each closed unit whose reward is not the default, the share of its window for which
    that reward was known. Shaped (runs, arms)."""


@quiet
def foreseen(
    design: Design, needs: Needs, pending: Array, windows: OpenWindows
) -> tuple[Needs, Array]:
    """The needs with the open windows taken in, and the pending units that they do not stand for.

    Where no open window has had a reward, both are as they were.
    """
    closed = needs.estimates
    cells = _projected(design, windows.early.without(needs.out[:, None]), windows.promptness)
    worth = cells.over_rounds()
    if not worth.counts.any():
        return needs, pending
    # The closed units go in as one round, so that they keep the look's own adjustments.
    rounds = zip(vars(closed).values(), vars(cells).values(), strict=True)
    both = Totals(*(np.concatenate([old[:, None], new], axis=1) for old, new in rounds))
    merged = closed.merged(design.reward.estimates(worth))
    origin = merged.pooled().means
    means = np.clip(levelled(both, origin, merged.means - origin), *design.reward.support)
    informed = worth.counts.any(axis=1, keepdims=True)
    estimates = Totals(
        merged.counts,
        np.where(informed, means, closed.means),
        np.where(worth.counts > 0, merged.variances, closed.variances),
    )
    claims = _open_claims(design, needs, estimates, informed)
    return replace(needs, estimates=estimates, claims=claims), np.maximum(pending - worth.counts, 0)


def _projected(design: Design, early: Totals, promptness: Totals) -> Totals:
    """The open cells as they should end, counted by how many closed units they are worth."""
    assert design.window is not None, "only a design with a window has open ones"
    default = design.window.default_reward
    speed, doubt = (each[:, None] for each in speeds(promptness))
    # A round that has shown nothing but defaults is too young to tell the arms apart.
    telling = (early.counts * np.abs(early.means - default)).any(axis=2, keepdims=True)
    gains, squares = early.means - default, early.variances + (early.means - default) ** 2
    variances = np.maximum(squares / speed - (gains / speed) ** 2, 0)
    cells = Totals(early.counts * telling, default + gains / speed, variances)

    # An arm's worth is the variance of one closed unit over that of its projected mean. Thin arms
    # have no reliable spread of their own, so the spreads are those of all the arms together.
    counts = cells.counts.sum(axis=1, keepdims=True)
    whole = cells.over_rounds().pooled()[:, None]
    level = np.clip(whole.means, *design.reward.support)
    gain = whole.means - default
    sampling = (whole.variances + gain**2) / speed - gain**2
    error = np.maximum(sampling, 0) + counts * gain**2 * doubt
    share = design.reward.variance(level, whole.variances) / (error + TINY)
    return replace(cells, counts=cells.counts * np.minimum(share, 1))


def _open_claims(design: Design, needs: Needs, estimates: Totals, informed: Array) -> Claims:
    """Those of the answer that the estimates suggest, among the arms that are still in play.

    A claim that should pass on the units that it already has needs no more, unless all should.
    """
    question, known = design.question, needs.claims
    claims = question.claims(question.answer(estimates, needs.out) & ~needs.out, ~needs.active)
    is_same = (claims.first == known.first) & (claims.second == known.second)
    is_same &= claims.second_sign == known.second_sign
    needed = claims.needed & (known.needed | ~is_same)
    statistic = closest(design.reward, claims, *claims.sides(shrunk(design, estimates))).cost
    enough = np.log(question.goal.multiplicity(question.arms) / design.delta) + OVERHEAD
    short = needed & (statistic < enough)
    claims = replace(claims, needed=np.where(short.any(axis=1, keepdims=True), short, needed))
    fresh = informed & claims.needed.any(axis=1, keepdims=True)
    fields = zip(vars(claims).values(), vars(known).values(), strict=True)
    return Claims(*(np.where(fresh, new, old) if np.ndim(new) else new for new, old in fields))
