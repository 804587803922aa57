"""Worlds crossed with ways of reporting, through the service: wrong answers, needless questions
and delays. The exit status is 1 if any cell shows a fault."""

import sys

from benchmarks.measure import options, table
from benchmarks.mistakes.cells import DELTA, cells
from benchmarks.mistakes.claims import CLAIMS
from benchmarks.mistakes.ways import WAYS
from benchmarks.mistakes.worlds import WORLDS

HEADER = (
    "World",
    "Way",
    "Wrong",
    "In claims",
    "Sound runs",
    "Asked",
    "Visitors over twin's",
    "Fault",
)


def counts(counter):
    return ", ".join(f"{name} {times}" for name, times in counter.items())


def row(cell, args):
    cell.measure(args.runs, args.sound, args.seed, args.claims)
    if cell.wrong and not cell.excuse:
        cell.measure(args.more, 0, f"{args.seed} again", args.claims)
    return (
        cell.world_name,
        cell.way_name,
        f"{cell.wrong.total()}/{cell.traps}{' (exempt)' * bool(cell.excuse)}",
        counts(cell.wrong),
        f"{cell.sound}{' (clean)' * cell.is_clean}" if cell.sound else "",
        counts(cell.asked),
        f"{cell.visitors / cell.twins_visitors:.2f}" if cell.sound else "",
        ", ".join(cell.faults),
    )


def main():
    parser = options(__doc__, runs=120, growth=None)
    parser.add_argument("--more", type=int, default=0, help="further runs after a wrong answer")
    parser.add_argument("--sound", type=int, default=30, help="runs with a clear effect")
    for name, choices in (("worlds", WORLDS), ("ways", WAYS), ("claims", CLAIMS)):
        parser.add_argument(
            f"--{name}", nargs="+", choices=choices, default=[*choices], help=f"the {name} to run"
        )
    args = parser.parse_args()
    chosen = cells(args.worlds, args.ways)
    table(HEADER, (row(cell, args) for cell in chosen))
    for label, exempt in (("Not exempt", False), ("Exempt", True)):
        some = [cell for cell in chosen if bool(cell.excuse) == exempt]
        wrong, runs = sum(cell.wrong.total() for cell in some), sum(cell.traps for cell in some)
        print(f"{label}: {wrong} wrong in {runs} runs of {len(some)} cells, at δ = {DELTA}.")
    sys.exit(any(cell.faults for cell in chosen))


if __name__ == "__main__":
    main()
