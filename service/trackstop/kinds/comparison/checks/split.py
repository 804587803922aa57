"""Do the arms' counts fit the split that was intended? No test repairs lost or added units."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from trackstop.design.model import Design
from trackstop.kinds.comparison.checks.surprise import is_surprising, is_too_far, shares_in_turn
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
CURE_FOR_EXPOSURES = (
    "Look for an arm that redirects, reloads or fails before its exposure is sent, and read GET "
    "/v1/events for exposures that did not count. Then start a phase with redraw"
)
# The false alarms go in equal parts to the service's own units, to the mixture of rounds, and to
# too many and too few units in the keys one by one and in all the data at once.
TESTS = 6
# A count's variance is taken to be this much more than the count, which may be small by chance.
STEADYING = 10
TOGETHER, EXPOSURES = "all the data together", "the exposures"


class _Part(NamedTuple):
    """Counts that were meant to follow one split, or a mixture of several."""

    place: str
    counts: Array
    options: Array
    """Each row is a split."""


def misfit(design: Design, table: Table) -> str | None:
    """For one run: where the counts do not fit, in words, or None if they do."""
    origins = table.origins
    if origins is None or not design.goal.compares_arms:
        return None
    units, source = table.rounds.units[0] * ~table.disabled[0], table.rounds.source[0]
    # Where exposures are sent, too many of them, too few and the voids share one part.
    share = 1 / (TESTS * len(design.arms) * (3 if design.is_fed else 1))
    if design.is_fed and _exposures_are_uneven(table, share):
        return EXPOSURES
    if design.stopper.allows_drift and _voids_are_uneven(
        units, origins.voided * ~table.disabled[0], share
    ):
        return "the voided assignments"
    foreign = units * (source >= Source.BY_ARM)[:, None]
    if (foreign.sum(axis=0) <= origins.answered).all():
        # They all answer our own assignments, and any that lack an answer count as missing.
        return None
    parts = _parts(design, table, origins, foreign)
    groups = _groups(parts)
    counts, low, high = (np.array(each) for each in zip(*groups.values(), strict=True))
    shares = np.append(shares_in_turn(len(counts)), 1)[:, None] / (TESTS * counts.shape[1])
    counts, low, high = (np.vstack([each, each.sum(axis=0)]) for each in (counts, low, high))
    size = counts.sum(axis=1, keepdims=True) + TINY
    too_many = is_surprising(counts - high, high * np.maximum(1 - high / size, 0), shares)
    too_few = is_surprising(low - counts, low * (1 - low / size), shares)
    failed = np.flatnonzero((too_many | too_few).any(axis=1))
    if len(failed):
        return [*groups, TOGETHER][int(failed[0])]
    return TOGETHER if _fit_no_mixture(parts) else None


def _parts(design: Design, table: Table, origins: Origins, units: Array) -> list[_Part]:
    """Outcomes by arm may come in any order, so they are judged together. So are the keys and
    files that hold a single arm."""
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
        named = named or report.is_synced
        alone = not named and np.count_nonzero(by_key[report.key]) < 2
        place = "the keys and files of one arm each" if alone else f"“{report.key}”"
        part = place, None if split is None else split.tobytes(), named
        parts[part] = parts[part] + units[report.round]
    by_arm = units[table.rounds.source[0] == Source.BY_ARM].sum(axis=0)
    parts["the outcomes posted by arm", None, False] = by_arm
    found = []
    for (place, own, named), counts in parts.items():
        split = declared if own is None else np.frombuffer(own)
        # A sender who names no round may have left an arm out on purpose. A warehouse has not.
        present = ~table.disabled[0] if named else counts > 0
        options = (origins.published if split is None else split[None]) * present
        found.append(_Part(place, counts, options / (options.sum(axis=1, keepdims=True) + TINY)))
    return found


def _groups(parts: list[_Part]) -> dict[str, Array]:
    """For each place: its counts, and the least and most that each arm was expected to have."""
    groups: defaultdict[str, Array] = defaultdict(float)
    for place, counts, options in parts:
        expected = counts.sum() * options
        groups[place] = groups[place] + np.array([counts, expected.min(0), expected.max(0)])
    return groups


def _fit_no_mixture(parts: list[_Part]) -> bool:
    """Among three or more arms, each count can be possible though no one mixture gives them all."""
    alike: defaultdict[bytes, list[_Part]] = defaultdict(list)
    for part in parts:
        if len(part.options) > 1 and np.count_nonzero(part.counts) > 2:
            alike[(part.counts > 0).tobytes()].append(part)
    for some, share in zip(alike.values(), shares_in_turn(len(alike)), strict=True):
        counts = np.sum([part.counts for part in some], axis=0)
        errors = np.sqrt(counts + STEADYING)
        _, distance = nnls((some[0].options / errors).T, counts / errors)
        if is_too_far(distance**2, int(np.count_nonzero(counts)) - 1, counts.sum(), share / TESTS):
            return True
    return False


def exposure_counts(table: Table) -> tuple[Array, Array, Array]:
    """For one run: each arm's exposures, how many its weights should have given, and the variance.

    The first row leaves the excluded units out, and the second has them in. The counts may fit in
    either way: bots can be what upset them, and exclusions that do raise a question of their own.
    """
    reward = table.measures[0]
    weights = table.rounds.weights[0] * ~table.disabled[0]
    chances = weights / (weights.sum(axis=1, keepdims=True) + TINY)
    counts = np.stack([table.rounds.units[0]] * 2)
    if reward.with_excluded is not None:
        counts[1] += (reward.with_excluded.counts - reward.cells.counts)[0]
    counts *= (table.rounds.source[0] == Source.DRAWN)[:, None] & (weights > 0)
    expected = counts.sum(axis=2, keepdims=True) * chances
    return counts.sum(axis=1), expected.sum(axis=1), (expected * (1 - chances)).sum(axis=1)


def _exposures_are_uneven(table: Table, share: float) -> bool:
    """An SDK's draws reach the service only if they are sent, and one arm may lose more of them."""
    counts, expected, variance = exposure_counts(table)
    return bool(is_surprising(np.abs(counts - expected), variance, share).any(axis=1).all())


def _voids_are_uneven(units: Array, voided: Array, alarms: float) -> bool:
    """Bets on the random assignment need the voids to ignore the arm."""
    drawn = units.sum(axis=0) + voided
    share, voids = drawn / (drawn.sum() + TINY), voided.sum()
    excess, variance = voided - voids * share, voids * share * (1 - share)
    return bool(is_surprising(excess, variance, alarms).any())
