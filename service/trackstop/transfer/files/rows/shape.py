"""What the two shapes of a table have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.columns.header import Header
from trackstop.transfer.files.columns.numbers import Convention, NumberColumn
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

    @abstractmethod
    def read(self) -> Iterator[Outcome]: ...
