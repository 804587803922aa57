"""Units that an SDK draws into a second arm, as it may on a device that has not seen the first.

It can happen only when the weights move, so they are held still while it is common. That only
saves visitors: `readings/crossed.py` keeps the answer safe at any share.
"""

from collections.abc import Iterator

import numpy as np

from trackstop.experiments.ledger.progress import Progress, Syncs
from trackstop.experiments.schemas.replies import Notice
from trackstop.stats.numerics.arrays import Array

LARGEST_SHARE = 0.02
_NO_SYNCS = Syncs()


def is_common(progress: Progress) -> bool:
    crossed, units = _counts(progress)
    return crossed > LARGEST_SHARE * units


def _counts(progress: Progress) -> tuple[int, int]:
    """The units that have seen a second arm, and all the units, with those of a warehouse."""
    syncs = progress.syncs or _NO_SYNCS
    return progress.crossed + syncs.crossed, progress.assignments + syncs.units


def held_still(before: Array, wanted: Array) -> Array:
    """Arms still leave and come back, and the others keep their proportions."""
    kept = np.where(wanted > 0, np.where(before > 0, before, wanted), 0)
    return kept / kept.sum()


def warnings(progress: Progress) -> Iterator[Notice]:
    if any(each.code == "units_change_arms" for each in progress.finding.warnings):
        return
    # One sync can bring a whole test and its stop, so a warehouse's warning outlasts the stop.
    if is_common(progress) and (progress.stop is None or progress.syncs):
        crossed, units = _counts(progress)
        effect = "the arms look more alike than they are, any margin has shrunk to match"
        effect += ", and the weights have stopped moving" * (progress.stop is None)
        yield Notice(
            code="units_change_arms",
            message=f"{crossed:,} of {units:,} units have been shown a "
            f"second arm, which is over {LARGEST_SHARE:.0%}, so {effect}. "
            "Each counts for its first arm. Turn on the SDK's sticky bucketing, with a store that "
            "all of a visitor's devices share.",
        )
