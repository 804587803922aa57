"""What simulated units bring beside their reward: guardrails' values and a covariate."""

from dataclasses import replace

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.simulation.sums import Batch
from trackstop.simulation.scenario import World
from trackstop.stats.covariates.pairs import Covariate, Pairs
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import Array


def drawn_for(
    design: Design, world: World, random: np.random.Generator, batch: Batch, shift: float
) -> Batch:
    """The batch, whose counts are given, with its outcomes."""

    def draw(source: World, counts: Array, shift: float) -> Batch:
        if counts.all():
            sums, deviations = source.draw(random, batch.arm, counts, shift)
        else:
            sums, deviations = np.multiply(
                source.draw(random, batch.arm, np.maximum(counts, 1), shift), counts > 0
            )
        return replace(batch, counts=counts, sums=sums, deviations=deviations)

    sides = tuple(draw(each, batch.counts, 0) for each in world.guards) if design.guardrails else ()
    if design.covariate is None:
        return replace(draw(world, batch.counts, shift), sides=sides)
    strata = world.strata(shift)
    high = draw(strata.high, random.binomial(batch.counts, strata.share), shift)
    low = draw(strata.low, batch.counts - high.counts, shift)
    gap = high.sums / np.maximum(high.counts, 1) - low.sums / np.maximum(low.counts, 1)
    between = gap**2 * high.counts * low.counts / batch.counts
    deviations = high.deviations + low.deviations + between
    return replace(batch, sums=high.sums + low.sums, deviations=deviations, sides=(*sides, high))


def pairs_of(covariate: Covariate, everyone: Totals, high: Totals) -> Pairs:
    """From the rewards of all units, and of those whose covariate is high."""
    width, share = covariate.high - covariate.low, high.counts / np.maximum(everyone.counts, 1)
    covariates = Totals(
        everyone.counts, covariate.low + width * share, width**2 * share * (1 - share)
    )
    return Pairs(covariates, everyone, width * share * (high.means - everyone.means))
