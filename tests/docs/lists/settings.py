"""The server's settings, from their model and from the flags of `trackstop serve`."""

import argparse
import re

from tests.docs.lists.markdown import table
from trackstop.cli import serving
from trackstop.settings import PREFIX, Settings

INTRODUCTION = (
    "These are the settings of `trackstop serve`. A flag overrides its variable, and an empty "
    "variable counts as unset. Lists are separated by commas. [Operations](operations.md#settings) "
    "says when each is needed."
)
WITH_NO_FLAG = {"api_keys": "keys, each as `name:role:secret`"}


def _flags():
    commands = argparse.ArgumentParser().add_subparsers()
    serving.add_commands(commands)
    return {action.dest: action for action in commands.choices["serve"]._actions}


def _default(field, flag):
    if field.default_factory:
        # The factory reads the environment, which must not change the page.
        return "`" + re.search(r"default: ([^)]*)", flag.help)[1] + "`"
    if isinstance(field.default, tuple):
        return ", ".join(f"`{each}`" for each in field.default)
    return "" if field.default == "" else f"`{str(field.default).lower()}`"


def page():
    flags, rows = _flags(), []
    for name, field in Settings.model_fields.items():
        flag = flags.get(name)
        words = re.sub(r" \(default: [^);]*\)|default: [^);]*; ", "", flag.help) if flag else ""
        words = words or WITH_NO_FLAG[name]
        rows.append(
            (
                f"`{flag.option_strings[0]}`" if flag else "",
                f"`{PREFIX}{name.upper()}`",
                _default(field, flag),
                f"{words[0].upper()}{words[1:]}.",
            )
        )
    yield from ("# Settings", INTRODUCTION, table(("Flag", "Variable", "Default", "Meaning"), rows))
