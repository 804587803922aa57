"""Tells a file's format from its content."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from trackstop.transfer.files.errors import FileError
from trackstop.transfer.files.formats import packed, parquet
from trackstop.transfer.files.formats.delimited import delimited_tables
from trackstop.transfer.files.formats.json_lines import json_lines_table
from trackstop.transfer.files.formats.table import Table
from trackstop.transfer.files.formats.text import find_encoding, open_text
from trackstop.transfer.files.formats.workbook import workbook_tables
from trackstop.transfer.files.layout import Layout

_HEAD_SIZE = 4096
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_TAR_MARK_AT = 257
_READABLE = "Send CSV, TSV, JSON Lines, Parquet or xlsx."

_OTHER_BINARY_FORMATS = {
    b"\xd0\xcf\x11\xe0": (
        "This is an old Excel (xls) file or a workbook with a password. "
        "Save it as xlsx with no password, or as CSV."
    ),
    b"%PDF-": f"This is a PDF document. {_READABLE}",
    b"\x28\xb5\x2f\xfd": "This file is compressed with zstd. Unpack it first.",
    b"\xfd7zXZ": "This file is compressed with xz. Unpack it first.",
    b"ARROW1\0": f"This is an Arrow or Feather file. {_READABLE}",
    b"BZh91AY": "This file is compressed with bzip2. Unpack it first.",
    b"SQLite format 3\0": f"This is a SQLite database. {_READABLE}",
}
_OTHER_TEXT_FORMATS = {
    r"\[\s*[\[{\]]": (
        "This is a JSON array. Send JSON Lines, one object on each line: jq -c '.[]' converts it."
    ),
    r"(?i)<(\?xml|!doctype|html|table)": f"This is an HTML or XML document. {_READABLE}",
    r"--\S+\r\n(?i:content-disposition):": (
        "This is a multipart form. Send the file itself as the body, as curl --data-binary does."
    ),
}
_JSON_OBJECT = re.compile(r"""(?:(?:#|//|```).*\n\s*+)*+\{\s*["'}]""")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")


@contextmanager
def open_tables(stream: BinaryIO, layout: Layout) -> Iterator[list[Table]]:
    """Give the ways in which the file could be a table, or say why it is none."""
    with packed.unpacked(stream) as plain:
        head = plain.read(_HEAD_SIZE)
        for signature, message in _OTHER_BINARY_FORMATS.items():
            if head.startswith(signature):
                raise FileError(message)
        if head.startswith((b"ustar\0", b"ustar  \0"), _TAR_MARK_AT):
            raise FileError("This is a tar archive. Send the table inside it.")
        if head.startswith(_ZIP):
            with workbook_tables(plain, layout.sheet) as tables:
                yield tables
        # A table of text may start with the letters PAR1 too, but no control character follows.
        elif head.startswith(parquet.SIGNATURE) and head[4:5] == b"\x15":
            yield [parquet.parquet_table(plain)]
        else:
            yield _text_tables(plain, layout)


def _text_tables(stream: BinaryIO, layout: Layout) -> list[Table]:
    encoding = find_encoding(stream, layout.encoding)
    with open_text(stream, encoding) as text:
        opening = text.read(_HEAD_SIZE).lstrip("\ufeff \t\r\n")
    if len(_CONTROL_CHARACTER.findall(opening)) > max(4, len(opening) / 20):
        raise FileError(f"The file is not text. {_READABLE}")
    for pattern, message in _OTHER_TEXT_FORMATS.items():
        if re.match(pattern, opening):
            raise FileError(message)
    if _JSON_OBJECT.match(opening):
        return [json_lines_table(stream, encoding)]
    return delimited_tables(stream, encoding, opening, layout.quotes)
