"""The `trackstop` command. Each module adds its own subcommands, and imports late what is slow."""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from trackstop.cli import demo, files, maintenance, planning, protocol, serving, sync
from trackstop.cli.terminal import CommandError, printable
from trackstop.settings import SettingsError

MODULES = (serving, demo, planning, protocol, files, sync, maintenance)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """It quotes the arguments that it cannot place, and a database's URL may be among them."""
        super().error(re.sub(r"://.*", "://…", message, flags=re.DOTALL))


def parser() -> argparse.ArgumentParser:
    root = _Parser(prog="trackstop", description="Adaptive experiments with a proven error bound.")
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
