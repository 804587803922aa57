"""Sets aside the rows of a table that are not outcomes."""

from collections.abc import Iterator
from contextlib import closing

from trackstop.transfer.files.cells.arms import Arms
from trackstop.transfer.files.cells.names import folded
from trackstop.transfer.files.cells.numerals import BOOLEANS, is_number
from trackstop.transfer.files.columns.header import Header
from trackstop.transfer.files.errors import FileError, quoted
from trackstop.transfer.files.formats.table import MAX_OMITTED_CELLS, Row, too_sparse
from trackstop.transfer.files.layout import Layout
from trackstop.transfer.files.rows.left_out import Cause, LeftOutRows
from trackstop.transfer.files.rows.totals import (
    AVERAGE_LABELS,
    LABELS,
    doubtful_total,
    is_total_label,
)

_COUNTED = {"": False, "0": False, "1": True} | {
    word: bool(value) for word, value in BOOLEANS.items()
}
_BRACKETS = ("design", "phase_end", "end")


class RowFilter:
    def __init__(self, header: Header, layout: Layout, arms: Arms, left_out: LeftOutRows) -> None:
        self._header = header
        self._layout = layout
        self._arms = arms
        self._left_out = left_out
        self._arm = None if layout.arm else header.arm
        self._empty_rows_are_zeros = layout.empty == "zero" and bool(
            header.arm_by_position or len(header.names) == 1
        )
        # Trailing delimiters give a header further columns, with no names.
        self._named = max((at + 1 for at, name in enumerate(header.names) if name), default=0)
        self._omitted_cells = 0
        self._doubt: FileError | None = None
        self.doubtful_average: FileError | None = None
        """Set while the row that was given last says "Average". Its reward shows what it is."""
        self._brackets = dict.fromkeys(_BRACKETS, 0)

    def rows(self) -> Iterator[Row]:
        """Give the rows below the header that may hold outcomes, each as wide as the header."""
        header = self._header
        width = len(header.names)
        is_export = header.counted is not None
        labels = frozenset() if is_export or self._layout.total_rows == "count" else LABELS
        with closing(header.table.rows()) as rows:
            for line, cells in rows:
                if line >= header.line:
                    break
                self._skip_title(cells, line)
            for line, cells in rows:
                if len(cells) != width:
                    if cause := self._misfit_cause(cells):
                        self._left_out.add(cause, line)
                        continue
                    cells = self._fit(cells, line)
                if is_export and self._is_audit_record(cells, line):
                    self._left_out.add(Cause.NOT_COUNTED, line)
                elif header.is_unfinished and header.is_unfinished(cells, line):
                    self._left_out.add(Cause.UNFINISHED, line)
                elif not labels.isdisjoint(cells) and self._is_total(cells, line):
                    self._left_out.add(Cause.TOTAL_ROW, line)
                else:
                    yield line, cells
                    self.doubtful_average = None
        if self._is_cut_short():
            raise FileError(
                "this export was cut short: it has no end row. Export it again or, to import only "
                "these rows, delete its design row.",
                line,
            )

    def confirm_outcome(self) -> None:
        """Note that a row gave an outcome. If a row above it was left out for starting with
        "Total", that word may have been a plain value after all, so the sender is asked."""
        if self._doubt is not None:
            raise self._doubt

    def excuses(self, cells: list[str], line: int) -> bool:
        """Leave out a row that could not be read, if it was never meant as an outcome."""
        cause = self._cause(cells)
        if cause is Cause.EMPTY_ROW and self._empty_rows_are_zeros:
            return False
        if cause is not None:
            self._left_out.add(cause, line)
        return cause is not None

    def _skip_title(self, cells: list[str], line: int) -> None:
        arm, reward = self._arm, self._header.reward
        if (
            arm is not None
            and reward is not None
            and len(cells) > max(arm, reward)
            and self._arms.find(cells[arm]) is not None
            and is_number(cells[reward])
        ):
            # Sorting a whole sheet can carry the header down among the rows.
            raise FileError(
                f"this looks like an outcome, but the header is below it, on line "
                f"{self._header.line}. Move the header to the top, or delete this row.",
                line,
            )
        self._left_out.add(Cause.ABOVE_HEADER if "".join(cells).strip() else Cause.EMPTY_ROW, line)

    def _cause(self, cells: list[str]) -> Cause | None:
        if not folded("".join(cells)):
            return Cause.EMPTY_ROW
        if list(map(folded, cells)) == list(map(folded, self._header.names)):
            return Cause.REPEATED_HEADER
        if self._arm is not None and is_total_label(cells[self._arm], self._arms):
            return None if self._arms.find(cells[self._arm]) is not None else Cause.TOTAL_ROW
        if _is_comment(cells):
            return Cause.COMMENT
        return None

    def _misfit_cause(self, cells: list[str]) -> Cause | None:
        """Analytics tools label their row of totals in a cell beyond the header's last."""
        if not cells:
            return Cause.EMPTY_ROW
        beyond = [cell for cell in cells[self._named :] if cell.strip()]
        if not beyond or not all(is_total_label(cell, self._arms) for cell in beyond):
            return None
        has_arm = self._arm is not None and self._arms.find(cells[self._arm]) is not None
        return None if has_arm else Cause.TOTAL_ROW

    def _fit(self, cells: list[str], line: int) -> list[str]:
        names = self._header.names
        if len(cells) < len(names):
            self._omitted_cells += len(names) - len(cells)
            if self._omitted_cells > MAX_OMITTED_CELLS:
                raise too_sparse(line)
            return cells + [""] * (len(names) - len(cells))
        extra = next((cell for cell in cells[self._named :] if cell.strip()), None)
        if extra and self._header.table.format == "delimited" and not _is_comment(cells):
            index_advice = (
                " If each row starts with an index, as R's write.table saves it, give that column "
                "a header."
            )
            raise FileError(
                f"the row has {len(cells)} cells and the header {len(names)}, which leaves "
                f"{quoted(extra)} with no column. Put quotes around any cell that holds "
                f"{self._header.table.delimiter!r}."
                + index_advice
                * (len(cells) == len(names) + 1),
                line,
            )
        return cells[: len(names)]

    def _is_cut_short(self) -> bool:
        """A design row opens each phase of an export, and an end row closes the last phase.

        They are only counted, because the file may have been sorted.
        """
        designs, phase_ends, ends = self._brackets.values()
        return designs > (phase_ends + ends if ends else 0)

    def _is_audit_record(self, cells: list[str], line: int) -> bool:
        record, position = self._header.record, self._header.counted
        assert record is not None
        assert position is not None
        if (kind := cells[record].strip().lower()) in self._brackets:
            self._brackets[kind] += 1
        counted = _COUNTED.get(cells[position].strip().lower())
        if counted is None and self._cause(cells) is None:
            column = self._header.names[position]
            raise FileError(f"{quoted(cells[position])} is not true or false.", line, column)
        return counted is False and any(cells)

    def _is_total(self, cells: list[str], line: int) -> bool:
        """Whether to leave out a row in which some cell says "Total", "Average" or the like."""
        if self._cause(cells) is Cause.REPEATED_HEADER:
            return False
        header, has_arm = self._header, False
        if self._arm is not None:
            has_arm = self._arms.find(cell := cells[self._arm]) is not None
            if not has_arm and (not cell.strip() or is_total_label(cell, self._arms)):
                return True
        found = (at for at, cell in enumerate(cells) if cell in LABELS and at != header.arm)
        if (position := next(found, None)) is None:
            # The label is in the arm column, where it is the name of an arm or else a total.
            return self._arms.find(cells[header.arm or 0]) is None
        if self._layout.total_rows == "skip":
            return True
        doubt = doubtful_total(cells[position], line, header.names[position])
        leads = not "".join(cells[:position]).strip()
        if leads and not has_arm:
            self._doubt = self._doubt or doubt
            return True
        if cells[position] in AVERAGE_LABELS and not leads and header.reward is not None:
            self.doubtful_average = doubt
            return False
        raise doubt


def _is_comment(cells: list[str]) -> bool:
    """A spreadsheet error such as #REF! is no comment, nor is a row with a number in it."""
    return (cells[0] == "#" or cells[0].startswith(("# ", "```"))) and not any(
        map(is_number, cells[1:])
    )
