"""Reading the records of visitors and patients."""

from collections.abc import Collection
from itertools import islice
from typing import Any

from sqlalchemy import BigInteger, Select, and_, literal, select, tuple_

from trackstop.storage import tables
from trackstop.storage.dialects import names
from trackstop.storage.queries.tables import Keys, TableReads
from trackstop.storage.rows import (
    AssignmentRow,
    CorrectionRow,
    EventRow,
    ObservationRow,
    SubjectRows,
)

_WIDTH = len(AssignmentRow._fields)


class SubjectReads(TableReads):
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

    def _with_answers(self, experiment: int, query: Select[*tuple[Any, ...]]) -> list[SubjectRows]:
        found = [AssignmentRow(*row) for row in self._run(query)]
        answers = self.observations("subject", [(experiment, row.sequence) for row in found])
        by_subject = {row.subject: row for row in answers}
        return [(row, by_subject.get(row.sequence)) for row in found]
