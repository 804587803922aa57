"""Do the arms' counts fit the split that was intended? No test repairs lost or added units."""

from collections import defaultdict

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks.surprise import is_surprising, shares_in_turn
from trackstop.kinds.comparison.concern import Concern
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Origins, Source, Table
from trackstop.stats.numerics.arrays import TINY, Array

CONCERN = Concern(
    Doubt.SAMPLE_RATIO_MISMATCH,
    "The arms' counts do not fit the intended split, so an arm may have lost or gained units",
    "Find where that happens, and send the right data. If you meant the split to be uneven, give "
    "its shares as split",
)


def misfit(design: Design, table: Table) -> str | None:
    """For one run: where the counts do not fit, in words, or None if they do."""
    origins = table.origins
    if origins is None or not design.goal.compares_arms:
        return None
    units, source = table.rounds.units[0] * ~table.disabled[0], table.rounds.source[0]
    if design.stopper.allows_drift and _voids_are_uneven(
        units, origins.voided * ~table.disabled[0]
    ):
        return "the voided assignments"
    foreign = units * (source >= Source.BY_ARM)[:, None]
    if (foreign.sum(axis=0) <= origins.answered).all():
        # They all answer our own assignments, and any that lack an answer count as missing.
        return None
    groups = _groups(design, table, origins, foreign)
    counts, low, high = (np.array(each) for each in zip(*groups.values(), strict=True))
    # The false alarms go in five equal parts to the voids, and to too many and too few units in
    # the keys one by one and in all the data at once.
    shares = np.append(shares_in_turn(len(counts)), 1)[:, None] / (5 * counts.shape[1])
    counts, low, high = (np.vstack([each, each.sum(axis=0)]) for each in (counts, low, high))
    size = counts.sum(axis=1, keepdims=True) + TINY
    too_many = is_surprising(counts - high, high * np.maximum(1 - high / size, 0), shares)
    too_few = is_surprising(low - counts, low * (1 - low / size), shares)
    failed = np.flatnonzero((too_many | too_few).any(axis=1))
    return [*groups, "all the data together"][failed[0]] if len(failed) else None


def _groups(design: Design, table: Table, origins: Origins, units: Array) -> dict[str, Array]:
    """For each key: its counts, and the least and most that each arm was expected to have.

    Outcomes by arm may come in any order, so they are judged together. So are the keys and files
    that hold a single arm.
    """
    declared = None
    if design.split is not None:
        declared = np.array([design.split.get(name, 0.0) for name in design.names])
    parts: defaultdict[tuple[str, bytes | None, bool], Array] = defaultdict(float)
    by_key: defaultdict[str, Array] = defaultdict(float)
    for report in origins.reports:
        by_key[report.key] = by_key[report.key] + units[report.round]
    for report in origins.reports:
        weights = table.rounds.weights[0, report.round]
        named = bool(weights.any())
        split = weights if named else report.split
        alone = not named and np.count_nonzero(by_key[report.key]) < 2
        place = "the keys and files of one arm each" if alone else f"“{report.key}”"
        part = place, None if split is None else split.tobytes(), named
        parts[part] = parts[part] + units[report.round]
    by_arm = units[table.rounds.source[0] == Source.BY_ARM].sum(axis=0)
    parts["the outcomes posted by arm", None, False] = by_arm
    groups: defaultdict[str, Array] = defaultdict(float)
    for (place, own, named), counts in parts.items():
        split = declared if own is None else np.frombuffer(own)
        # A sender who names no round may have left an arm out on purpose.
        present = ~table.disabled[0] if named else counts > 0
        options = (origins.published if split is None else split[None]) * present
        expected = counts.sum() * options / (options.sum(axis=1, keepdims=True) + TINY)
        groups[place] = groups[place] + np.array([counts, expected.min(0), expected.max(0)])
    return groups


def _voids_are_uneven(units: Array, voided: Array) -> bool:
    """Bets on the random assignment need the voids to ignore the arm."""
    drawn = units.sum(axis=0) + voided
    share, voids = drawn / (drawn.sum() + TINY), voided.sum()
    excess, variance = voided - voids * share, voids * share * (1 - share)
    return bool(is_surprising(excess, variance, 1 / (5 * len(voided))).any())
