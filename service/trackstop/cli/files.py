"""`trackstop import` and `trackstop export`: moving a file into or out of a running server."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from trackstop.cli.terminal import CommandError, Commands, printable, progress_bar
from trackstop.stats.wording import counted

if TYPE_CHECKING:
    from trackstop.client import Experiment, Imported

# The import route's options, each with its flag's placeholder and help.
LAYOUT_FLAGS = {
    "arm_column": ("COLUMN", "the column that names the arm (default: arm)"),
    "arm": ("ARM", "the arm of every row, for a one-arm file"),
    "reward_column": ("COLUMN", "the column of rewards, or of their sums (default: reward)"),
    "count_column": ("COLUMN", "the number of units in each sum"),
    "sum_squares_column": ("COLUMN", "the sum of squared rewards, where the family needs it"),
    "metric": ("NAME", "the file holds this metric, and no rewards"),
    "decimal": ("MARK", "the decimal mark, . or , where numbers such as 1,234 leave it in doubt"),
    "sheet": ("NAME", "the xlsx sheet"),
    "encoding": ("NAME", "a character set such as windows-1251"),
    "total_rows": ("{skip,count}", "what to do with rows that may be totals or outcomes"),
    "unit_column": ("COLUMN", "the column that names the unit (default: unit, if there is one)"),
    "repeats": ("{first,last,sum,max,separate}", "what several rows of one unit mean"),
    "empty": ("{skip,zero}", "what an empty reward means"),
    "weight_column": ("COLUMN", "how many units had the row's reward"),
    "unknown_arms": ("{skip}", "leave out and count the rows that have no known arm"),
    "each_row": ("{unit,sum}", "confirm what a row is, where the file suggests otherwise"),
    "arms_in": ("{header}", "confirm that each arm has a column under its own name"),
    "quotes": ("{enclosing,literal}", "whether quotes enclose cells or are ordinary text"),
    "parameter_columns": ("NAME=COLUMN,...", "the columns of a space's parameters"),
    "unfinished": ("{skip,count}", "what to do with a space's trials that did not finish"),
    "period_column": ("COLUMN", "the dates that cut the file into a round for each day, or none"),
    "start_column": ("COLUMN", "in a patient log, the start dates (default: started_at), or none"),
    "order": ("{oldest_first,newest_first}", "the order of a patient log that has no start dates"),
}


def add_commands(commands: Commands) -> None:
    epilog = "The API key, if the server needs one, comes from TRACKSTOP_API_KEY."
    importing = commands.add_parser(
        "import", help="add a file's outcomes to an experiment on a running server", epilog=epilog
    )
    exporting = commands.add_parser(
        "export", help="save an experiment's audit trail from a running server", epilog=epilog
    )
    for parser, run in ((importing, _import), (exporting, _export)):
        parser.set_defaults(run=run)
        parser.add_argument("experiment", help="the experiment's id")
        parser.add_argument(
            "--url", help="the server (default: TRACKSTOP_URL, else http://127.0.0.1:8000)"
        )
    importing.add_argument(
        "file", help="CSV, TSV, JSON Lines, Parquet or xlsx, gzipped or not; - is standard input"
    )
    importing.add_argument("--json", action="store_true", help="print the route's answer")
    importing.add_argument(
        "--dry-run", action="store_true", help="print each arm's totals, and store nothing"
    )
    importing.add_argument(
        "--split", metavar="ARM=SHARE,...", help="the split that you meant the file's arms to have"
    )
    layout = importing.add_argument_group("the file's layout")
    for name, (placeholder, text) in LAYOUT_FLAGS.items():
        layout.add_argument(f"--{name.replace('_', '-')}", metavar=placeholder, help=text)
    exporting.add_argument("file", nargs="?", default="-", help="(default: standard output)")
    exporting.add_argument(
        "--format", choices=("csv", "jsonl"), help="(default: by the file's name, else csv)"
    )


def _import(options: argparse.Namespace) -> None:
    layout = {name: getattr(options, name) for name in (*LAYOUT_FLAGS, "split")}
    with _experiment(options, "read") as experiment, progress_bar() as bar:
        path = None if options.file == "-" else Path(options.file)
        size = path and path.stat().st_size
        task = bar.add_task("Sending", total=size or None)

        def show(sent: int) -> None:
            bar.update(task, completed=sent)
            if sent == size:
                bar.update(task, visible=False)
                bar.add_task("The server is reading it", total=None)

        imported = experiment.import_file(
            path or sys.stdin.buffer, dry_run=options.dry_run, progress=show, **layout
        )
    if options.json:
        print(json.dumps(imported.raw, indent=2))
    else:
        print(*map(printable, _report(imported)), sep="\n")


def _report(imported: "Imported") -> Iterator[str]:
    if imported.duplicates and not imported.accepted:
        yield f"No outcome added: this file's outcomes count already ({imported.id})."
    elif imported.dry_run:
        yield f"Dry run: {counted(imported.accepted, 'outcome')} would be imported."
    else:
        yield f"Imported {counted(imported.accepted, 'outcome')} as {imported.id}."
    if imported.without_outcome:
        verb = "Would add" if imported.dry_run else "Added"
        yield f"{verb} {counted(imported.without_outcome, 'patient')} with no outcome."
    if imported.duplicates and imported.accepted:
        yield f"Counted already: {counted(imported.duplicates, 'outcome')}."
    if imported.dry_run:
        for arm in imported.arms:
            yield f"{arm.name}: {counted(arm.observations, 'outcome')}, sum {arm.sum:,.15g}"
    for each in imported.left_out:
        lines = ", ".join(map(str, each.lines)) + ", ..." * (each.rows > len(each.lines))
        cause, plural = each.cause.replace("_", " "), "s" * (each.rows > 1)
        yield f"Left out {counted(each.rows, 'row')} ({cause}): line{plural} {lines}"
    yield from _columns(imported)
    yield imported.decision.summary
    for warning in (*(imported.warnings or ()), *imported.decision.warnings):
        yield f"Warning: {warning.message}"


def _columns(imported: "Imported") -> Iterator[str]:
    read = (f"{each.name} ({each.role.replace('_', ' ')})" for each in imported.columns)
    yield f"Read: {', '.join(read)}"
    if imported.unread_columns:
        yield f"Not read: {', '.join(imported.unread_columns)}"
    for metric in imported.metrics:
        if metric.column is None:
            yield f"Metric {metric.name}: the file has no column of this name"
        for arm in metric.arms:
            values = counted(arm.observations, "value")
            yield f"Metric {metric.name}, {arm.name}: {values}, sum {arm.sum:,.15g}"


def _export(options: argparse.Namespace) -> None:
    is_json = options.file.lower().endswith((".jsonl", ".ndjson"))
    kind: Literal["csv", "jsonl"] = options.format or ("jsonl" if is_json else "csv")
    with _experiment(options, "write") as experiment, tempfile.TemporaryFile() as held:
        with progress_bar() as bar:
            task = bar.add_task("Receiving", total=None)
            experiment.export(
                held if options.file == "-" else options.file,
                format=kind,
                progress=lambda size: bar.update(task, description=f"{size / 1e6:,.1f} MB"),
            )
        # After the bar has gone, since the two may share a terminal.
        held.seek(0)
        if sys.stdout.isatty():
            for line in held:
                print(printable(line.decode().rstrip("\r\n")))
        else:
            sys.stdout.buffer.writelines(held)
            sys.stdout.buffer.flush()


@contextmanager
def _experiment(options: argparse.Namespace, verb: str) -> Iterator["Experiment"]:
    from trackstop.client import ApiError, Client, ClientError

    try:
        with Client(options.url, retries=3) as client:
            yield client.experiment(options.experiment)
    except ApiError as error:
        hint = " Set TRACKSTOP_API_KEY." if error.status == 401 else ""
        raise CommandError(error.detail + hint) from None
    except ClientError as error:
        raise CommandError(str(error)) from None
    except OSError as error:
        raise CommandError(f"cannot {verb} {options.file}: {error.strerror or error}") from None
