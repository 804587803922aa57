"""Whole tables in key order and flat memory, for checking and copying."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Table, select

from trackstop.storage import tables
from trackstop.storage.queries import AnyRow, Queries
from trackstop.storage.rows import TABLES, ExperimentRow

# A row of any other table can hold a text for each of 10,000 arms.
_NARROW = frozenset(
    {"assignments", "observations", "events", "cells", "periods", "asides", "messages", "links"}
)


def pages(connection: Connection, table: Table, **equal: object) -> Iterator[Sequence[Any]]:
    size = 5000 if table.name in _NARROW else 100
    query = select(table).filter_by(**equal).order_by(*table.primary_key)
    with connection.execute(query.execution_options(yield_per=size)) as result:
        yield from result.partitions()


def scan(queries: Queries, kind: type[AnyRow], experiment: int) -> Iterator[AnyRow]:
    for page in pages(queries.connection, TABLES[kind], experiment=experiment):
        for row in page:
            yield kind(*row)


def scan_experiments(queries: Queries) -> Iterator[ExperimentRow]:
    deleted = select(tables.deletions).except_(select(tables.states.c.experiment))
    hidden = set(queries.connection.scalars(deleted))
    for page in pages(queries.connection, tables.experiments):
        for row in page:
            if row.key not in hidden:
                yield ExperimentRow(*row)
