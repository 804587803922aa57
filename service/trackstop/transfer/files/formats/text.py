"""Turns a file's bytes into lines of text."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, islice
from typing import BinaryIO, TextIO

import chardet
import ftfy.bad_codecs  # noqa: F401  Gives Windows-1252 a character for every byte.

from trackstop.transfer.files.errors import FileError
from trackstop.transfer.files.formats.table import reopen

MAX_LINE_LENGTH = 1_000_000

_BLOCK_SIZE = 1 << 15
# These show themselves, by a byte-order mark or by zero bytes, whatever the sender says.
_EVIDENT = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# What the option means for any other file.
_CODECS = {None: "sloppy-windows-1252", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}


def find_encoding(stream: BinaryIO, requested: str | None) -> str:
    found = chardet.detect(
        _sample(stream),
        include_encodings=_EVIDENT if requested else (*_EVIDENT, "utf-8"),
        no_match_encoding=None,
        empty_input_encoding=None,
        compat_names=False,
    )
    return found["encoding"] or _CODECS.get(requested) or str(requested)


def _sample(stream: BinaryIO) -> bytes:
    """The file's start and its first accents, which can be on the last line."""
    blocks = iter(partial(reopen(stream).read, _BLOCK_SIZE), b"")
    sample = b"".join([*islice(blocks, 1), *islice(dropwhile(bytes.isascii, blocks), 2)])
    # An accent that ends the file would pass for a character cut in two, so more must follow.
    return sample * 2 if len(sample) % _BLOCK_SIZE else sample


def open_text(stream: BinaryIO, encoding: str) -> TextIO:
    # A damaged character is harmless in a column that is not read. In one that is, the
    # replacement character makes the cell fail with its line and column.
    return io.TextIOWrapper(reopen(stream), encoding=encoding, errors="replace", newline="")


def bounded_lines(text: TextIO) -> Iterator[str]:
    """Cut an overlong line one character past the limit, for the caller to refuse."""
    return iter(partial(text.readline, MAX_LINE_LENGTH + 1), "")


def line_too_long(line: int) -> FileError:
    return FileError(f"the row is longer than the limit of {MAX_LINE_LENGTH:,} characters.", line)
