"""How phases are stored.

Each phase is an experiment of its own in every table. The current one holds the id. An earlier one
is kept under the id, a tilde and its number, which no caller can create, and which starts with
every prefix that the id starts with.
"""

from sqlalchemy import ColumnElement

from trackstop.storage import tables

SEPARATOR = "~"


def earlier_id(experiment_id: str, number: int) -> str:
    return f"{public_id(experiment_id)}{SEPARATOR}{number}"


def public_id(stored_id: str) -> str:
    """The id of the experiment that a phase belongs to."""
    return stored_id.partition(SEPARATOR)[0]


def is_current() -> ColumnElement[bool]:
    """For a query of `experiments` that should see each experiment once."""
    return ~tables.experiments.c.id.contains(SEPARATOR)
