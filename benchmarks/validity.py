"""How often each proven rule is wrong where that is easiest: at ties and just past epsilon."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from benchmarks.measure import options, scenario, table
from benchmarks.population import Population
from trackstop.kinds.comparison.look import take_look
from trackstop.kinds.comparison.simulation.sums import Batch, add_to
from trackstop.planning.simulators import simulate
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic
from trackstop.stats.data.table import Source, Table
from trackstop.stats.numerics.arrays import mark

DELTA = 0.1
SIGNIFICANCE = 0.001
# Breaks a tie, so that one answer is strictly wrong, by far less than any run can see.
NUDGE = 1e-9
# A hostile sampler makes the counts uneven, where the default prior is too cautious to be a test.
UNEVEN = {
    "sizes": [0.025 * 2.0**power for power in range(8)],
    "size_weights": [1.0] * 8,
    "splits": [0.0, 0.1, 0.5, 0.9, 1.0],
    "split_weights": [1.0] * 5,
}


@dataclass(frozen=True)
class Rewards:
    """A law of rewards. `gap` is a difference from `level` that a run can see."""

    name: str
    family: dict
    level: float = 0.3
    gap: float = 0.06
    horizon: int = 20_000
    sds: tuple[float, float] | None = None
    """For the first arm, and for the others."""


@dataclass(frozen=True)
class Trap:
    """A goal, and true means (in gaps from the level) at which one claim is only just false."""

    name: str
    kind: str
    means: tuple[float, ...]
    epsilon: bool = False
    direction: str = "maximize"


REWARDS = (
    Rewards("bernoulli", {"family": "bernoulli"}),
    Rewards("bernoulli, rate 0.001", {"family": "bernoulli"}, 0.001, 0.0004, 2_000_000),
    Rewards("poisson", {"family": "poisson"}, 2, 0.2),
    Rewards("exponential", {"family": "exponential"}, 2, 0.3),
    Rewards("gaussian", {"family": "gaussian", "sd": 1}, 5, 0.15),
    Rewards("gaussian, unknown sds 2 and 1", {"family": "gaussian"}, 5, 0.2, sds=(2, 1)),
    Rewards(
        "bounded, skewed", {"family": "bounded", "low": 0, "high": 100}, 2, 0.8, 100_000, (100, 5)
    ),
)
TRAPS = (
    Trap("best of 2 tied", "best", (NUDGE, 0)),
    Trap("best of 4 tied", "best", (NUDGE, 0, 0, 0)),
    Trap("best, past ε", "best", (1 + NUDGE, 0), epsilon=True),
    Trap("lowest, past ε", "best", (-NUDGE, 1), epsilon=True, direction="minimize"),
    Trap("top 2, tied", "top", (NUDGE, 0, 4)),
    Trap("top 2, past ε", "top", (1 + NUDGE, 0, 4), epsilon=True),
    Trap("control, tied", "control", (NUDGE, 0)),
    Trap("control, past ε", "control", (0, 1 + NUDGE), epsilon=True),
    Trap("dose, tied", "dose", (-1, 1 + NUDGE)),
)
RULES = {
    "chernoff": {"rule": "chernoff"},
    "intervals": {"rule": "intervals"},
    "betting": {"rule": "betting"},
    "chernoff, informational": {"rule": "chernoff", "threshold": "informational"},
    "intervals, informational": {"rule": "intervals", "threshold": "informational"},
}


def set_up(rewards: Rewards, trap: Trap, stopping: dict, delta: float = DELTA, **more) -> Scenario:
    """Raises ValueError where the rule does not cover these rewards or this goal."""
    goal = {"direction": trap.direction, "epsilon": rewards.gap * trap.epsilon}
    goal = {
        "best": goal,
        "top": {**goal, "count": 2},
        "control": {**goal, "control": "0"},
        "dose": {"target": rewards.level},
    }[trap.kind]
    sds = rewards.sds and [rewards.sds[0]] + [rewards.sds[1]] * (len(trap.means) - 1)
    return scenario(
        [rewards.level + rewards.gap * mean for mean in trap.means],
        sds,
        reward=rewards.family,
        goal={"kind": trap.kind, **goal},
        sampling={"rule": "tracking"},
        stopping=stopping,
        delta=delta,
        **more,
    )


def proven(rewards: Rewards, stopping: dict) -> Iterator[tuple[Trap, Scenario]]:
    for trap in TRAPS:
        try:
            case = set_up(rewards, trap, stopping)
        except ValueError:
            continue
        if case.design.guarantee == "proven":
            yield trap, case


def errors(case: Scenario, runs: int, seed: int, traffic: Traffic, world=None) -> int:
    """The runs that ended confident and wrong, or that eliminated the best arm."""
    design = case.design
    outcomes = simulate(design, world or case, runs, seed, traffic)
    wrong = outcomes.ended("confident") & design.goal.wrong(
        design.names, outcomes.answer, np.array(case.means)
    )
    if design.goal.pools_witnesses:
        wrong |= outcomes.eliminated[:, np.argmax(design.goal.sign * np.array(case.means))]
    return int(wrong.sum())


def hostile_errors(case: Scenario, runs: int, seed: int, traffic: Traffic) -> int:
    """The runs in which a sampler that knows the truth gets the first, best arm eliminated.

    It leaves alone the arms whose errors mislead, and samples the least misleading one again.
    With no pilot, `gaussian` without `sd` uses the grid that it has for data sent as totals.
    """
    design, random, arms = case.design, np.random.default_rng(seed), len(case.means)
    table, wrong = Table.empty(runs, 1, arms, 1, paired=False), np.zeros(runs, dtype=bool)
    spread = np.sqrt(design.reward.variance(case.truth.means, case.truth.variances))
    helps, clock = np.where(np.arange(arms) == 0, -1, 1) / spread, 0
    while clock < traffic.horizon:
        (measure,), latest = table.measures, table.rounds.units.shape[1] - 1
        totals, lines = measure.totals, np.zeros((runs, 3))
        misleading = helps * (totals.means - case.means) * np.sqrt(totals.counts)
        weights = 0.9 * mark(misleading.argmin(axis=1), arms) + 0.1 / arms
        lines[:, 0] = totals.pooled().means[:, 0] if clock else np.nan
        table.describe_round((slice(None), latest), Source.DRAWN, weights, lines)
        step = max(int(traffic.growth * clock), 4)
        table.rounds.units[:, latest] = counts = random.multinomial(step, weights)
        run, arm = np.nonzero(counts)
        drawn = counts[run, arm]
        batch = Batch(run, arm, latest, drawn, *case.draw(random, arm, drawn, 0)).totals
        add_to(measure.cells, (run * (latest + 1) + latest) * arms + arm, batch)
        add_to(totals, run * arms + arm, batch)
        wrong |= take_look(design, table).eliminated(design)[:, 0]
        table, clock = table.lengthened(1), clock + step
    return int(wrong.sum())


def exceeds_delta(wrong: int, runs: int) -> bool:
    """The exact binomial test, one-sided, of an error rate of at most DELTA."""
    return bool(wrong and bdtrc(wrong - 1, runs, DELTA) < SIGNIFICANCE)


def proven_rows(args, counts: list[int]) -> Iterator[list[str]]:
    for rewards in REWARDS:
        traffic = Traffic(growth=args.growth, horizon=rewards.horizon)
        for name, stopping in RULES.items():
            cells = {}
            for trap, case in proven(rewards, stopping):
                cells[trap] = errors(case, args.runs, args.seed + len(counts), traffic)
                counts.append(cells[trap])
            if cells:
                tied = set_up(rewards, TRAPS[0], stopping, prior=UNEVEN)
                counts.append(hostile_errors(tied, args.runs, args.seed + len(counts), traffic))
                found = [*(cells.get(trap) for trap in TRAPS), counts[-1]]
                yield [rewards.name, name, *(percent(each, args.runs) for each in found)]


def unproven_rows(args) -> Iterator[list[str]]:
    """Rules and assumptions broken on purpose, which show what the test can catch."""
    bernoulli, traffic = REWARDS[0], Traffic(growth=args.growth, horizon=REWARDS[0].horizon)
    unknown = Rewards("lottery", {"family": "gaussian"}, 1)
    lottery = Population(np.array([0, 0.9, 1.1, 200]), np.array([[199, 0, 0, 1], [0, 1, 1, 0]]))
    for name, case, world in (
        ("mixture threshold lowered by log 4", set_up(bernoulli, TRAPS[0], {}, 4 * DELTA), None),
        ("heuristic threshold", set_up(bernoulli, TRAPS[0], {"threshold": "heuristic"}), None),
        ("gaussian without sd, on a 1 in 200 lottery", set_up(unknown, TRAPS[0], {}), lottery),
    ):
        wrong = errors(case, args.runs, args.seed, traffic, world)
        yield [name, percent(wrong, args.runs), "yes" if exceeds_delta(wrong, args.runs) else "no"]


def percent(wrong: int | None, runs: int) -> str:
    return "" if wrong is None else f"{100 * wrong / runs:.1f}"


def main() -> None:
    args, counts = options(__doc__, runs=1000, growth=0.03).parse_args(), []
    print(f"Percent of {args.runs:,} runs that were wrong, at δ = {DELTA}.\n")
    header = ["Rewards", "Rule", *(trap.name for trap in TRAPS), "hostile sampler"]
    table(header, proven_rows(args, counts))
    table(["Not proven, best of 2 tied", "Wrong", "Caught"], unproven_rows(args))
    failed = sum(exceeds_delta(wrong, args.runs) for wrong in counts)
    print(f"{failed} of {len(counts)} proven cases exceed δ at significance {SIGNIFICANCE}.")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
