"""Reads. None of them grows with an experiment's history, except `stream`."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from pydantic_core import to_json
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    Table,
    Text,
    and_,
    bindparam,
    func,
    literal,
    select,
    tuple_,
)

from trackstop.storage import tables
from trackstop.storage.dialects import Dialect, names
from trackstop.storage.phases import is_current
from trackstop.storage.rows import (
    TABLES,
    AssignmentRow,
    CorrectionRow,
    EventRow,
    ExperimentRow,
    ObservationRow,
    ReplyRow,
    RoundRow,
    Row,
    SubjectRows,
    SummaryRow,
)
from trackstop.storage.traffic import tables as traffic

AnyRow = TypeVar("AnyRow", bound=Row)
Keys = Collection[tuple[int, int | str]]

OLDEST_MAIL = "(SELECT min(received_at) FROM inbox WHERE inbox.experiment = key)"
_WIDTH = len(AssignmentRow._fields)


class Head(NamedTuple):
    key: int
    revision: int
    decision: str
    stale: bool
    mail_since: int | None
    """When the oldest row of its inbox was received, if there is any."""


class Listed(NamedTuple):
    key: int
    id: str
    name: str | None
    description: str | None
    created_at: int
    decision: str
    progress: str


class Queries:
    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        self.connection, self.dialect = connection, dialect
        self.prefix = ""
        """The caller's scope. Every list across experiments keeps to ids that start with it."""

    def flush(self) -> None:
        """Make buffered writes visible to the next query."""

    def sql(self, text: str, *values: Any) -> Sequence[Any]:
        """Run a statement whose parameters are marked `?`. A collection goes as a JSON list."""
        self.flush()
        given = (to_json([*v]).decode() if isinstance(v, Iterable) else v for v in values)
        statement = text.replace("?", self.dialect.mark)
        return self.connection.exec_driver_sql(statement, tuple(given)).all()

    def heads(self, ids: Collection[str]) -> dict[str, Head]:
        """The experiments that exist among these ids."""
        source = self.dialect.with_states(lock=False)
        sql = f"SELECT id, key, revision, decision, stale, {OLDEST_MAIL} FROM {source}"
        rows = self._with_json(sql, list(ids))
        return {row[0]: Head(*row[1:]) for row in rows}

    def experiment(self, key: int) -> ExperimentRow:
        table = tables.experiments
        return ExperimentRow(*self._run(select(table).where(table.c.key == key))[0])

    def experiments(
        self,
        *,
        state: str | None,
        search: str | None,
        before: int | None,
        limit: int | None,
        every_phase: bool = False,
    ) -> list[Listed]:
        """The newest first."""
        listed, states = tables.experiments.c, tables.states.c
        query = select(
            *(listed[name] for name in Listed._fields[:-2]), states.decision, states.progress
        )
        query = query.join_from(tables.experiments, tables.states)
        if not every_phase:
            query = query.where(is_current())
        if self.prefix:
            query = query.where(starts_with(listed.id, self.prefix))
        if state:
            query = query.where(states.state == state)
        if search:
            query = query.where(listed.search.contains(search, autoescape=True))
        if before is not None:
            query = query.where(listed.key < before)
        return [Listed(*row) for row in self._run(query.order_by(listed.key.desc()).limit(limit))]

    def due(self, now: int, limit: int) -> list[str]:
        """The experiments in which a window has closed, an assignment has expired, a look is due
        or the inbox has mail."""
        due_at = tables.states.c.due_at
        query = select(tables.experiments.c.id).join(tables.states).where(due_at <= now)
        timed = [row[0] for row in self._run(query.order_by(due_at).limit(limit))]
        return list(dict.fromkeys([*timed, *self._with_mail("")[:limit]]))

    def stale(self) -> list[str]:
        """The experiments within the scope that have mail, or outcomes which no look has seen."""
        name, states = tables.experiments.c.id, tables.states.c
        # Each of them has a due time, and that column has an index.
        query = select(name).join(tables.states).where(states.due_at.is_not(None), states.stale)
        unseen = [row[0] for row in self._run(query.where(starts_with(name, self.prefix)))]
        return list(dict.fromkeys([*unseen, *self._with_mail(self.prefix)]))

    def _with_mail(self, prefix: str) -> list[str]:
        """The one that has waited longest comes first."""
        own, name = traffic.inbox.c, tables.experiments.c.id
        query = (
            select(name).join(traffic.inbox).join(tables.states).where(starts_with(name, prefix))
        )
        return [
            row[0] for row in self._run(query.group_by(name).order_by(func.min(own.received_at)))
        ]

    def saved_after(self, moment: int) -> list[str]:
        """The experiments that were last written when the clock showed a later time than this."""
        later = tables.states.c.saved_at > moment
        return [
            row[0]
            for row in self._run(select(tables.experiments.c.id).join(tables.states).where(later))
        ]

    def unbuilt(self) -> list[int]:
        """The experiments whose totals a migration has left to be rebuilt from their records."""
        states = tables.states.c
        return [
            row[0] for row in self._run(select(states.experiment).where(states.saved_at.is_(None)))
        ]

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

    def assignments(self, column: str, keys: Keys) -> list[SubjectRows]:
        """Assignments by `sequence` or by `unit`, each with its observation."""
        if not keys:
            return []
        columns = f"{names(tables.assignments, 'found.')}, {names(tables.observations, 'answer.')}"
        source, wanted = self._source(tables.assignments, column, keys)
        sql = f"SELECT {columns} FROM {source} {self.dialect.with_observation()}"
        assignment, answer = AssignmentRow._make, ObservationRow._make
        return [
            (assignment(row[:_WIDTH]), None if row[_WIDTH] is None else answer(row[_WIDTH:]))
            for row in self._with_json(sql, wanted)
        ]

    def observations(self, column: str, keys: Keys) -> list[ObservationRow]:
        """Observations by `subject` or by `id`."""
        return self.keyed(ObservationRow, column, keys)

    def events(self, column: str, keys: Keys) -> list[EventRow]:
        """Events by `subject` or by `id`."""
        return self.keyed(EventRow, column, keys)

    def assignments_after(self, experiment: int, sequence: int, limit: int) -> list[SubjectRows]:
        """The next assignments in sequence, each with its observation."""
        table = tables.assignments
        query = select(table).where(table.c.experiment == experiment, table.c.sequence > sequence)
        return self._with_answers(experiment, query.order_by(table.c.sequence).limit(limit))

    def assignments_by_time(
        self, experiment: int, mark: tuple[int, int], limit: int
    ) -> list[SubjectRows]:
        """Those after a time and sequence number or, with a negative limit, those up to it."""
        table = tables.assignments
        place, edge = (
            tuple_(table.c.at, table.c.sequence),
            tuple_(*(literal(n, BigInteger) for n in mark)),
        )
        query = select(table).where(table.c.experiment == experiment).limit(abs(limit))
        if limit > 0:
            query = query.where(place > edge).order_by(table.c.at, table.c.sequence)
        else:
            query = query.where(place <= edge).order_by(table.c.at.desc(), table.c.sequence.desc())
        return self._with_answers(experiment, query)

    def _with_answers(self, experiment: int, query: Select[*tuple[Any, ...]]) -> list[SubjectRows]:
        found = [AssignmentRow(*row) for row in self._run(query)]
        answers = self.observations("subject", [(experiment, row.sequence) for row in found])
        by_subject = {row.subject: row for row in answers}
        return [(row, by_subject.get(row.sequence)) for row in found]

    def observations_after(self, experiment: int, subject: int, limit: int) -> list[ObservationRow]:
        table = tables.observations
        query = select(table).where(table.c.experiment == experiment, table.c.subject > subject)
        return [ObservationRow(*r) for r in self._run(query.order_by(table.c.subject).limit(limit))]

    def corrections(self, experiment: int, subjects: Collection[int]) -> dict[int, CorrectionRow]:
        """The last correction of each of these subjects."""
        table, waiting, found = tables.corrections, iter(subjects), {}
        while chunk := list(islice(waiting, 2000)):
            mine = and_(table.c.experiment == experiment, table.c.subject.in_(chunk))
            for row in self._run(select(table).where(mine).order_by(table.c.sequence)):
                found[row.subject] = CorrectionRow(*row)
        return found

    def replies(self, keys: Collection[str], now: int) -> dict[str, ReplyRow]:
        """A deleted experiment's are still there for a while, and must not answer for its heir."""
        sql = (
            f"SELECT {names(tables.replies)} FROM replies WHERE key {self.dialect.among} AND"
            " (SELECT 1 FROM states WHERE states.experiment = replies.experiment) IS NOT NULL"
        )
        found = (ReplyRow(*row) for row in self._with_json(sql, list(keys)))
        return {row.key: row for row in found if row.expires_at > now}

    def found(self, table: Table, column: str, keys: Keys, *wanted: str) -> Sequence[Any]:
        """Some columns of the rows with these keys."""
        source, parameter = self._source(table, column, keys)
        columns = ", ".join(f'found."{name}"' for name in wanted)
        return self._with_json(f"SELECT {columns} FROM {source}", parameter)

    def deletion_is_waiting(self) -> bool:
        return bool(self._run(select(tables.deletions).limit(1)))

    def _source(self, table: Table, column: str, keys: Keys) -> tuple[str, list[Any]]:
        """A FROM clause for the rows with these keys, and its parameter."""
        if isinstance(table.c[column].type, Text):
            return self.dialect.lookup(table, column), list(keys)
        return self.dialect.spans(table, column), _spans(keys)

    def _run(self, query: Select[*tuple[Any, ...]], values: Any = None) -> Sequence[Any]:
        self.flush()
        return self.connection.execute(query, values).all()

    def _with_json(self, sql: str, keys: list[Any]) -> Sequence[Any]:
        if not keys:
            return ()
        self.flush()
        return self.connection.exec_driver_sql(sql, (to_json(keys).decode(),)).all()


@cache
def _in_order(table: Table, *equal: str) -> Select[*tuple[Any, ...]]:
    """Building a statement costs more than running it, and loading an experiment takes several."""
    conditions = (table.c[name] == bindparam(name) for name in ("experiment", *equal))
    return select(table).where(*conditions).order_by(*table.primary_key)


@cache
def _beyond(table: Table, column: str) -> Select[*tuple[Any, ...]]:
    return _in_order(table).where(table.c[column] > bindparam("last"))


def starts_with(column: ColumnElement[str], prefix: str) -> ColumnElement[bool]:
    """LIKE would ignore case on SQLite."""
    return func.substr(column, 1, len(prefix)) == prefix


def _spans(keys: Iterable[tuple[int, Any]]) -> list[list[int]]:
    """Consecutive numbers, such as a batch's assignments, take one descent of the index."""
    spans: list[list[int]] = []
    for experiment, number in sorted(keys):
        if spans and spans[-1][0] == experiment and number <= spans[-1][2] + 1:
            spans[-1][2] = number
        else:
            spans.append([experiment, number, number])
    return spans
