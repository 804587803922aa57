"""Running a statement, and reading any table's rows by their keys."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

from pydantic_core import to_json
from sqlalchemy import Connection, Select, Table, Text, bindparam, select

from trackstop.storage import tables
from trackstop.storage.dialects import Dialect, names
from trackstop.storage.rows import TABLES, RoundRow, Row, SummaryRow

AnyRow = TypeVar("AnyRow", bound=Row)
Keys = Collection[tuple[int, int | str]]
"""Pairs of an experiment's key and a value of one indexed column."""


class TableReads:
    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        self.connection, self.dialect = connection, dialect
        self.prefix = ""
        """The caller's scope. Every list across experiments keeps to ids that start with it."""

    def flush(self) -> None:
        """Make buffered writes visible to the next query."""

    def sql(self, text: str, *values: Any) -> Sequence[Any]:
        """Run a statement whose parameters are marked `?`. A collection goes as a JSON list."""
        self.flush()
        statement = text.replace("?", self.dialect.mark)
        return self.connection.exec_driver_sql(statement, tuple(map(_parameter, values))).all()

    def saved_since(self, kind: type[AnyRow], experiment: int, number: int) -> list[AnyRow]:
        """The periods or cells that a later save than this one has written, in key order."""
        query = _beyond(TABLES[kind], "saved")
        return [kind(*row) for row in self._run(query, {"experiment": experiment, "last": number})]

    def rounds_after(self, experiment: int, number: int) -> list[RoundRow]:
        query = _beyond(tables.rounds, "number")
        return [
            RoundRow(*row) for row in self._run(query, {"experiment": experiment, "last": number})
        ]

    def rows(self, kind: type[AnyRow], experiment: int, /, **equal: object) -> list[AnyRow]:
        """An experiment's rows of one table, in key order."""
        if None in equal.values():
            query = _in_order(TABLES[kind]).filter_by(**equal)
            return [kind(*row) for row in self._run(query, {"experiment": experiment})]
        query = _in_order(TABLES[kind], *equal)
        return [kind(*row) for row in self._run(query, {"experiment": experiment, **equal})]

    def keyed(self, kind: type[AnyRow], column: str, keys: Keys) -> list[AnyRow]:
        """The rows that have these values in an indexed column, in any order."""
        if not keys:
            return []
        source, wanted = self._source(table := TABLES[kind], column, keys)
        sql = f"SELECT {names(table, 'found.')} FROM {source}"
        return [kind(*row) for row in self._with_json(sql, wanted)]

    def latest(
        self, kind: type[AnyRow], experiment: int, limit: int = 1, /, **equal: object
    ) -> list[AnyRow]:
        """The last rows in key order, last first."""
        table = TABLES[kind]
        query = select(table).filter_by(experiment=experiment, **equal).limit(limit)
        backwards = (column.desc() for column in table.primary_key)
        return [kind(*row) for row in self._run(query.order_by(*backwards))]

    def stream(self, kind: type[AnyRow], experiment: int) -> Iterator[AnyRow]:
        """All of an experiment's records of one kind, in sequence and in flat memory."""
        table = TABLES[kind]
        query = select(table).filter_by(experiment=experiment).order_by(table.c.sequence)
        # A round or a summary has an entry for each arm, so few of those fit in memory.
        held = 4 if kind in (RoundRow, SummaryRow) else 2000
        with self.connection.execute(query.execution_options(yield_per=held)) as result:
            for row in result:
                yield kind(*row)

    def found(self, table: Table, column: str, keys: Keys, *wanted: str) -> Sequence[Any]:
        """Some columns of the rows with these keys."""
        source, parameter = self._source(table, column, keys)
        columns = ", ".join(f'found."{name}"' for name in wanted)
        return self._with_json(f"SELECT {columns} FROM {source}", parameter)

    def _source(self, table: Table, column: str, keys: Keys) -> tuple[str, list[Any]]:
        """A FROM clause for the rows with these keys, and its parameter."""
        if isinstance(table.c[column].type, Text):
            return self.dialect.lookup(table, column), list(keys)
        return self.dialect.spans(table, column), _spans(keys)

    def _run(self, query: Select[*tuple[Any, ...]], values: Any = None) -> Sequence[Any]:
        self.flush()
        return self.connection.execute(query, values).all()

    def _with_json(self, sql: str, keys: list[Any]) -> Sequence[Any]:
        """Run a statement whose one parameter is this list. An empty list finds nothing."""
        return self.sql(sql, keys) if keys else ()


def _parameter(value: Any) -> Any:
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    return to_json([*value]).decode() if is_list else value


@cache
def _in_order(table: Table, *equal: str) -> Select[*tuple[Any, ...]]:
    """Building a statement costs more than running it, and loading an experiment takes several."""
    conditions = (table.c[name] == bindparam(name) for name in ("experiment", *equal))
    return select(table).where(*conditions).order_by(*table.primary_key)


@cache
def _beyond(table: Table, column: str) -> Select[*tuple[Any, ...]]:
    return _in_order(table).where(table.c[column] > bindparam("last"))


def _spans(keys: Iterable[tuple[int, Any]]) -> list[list[int]]:
    """Consecutive numbers, such as a batch's assignments, take one descent of the index."""
    spans: list[list[int]] = []
    for experiment, number in sorted(keys):
        if spans and spans[-1][0] == experiment and number <= spans[-1][2] + 1:
            spans[-1][2] = number
        else:
            spans.append([experiment, number, number])
    return spans
