"""The clicks that `thompson` and `tracking` lose, beside plain Thompson sampling.

A click is lost when an impression goes to any headline but the best. After a stop, the rest of the
impressions go to the recommendation.
"""

from pathlib import Path

import numpy as np

from benchmarks.equal_split import click_rates
from benchmarks.measure import error, options, scenario, table
from trackstop.planning.simulators import simulate
from trackstop.simulation.traffic import Traffic

THOMPSON = {"sampling": {"rule": "thompson"}}
DESIGNS = {
    "tracking": {},
    "thompson": THOMPSON,
    "thompson-betting": THOMPSON | {"stopping": {"rule": "betting"}},
}
# Plain sampling updates its posteriors whenever the impressions have grown by this share, and
# shares each batch among this many draws from them.
PLAIN_GROWTH, PLAIN_DRAWS = 0.02, 20


def plain(rates: np.ndarray, args, seed: int) -> np.ndarray:
    """Uniform priors, no floor and no stop. It gives each run's lost clicks."""
    random = np.random.default_rng(seed)
    shown, clicks = np.zeros((2, args.runs, len(rates)))
    while (so_far := int(shown[0].sum())) < args.impressions:
        batch = min(max(int(PLAIN_GROWTH * so_far), PLAIN_DRAWS), args.impressions - so_far)
        draws = random.beta(1 + clicks, 1 + shown - clicks, (PLAIN_DRAWS, *shown.shape))
        more = random.multinomial(batch, np.eye(len(rates))[draws.argmax(axis=2)].mean(axis=0))
        shown, clicks = shown + more, clicks + random.binomial(more, rates)
    return shown @ (rates.max() - rates)


def served(rates: np.ndarray, args, seed: int, design: dict) -> np.ndarray:
    """Each run's lost clicks, whether it decided, and whether it was confident and wrong."""
    case = scenario(rates.tolist(), max_observations=args.impressions, **design)
    endings = simulate(case.design, case, args.runs, seed, Traffic(growth=args.growth))
    gaps, left = rates.max() - rates, args.impressions - endings.counts.sum(axis=1)
    decided = endings.ended("confident")
    wrong = (decided & case.wrong(endings.answer)) | endings.eliminated[:, rates.argmax()]
    return np.array([endings.counts @ gaps + left * (endings.answer @ gaps), decided, wrong])


def rows(args):
    tests = list(enumerate(map(np.array, click_rates(args.tests)[: args.first]), args.seed))
    usual = np.mean([plain(rates, args, seed) for seed, rates in tests], axis=0)
    yield "Plain Thompson sampling", f"{usual.mean():.1f} ± {error(usual):.1f}", "1", "", ""
    for name in args.designs:
        found = [served(rates, args, seed, DESIGNS[name]) for seed, rates in tests]
        lost, decided, wrong = np.mean(found, axis=0)
        clicks, ratio = f"{lost.mean():.1f} ± {error(lost):.1f}", lost.mean() / usual.mean()
        yield f"`{name}`", clicks, f"{ratio:.2f}", f"{decided.mean():.1%}", f"{wrong.mean():.2%}"


def main() -> None:
    parser = options(__doc__, runs=30, growth=0.05)
    parser.add_argument("tests", type=Path, help="a CSV of test_id, impressions and clicks")
    parser.add_argument("--impressions", type=int, default=300_000, help="in each test")
    parser.add_argument("--first", type=int, help="how many of the tests to use")
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    header = ["Sampling", "Clicks lost", "Against plain", "Decided", "Wrong"]
    table(header, rows(parser.parse_args()))


if __name__ == "__main__":
    main()
