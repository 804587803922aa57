"""What a round records when it opens, and when the next one is due."""

from dataclasses import dataclass

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.allocation.open_windows import OpenWindows, foreseen
from trackstop.kinds.comparison.allocation.weights import (
    Needs,
    allocate,
    likely_best,
    normalized,
    target_weights,
)
from trackstop.kinds.comparison.evidence.scales import fewest_per_arm
from trackstop.kinds.comparison.look import Look
from trackstop.stats.covariates.fit import round_slope
from trackstop.stats.data.table import ROUND_GROWTH, Certificates, Table, round_size
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, Bundle, quiet, row_sums

# Every round keeps this much of the equal split, so that each arm in play can be drawn. Bets on
# the assignment gain less from an arm that is seldom drawn, and keep the second share.
EVEN_SHARE = {False: 0.02, True: 0.2}
# When other arms come into play or leave it, a round ends as soon as enrolment has grown by this
# share. So that the table stays small, the share is larger beyond twenty arms.
EARLY_END = 0.002


@dataclass(frozen=True)
class Opening(Bundle):
    """Everything that is fixed before a round's first unit is drawn."""

    weights: Array
    line: Array
    """As in `Rounds.lines`."""
    certificates: tuple[Certificates, ...]


@quiet
def opening(
    design: Design,
    table: Table,
    look: Look,
    needs: Needs,
    pending: Array,
    size: Array,
    windows: OpenWindows | None = None,
) -> Opening:
    """For a round that is expected to take so many units."""
    weights = _weights(design, needs, pending, size, windows)
    verdicts = look.reward, *look.guards
    certificates = tuple(each.certificates(~needs.active) for each in verdicts)
    return Opening(weights, _line(design, table), certificates)


def round_end(design: Design, enrolled_before: Array) -> Array:
    return enrolled_before + round_size(len(design.arms), enrolled_before)


def may_end_early(design: Design, enrolled: Array, enrolled_before: Array) -> Array:
    """Whether a round that has the wrong arms in play may give way to the next."""
    growth = 0 if design.stopper.as_published else EARLY_END * max(len(design.arms) / 20, 1)
    return enrolled >= enrolled_before * (1 + growth)


def _weights(
    design: Design, needs: Needs, pending: Array, size: Array, windows: OpenWindows | None
) -> Array:
    rule, even = design.sampler, normalized(needs.active)
    if rule.even:
        return even
    if windows is not None:
        needs, pending = foreseen(design, needs, pending, windows)
    fewest = max(map(fewest_per_arm, design.tests))
    if rule.earns:
        lacking = np.maximum(fewest - needs.estimates.counts - pending, 0) * needs.active
        forced = lacking / np.maximum(row_sums(lacking), size[:, None])
        return normalized(
            forced + np.maximum(1 - row_sums(forced), 1e-9) * likely_best(design, needs)
        )
    target = target_weights(design, needs) if rule.tracks else 1.0 * needs.active
    # A rule needs chance only to round its shares, so a fixed seed keeps the weights pure.
    random, count = np.random.default_rng(0), np.ceil(size).astype(np.int64)
    drawn = allocate(design, needs, target, pending, count, lambda: random, fewest=fewest)
    share = EVEN_SHARE[design.stopper.allows_drift]
    weights = (1 - share) * normalized(drawn) + share * even
    if windows is not None:
        # An arm whose claims only wait for its windows to close needs no more bets.
        wanted = needs.claims.arms(needs.claims.needed, len(design.arms)) | (needs.reserved > 0)
        wanted &= needs.active
        betting = np.where(wanted.any(axis=1, keepdims=True), normalized(wanted), even)
        weights += (share - EVEN_SHARE[False]) * (betting - even)
    return weights


def _line(design: Design, table: Table) -> Array:
    """The prediction against which bets on the round's rewards are placed."""
    reward, line = table.measures[0], np.zeros((len(table.disabled), 3))
    line[:, 0] = _recent_level(reward.cells) if design.stopper.allows_drift else np.nan
    if design.stopper.allows_drift and design.covariate and reward.pairs:
        low, high = design.reward.support
        line[:, 1] = round_slope(design.covariate, high - low, reward.pairs)
        line[:, 2] = np.nan_to_num(_recent_level(reward.pairs.covariates))
    return line


def _recent_level(cells: Totals) -> Array:
    """The mean of about the latest tenth of the values, or NaN if there are none."""
    counts, sums = cells.counts.sum(axis=2), np.vecdot(cells.counts, cells.means)
    later = counts[:, ::-1].cumsum(axis=1)[:, ::-1] - counts
    recent = later <= ROUND_GROWTH * counts.sum(axis=1, keepdims=True)
    known = (counts * recent).sum(axis=1)
    return np.where(known > 0, (sums * recent).sum(axis=1) / (known + TINY), np.nan)
