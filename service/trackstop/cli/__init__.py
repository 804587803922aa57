"""The `trackstop` command. Each module adds its own subcommands, and imports late what is slow."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from trackstop.cli import demo, files, maintenance, planning, protocol, serving, sync
from trackstop.cli.terminal import CommandError, printable
from trackstop.settings import SettingsError

MODULES = (serving, demo, planning, protocol, files, sync, maintenance)


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="trackstop", description="Adaptive experiments with a proven error bound."
    )
    root.add_argument("--version", action="version", version=f"trackstop {version('trackstop')}")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in MODULES:
        module.add_commands(commands)
    return root


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        status: int | None = options.run(options)
    except (CommandError, SettingsError) as error:
        print(f"trackstop: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status or 0
