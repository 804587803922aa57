"""Replay past outcomes through a running server, to see when it would have stopped.

The server chooses each arm, and the reward is drawn at random, with replacement, from that arm's
rows. So the file plays the part of the population, and a run can be longer than the file.

    python examples/replay.py results.csv variant bought --epsilon 0.005
"""

import argparse
import hashlib
import random
import sys
from collections import defaultdict
from pathlib import Path
from typing import BinaryIO

from ftfy import fix_encoding

from trackstop.cli.terminal import print_table, printable
from trackstop.client import Client, ClientError, Experiment
from trackstop.transfer.files import FileError, Layout, folded, read_outcomes
from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.columns.header import find_header
from trackstop.transfer.files.formats.detection import open_tables
from trackstop.transfer.files.rows.left_out import LeftOutRows
from trackstop.transfer.files.rows.row_filter import RowFilter

MOST_ARMS = 10_000
# The import options that a message about a file of single outcomes can ask for.
FILE_OPTIONS = {
    "decimal": (".", ","),
    "total_rows": ("skip", "count"),
    "repeats": ("first", "last", "sum", "max", "separate"),
    "empty": ("skip", "zero"),
    "unknown_arms": ("skip",),
    "each_row": ("unit",),
    "unit_column": None,
    "quotes": ("enclosing", "literal"),
}


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = root.add_argument
    add("file", type=Path, help="a CSV with one row for each outcome")
    add("arm_column")
    add("reward_column")
    add("--family", default="bernoulli", help="or gaussian, poisson, exponential or bounded")
    add("--low", type=float, help="the smallest bounded reward")
    add("--high", type=float, help="the largest bounded reward")
    add("--goal", default="best", choices=("best", "top", "control"))
    add("--count", type=int, help="how many arms top selects")
    add("--control", help="the control arm")
    add("--direction", choices=("maximize", "minimize"))
    add("--epsilon", type=float, help="a difference too small to matter")
    add("--delta", type=float, default=0.05, help="the accepted chance of a wrong answer")
    add("--max-observations", type=int, default=1_000_000, help="ends a tie (default: a million)")
    add("--batch-size", type=int, default=100, help="visitors between two looks (default: 100)")
    add("--seed", type=int, default=0)
    for name, choices in FILE_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", choices=choices, help="as for trackstop import")
    add("--url", help="the server (default: TRACKSTOP_URL, else http://127.0.0.1:8000)")
    return root


def find_arms(stream: BinaryIO, layout: Layout) -> list[str]:
    """The names in the arm column, each as it is first spelt. Totals and comments name no arm."""
    none, names = Arms(()), {}
    with open_tables(stream, layout) as tables:
        header = find_header(tables, layout, none)
        kept = RowFilter(header, layout, none, LeftOutRows())
        for line, cells in kept.rows():
            key = folded(cells[header.arm])
            if key and key not in names and not kept.excuses(cells, line):
                names[key] = fix_encoding(cells[header.arm]).strip()
                if len(names) > MOST_ARMS:
                    cause = f"there are more than {MOST_ARMS:,} names, so these are not arms."
                    raise FileError(cause, line, header.names[header.arm])
    return list(names.values())


def read_rewards(options: argparse.Namespace) -> dict[str, list[float]]:
    names = ("arm_column", "reward_column", *FILE_OPTIONS)
    layout = Layout(**{name: getattr(options, name) for name in names})
    rewards = defaultdict(list)
    with options.file.open("rb") as stream:
        arms = sorted(find_arms(stream, layout))
        for outcome in read_outcomes(stream, layout, arms):
            rewards[arms[outcome.arm]].append(float(outcome.total))
    return dict(sorted(rewards.items()))


def design(options: argparse.Namespace) -> dict[str, object]:
    def given(*names: str) -> dict[str, object]:
        return {name: value for name in names if (value := getattr(options, name)) is not None}

    return given("delta", "seed", "max_observations") | {
        "name": f"Replay of {options.file.name}",
        "reward": given("family", "low", "high"),
        "goal": {"kind": options.goal} | given("count", "control", "direction", "epsilon"),
    }


def id_for(options: argparse.Namespace, rewards: dict[str, list[float]]) -> str:
    """Arms are drawn from the id as well as the seed, so the same replay must have the same id."""
    whole = repr([design(options), options.batch_size, rewards])
    return f"replay-{hashlib.sha256(whole.encode()).hexdigest()[:12]}"


def replay(experiment: Experiment, rewards: dict[str, list[float]], batch: int, seed: int) -> None:
    chance, decision = random.Random(seed), experiment.decision()
    while not decision.stop:
        decision = experiment.observe_batch(
            {"assignment_id": each.id, "reward": chance.choice(rewards[each.arm])}
            for each in experiment.assign_batch(batch)
            if each.id is not None
        ).decision


def report(experiment: Experiment, rewards: dict[str, list[float]]) -> None:
    status, rows = experiment.status(), []
    for arm in status.arms:
        past = rewards[arm.name]
        row = [arm.name, f"{len(past):,}", f"{sum(past) / len(past):.4g}", f"{arm.observations:,}"]
        rows.append([*row, "-" if arm.mean is None else f"{arm.mean:.4g}"])
    print_table(["Arm", "Rows", "Mean in file", "Sampled", "Mean sampled"], rows)
    print(printable(status.decision.summary))
    for warning in status.decision.warnings:
        print("Warning:", printable(warning.message))


def main(arguments: list[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        rewards = read_rewards(options)
        with Client(options.url) as client:
            experiment = client.create(
                list(rewards), id=id_for(options, rewards), **design(options)
            )
            replay(experiment, rewards, options.batch_size, options.seed)
            report(experiment, rewards)
    except (OSError, FileError, ClientError) as error:
        print(f"replay: {printable(str(error))}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
