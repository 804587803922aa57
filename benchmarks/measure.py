"""Simulating a design, and printing the result with its standard error."""

import argparse
from collections.abc import Iterable, Sequence

import numpy as np

from trackstop.planning.simulators import simulate
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic

MU1 = (0.5, 0.45, 0.43, 0.4)
MU2 = (0.3, 0.21, 0.2, 0.19, 0.18)


def options(description: str, runs: int, growth: float | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=runs, help="runs for each figure")
    parser.add_argument("--seed", type=int, default=0, help="seed of the rewards")
    if growth is not None:
        parser.add_argument("--growth", type=float, default=growth, help="growth between looks")
    return parser


def scenario(means: Sequence[float], sds: Sequence[float] | None = None, **design) -> Scenario:
    arms = [str(arm) for arm in range(len(means))]
    return Scenario(design={"arms": arms, **design}, means=means, sds=sds)


def lengths(case: Scenario, args: argparse.Namespace, seed: int = 0) -> np.ndarray:
    """The observations of each run."""
    traffic = Traffic(growth=args.growth)
    return simulate(case.design, case, args.runs, args.seed + seed, traffic).counts.sum(axis=1)


def error(values: np.ndarray) -> float:
    return float(np.std(values, ddof=1) / np.sqrt(len(values)))


def mean(values: np.ndarray, digits: int = 0) -> str:
    return f"{np.mean(values):,.{digits}f} ± {error(values):,.{digits}f}"


def percent(events: np.ndarray) -> str:
    return f"{mean(100.0 * events, 1)}%"


def geometric(samples: Sequence[np.ndarray]) -> tuple[float, float]:
    """The geometric mean of the samples' means, and its relative Monte Carlo error."""
    relative = [error(sample) / sample.mean() for sample in samples]
    value = np.exp(np.mean([np.log(sample.mean()) for sample in samples]))
    return float(value), float(np.linalg.norm(relative) / len(samples))


def geometric_mean(samples: Sequence[np.ndarray]) -> str:
    value, relative = geometric(samples)
    return f"{value:,.0f} ± {value * relative:,.0f}"


def ratio(above: Sequence[np.ndarray], below: Sequence[np.ndarray]) -> str:
    """The ratio of two geometric means, taken as independent."""
    (top, top_error), (bottom, bottom_error) = geometric(above), geometric(below)
    return f"{top / bottom:.2f} ± {top / bottom * np.hypot(top_error, bottom_error):.2f}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row at a time as it is measured."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
