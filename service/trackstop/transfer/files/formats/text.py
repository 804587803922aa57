"""Turns a file's bytes into lines of text."""

import io
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO, TextIO

import chardet
import ftfy.bad_codecs  # noqa: F401  Gives Windows-1252 a character for every byte.

from trackstop.transfer.files.errors import FileError
from trackstop.transfer.files.formats.table import reopen

MAX_LINE_LENGTH = 1_000_000
# What a byte becomes if it does not fit the encoding.
DAMAGED = "\ufffd"
ENCODING_ADVICE = "Some of its bytes could not be read: pass encoding, such as windows-1252."

# These show themselves, by a byte-order mark or by zero bytes, whatever the sender says.
_EVIDENT = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_CODECS = {"ascii": "utf-8", "cp1252": "sloppy-windows-1252"}
# Python's own codecs of these names fail on a file that has no byte-order mark.
_WITHOUT_MARK = {"utf-16": "utf-16-le", "utf-32": "utf-32-le"}


def find_encoding(stream: BinaryIO, requested: str | None) -> str:
    found = chardet.detect(
        reopen(stream).read(chardet.DEFAULT_MAX_BYTES),
        include_encodings=(*_EVIDENT, "ascii", "utf-8", "cp1252"),
        no_match_encoding="utf-8",
        compat_names=False,
    )["encoding"]
    if requested and found not in _EVIDENT:
        return _WITHOUT_MARK.get(requested, requested)
    # No encoding is found for bytes that are not text, which the caller goes on to refuse.
    return _CODECS.get(found, found) if found else "utf-8"


def open_text(stream: BinaryIO, encoding: str) -> TextIO:
    # A damaged character is harmless in a column that is not read. In one that is, the
    # replacement character makes the cell fail with its line and column.
    return io.TextIOWrapper(reopen(stream), encoding=encoding, errors="replace", newline="")


def bounded_lines(text: TextIO) -> Iterator[str]:
    """Cut an overlong line one character past the limit, for the caller to refuse."""
    return iter(partial(text.readline, MAX_LINE_LENGTH + 1), "")


def line_too_long(line: int) -> FileError:
    return FileError(f"the row is longer than the limit of {MAX_LINE_LENGTH:,} characters.", line)
