"""Keeps the decisions after a trial's settled cohorts, so that they are worked out only once.

They are kept for the whole process, so a reader, or a writer that has to load the trial again,
gains from them too. A replay checks each against the records, so a stale one is never used.
"""

from trackstop.experiments.records.cache import Cache
from trackstop.kinds.trial.dosing.cohorts import Course
from trackstop.kinds.trial.dosing.history import Turn
from trackstop.kinds.trial.dosing.protocol import Protocol
from trackstop.kinds.trial.dosing.replay import replay
from trackstop.kinds.trial.dosing.standing import Standing

# About the bytes that a turn takes, and what each dose adds to it.
TURN_BYTES, DOSE_BYTES = 3000, 80

_kept: Cache[tuple[object, ...], tuple[Turn, ...]] = Cache(32 * 2**20)


def kept_replay(experiment: int, protocol: Protocol, course: Course) -> Standing:
    key = experiment, protocol, *course.earlier
    turns = list(_kept.get(key) or ())
    standing = replay(protocol, course, turns)
    _kept.put(key, tuple(turns), len(turns) * (TURN_BYTES + DOSE_BYTES * protocol.doses))
    return standing
