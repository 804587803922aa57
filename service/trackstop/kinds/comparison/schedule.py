"""When the next look is worth taking. Skipping a look can delay a stop, but never cause one."""

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence.verdict import Verdict
from trackstop.kinds.comparison.look import Look
from trackstop.stats.claims.pairs import closest
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array, quiet

# The observations grow by at least the first share between two looks near a stop, by the second
# near an elimination, and never by more than the third.
NEAR_STOP, NEAR_ELIMINATION, FURTHEST = 0.001, 0.003, 0.25
# A look comes before the evidence could close its shortfall by this many standard deviations.
# A glance takes the second figure, since it overstates the evidence to begin with.
CAUTION, GLANCE_CAUTION = 3.0, 2.0
# A glance spares a look only if every claim falls short by this many nats.
GLANCE_MARGIN = 0.5


def next_look(design: Design, look: Look, observations: Array) -> Array:
    """For each run, the number of observations at which to look again."""
    reward, level = look.reward, -np.log(design.delta)
    growths = _growths(reward, level, reward.claims.needed)
    to_stop, to_settle = growths.max(axis=1), np.where(growths > 0, growths, FURTHEST).min(axis=1)
    for guard in look.guards:
        growths = _growths(guard, level, guard.claims.needed & ~look.out)
        to_stop = np.maximum(to_stop, (growths * reward.answer).max(axis=1))
        to_settle = np.minimum(to_settle, np.where(growths > 0, growths, FURTHEST).min(axis=1))
    published = design.stopper.as_published
    finest = NEAR_STOP if published else NEAR_ELIMINATION * max(len(design.arms) / 50, 1)
    growth = np.minimum(np.maximum(to_stop, NEAR_STOP), np.maximum(to_settle, finest))
    growth = np.clip(growth, np.where(reward.ready, 0, NEAR_ELIMINATION), FURTHEST)
    due = observations + np.maximum(np.floor(observations * growth), 1)
    if published and design.sampler.races:
        # The published races are judged after whole laps.
        racing = reward.claims.arms(reward.claims.needed & ~reward.certified, len(design.arms))
        resting = (reward.estimates.counts * ~racing).sum(axis=1)
        due += (resting - due) % np.maximum(racing.sum(axis=1), 1)
    for limit in filter(None, (design.min_observations, design.max_observations)):
        due = np.where(observations < limit, np.minimum(due, limit), due)
    return due


@quiet
def next_look_if_far(design: Design, totals: Totals, out: Array) -> int | None:
    """For one run: when to look, if a glance at the rewards shows that no claim can pass now.

    A glance costs a small part of a look. It gives None if a look is needed.
    """
    question, level = design.question, -np.log(design.delta)
    estimates, observations = design.reward.estimates(totals), totals.counts.sum()
    claims = question.claims(question.answer(estimates, out) & ~out, out)
    statistic = closest(design.reward, claims, *claims.sides(estimates)).cost[claims.needed]
    ceiling = design.stopper.ceiling(question, statistic, observations)
    if not (len(ceiling) and ceiling.max() < level - GLANCE_MARGIN):
        return None
    growth = min(_growth(statistic, level - ceiling, GLANCE_CAUTION).min(), FURTHEST)
    return int(min(observations + max(observations * growth, 1), design.max_observations or np.inf))


def _growths(verdict: Verdict, level: float, needed: Array) -> Array:
    """For each open claim, the growth in which it could come to pass; 0 for the other claims."""
    shortfall = np.nan_to_num(level - verdict.evidence)
    growth = _growth(np.nan_to_num(verdict.statistic), shortfall, CAUTION)
    return np.where(needed & ~verdict.certified, growth, 0)


def _growth(statistic: Array, shortfall: Array, caution: float) -> Array:
    """The share by which the data must grow for a claim to have a chance of passing.

    Log evidence is close to a random walk. While the data grow by a share g, it gains g·Z on
    average, with a variance of 2g·Z, where Z is the statistic at which the claim passes.
    """
    shortfall = np.maximum(shortfall, 1e-9)
    return (np.sqrt(caution**2 + 2 * shortfall) - caution) ** 2 / (2 * (statistic + shortfall))
