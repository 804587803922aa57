"""The first rewards of a Gaussian experiment with no `sd`, which set its unit of measurement."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from trackstop.experiments.ledger.progress import PilotSample
from trackstop.experiments.records.subject import Subject
from trackstop.stats.data.dataset import PILOT_SIZE, Pilot, Scale
from trackstop.stats.data.totals import Tally, Totals
from trackstop.stats.values import SMALLEST_SCALE

# Rewards that are still all equal after this many give no scale.
LARGEST_PILOT = 100


def booked(sample: PilotSample, subject: Subject, reward: float | None) -> PilotSample | None:
    """The sample after a subject was counted or taken out; None if it is given up."""
    if sample.complete and subject.number not in sample.rewards:
        return sample
    sample.rewards[subject.number] = None if reward is None else (subject.arm, reward)
    if not sample.complete:
        values = [kept[1] for kept in sample.rewards.values() if kept]
        sample.complete = len(values) >= PILOT_SIZE and len(set(values)) > 1
    return sample if sample.complete or len(sample.rewards) < LARGEST_PILOT else None


def held_out(sample: PilotSample, tallies: Sequence[Tally], totals: Totals) -> Pilot | None:
    """The scale, and the totals without the sample; None if corrections left it no spread."""
    if not sample.complete:
        return Pilot(Scale(np.zeros(1), np.ones(1)), Totals.empty(1, len(tallies)))
    rewards = [(kept[0], Tally.of(kept[1])) for kept in sample.rewards.values() if kept]
    whole = reduce(Tally.plus, (tally for _, tally in rewards), Tally())
    if whole.variance < SMALLEST_SCALE**2:
        return None
    rest = Totals(totals.counts.copy(), totals.means.copy(), totals.variances.copy())
    left: dict[int, Tally] = {}
    for arm, tally in rewards:
        left[arm] = left.get(arm, tallies[arm]).minus(tally)
    for arm, tally in left.items():
        rest.set((0, arm), tally)
    return Pilot(Scale(np.array([whole.mean]), np.sqrt([whole.variance])), rest)
