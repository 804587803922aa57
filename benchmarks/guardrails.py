"""How often a design with guardrails is wrong where that is easiest, and what a guardrail costs."""

import numpy as np

from benchmarks.measure import mean, options, percent, table
from benchmarks.validity import NUDGE
from trackstop.planning.simulators import plan, simulate
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic

DELTA = 0.1
MARGIN = 0.03
LEVEL = 0.1
PAST = LEVEL + MARGIN + NUDGE
CONTROL = {"goal": {"kind": "control", "control": "0"}}
BETTING = {"stopping": {"rule": "betting"}}
# The rewards' means, each guardrail's means (low is good), and the rest of the design.
TRAPS = {
    "Tied on the reward, both safe": ((0.3, 0.3 + NUDGE), [(LEVEL, LEVEL - 0.05)], {}),
    "Tied on both": ((0.3, 0.3 + NUDGE), [(LEVEL, LEVEL)], {}),
    "The best arm just past the margin": ((0.2, 0.4), [(LEVEL, PAST)], {}),
    "The same, `betting`": ((0.2, 0.4), [(LEVEL, PAST)], BETTING),
    "The same, `control`": ((0.2, 0.4), [(LEVEL, PAST)], CONTROL),
    "The best arm level on three guardrails": ((0.2, 0.4), [(LEVEL, LEVEL)] * 3, {}),
    "Three better arms, each just past one of three margins": (
        (0.2, 0.3, 0.4, 0.5),
        [
            [PAST if arm == rail else LEVEL - 0.05 * bool(arm) for arm in range(4)]
            for rail in (1, 2, 3)
        ],
        {},
    ),
    "The best arm harmful, the next two tied": ((0.3, 0.3 + NUDGE, 0.5), [(LEVEL, LEVEL, 0.2)], {}),
    "The best arm harmful, the next just past the margin": (
        (0.2, 0.3, 0.5),
        [(LEVEL, PAST, 0.2)],
        {},
    ),
}
REWARDS = (0.1, 0.13, 0.11)
COSTS = {
    "None": [],
    "One, level in every arm": [(LEVEL,) * 3],
    "Three, level in every arm": [(LEVEL,) * 3] * 3,
    "One, on which the best arm is harmful": [(LEVEL, 0.16, LEVEL)],
}


def guarded(means, rails, **design) -> Scenario:
    names = [f"rail{number}" for number in range(len(rails))]
    metrics = [{"name": name, "direction": "minimize", "margin": MARGIN} for name in names]
    design |= {"arms": [str(arm) for arm in range(len(means))], "metrics": metrics}
    return Scenario(design=design, means=means, metrics=dict(zip(names, rails, strict=True)))


def ended(case: Scenario, args, horizon=10**7):
    traffic = Traffic(growth=args.growth, horizon=horizon)
    endings = simulate(case.design, case, args.runs, args.seed, traffic)
    return endings, endings.ended("confident")


def trap_rows(args):
    for name, (means, rails, design) in TRAPS.items():
        endings, confident = ended(
            case := guarded(means, rails, delta=DELTA, **design), args, 50_000
        )
        yield name, percent(confident), percent(confident & case.wrong(endings.answer))


def cost_rows(args):
    for name, rails in COSTS.items():
        endings, _ = ended(case := guarded(REWARDS, rails), args)
        yield name, mean(np.sum(endings.counts, axis=1)), f"{plan(case).expected_observations:,.0f}"


def main() -> None:
    args = options(__doc__, runs=1000, growth=0.03).parse_args()
    table([f"At δ = {DELTA:.0%}", "Confident", "Confident and wrong"], trap_rows(args))
    table(["Guardrails", "Observations", "Planned"], cost_rows(args))


if __name__ == "__main__":
    main()
