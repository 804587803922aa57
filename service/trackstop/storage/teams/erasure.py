"""Finding a text in stored rows, and rewriting them. Nothing else ever changes a record."""

from collections.abc import Collection, Iterator

from sqlalchemy import select, update

from trackstop.storage.queries import AnyRow, Queries
from trackstop.storage.rows import TABLES, Row
from trackstop.storage.transaction import Transaction


def holding(
    queries: Queries,
    kind: type[AnyRow],
    experiments: Collection[int],
    column: str,
    text: str,
    **equal: object,
) -> Iterator[AnyRow]:
    """These experiments' rows that may have the text in a column. SQLite ignores its case."""
    table = TABLES[kind]
    query = select(table).filter_by(**equal).where(table.c.experiment.in_(experiments))
    query = query.where(table.c[column].contains(text, autoescape=True))
    with queries.connection.execute(query.execution_options(yield_per=20)) as result:
        for row in result:
            yield kind(*row)


def rewrite(transaction: Transaction, row: Row, column: str, value: str | None) -> None:
    table = TABLES[type(row)]
    key = {each.name: getattr(row, each.name) for each in table.primary_key}
    transaction.connection.execute(update(table).filter_by(**key).values({column: value}))
