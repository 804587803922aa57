"""The reads behind a page load, which asks about one unit in every experiment."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select

from trackstop.storage import tables
from trackstop.storage.phases import is_current
from trackstop.storage.queries import Keys, Queries, starts_with

_EXPERIMENTS, _STATES = tables.experiments.c, tables.states.c


class StoredFlag(NamedTuple):
    key: int
    id: str
    design: str
    revision: int
    progress: str
    decision: str


def revisions(queries: Queries, limit: int) -> Sequence[Any]:
    """The key and revision of each experiment in the scope, newest first."""
    query = (
        select(_STATES.experiment, _STATES.revision).join(tables.experiments).where(is_current())
    )
    if queries.prefix:
        query = query.where(starts_with(_EXPERIMENTS.id, queries.prefix))
    return queries.connection.execute(query.order_by(_STATES.experiment.desc()).limit(limit)).all()


def stored(queries: Queries, keys: Collection[int]) -> list[StoredFlag]:
    own = (_EXPERIMENTS[name] for name in StoredFlag._fields[:3])
    query = select(*own, *(_STATES[name] for name in StoredFlag._fields[3:]))
    query = query.join_from(tables.experiments, tables.states).where(_EXPERIMENTS.key.in_(keys))
    return [StoredFlag(*row) for row in queries.connection.execute(query)]


def enrolments(queries: Queries, units: Keys) -> Sequence[Any]:
    """The experiment, sequence, token and arm of each of these units' assignments."""
    return queries.found(
        tables.assignments, "unit", units, "experiment", "sequence", "token", "arm"
    )


def corrected_arms(queries: Queries, subjects: Keys) -> dict[int, int]:
    """By experiment: the arm in its subject's last correction."""
    rows = queries.found(tables.corrections, "subject", subjects, "sequence", "experiment", "arm")
    return {experiment: arm for _, experiment, arm in sorted(map(tuple, rows))}
