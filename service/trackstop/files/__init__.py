"""Reads outcomes from the files people save: CSV, TSV, JSON Lines and xlsx."""

from trackstop.files.cells.names import spreadsheet_text
from trackstop.files.errors import FileError
from trackstop.files.layout import Layout
from trackstop.files.reader import Outcomes, read_outcomes
from trackstop.files.rows.left_out import Cause, LeftOut
from trackstop.files.rows.shapes import Outcome
from trackstop.files.survey import find_arms

__all__ = [
    "Cause",
    "FileError",
    "Layout",
    "LeftOut",
    "Outcome",
    "Outcomes",
    "find_arms",
    "read_outcomes",
    "spreadsheet_text",
]
