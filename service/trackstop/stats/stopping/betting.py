"""A rule that stays valid when the baseline moves, by betting on the random assignment."""

from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np

from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset, Draws
from trackstop.stats.data.levels import levelled
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.families.bounded import two_points, unit_scale
from trackstop.stats.goals.base import Goal
from trackstop.stats.numerics.arrays import TINY, Array
from trackstop.stats.numerics.logsums import NEGLIGIBLE, chunks, mix
from trackstop.stats.question.question import Question
from trackstop.stats.question.rules import Sampling
from trackstop.stats.stopping.base import StoppingRule
from trackstop.stats.stopping.mixture import witnesses

# No reward may take more than this share of the wealth.
LARGEST_LOSS = 0.9
# Rounds opened before any outcome was known hedge over these levels, on the unit scale.
BLIND_CENTRES = np.array([0.01, 0.15, 0.5, 0.85, 0.99])
RUINED = -1e200


class Betting(StoppingRule):
    """Stop when bets on the randomly assigned arms have won enough. Safe against sales,
    launch spikes and weekly cycles that move every arm at once."""

    rule: Literal["betting"] = "betting"

    allows_drift: ClassVar[bool] = True
    needs_random_arms: ClassVar[bool] = True

    def check(self, sampling: Sampling, arms: int, family: Family, goal: Goal) -> None:
        super().check(sampling, arms, family, goal)
        if not np.isfinite(family.support).all():
            raise ValueError("betting needs rewards with bounds: use bernoulli or bounded")
        if not goal.compares_arms:
            raise ValueError("betting compares arms, so it covers best, top and control only")
        if not sampling.has_weights:
            raise ValueError(
                "betting draws arms from weights: use tracking, thompson, racing or uniform"
            )

    def check_covariate(self, family: Family) -> None:
        """A prediction takes the place of the round's centre."""

    def estimates(self, question: Question, data: Dataset) -> Totals:
        """Each arm's mean at the average level, from a fit of arm effects plus round levels."""
        cells = _draws(data).totals
        (low, high), counts = question.family.support, np.einsum("nrk->nk", cells.counts)
        means = np.clip(levelled(cells, low, np.zeros(counts.shape)), low, high)
        return question.family.estimates(Totals(counts, means, data.totals.variances))

    def weigh(
        self,
        question: Question,
        data: Dataset,
        estimates: Totals,
        claims: Claims,
        statistic: Array,
        floor: float,
    ) -> Array:
        shared = np.log(question.goal.multiplicity(question.arms))
        return self.weigh_pairs(question, data, estimates, claims, floor) - shared

    def inverts_differences(self, question: Question) -> bool:
        """The arms' own intervals assume a fixed baseline, so they are no substitute."""
        return True

    def weigh_pairs(
        self, question: Question, data: Dataset, estimates: Totals, claims: Claims, floor: float
    ) -> Array:
        rounds, arms = _draws(data), witnesses(question, claims, estimates)
        parts = chunks(len(arms), 4 * arms.shape[1] * rounds.centres.shape[1])
        wealth = np.concatenate([_wealth(question, rounds, claims[i], arms[i]) for i in parts])
        return mix(wealth + np.log(question.prior.size_shares))[0]


def _draws(data: Dataset) -> Draws:
    assert data.draws is not None, "a dataset for betting has its draws"
    return data.draws


def _wealth(question: Question, rounds: Draws, claims: Claims, arms: Array) -> Array:
    """A lower bound on the log wealth at each stake, shaped (claims, witnesses, stakes).

    With r the first arm's share of the pair's weight and c the round's centre, a reward x
    multiplies the wealth by 1 + λ(1 − r)(x + ε − c) on the first arm, and by 1 − λr(x − c) on the
    second. Each arm's rewards in a round are replaced by the two values that do worst.
    """
    support = low, high = question.family.support
    sign = np.reshape(claims.first_sign, (-1, 1, 1))
    slack = np.reshape(-claims.offset / (high - low), (-1, 1, 1))
    known = rounds.centres[claims.run, None]
    blind, count = np.isnan(known), known.shape[-1]
    # Each blind round is played once for every hedge; `tally` adds up each hedge's rounds.
    early, hedges = np.flatnonzero(blind.any(axis=(0, 1))), len(BLIND_CENTRES)
    played = np.concatenate([np.arange(count), np.tile(early, hedges)])
    hedge = np.arange(hedges).repeat(len(early))
    tally = np.vstack([np.ones((count, hedges)), np.eye(hedges)[hedge]]).T
    counted = np.concatenate([~blind, blind[..., played[count:]]], axis=-1)
    centres = np.fmin(unit_scale(known, support, sign), 1)[..., played]
    centres[..., count:] = np.where(sign < 0, 1 - BLIND_CENTRES[hedge], BLIND_CENTRES[hedge])

    run = claims.run[:, None, None]
    cells = (run, played, arms[..., None]), (run, played, claims.second[:, None, None])
    mine, theirs = (rounds.weights[cell] for cell in cells)
    rise, fall = theirs / (mine + theirs + TINY), mine / (mine + theirs + TINY)
    # How far a covariate's prediction can stray from the centre, against each of the two arms.
    above: Array = 0.0
    below: Array = 0.0
    if rounds.reach is not None:
        down, up = np.moveaxis(rounds.reach[run, played] / (high - low), -1, 0)
        above, below = np.where(sign > 0, up, down), np.where(sign > 0, down, up)
    limit = LARGEST_LOSS / np.maximum(rise * (centres + above), fall * (1 - centres + below))
    returns, times = np.empty((2, 4, *limit.shape))
    sides = (
        (cells[0], sign, rise, slack - centres - above, above),
        (cells[1], -sign, fall, centres - 1 - below, below),
    )
    for row, (cell, turn, share, worst, stray) in zip((0, 2), sides, strict=True):
        totals = rounds.totals[cell]
        if rounds.reach is not None:
            totals = replace(totals, means=totals.means + turn * stray * (high - low))
        counts = totals.counts * counted
        (touch, chance), share = two_points(totals, support, turn), share * (counts > 0)
        returns[row], times[row] = share * worst, counts * (1 - chance)
        returns[row + 1], times[row + 1] = share * (worst + touch), counts * chance

    sizes = np.array(question.prior.sizes)
    gains = np.empty((len(sizes), *limit.shape))
    for part in chunks(len(sizes), returns.size):
        logs = np.minimum(sizes[part, None, None, None, None], limit) * returns
        np.einsum("sacwr,acwr->scwr", np.log1p(logs, out=logs), times, out=gains[part])
    # A negative slack can make a factor negative, and its logarithm NaN. That bet is then ruined.
    wealth = tally @ np.fmax(gains, RUINED, out=gains).reshape(-1, len(played)).T
    top = wealth.max(axis=0)
    mixed = top + np.log(np.exp(np.maximum(wealth - top, NEGLIGIBLE)).mean(axis=0))
    return mixed.reshape(gains.shape[:-1]).transpose(1, 2, 0).copy()
