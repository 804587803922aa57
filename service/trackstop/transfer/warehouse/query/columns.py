"""The columns of the caller's two queries. Their types are read, and never guessed from values."""

import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from sqlglot import exp

from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.dialects import Dialect

# The query is written in this dialect, and sqlglot turns it into the source's.
WRITTEN_IN = "duckdb"
_FOR_DATES = (
    "select the full time. If the events have only a date, cut the exposures' times to their "
    "date too, and cast both to timestamps"
)


class Kind(Enum):
    """Each value is how a message names it."""

    TEXT = "text"
    WHOLE = "a whole number"
    FRACTION = "a number with decimals"
    BOOLEAN = "a boolean"
    INSTANT = "a timestamp with a time zone"
    LOCAL_TIME = "a timestamp with no time zone"
    OTHER = "another type"


NUMBERS = Kind.WHOLE, Kind.FRACTION
_PATTERNS = {
    Kind.TEXT: r"(n?var|bp)?char(acter)?( varying)?|text|citext|string|name|uuid|enum",
    Kind.WHOLE: r"u?(tiny|small|big|huge)?int(eger|\d+)?|long|short|byte",
    Kind.FRACTION: r"(big)?(decimal|numeric)|float\d*|double( precision)?|real",
    Kind.BOOLEAN: r"bool(ean)?",
    Kind.INSTANT: r"timestamp(tz|_ltz| with time zone)",
    Kind.LOCAL_TIME: r"timestamp(_n?s|_ms|_ntz| without time zone)?|datetime",
}


def kind_of(type_name: str, dialect: Dialect) -> Kind:
    text = type_name.lower().removesuffix("_type")
    if re.fullmatch(r"(decimal|numeric)\(\d+(, ?0)?\)", text):
        return Kind.WHOLE
    bare = re.sub(r"\(.*\)", "", text, flags=re.DOTALL).partition(" collate ")[0]
    if bare == "timestamp" and dialect.timestamp_is_instant:
        return Kind.INSTANT
    matches = (kind for kind, pattern in _PATTERNS.items() if re.fullmatch(pattern, bare))
    return next(matches, Kind.OTHER)


class Column(NamedTuple):
    name: str
    kind: Kind
    type_name: str

    @property
    def sql(self) -> str:
        return exp.to_identifier(self.name, quoted=True).sql(WRITTEN_IN)

    @property
    def as_text(self) -> str:
        return f"CAST({self.sql} AS TEXT)"


class Columns:
    """The columns of one query. `option` is the flag that gave it, for messages."""

    def __init__(self, option: str, types: Iterable[tuple[str, str]], dialect: Dialect) -> None:
        """`types` has each column's name and the name of its type."""
        self.option = option
        self._all = [Column(name, kind_of(each, dialect), each) for name, each in types]

    def optional(self, name: str, *kinds: Kind) -> Column | None:
        """Engines fold names to either case, so one in another case will do if it is alone."""
        found = [each for each in self._all if each.name == name] or [
            each for each in self._all if each.name.casefold() == name.casefold()
        ]
        if len(found) > 1:
            raise SyncError(f"{self.option} has {len(found)} columns named {name!r}")
        if found and kinds and found[0].kind not in kinds:
            is_date = name == "at" and found[0].type_name.lower() == "date"
            raise SyncError(
                f"the column {name!r} of {self.option} is of type {found[0].type_name}, and must "
                f"be {' or '.join(kind.value for kind in kinds)}: "
                + (_FOR_DATES if is_date else "cast it in your query")
            )
        return found[0] if found else None

    def required(self, name: str, *kinds: Kind) -> Column:
        if (found := self.optional(name, *kinds)) is None:
            names = ", ".join(repr(each.name) for each in self._all[:50])
            raise SyncError(f"{self.option} needs a column named {name!r}, and has {names}")
        return found

    def property(self, name: str, *kinds: Kind) -> Column:
        """A property may have the name of one of the columns that every row has."""
        is_taken = name.casefold() in ("unit", "arm", "name", "at")
        return self.required(f"properties.{name}" if is_taken else name, *kinds)


class AssumedColumns(Columns):
    """For printing the query of a source that cannot be asked. It has what the design needs."""

    def __init__(self, option: str, *, has_local_times: bool) -> None:
        self.option, self._has_local_times = option, has_local_times

    def optional(self, name: str, *kinds: Kind) -> Column | None:
        return None

    def required(self, name: str, *kinds: Kind) -> Column:
        if self._has_local_times and Kind.LOCAL_TIME in kinds:
            kinds = (Kind.LOCAL_TIME,)
        return Column(name, kinds[0] if kinds else Kind.TEXT, "unknown")


def literal(value: str | float | bool) -> str:
    """A value as SQL. Spark would replace `${name}` even inside quotes, so that is kept apart."""
    if not isinstance(value, str):
        return exp.convert(value).sql(WRITTEN_IN)
    pieces = [
        exp.Literal.string(each).sql(WRITTEN_IN) for each in re.split(r"(?<=\$)(?=\{)", value)
    ]
    return pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces)})"
