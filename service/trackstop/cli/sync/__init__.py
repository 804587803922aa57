"""`trackstop sync`: counting an experiment in a warehouse, and sending the sums to the server."""

import argparse
import os

from trackstop.cli.terminal import CommandError, Commands

SOURCE = "TRACKSTOP_SOURCE"


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "sync",
        help="count an experiment in a warehouse, and send the totals to a running server",
        epilog="Write @FILE in place of SQL to read it from a file. The API key, if the server "
        "needs one, comes from TRACKSTOP_API_KEY.",
    )
    parser.set_defaults(run=_sync)
    add = parser.add_argument
    add("experiment", help="the experiment's id")
    add("--url", help="the server (default: TRACKSTOP_URL, else http://127.0.0.1:8000)")
    add("--source", metavar="URL", help=f"the warehouse, as a SQLAlchemy URL (default: {SOURCE})")
    add(
        "--exposures",
        metavar="SQL",
        required=True,
        help="a query with the columns unit, arm and at, any segments, and perhaps round",
    )
    add(
        "--events",
        metavar="SQL",
        required=True,
        help="a query with the columns unit, name and at, any properties, and perhaps event_id",
    )
    add("--timezone", metavar="ZONE", help="of times that have none, as UTC or Europe/Berlin")
    add(
        "--as-of",
        metavar="TIME",
        help="the time, or now, up to which both tables are loaded (default: each event's latest)",
    )
    add(
        "--repeats",
        choices=("once", "separate"),
        help="what events with the same unit, name, time and value mean",
    )
    add(
        "--spelling",
        choices=("ignore", "exact"),
        help="whether ids that differ only in case, spacing, - or _ are one unit (ignore) or not",
    )
    add(
        "--split",
        action="append",
        nargs=2,
        default=[],
        metavar=("TIME", "ARM=SHARE,..."),
        help="the split that you meant from this time on; give it for each step of a ramp",
    )
    add("--days", type=int, default=1, help="the length of a period (default: 1)")
    add(
        "--new-start",
        action="store_true",
        help="accept that the tables now begin later than at the last sync",
    )
    add(
        "--allow-gaps",
        action="store_true",
        help="accept that a common event did not happen at all in some periods",
    )
    add(
        "--trust-times",
        action="store_true",
        help="accept events whose times look cut short, or shifted to before the exposures",
    )
    only = parser.add_mutually_exclusive_group().add_argument
    only("--print-sql", action="store_true", help="print the query, and do not run it")
    only("--dry-run", action="store_true", help="print the totals, and send nothing")
    add("--json", action="store_true", help="print what was counted and the answer, as JSON")


def _sync(options: argparse.Namespace) -> None:
    from trackstop.cli.sync.run import run

    options.source = options.source or os.environ.get(SOURCE)
    if not options.source:
        raise CommandError(f"give --source, or set {SOURCE}")
    run(options)
