"""Finds the arms that a file names, for when no experiment exists yet."""

from typing import BinaryIO

from ftfy import fix_encoding

from trackstop.files.cells.arms import Arms
from trackstop.files.cells.names import folded
from trackstop.files.columns.header import find_header
from trackstop.files.errors import FileError
from trackstop.files.formats.detection import open_tables
from trackstop.files.formats.table import MAX_COLUMNS
from trackstop.files.layout import Layout
from trackstop.files.rows.left_out import LeftOutRows
from trackstop.files.rows.row_filter import RowFilter


def find_arms(stream: BinaryIO, layout: Layout) -> list[str]:
    """The names in the arm column, each as it is first spelt. Totals and comments name no arm."""
    if layout.arm is not None:
        return [layout.arm]
    none = Arms(())
    names: dict[str, str] = {}
    with open_tables(stream, layout) as tables:
        header = find_header(tables, layout, none)
        assert header.arm is not None
        kept = RowFilter(header, layout, none, LeftOutRows())
        for line, cells in kept.rows():
            key = folded(cells[header.arm])
            if key and key not in names and not kept.excuses(cells, line):
                names[key] = fix_encoding(cells[header.arm]).strip()
                if len(names) > MAX_COLUMNS:
                    cause = f"there are more than {MAX_COLUMNS:,} names, so these are not arms."
                    raise FileError(cause, line, header.names[header.arm])
    return list(names.values())
