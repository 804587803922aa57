"""Does a claim's opposite pass, on all the rounds or on the latest ones?"""

import numpy as np

from trackstop.kinds.comparison.checks.surprise import FALSE_ALARMS, FEWEST_ERRORS, shares_in_turn
from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.evidence.within_rounds import Terms
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.numerics.arrays import TINY, Array
from trackstop.stats.question.question import Question

CONCERN = Concern(
    Doubt.EFFECT_CHANGED,
    "The effect has changed: the latest rounds show the opposite of what the earlier ones did",
    "Find out what changed, and keep the experiment running, or start a new phase",
)


def is_reversed(question: Question, terms: Terms) -> Array:
    """For each claim, from its terms against its first arm alone.

    Each round starts a test within rounds of the opposite claim, with its own share of the false
    alarms. So however many rounds there are, they raise no more than one test would.
    """
    # The last round can be tiny. Its margin counts as noise, shared among its units.
    noise = terms.variance + terms.total**2 / np.maximum(terms.fewer, 1)
    against, variance = (each[:, 0, ::-1].cumsum(axis=1)[:, ::-1] for each in (-terms.total, noise))
    claims, starts = np.nonzero(against > FEWEST_ERRORS * np.sqrt(variance))
    found = np.zeros(len(against), dtype=bool)
    if len(claims):
        stakes = np.array(question.prior.sizes) / (terms.unit[claims] + TINY)
        gains = stakes * (
            against[claims, starts, None] - stakes * variance[claims, starts, None] / 2
        )
        evidence = np.logaddexp.reduce(gains + np.log(question.prior.size_shares), axis=1)
        shares = shares_in_turn(against.shape[1]) / question.goal.multiplicity(question.arms)
        found[claims[evidence >= -np.log(FALSE_ALARMS * shares[starts])]] = True
    return found
