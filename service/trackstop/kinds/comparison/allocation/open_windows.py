"""Steering by open windows: what the arms' means will probably be once those have closed.

Nothing here reaches a look. It only moves the weights of later units, and docs/proofs/statistics.md
shows why no proof minds that.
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
    closed, early = needs.estimates, windows.early.without(needs.out[:, None])
    cells = _projected(design, early, windows.promptness, closed)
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


def _projected(design: Design, early: Totals, promptness: Totals, closed: Totals) -> Totals:
    """The open cells as they should end, counted by how many closed units they are worth.

    An open unit is taken to show its whole reward with a chance of its arm's speed, and otherwise
    the default. So its distance from the default, and that distance squared, both shrink by it.
    """
    assert design.window is not None, "only a design with a window has open ones"
    default = design.window.default_reward
    speed, doubt = (each[:, None] for each in speeds(promptness))
    gains = early.means - default
    # A round that has shown nothing but defaults is too young to tell the arms apart.
    counts = early.counts * (early.counts * gains).any(axis=2, keepdims=True)
    variances = np.maximum((early.variances + gains**2) / speed - (gains / speed) ** 2, 0)
    cells = Totals(counts, default + gains / speed, variances)

    # Thin arms have no reliable spread of their own, so the spreads are those of all the arms.
    whole = cells.over_rounds().pooled()[:, None]
    # An error in the speeds inflates the projected spread, so the closed units' is its limit.
    known = closed.pooled().variances[:, None]
    spread = np.where(known > 0, np.minimum(known, whole.variances), whole.variances)
    of_closed = design.reward.variance(np.clip(whole.means, *design.reward.support), spread)
    # An open unit has noise of its own, and shares the error of its arm's speed with the others.
    squared = (whole.means - default) ** 2
    own = np.maximum((whole.variances + squared) / speed - squared, 0)
    of_open = own + counts.sum(axis=1, keepdims=True) * squared * doubt
    worth = counts * np.minimum(of_closed / (of_open + TINY), 1)
    return Totals(worth, cells.means, variances * spread / (whole.variances + TINY))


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
