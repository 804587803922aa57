"""Sharing the buckets out among arms, so that few units change arms when the weights move."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import TypeAlias

from trackstop.targeting.hash import BUCKETS

# With this many arms, the least weight that `tracking` gives is still two whole buckets.
MOST_PUBLISHED_ARMS = 100
# Every range repeats its arm's payload in the flags document, so their number is bounded.
RANGES_PER_ARM = 6

Ranges: TypeAlias = Sequence[tuple[int, int]]
"""All the buckets in order, as runs: each run's end and its arm. Rounds store this form."""
_Runs: TypeAlias = list[list[int]]
"""The same while they are being changed: each one's size, and its arm."""


def arm_at(ranges: Ranges, bucket: int) -> int:
    return ranges[bisect_right(ranges, bucket, key=itemgetter(0))][1]


def spans(ranges: Ranges) -> list[tuple[int, int, int]]:
    """Each range's start, end and arm."""
    return [(start, end, arm) for (start, _), (end, arm) in pairwise([(0, 0), *ranges])]


def weights_of(ranges: Ranges, arms: int) -> list[float]:
    """The chance of each arm that the ranges really give."""
    held = _held([[end - start, arm] for start, end, arm in spans(ranges)], arms)
    return [count / BUCKETS for count in held]


def shared_out(weights: Sequence[float], before: Ranges = ()) -> list[tuple[int, int]]:
    """Ranges that give these weights as nearly as whole buckets can.

    A bucket moves only from an arm that has too many to one that has too few, and no fewer could
    move. The exception is that the smallest ranges join their neighbours when there are too many.
    """
    wanted, arms = _whole_buckets(weights), len(weights)
    runs = [[end - start, arm] for start, end, arm in spans(before)]
    runs = runs or [[size, arm] for arm, size in enumerate(wanted) if size]
    # Handing over adds fewer ranges than there are arms.
    while len(runs) > (RANGES_PER_ARM - 1) * arms:
        smallest = min(range(len(runs)), key=lambda place: runs[place][0])
        runs[smallest][1] = runs[smallest - 1 if smallest else 1][1]
        runs = _joined(runs)
    spare = [held - count for held, count in zip(_held(runs, arms), wanted, strict=True)]
    _shift_borders(runs, spare)
    runs = _joined(_hand_over(runs, spare))
    return list(zip(accumulate(size for size, _ in runs), (arm for _, arm in runs), strict=True))


def _whole_buckets(weights: Sequence[float]) -> list[int]:
    """An arm that has any weight gets a bucket, and one that has none gets none."""
    total = math.fsum(weights)
    exact = [BUCKETS * weight / total for weight in weights]
    counts = [max(round(share), 1) if share else 0 for share in exact]
    while error := BUCKETS - sum(counts):
        step = 1 if error > 0 else -1
        free = (arm for arm, count in enumerate(counts) if count and count + step)
        counts[max(free, key=lambda arm: step * (exact[arm] - counts[arm]))] += step
    return counts


def _held(runs: _Runs, arms: int) -> list[int]:
    held = [0] * arms
    for size, arm in runs:
        held[arm] += size
    return held


def _shift_borders(runs: _Runs, spare: list[int]) -> None:
    """Move what can move between neighbours, which makes no new range."""
    for place in sorted(range(len(runs)), key=lambda place: runs[place][0]):
        giver = runs[place]
        for taker in runs[max(place - 1, 0) : place + 2]:
            if (moved := min(giver[0], spare[giver[1]], -spare[taker[1]])) > 0:
                giver[0], taker[0] = giver[0] - moved, taker[0] + moved
                spare[giver[1]] -= moved
                spare[taker[1]] += moved


def _hand_over(runs: _Runs, spare: list[int]) -> _Runs:
    """Move the rest. An arm gives up its smallest ranges first."""
    takers = [arm for arm, count in enumerate(spare) if count < 0]
    pieces = [[run] for run in runs]
    for own in sorted(pieces, key=lambda own: own[0][0]):
        giver = own[0]
        while giver[0] and spare[giver[1]] > 0:
            moved = min(giver[0], spare[giver[1]], -spare[takers[-1]])
            own.append([moved, takers[-1]])
            giver[0] -= moved
            spare[giver[1]] -= moved
            spare[takers[-1]] += moved
            if not spare[takers[-1]]:
                takers.pop()
    return [run for own in pieces for run in own]


def _joined(runs: _Runs) -> _Runs:
    alike = groupby((run for run in runs if run[0]), key=itemgetter(1))
    return [[sum(size for size, _ in group), arm] for arm, group in alike]
