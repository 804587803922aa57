"""How often the intervals of segments and ratios ever miss, and how often `differs` fires.

Each world is looked at after each round. Its weights follow the data, unless the effect differs.
Its baseline swings and its mix of segments shifts, unless it is steady. The true value of an effect
is that of the rounds so far, each with the weight that the estimate gives it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from benchmarks.measure import options, percent, table
from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.comparison.evidence.within_rounds import evidence_of
from trackstop.kinds.comparison.ratios import shapes_of
from trackstop.stats.breakdown.differing import differing_arms, evidence_of_differing
from trackstop.stats.breakdown.effects import effects
from trackstop.stats.breakdown.matched import Law, matched
from trackstop.stats.breakdown.ratios import linearised
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.covariates.pairs import Pairs
from trackstop.stats.data.table import Measure, Table
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, quiet

DELTA = 0.05
FIRST_ROUND, GROWTH, CAP, ORDER = 600, 0.2, 2000, 50


@dataclass(frozen=True)
class World:
    rates: tuple[float, ...] = (0.02, 0.05, 0.1)
    """Each segment's conversion rate in the reference."""
    lifts: tuple = (0, 0, 0)
    """Each arm's lift in conversion: one number, or one for each segment."""
    gaps: tuple[float, ...] = (0, 0, 0)
    """What each arm adds to every segment's rate."""
    sizes: tuple = (0, 0, 0)
    """Each arm's lift in the value of an order."""
    kind: str = "conversion"
    """Or `revenue`, or `ratio` for revenue per order."""
    spread: float = 0.8
    """The standard deviation of the logarithm of an order's value."""
    swing: float = 0.5
    fades: bool = False
    visitors: int = 200_000
    floor: float = 0.05
    """The least weight of an arm. At 1 / arms, the split is equal."""


NULLS = {
    "No effect, steady": World(swing=0),
    "No effect": World(),
    "The same lift": World(lifts=(0, 0.3, -0.2)),
    "The same difference": World(gaps=(0, 0.015, -0.005)),
    "The same lift, which fades": World(lifts=(0, 0.8, 0.4), fades=True),
    "20 segments, from 0.2% to 20%": World(
        tuple(np.geomspace(0.2, 0.002, 20)), (0, 0.1), (0, 0), (0, 0)
    ),
    "Revenue, no effect": World(kind="revenue"),
    "Revenue, the same lift": World(lifts=(0, 0.3, 0), kind="revenue"),
    "Order value, equal, with unequal conversion": World(lifts=(0, 0.5, -0.3), kind="ratio"),
    "Order value, equal, with a long tail": World(kind="ratio", spread=1.3),
    "Order value, the same lift": World(sizes=(0, 0.2, -0.1), kind="ratio"),
}
EVEN = World(lifts=(0, 0), gaps=(0, 0), sizes=(0, 0), floor=0.5)
REAL = {
    "+20% in the segment at 5%": replace(EVEN, lifts=(0, (0, 0.2, 0))),
    "−50% in the segment at 2%": replace(EVEN, lifts=(0, (-0.5, 0, 0))),
    "−100% there, with 20,000 visitors": replace(EVEN, lifts=(0, (-1, 0, 0)), visitors=20_000),
    "Order value +30% in the segment at 10%": replace(EVEN, sizes=(0, (0, 0, 0.3)), kind="ratio"),
}
RATIOS = {
    "Equal, steady": World(kind="ratio", swing=0),
    "Equal, steady, with a long tail": World(kind="ratio", swing=0, spread=1.3),
    "Equal, with unequal conversion": World(lifts=(0, 0.5, -0.3), kind="ratio"),
    "Unequal": World(lifts=(0, 0.2, 0), sizes=(0, 0.2, -0.1), kind="ratio"),
    "Unequal, and 0.3% convert": World((0.003,), (0, 0.2, 0), sizes=(0, 0.2, -0.1), kind="ratio"),
}


