"""What differs between engines. sqlglot writes everything but the reading of a time."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from trackstop.transfer.warehouse.errors import SyncError


@dataclass(frozen=True)
class Dialect:
    name: str
    """As sqlglot knows it."""
    microseconds: str
    """The microseconds from 1970 to the instant `{at}`."""
    instant: str
    """The instant at which clocks in `{zone}` showed `{at}`, whatever the session's own zone."""
    timestamp_is_instant: bool = False
    """Whether the type that is called just TIMESTAMP has a zone."""
    type_names: Mapping[int, str] = field(default_factory=dict)
    """For a driver that gives a column's type as a number."""


_SPARK = Dialect(
    "spark",
    "UNIX_MICROS({at})",
    "MAKE_TIMESTAMP(YEAR({at}), MONTH({at}), DAY({at}), HOUR({at}), MINUTE({at}), "
    "EXTRACT(SECOND FROM {at}), {zone})",
    timestamp_is_instant=True,
)
_POSTGRESQL = Dialect(
    "postgres", "CAST(EXTRACT(EPOCH FROM {at}) * 1000000 AS BIGINT)", "({at} AT TIME ZONE {zone})"
)

# By the scheme of the source's URL.
DIALECTS = {
    "duckdb": Dialect("duckdb", "EPOCH_US({at})", "TIMEZONE({zone}, CAST({at} AS TIMESTAMP))"),
    "postgresql": _POSTGRESQL,
    "postgres": _POSTGRESQL,
    "sc": _SPARK,
    "hive": _SPARK,
    "databricks": replace(_SPARK, name="databricks"),
    "bigquery": Dialect(
        "bigquery", "UNIX_MICROS({at})", "TIMESTAMP({at}, {zone})", timestamp_is_instant=True
    ),
    "snowflake": Dialect(
        "snowflake",
        "DATE_PART(EPOCH_MICROSECOND, {at})",
        "CONVERT_TIMEZONE({zone}, 'UTC', {at})",
        type_names={
            0: "decimal",
            1: "double",
            2: "text",
            3: "date",
            6: "timestamptz",
            7: "timestamptz",
            8: "timestamp",
            13: "boolean",
        },
    ),
    "trino": Dialect(
        "trino", "CAST(ROUND(TO_UNIXTIME({at}) * 1e6) AS BIGINT)", "WITH_TIMEZONE({at}, {zone})"
    ),
}


def dialect_of(scheme: str) -> Dialect:
    """`scheme` may name a driver too, as `postgresql+psycopg` does."""
    if (found := DIALECTS.get(scheme.partition("+")[0])) is None:
        raise SyncError(f"the source's URL must start with one of {', '.join(DIALECTS)}")
    return found
