"""What the way in which outcomes arrive says against a stop. It needs no fit."""

import numpy as np

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.records.series import REWARD
from trackstop.kinds.comparison.readings.clipped import CLIPPED_SHARE, FEWEST_TO_ASK
from trackstop.stats.data.shape import Shape
from trackstop.stats.data.table import Source
from trackstop.stats.numerics.arrays import Array

# Fewer units than this are no pattern.
MANY = 30
# As shares of the answered assignments. Other outcomes do not make up for what these lack.
UNANSWERED, UNANSWERED_IF_PROVEN = 0.25, 0.05
# Posts that could not count matter if they might move the mean by this share of ε.
LOST_EVENTS = 0.1


def answered(ledger: Ledger) -> Array:
    """By point, the assignments that have an outcome."""
    found, outcomes = np.zeros(len(ledger.design.arms), dtype=int), ledger.totals().counts[0]
    for (start, arm), cell in ledger.cells.cells.items():
        drawn = ledger.cells.periods[start].source == Source.DRAWN
        found[arm] += cell.moments.count(f"{REWARD}.count" if drawn else "answers")
    return np.minimum(found, outcomes)


def shapes(ledger: Ledger) -> list[Shape]:
    found = (each.shape(REWARD) for each in ledger.moments()) if ledger.design.model else ()
    return [shape for shape in found if shape.tally.size]


def doubts(ledger: Ledger) -> list[str]:
    design, whole = ledger.design, Moments()
    for each in ledger.moments():
        whole.add(each)
    rewards, known = whole.tally(REWARD), int(answered(ledger).sum())
    lost = whole.count("units") - rewards.size - whole.count("answers")
    lost += whole.count(f"{REWARD}.switched.count")
    share = UNANSWERED_IF_PROVEN if design.model else UNANSWERED
    clipped, refused = whole.count(f"{REWARD}.clipped"), whole.tally(f"{REWARD}.refused")
    found = {
        "missing_outcomes": lost >= max(MANY, share * known) and not design.missing,
        "outcomes_refused": abs(refused.total) > LOST_EVENTS * design.goal.margin * known,
        "reward_never_posted": MANY <= rewards.size == whole.count(f"{REWARD}.defaults"),
        "mostly_clipped": clipped >= FEWEST_TO_ASK
        and clipped * design.reward.support[1] > CLIPPED_SHARE * float(rewards.total),
    }
    return [code for code, stands in found.items() if stands]
