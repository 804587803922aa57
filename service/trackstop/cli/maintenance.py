"""`trackstop migrate`, `compact`, `verify`, `backup` and `restore`."""

import argparse
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from pathlib import Path

from trackstop.cli.terminal import (
    CommandError,
    Commands,
    add_database_option,
    database_errors,
    printable,
)
from trackstop.settings import Settings
from trackstop.stats.wording import counted


def add_commands(commands: Commands) -> None:
    def add(
        name: str, run: Callable[[argparse.Namespace], int | None], purpose: str
    ) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=purpose, description=f"{name.title()}: {purpose}.")
        add_database_option(parser)
        parser.set_defaults(run=database_errors()(run))
        return parser

    add("migrate", _migrate, "bring the database to this version's schema")
    add("compact", _compact, "write a SQLite file afresh, as small as it can be")
    add("verify", _verify, "recompute every total from the records, and fail on a difference")
    backup = add("backup", _backup, "copy a live database of either kind to a new SQLite file")
    backup.add_argument("destination", type=Path, help="a file that does not exist yet")
    restore = add("restore", _restore, "load a backup into an empty database of either kind")
    restore.add_argument("file", type=Path, help="a backup, or any SQLite file of trackstop's")


def _migrate(options: argparse.Namespace) -> None:
    from trackstop.storage.database import Database
    from trackstop.storage.schema import is_current, migrate

    with closing(Database(_location(options))) as database:
        # With nothing to do it only reads, which is safe beside a server.
        guard = nullcontext() if is_current(database) else _as_sole_writer(options)
        with guard:
            before, after = migrate(database)
    if before == after:
        print(f"The schema is at version {after} already.")
    elif before is None:
        print(f"Created the schema at version {after}.")
    else:
        print(f"Migrated the schema from version {before} to {after}.")


def _compact(options: argparse.Namespace) -> None:
    from trackstop.storage import disk
    from trackstop.storage.database import Database
    from trackstop.storage.schema import require_current
    from trackstop.storage.urls import parse_url

    url = parse_url(location := _location(options))
    if url.drivername != "sqlite":
        raise CommandError("only a SQLite file is compacted: on PostgreSQL, use its own VACUUM")
    with closing(Database(location, read_only=True)) as database:
        require_current(database)
    file = Path(url.database or "")
    before = file.stat().st_size
    with (
        _as_sole_writer(options),
        closing(Database(location)) as database,
        database.connect() as connection,
    ):
        disk.compact(connection)
    print(f"Compacted the file from {before:,} to {file.stat().st_size:,} bytes.")


def _verify(options: argparse.Namespace) -> int:
    from trackstop.storage.database import Database
    from trackstop.verify.compare import verify

    experiments = records = differences = 0
    with closing(Database(_location(options), read_only=True)) as database:
        for verified in verify(database):
            experiments, records = experiments + 1, records + verified.records
            differences += len(verified.differences)
            for difference in verified.differences:
                print(printable(f"{verified.experiment_id}: {difference}"))
    checked = f"{counted(records, 'record')} of {counted(experiments, 'experiment')}"
    print(f"Checked {checked}: {counted(differences, 'difference')}.")
    return 1 if differences else 0


def _backup(options: argparse.Namespace) -> None:
    from trackstop.storage.backup import backup

    if not options.destination.parent.is_dir():
        raise CommandError(f"there is no folder {options.destination.parent}")
    # A scheduler's time limit then ends the backup as Ctrl-C does, and its partial file goes.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        count = backup(_location(options), options.destination)
    except OSError as error:
        raise CommandError(f"cannot write the backup: {error}") from None
    finally:
        signal.signal(signal.SIGTERM, earlier)
    print(printable(f"Backed up {counted(count, 'experiment')} to {options.destination}."))


def _restore(options: argparse.Namespace) -> None:
    from trackstop.experiments.schemas.clock import system_clock
    from trackstop.experiments.stream.restoring import note_restore
    from trackstop.storage.backup import restore

    with _as_sole_writer(options):
        count = restore(options.file, _location(options), partial(note_restore, now=system_clock()))
    print(f"Restored {counted(count, 'experiment')}.")


def _as_sole_writer(options: argparse.Namespace) -> AbstractContextManager[None]:
    from trackstop.storage.sole_writer import sole_writer

    settings = Settings.read(database=options.database)
    return sole_writer(settings.database, waived=settings.accept_sqlite_risk)


def _location(options: argparse.Namespace) -> str:
    return Settings.read(database=options.database).database
