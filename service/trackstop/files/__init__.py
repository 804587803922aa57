"""Reads outcomes from the files people save: CSV, TSV, JSON Lines and xlsx."""

from trackstop.files.cells.names import folded, spreadsheet_text
from trackstop.files.columns.header import Header
from trackstop.files.errors import FileError
from trackstop.files.layout import Layout
from trackstop.files.outcome import Outcome
from trackstop.files.points import PointOutcomes
from trackstop.files.reader import Outcomes, read_outcomes
from trackstop.files.rows.left_out import Cause, LeftOut

__all__ = [
    "Cause",
    "FileError",
    "Header",
    "Layout",
    "LeftOut",
    "Outcome",
    "Outcomes",
    "PointOutcomes",
    "folded",
    "read_outcomes",
    "spreadsheet_text",
]
