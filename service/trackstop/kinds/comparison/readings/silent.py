"""Have units with nothing but a window's defaults had no outcomes, or were theirs not sent?

An arm may never have sent any. Or one arm or all may have fallen silent for a time, as when an
event is renamed. Counting such units makes one arm lose, or brings all arms within a margin.
"""

from dataclasses import replace

import numpy as np
from scipy.special import betainc

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks.surprise import FALSE_ALARMS
from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.readings.question import OpenQuestion
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Measure, Source, Table
from trackstop.stats.numerics.arrays import TINY, Array

CONCERN = Concern(
    Doubt.REWARD_NEVER_POSTED,
    "Next to nothing has been posted for one arm or for all, either ever or for a time, so their "
    "units count as the window's default",
    "Check that every arm sends it, under the units that were enrolled, and that any event has the "
    "name that the design gives. If an arm has had nothing to send, post a 0 for one of its units, "
    "or for an event correct one to 0",
    acceptance="There has truly been so little to send",
)
# After this many units, an experiment in which no arm has had anything is worth a question.
LONG_SILENCE = 1000
# Outcomes that fall to this share of their rate are silent, since pages that were left open still
# send a few. A smaller fall cannot be told from a baseline that moves.
TRICKLE = 0.1
# A fall is only a lull if every arm keeps more than this share of its rate, and no arm keeps so
# many times the share of another.
DIED_AWAY, UNEVEN = 0.01, 2


def readings(design: Design, table: Table, measure: Measure) -> list[Measure]:
    """The table without the silent arms, and without every arm's part of the silent rounds.

    A silence begins and ends within a round, so its two neighbours are left out with it. They were
    heard in part, so they still count toward the time that was tested.
    """
    arms, (silent, with_neighbours) = _silent_arms(measure), _silent_rounds(design, table, measure)
    if not (arms.any() or silent.any()):
        return []
    left = measure.only(~(arms[:, None] | with_neighbours[:, None]))
    return [replace(left, arrivals=measure.arrived * ~(arms[:, None] | silent[:, None]))]


def is_pressing(design: Design, table: Table, measure: Measure) -> bool:
    """Whether nothing has ever come, or a silence is still going on."""
    counts, used = measure.totals.counts, measure.cells.counts[0].any(axis=1)
    never = counts.sum() >= LONG_SILENCE and (_silent_arms(measure) == (counts > 0)).all()
    return bool(never or _silent_rounds(design, table, measure)[1][used][-1:].any())


def _silent_arms(measure: Measure) -> Array:
    counts = measure.totals.counts
    return (counts > 0) & (counts <= (0 if measure.defaults is None else measure.defaults))


def _silent_rounds(design: Design, table: Table, measure: Measure) -> tuple[Array, Array]:
    """For one run: the silent rounds, and the same with their neighbours."""
    silent, with_neighbours = np.zeros((2, table.rounds.source.shape[1]), dtype=bool)
    if measure.sent is None or table.origins is None:
        return silent, with_neighbours
    in_time_order = table.rounds.source[0] == Source.DRAWN
    in_time_order[[each.round for each in table.origins.reports if each.is_synced]] = True
    cells, sent, default = measure.cells[0], measure.sent[0], measure.default
    # A ratio need not fall when one of its parts does, so only what was sent can tell.
    sums = sent if default is None else np.abs(cells.counts * (cells.means - default))
    by_arm = np.stack([cells.counts, sent, sums])
    figures = np.concatenate([by_arm, by_arm.sum(axis=2, keepdims=True)], axis=2)
    unsearched = [np.flatnonzero(in_time_order & cells.counts.any(axis=1))]
    while unsearched:
        rounds = unsearched.pop()
        if len(rounds) < 2 or (stretch := _silent_stretch(figures[:, rounds])) is None:
            continue
        start, end = stretch
        inside, outside = rounds[start:end], np.delete(rounds, slice(start, end))
        # Pages that were left open have stopped sending by the stretch's later half.
        later = inside[len(inside) // 2 :]
        if not design.goal.margin and _is_lull(by_arm[:2, later], by_arm[:2, outside]):
            unsearched += [inside, outside]
        else:
            silent[inside] = with_neighbours[rounds[max(start - 1, 0) : end + 1]] = True
            unsearched.append(rounds[~with_neighbours[rounds]])
    return silent, with_neighbours


def _is_lull(inside: Array, outside: Array) -> bool:
    """Whether outcomes still come, and have fallen alike in all arms, as they do after a launch or
    a sale. That can mislead only a claim with a margin.

    Both have the units and the values that were sent, by round and arm.
    """
    (units, sent), (usual_units, usual_sent) = inside.sum(axis=1), outside.sum(axis=1)
    kept = (sent * usual_units / (units * usual_sent + TINY))[units > 0]
    return bool(len(kept) > 1 and kept.min() > max(DIED_AWAY, kept.max() / UNEVEN))


def _silent_stretch(figures: Array) -> tuple[int, int] | None:
    """The start and the end of a run of rounds in which some column is silent beyond chance.

    `figures` has the units, the values that were sent and their sums beyond the default, by round
    and column. The sums must fall too, or the sender has only stopped posting zeros.
    """
    _, rounds, columns = figures.shape
    so_far = np.concatenate([np.zeros((3, 1, columns)), figures.cumsum(axis=1)], axis=1)
    whole, column = so_far[:, -1], np.arange(columns)
    # The candidate is the run that falls furthest short of half of the column's rate.
    short = so_far[0] * whole[1] / (2 * whole[0] + TINY) - so_far[1]
    ends = (short - np.minimum.accumulate(short)).argmax(axis=0)
    starts = np.where(np.arange(rounds + 1)[:, None] <= ends, short, np.inf).argmin(axis=0)
    inside = so_far[:, ends, column] - so_far[:, starts, column]
    outside = whole - inside
    has_fallen = (inside[1:] * outside[0] < TRICKLE * outside[1:] * inside[0]).all(axis=0)
    for each in np.flatnonzero(has_fallen):
        # The binomial chance that so few of the values fall in the run.
        chance = betainc(outside[1, each], inside[1, each] + 1, outside[0, each] / whole[0, each])
        if chance * columns * rounds**2 < FALSE_ALARMS:
            return int(starts[each]), int(ends[each])
    return None


QUESTION = OpenQuestion(CONCERN, readings, is_pressing)
