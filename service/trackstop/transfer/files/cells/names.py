"""Matches the names of arms, columns and sheets as people retype and resave them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

import ftfy.bad_codecs  # noqa: F401  Registers the codec below.
from ftfy import fix_encoding

from trackstop.transfer.files.cells.numerals import readings

# A spreadsheet that splits at semicolons or tabs ignores the quotes around a CSV cell, so a new
# cell can start after either, or after a line break.
_AFTER_BREAK = r"(?<=[;\t\r\n])"
_FORMULA = r"[=+\-@＝＋－＠]"
# The apostrophe is escaped too, so that dropping one always gives the original back.
_TO_ESCAPE = re.compile(rf"\A(?=['\s]|{_FORMULA})|{_AFTER_BREAK}(?='|[\s\"]*+{_FORMULA})")
_ESCAPE = re.compile(rf"(?:\A|{_AFTER_BREAK})'")
_INVISIBLE = dict.fromkeys(map(ord, "\0\x1a\xad\u200b\u200e\u200f\u2060\ufeff"))


def spreadsheet_text(text: str) -> str:
    """Write a user's text for a CSV cell so that no spreadsheet runs it as a formula.

    An apostrophe goes before a formula's sign or an apostrophe wherever a cell could start, and
    before white space at the very start.
    """
    return _TO_ESCAPE.sub("'", text)


def from_spreadsheet_text(cell: str) -> str:
    """The reverse of `spreadsheet_text`."""
    return _ESCAPE.sub("", cell) if "'" in cell else cell


def words_of(header: str) -> set[str]:
    """The words of a header such as userId or "# of views", folded. A blank one has one, empty."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)
    return set(re.findall(r"[^\W\d_]+", folded(spaced))) or {""}


def folded(text: str) -> str:
    """Drop the differences nobody means: case, spacing, form, invisible marks, garbled accents."""
    if text.isascii() and text.isprintable():
        return " ".join(text.lower().split())
    plain = unicodedata.normalize("NFKC", fix_encoding(text).translate(_INVISIBLE))
    return " ".join(plain.casefold().split())


def garbled(text: str) -> str:
    """How UTF-8 reads as Windows-1252. ftfy leaves a name alone if it is too short to be sure."""
    return text.encode(errors="replace").decode("sloppy-windows-1252")


class Names:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact: dict[str, list[int]] = defaultdict(list)
        self._trimmed: dict[str, list[int]] = defaultdict(list)
        self._folded: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            self._exact[name].append(position)
            self._trimmed[_trimmed(name)].append(position)
            self._folded[folded(name)].append(position)

    def find(self, text: str, mark: str | None = None) -> list[int]:
        """Give the positions of the closest matches: more than one means that it is ambiguous."""
        if text in self._exact:
            return self._exact[text]
        if text.startswith("'") and text[1:] in self._exact:
            return self._exact[text[1:]]
        key = folded(text)
        if not key:
            return []
        return (
            self._trimmed.get(_trimmed(text))
            or self._folded.get(key)
            or self._folded.get(key.removeprefix("'") or key)
            or self._find_number(text, mark)
            or self._find_garbled(text)
        )

    def _find_garbled(self, text: str) -> list[int]:
        if text.isascii():
            return []
        return self._exact.get(garbled(text)) or self._garbled.get(text.strip(" "), [])

    @cached_property
    def _garbled(self) -> dict[str, list[int]]:
        return {garbled(name): positions for name, positions in self._exact.items()}

    def _find_number(self, text: str, mark: str | None) -> list[int]:
        """Match 1.0 to the name 1, and 2,5 to 2.5, as spreadsheets rewrite them."""
        point, comma, unit = readings(text)
        if unit or (point is None and comma is None):
            return []
        allowed = {".": [point], ",": [comma], None: [point, comma]}[mark]
        values = {value for value in allowed if value is not None}
        return sorted(position for value in values for position in self._numbers.get(value, ()))

    @cached_property
    def _numbers(self) -> dict[Decimal, list[int]]:
        numbers = defaultdict(list)
        for position, name in enumerate(self._names):
            point, comma, _ = readings(name)
            value = comma if point is None else point
            if value is not None:
                numbers[value].append(position)
        return numbers


def _trimmed(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()