class Data(NamedTuple):
    """Shaped (..., runs, segments, rounds, arms)."""

    sums: np.ndarray
    """The count, and the sums of y, y², x, x² and xy: the reward, and the orders."""
    truth: np.ndarray
    """The true means of y and x."""

    def parts(self) -> Pairs:
        counts = self.sums[0]
        y, yy, x, xx, xy = self.sums[1:] / np.maximum(counts, 1)
        above, below = (Totals(counts, m, np.maximum(s - m**2, 0)) for m, s in ((y, yy), (x, xx)))
        return Pairs(below, above, xy - x * y)

    def true_levels(self, is_ratio: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each arm's, and the reference's in the same rounds."""
        counts = self.sums[0]
        weights = counts * counts[..., :1] / (counts + counts[..., :1] + TINY)
        sides = ((weights * each).sum(axis=-2) for each in (self.truth, self.truth[..., :1]))
        arm, base = (y / (x if is_ratio else weights.sum(axis=-2)) for y, x in sides)
        return arm, base


def looks(world: World, runs: int, random: np.random.Generator) -> Iterator[Data]:
    """The data after each round."""
    segments, arms, seen = len(world.rates), len(world.lifts), 0
    data = Data(np.zeros((6, runs, segments, 0, arms)), np.zeros((2, runs, segments, 0, arms)))
    lifts, sizes = (
        np.array([np.broadcast_to(each, segments) for each in by_arm]).T
        for by_arm in (world.lifts, world.sizes)
    )
    while seen < world.visitors:
        size = min(max(FIRST_ROUND, round(GROWTH * seen)), world.visitors - seen)
        time, seen = (seen + size / 2) / world.visitors, seen + size
        level = 1 + world.swing * np.cos(9 * np.sqrt(time))
        mix = np.exp(world.swing * (2 * time - 1) * np.linspace(-3, 3, segments))
        shares = (mix / mix.sum())[:, None] * _weights(data, world.floor, random)[:, None]
        counts = random.multinomial(size, shares.reshape(runs, -1)).reshape(shares.shape)
        lift = lifts * (1 - time) if world.fades else lifts
        rates = level * np.array(world.rates)[:, None] * (1 + lift) + world.gaps + 0 * counts
        values = ORDER * (2 - level) * (1 + sizes) + 0 * counts
        latest = _outcomes(world, counts, rates, values, random)
        data = Data(
            *(np.concatenate([a, b[..., None, :]], -2) for a, b in zip(data, latest, strict=True))
        )
        yield data


def _weights(data: Data, floor: float, random: np.random.Generator) -> np.ndarray:
    """Thompson sampling on the plain means, above a floor."""
    counts, total, squares = data.sums[:3].sum(axis=(2, 3)) + 1
    draws = random.normal(total / counts, np.sqrt(squares) / counts, (20, *counts.shape))
    wins = (draws == draws.max(axis=-1, keepdims=True)).mean(axis=0)
    return floor + (1 - floor * counts.shape[1]) * wins


def _outcomes(world, counts, rates, values, random) -> Data:
    """A buyer places 1.5 orders on average, all of one lognormal value."""
    buyers = random.binomial(counts, rates)
    if world.kind == "conversion":
        return Data(np.array([counts, *[buyers] * 5], dtype=float), np.array([rates, rates]))
    cells = np.repeat(np.arange(buyers.size), buyers.ravel())
    x = 1 + random.poisson(0.5, len(cells))
    y = (
        x
        * values.ravel()[cells]
        * random.lognormal(-(world.spread**2) / 2, world.spread, len(cells))
    )
    y = np.minimum(y, CAP) if world.kind == "revenue" else y
    sums = (np.bincount(cells, each, buyers.size) for each in (y, y * y, x, x * x, x * y))
    sums = np.array([counts, *(each.reshape(counts.shape) for each in sums)])
    return Data(sums, 1.5 * np.array([rates * values, rates]))


def _cells(world: World, parts: Pairs) -> tuple[Totals, Law]:
    """With the law that the service gives such a series."""
    whole = parts.rewards.over_rounds()[..., None, :]
    if world.kind == "conversion":
        return parts.rewards, Law(0, 1, variance=whole.means * (1 - whole.means))
    if world.kind == "revenue":
        return parts.rewards, Law(0, CAP)
    everyone = whole.pooled()
    lean = np.maximum(everyone.variances / (everyone.means**2 + TINY), 1)
    return linearised(parts, 0)[0], Law(lean=lean, fewest=1000)


@quiet
def by_segment(world: World, runs: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    """For each run: whether each thing ever happened."""
    ever = {name: np.zeros(runs, dtype=bool) for name in ("difference", "lift", "plain", "differs")}
    alpha = DELTA / (len(world.rates) * (len(world.lifts) - 1))
    for data in looks(world, runs, random):
        cells, law = _cells(world, data.parts())
        pairs, (arm, base) = matched(cells, 0, law), data.true_levels(world.kind == "ratio")
        difference, lift = effects(pairs, law, alpha)
        means = cells.over_rounds().means
        plain = means - means[..., :1] - difference.estimate
        for name, found, truth in (
            ("difference", difference, arm - base),
            ("lift", lift, arm / base - 1),
            ("plain", difference, arm - base - plain),
        ):
            ever[name] |= ((truth < found.low) | (truth > found.high + 1e-12)).any(axis=(1, 2))
        ever["differs"] |= differing_arms(evidence_of_differing(pairs), DELTA).any(axis=1)
    return ever | {"shown": np.isfinite(difference.low[..., 1:]).mean(axis=(1, 2))}


@quiet
def overall_ratio(world: World, runs: int, random: np.random.Generator) -> np.ndarray:
    """For each run: whether a ratio's interval in the experiment ever missed, which is also when a
    guardrail whose margin is exactly used up would have been called safe."""
    arms, missed = len(world.lifts), np.zeros(runs, dtype=bool)
    part = Design(
        arms=[*map(str, range(arms))], reward={"family": "bounded", "low": 0, "high": 1e6}
    )
    metrics = [{"name": "orders"}, {"name": "value", "ratio": ["reward", "orders"]}]
    test = Design(arms=part.arms, metrics=metrics, delta=DELTA).measures[1]
    run, arm = np.repeat(np.arange(runs), arms - 1), np.tile(np.arange(1, arms), runs)
    for data in looks(replace(world, rates=world.rates[-1:]), runs, random):
        parts, blank = (
            data.parts()[:, 0],
            Table.empty(runs, data.sums.shape[-2], arms, 1, paired=False),
        )
        measure = blank.measures[0].holding(linearised(parts, 0)[0])
        both = [(part, measure.holding(each)) for each in (parts.rewards, parts.covariates)]
        measure: Measure = replace(measure, shapes=shapes_of(both, measure.totals.counts))
        scales, truth = Judge(test, blank, measure).scales, np.subtract(*data.true_levels(True))
        is_shown = np.minimum(*(measure.totals.counts[run, each] for each in (arm, 0))) >= 1000
        for sign in (1.0, -1.0):
            claims = Claims(run, arm, 0 * arm, True, sign, -sign, sign * truth[run, 0, arm])
            evidence = evidence_of(test, scales.score(claims, arm[:, None]))
            missed[run[is_shown & (evidence >= np.log(2 * (arms - 1) / DELTA))]] = True
    return missed


def main() -> None:
    args = options(__doc__, runs=500, growth=None).parse_args()
    random = np.random.default_rng(args.seed)

    def rows(worlds: dict[str, World], *columns: str) -> Iterator[list[str]]:
        for name, world in worlds.items():
            found = by_segment(world, args.runs, random)
            yield [name, *(percent(found[column]) for column in columns)]

    header = ["A difference missed", "A lift missed", "`differs`"]
    table(
        ["World", *header, "Plain means missed", "Intervals shown at the end"],
        rows(NULLS, "difference", "lift", "differs", "plain", "shown"),
    )
    table(["The effect differs", *header], rows(REAL, "difference", "lift", "differs"))
    table(
        ["Order value, all visitors", "A difference missed"],
        ([name, percent(overall_ratio(each, args.runs, random))] for name, each in RATIOS.items()),
    )


if __name__ == "__main__":
    main()
