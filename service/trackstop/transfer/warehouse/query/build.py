"""The whole query. Its last steps add the units' values up, and only sums leave the source."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from trackstop.design.segments import LONGEST_VALUE, MOST_VALUES
from trackstop.experiments.records.segments import OTHER
from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.columns import NUMBERS, WRITTEN_IN, Kind
from trackstop.transfer.warehouse.query.dialects import Dialect
from trackstop.transfer.warehouse.query.request import Request
from trackstop.transfer.warehouse.query.rows import (
    Step,
    check_zone,
    event_steps,
    exposure_steps,
    finite,
    kept,
    select,
)
from trackstop.transfer.warehouse.query.sums import Sum, sums_of
from trackstop.transfer.warehouse.query.values import value_steps
from trackstop.transfer.warehouse.totals import MOST_CELLS

# Units that do not count add a few rows for each arm.
MOST_ROWS = 2 * MOST_CELLS


class Query(NamedTuple):
    sql: str
    columns: list[str]


def build(request: Request, exposures: str, events: str) -> Query:
    """The caller's two queries are put in as they were written, since only their engine is sure to
    understand them."""
    check_zone(request)
    attributes = _attributes(request)
    steps = [
        *exposure_steps(request, attributes),
        *event_steps(request),
        *value_steps(request, [*attributes]),
    ]
    sums, place = sums_of(request, attributes), ["fate", "arm", "period_start", "stretch"]
    place += ["round_number"] * ("round_number" in attributes)
    segments = [name for name in attributes if name.startswith("segment_")]
    cells = kept(*place, *segments) | {n: f"{each.function}({each.of})" for n, each in sums.items()}
    groups = ", ".join([*place, *segments])
    steps.append(("trackstop_cells", select(cells, f"FROM trackstop_values GROUP BY {groups}")))
    columns = [*place, *sums]
    if segments:
        steps += _by_segment(place, segments, sums)
        columns += ["attribute", "segment"]
    columns += ["unusable_events", "misspelt_name"]
    columns += [
        f"{end}_event_{each.number}" for each in request.series for end in ("first", "last")
    ]
    parts = ", ".join(f"{name} AS ({sql})" for name, sql in steps)
    result = f"FROM {steps[-1][0]} CROSS JOIN trackstop_clock LIMIT {MOST_ROWS + 1}"
    text = _written(f"WITH {parts} {select(kept(*columns), result)}", request.dialect)
    given = (
        f"trackstop_given_{name} AS (\n{enclosed(sql)}\n), "
        for name, sql in (("exposures", exposures), ("events", events))
    )
    return Query(f"WITH {''.join(given)}{text.removeprefix('WITH ')}", columns)


def enclosed(sql: str) -> str:
    """The caller's query as part of another. It may end in a comment."""
    return f"SELECT * FROM (\n{sql.strip()}\n) AS given"


def unterminated(sql: str, dialect: Dialect) -> str:
    """The caller's query without the semicolon that may end it, and any comment after that."""
    with suppress(sqlglot.errors.TokenError):
        for token in reversed(sqlglot.tokenize(sql, dialect.name)):
            if token.token_type != sqlglot.TokenType.SEMICOLON:
                break
            sql = sql[: token.start]
    return sql.strip().rstrip(";")


def _attributes(request: Request) -> dict[str, str]:
    """What is taken from a unit's earliest exposure, beside its arm."""
    columns, design, found = request.exposures, request.design, {}
    if column := columns.optional("round", Kind.WHOLE, Kind.TEXT):
        found["round_number"] = f"CAST({column.sql} AS BIGINT)"
    is_given = design.covariate and not design.covariate.history_seconds
    if is_given and (column := columns.optional("covariate", *NUMBERS)):
        found["covariate"] = finite(column)
    for number, name in enumerate(design.segments, 1):
        column = columns.property(name, Kind.TEXT, Kind.WHOLE, Kind.BOOLEAN)
        value = f"NULLIF({column.as_text}, '')"
        is_long = f"LENGTH({value}) > {LONGEST_VALUE}"
        found[f"segment_{number}"] = f"CASE WHEN {is_long} THEN '{OTHER}' ELSE {value} END"
    return found


def _by_segment(place: list[str], segments: list[str], sums: dict[str, Sum]) -> Iterator[Step]:
    """Each cell once for everyone, which is attribute 0, and once for each of its attributes. As in
    the service, the values that came first get a segment each, and the others share one."""
    numbers = (f"SELECT {n} AS attribute" for n in range(len(segments) + 1))
    yield "trackstop_attributes", " UNION ALL ".join(numbers)
    whens = " ".join(f"WHEN {n} THEN {name}" for n, name in enumerate(segments, 1))
    yield (
        "trackstop_segments",
        select(
            kept(*place, *sums, "attribute") | {"segment": f"CASE attribute {whens} END"},
            "FROM trackstop_cells CROSS JOIN trackstop_attributes",
        ),
    )
    yield (
        "trackstop_arrivals",
        "SELECT *, MIN(first_at) OVER (PARTITION BY attribute, segment) AS arrival "
        "FROM trackstop_segments WHERE attribute = 0 OR segment IS NOT NULL",
    )
    is_other = f"CASE WHEN segment = '{OTHER}' THEN 1 ELSE 0 END"
    rank = f"DENSE_RANK() OVER (PARTITION BY attribute ORDER BY {is_other}, arrival, segment)"
    yield "trackstop_ranked", f"SELECT *, {rank} AS place FROM trackstop_arrivals"
    folded = kept(*place, "attribute") | {
        "segment": f"CASE WHEN place <= {MOST_VALUES} THEN segment ELSE '{OTHER}' END"
    }
    yield "trackstop_folded", select(folded | kept(*sums), "FROM trackstop_ranked")
    again = kept(*folded) | {name: f"{each.function}({name})" for name, each in sums.items()}
    yield "trackstop_result", select(again, f"FROM trackstop_folded GROUP BY {', '.join(folded)}")


def _written(sql: str, dialect: Dialect) -> str:
    def with_own_times(node: exp.Expr) -> str:
        if not isinstance(node, exp.Anonymous):
            return node.sql(dialect.name)
        at, *zone = map(with_own_times, node.expressions)
        return (dialect.instant if zone else dialect.microseconds).format(at=at, zone="".join(zone))

    try:
        tree = sqlglot.parse_one(sql, read=WRITTEN_IN)
        for node in [*tree.find_all(exp.Anonymous)]:
            if node.name == "TRACKSTOP_MICROSECONDS":
                node.replace(exp.Var(this=with_own_times(node)))
        strictly = sqlglot.ErrorLevel.RAISE
        return tree.sql(dialect.name, pretty=True, copy=False, unsupported_level=strictly)
    except sqlglot.errors.UnsupportedError as error:
        raise SyncError(f"the query cannot be written for {dialect.name}: {error}") from None
