"""Finding a text in stored rows, and rewriting them.

A record changes only when a unit's id is erased, or when a patient's id is mended.
"""

from collections.abc import Collection, Iterator

from sqlalchemy import ColumnElement, or_, select, update

from trackstop.storage.queries import AnyRow, Queries, starts_with
from trackstop.storage.rows import TABLES, DeliveryRow, Row
from trackstop.storage.transaction import Transaction


def holding(
    queries: Queries,
    kind: type[AnyRow],
    experiments: Collection[int],
    column: str,
    *texts: str,
) -> Iterator[AnyRow]:
    """These experiments' rows that may have one of the texts in a column. SQLite ignores case."""
    table = TABLES[kind]
    query = select(table).where(table.c.experiment.in_(experiments))
    query = query.where(_has_any(table.c[column], texts))
    with queries.connection.execute(query.execution_options(yield_per=20)) as result:
        for row in result:
            yield kind(*row)


def deliveries_holding(queries: Queries, *texts: str) -> list[DeliveryRow]:
    """Those within the scope, also of experiments that have been deleted."""
    own = TABLES[DeliveryRow].c
    mine = starts_with(own.experiment_id, queries.prefix), _has_any(own.body, texts)
    return [DeliveryRow(*row) for row in queries.connection.execute(select(*own).where(*mine))]


def rewrite(transaction: Transaction, row: Row, column: str, value: str | None) -> None:
    table = TABLES[type(row)]
    key = {each.name: getattr(row, each.name) for each in table.primary_key}
    transaction.connection.execute(update(table).filter_by(**key).values({column: value}))


def _has_any(column: ColumnElement[str], texts: Collection[str]) -> ColumnElement[bool]:
    return or_(*(column.contains(text, autoescape=True) for text in texts))
