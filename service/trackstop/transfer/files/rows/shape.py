"""What the two shapes of a table have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.columns.header import Header
from trackstop.transfer.files.columns.numbers import Convention, NumberColumn
from trackstop.transfer.files.errors import Question, quoted
from trackstop.transfer.files.layout import Layout
from trackstop.transfer.files.outcome import Outcome
from trackstop.transfer.files.questions.blanks import Blanks
from trackstop.transfer.files.rows.left_out import LeftOutRows
from trackstop.transfer.files.rows.row_filter import RowFilter


class TableShape(ABC):
    """One pass over the rows below a header."""

    def __init__(
        self, header: Header, layout: Layout, arms: Sequence[str], left_out: LeftOutRows
    ) -> None:
        convention = Convention(header, layout.decimal)
        self._header = header
        self._layout = layout
        self._arms = Arms(arms, convention.mark_of_arm)
        self._left_out = left_out
        self._blanks = Blanks(len(arms))
        self._filter = RowFilter(header, layout, self._arms, left_out)
        self._columns = {
            position: NumberColumn(header.names[position], position, convention)
            for position in header.number_positions
        }

    def _day(self, cells: list[str], line: int) -> int | None:
        header = self._header
        if header.period is None:
            return None
        day = header.read_day(cell := cells[header.period])
        if day is None and self._layout.period_column is not None:
            raise Question(
                f"{quoted(cell)} is not a date like the others in this column.",
                "Give every row a date such as 2026-12-01, or pass period_column=none.",
                ("period_column",),
                line,
                header.names[header.period],
                suggested={"period_column": "none"},
            )
        return day

    @abstractmethod
    def read(self) -> Iterator[Outcome]: ...
