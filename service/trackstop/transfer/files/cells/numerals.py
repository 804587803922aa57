"""What one cell can mean as a number, under a decimal point and under a decimal comma."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from ftfy import fix_encoding

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "null", "(null)", "none", "nil", "missing"}
    | {"\\n", "-", "--", "–", "—", ".", "?"}
)
# Spreadsheets save TRUE and FALSE in the language of their menus.
BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "wahr", "vrai", "verdadero", "vero"), Decimal(1)),
    **dict.fromkeys(("verdadeiro", "waar", "ja", "oui", "sí", "sim"), Decimal(1)),
    **dict.fromkeys(("false", "f", "no", "n", "falsch", "faux", "falso"), Decimal(0)),
    **dict.fromkeys(("onwaar", "nein", "nee", "non", "não"), Decimal(0)),
}

# Long enough for any double written out in full.
_LONGEST_NUMBER = 1500
_MARKS = str.maketrans({"−": "-", "–": "-", "‐": "-", "’": "'", "\u202f": " ", "\xa0": " "})
_CURRENCY = r"(?:[A-Z]{0,2}[$£¥\u20a0-\u20c0฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł|Kč)"
_DRESSED = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY}?) ?(?P<inner>[-+(]?)"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?)(?P<exponent>(?:[eE][-+]?[0-9]{1,6})?)"
    rf"(?P<closing>[-)]?) ?(?P<after>{_CURRENCY}?|%)(?P<outer>\)?)"
)
_NEGATIVE_BY_SIGNS = {"": False, "+": False, "-": True, "()": True}


def _grammar(mark: str, other: str) -> re.Pattern[str]:
    thousands = rf"[1-9][0-9]{{0,2}}(?P<gap>[{other}' ])[0-9]{{3}}(?:(?P=gap)[0-9]{{3}})*"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if other == "," else ""
    return re.compile(rf"(?P<whole>[0-9]*|{thousands}{lakhs})(?:[{mark}](?P<fraction>[0-9]*))?")


_WITH_POINT = _grammar(".", ",")
_WITH_COMMA = _grammar(",", ".")


class Readings(NamedTuple):
    """A cell's value under each decimal mark: None where that mark makes no number of it."""

    point: Decimal | None = None
    comma: Decimal | None = None
    unit: str = ""

    @property
    def in_doubt(self) -> bool:
        """Whether each mark makes a different number of it, as of 1,000."""
        return self.point is not None and self.comma is not None and self.point != self.comma

    @property
    def proves(self) -> str | None:
        """The decimal mark, if only one of the two fits."""
        if (self.point is None) == (self.comma is None):
            return None
        return "." if self.comma is None else ","


def readings(cell: str) -> Readings:
    if len(cell) > _LONGEST_NUMBER:
        return Readings()
    text = " ".join(_plain_digits(cell).split()).removeprefix("'")
    # Accountants write -$5 as ($5) or $(5): move the bracket to where the pattern has it.
    bracket = "(" if text.startswith("(") else ""
    parts = _DRESSED.fullmatch(text.removeprefix(bracket))
    if parts is None or (parts["before"] and parts["after"]):
        return Readings()
    signs = bracket + "".join(parts.group("sign", "inner", "closing", "outer"))
    if signs not in _NEGATIVE_BY_SIGNS:
        return Readings()
    sign = "-" if _NEGATIVE_BY_SIGNS[signs] else ""
    unit = parts["before"] or parts["after"]
    exponent = int(parts["exponent"][1:] or 0) - (2 if unit == "%" else 0)
    return Readings(
        _value(_WITH_POINT, sign, parts["digits"], exponent),
        _value(_WITH_COMMA, sign, parts["digits"], exponent),
        unit,
    )


def thousands(cell: str) -> str:
    """The decimal mark under which a cell such as 1,000 is a thousand."""
    return "." if "," in cell else ","


def is_number(cell: str) -> bool:
    point, comma, _ = readings(cell)
    return point is not None or comma is not None or cell.strip().lower() in BOOLEANS


def _plain_digits(cell: str) -> str:
    if cell.isascii():
        return cell
    # Only full-width forms are normalised: NFKC on the rest would turn 10² into 102.
    return "".join(
        unicodedata.normalize("NFKC", character) if "\uff00" <= character <= "\uffef" else character
        for character in fix_encoding(cell).translate(_MARKS)
        if unicodedata.category(character) != "Cf"
    )


def _value(grammar: re.Pattern[str], sign: str, digits: str, exponent: int) -> Decimal | None:
    parts = grammar.fullmatch(digits)
    if parts is None or not (parts["whole"] or parts["fraction"]):
        return None
    whole = parts["whole"]
    if not whole.isdigit():
        if whole and exponent not in (0, -2):
            return None  # Nobody groups thousands in scientific notation.
        whole = "".join(filter(str.isdigit, whole))
    return Decimal(f"{sign}{whole}.{parts['fraction'] or ''}e{exponent}")
