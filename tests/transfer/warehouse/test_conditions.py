"""A `where` picks the same events in SQL as it does in the service."""

import itertools
import random

import duckdb
import pyarrow as pa
import pytest

from trackstop.targeting.conditions import Condition
from trackstop.transfer.warehouse.errors import SyncError
from trackstop.transfer.warehouse.query.columns import Columns
from trackstop.transfer.warehouse.query.conditions import as_sql
from trackstop.transfer.warehouse.query.dialects import dialect_of

VALUES = {
    "text": ["a", "A", "it's", "${b}", None],
    "size": [-1.5, 0.0, 2.0, None],
    "new": [True, False, None],
}
ROWS = [dict(zip(VALUES, each, strict=True)) for each in itertools.product(*VALUES.values())]
TYPES = [("text", "VARCHAR"), ("size", "DOUBLE"), ("new", "BOOLEAN"), ("name", "VARCHAR")]
COLUMNS = Columns("--events", TYPES, dialect_of("duckdb"))


def any_test(chance, name):
    value, some = chance.choice(VALUES[name]), chance.sample(VALUES[name], 2)
    tests = [{"$eq": value}, {"$ne": value}, {"$in": some}, {"$nin": [*some, "x", 7]}]
    tests += [{"$exists": True}, {"$exists": False}, {"$not": {"$in": some}}]
    if name == "size":
        tests += [{"$gt": 0}, {"$gte": -1.5, "$lt": 2}, {"$not": {"$lte": 0}}]
    if name == "text":
        tests += [{"$ini": ["a"]}, {"$nini": ["IT'S"]}]
    return chance.choice([value, *tests])


def any_condition(chance, depth=2):
    condition = {
        name: any_test(chance, name) for name in chance.sample([*VALUES], chance.choice([1, 2]))
    }
    if depth and (join := chance.choice(["$and", "$or", "$nor", "$not", None])):
        parts = [any_condition(chance, depth - 1) for _ in range(2)]
        return chance.choice([{}, condition]) | {join: parts[0] if join == "$not" else parts}
    return condition


def test_sql_agrees_with_the_service():
    chance = random.Random(0)
    conditions = [any_condition(chance) for _ in range(100)]
    tests = ", ".join(as_sql(each, COLUMNS) for each in conditions)
    with duckdb.connect() as connection:
        found = connection.from_arrow(pa.Table.from_pylist(ROWS)).select(tests).fetchall()
    matchers = [Condition(each).matches for each in conditions]
    assert found == [tuple(matches(row) for matches in matchers) for row in ROWS]


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ({"size": "2"}, "must be text"),
        ({"text": {"$ne": 2}}, "must be a whole number"),
        ({"colour": "red"}, "needs a column named 'colour'"),
        ({"name": {"$ne": "Socks"}}, "needs a column named 'properties.name'"),
        ({"text": {"$vgt": "1.2.0"}}, "cannot be asked for \\$vgt"),
        ({"text": {"$gt": "a"}}, "cannot be asked for \\$gt"),
    ],
)
def test_what_a_warehouse_would_read_differently_is_refused(condition, cause):
    with pytest.raises(SyncError, match=cause):
        as_sql(condition, COLUMNS)
