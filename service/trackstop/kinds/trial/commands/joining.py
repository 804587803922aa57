"""Which cohort a patient belongs to, when the caller and not the trial has chosen the dose.

Every way of entering patients asks here, so that all of them give the same cohorts.
"""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from trackstop.kinds.trial.running.roster import Roster, cohort_of


def cohort_joined(roster: Roster, arm: int, newcomers: int) -> int | None:
    """The last cohort, if it is at this dose and short of its size. None means a new one.

    A cohort that was posted whole takes newcomers only if they all fit. Extra patients at lower
    doses do not end a cohort that has had no toxicity.
    """
    if roster.stages:
        return roster.stages[-1].cohort
    level, passed = roster.doses.levels[arm], False
    for number in sorted(roster.cohorts, reverse=True):
        members, mark = roster.members(number), roster.marks.get(number)
        if not members or mark in ("backfill", "aside"):
            continue
        if mark == "close" or len(members) >= roster.protocol.cohort_size:
            return None
        if members[-1].arm == arm:
            needed = newcomers if mark == "cohort" else 1
            is_over = passed and any(subject.reward for subject in members)
            fits = len(members) + needed <= _planned_size(roster, number, level)
            return number if fits and not is_over else None
        if mark or roster.level(members[-1]) > level or roster.was_asked(members[-1]):
            return None
        passed = True
    return None


def newcomers_in_turn(doses: Iterable[object]) -> list[int]:
    """For each of a request's new patients, how many in a row have that dose, from them on."""
    return [count for _, run in groupby(doses) for count in range(len(list(run)), 0, -1)]


def _planned_size(roster: Roster, number: int, level: int) -> int:
    before = [roster.level(each) for each in roster.enrolled() if cohort_of(each) < number]
    counts = np.bincount(np.array(before, dtype=int), minlength=roster.protocol.doses)
    return int(roster.protocol.size(counts[None], np.array([level]))[0])
