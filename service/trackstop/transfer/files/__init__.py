"""Reads outcomes from the files people save: CSV, TSV, JSON Lines, Parquet and xlsx."""

from trackstop.transfer.files.cells.names import folded, spreadsheet_text
from trackstop.transfer.files.columns.header import Header
from trackstop.transfer.files.errors import FileError, Question
from trackstop.transfer.files.layout import Layout
from trackstop.transfer.files.outcome import Outcome
from trackstop.transfer.files.points import PointOutcomes
from trackstop.transfer.files.reader import Outcomes, read_outcomes
from trackstop.transfer.files.rows.left_out import Cause, LeftOut

__all__ = [
    "Cause",
    "FileError",
    "Header",
    "Layout",
    "LeftOut",
    "Outcome",
    "Outcomes",
    "PointOutcomes",
    "Question",
    "folded",
    "read_outcomes",
    "spreadsheet_text",
]
