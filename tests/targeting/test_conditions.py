"""Conditions: what they match, and what is refused."""

import pickle
from random import Random

import pytest
from growthbook.core import evalCondition
from pydantic import ValidationError

from tests.targeting import samples
from trackstop.targeting.conditions import Condition


@pytest.mark.parametrize(
    ("condition", "passes", "fails"),
    [
        ({"country": "DE"}, {"country": "DE"}, {"country": "de"}),
        ({"age": 1}, {"age": 1.0}, {"age": True}),
        ({"age": {"$gte": 18, "$lt": 65}}, {"age": 18}, {"age": "18"}),
        ({"tags": {"$in": ["a", 1]}}, {"tags": ["b", "a"]}, {"tags": [True, ["a"], {}]}),
        ({"country": {"$nin": ["DE"]}}, {}, {"country": "DE"}),
        ({"country": {"$ini": ["de"]}}, {"country": "DE"}, {"country": 1}),
        ({"app": {"$vgte": "1.10.0"}}, {"app": "v1.10.0+7"}, {"app": "1.10.0-beta"}),
        ({"cart.items.length": 2}, {"cart": {"items": [1, 2]}}, {"cart": {"items": "ab"}}),
        ({"rows": {"$elemMatch": {"sku": "x"}}}, {"rows": [{"sku": "x"}]}, {"rows": {"sku": "x"}}),
        ({"$or": [{"a": 1}, {"$not": {"b": {"$exists": True}}}]}, {"b": None}, {"b": 0}),
    ],
)
def test_a_condition_tells_attributes_apart(condition, passes, fails):
    assert Condition(condition).matches(passes)
    assert not Condition(condition).matches(fails)


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        ({"email": {"$regex": "(a+)+$"}}, "email: $regex: regular expressions are not taken"),
        ({"id": {"$inGroup": "staff"}}, "this operator is not one of"),
        ({"$savedGroup": {"id": "staff"}}, "give the name of an attribute"),
        ({"country": ["DE", "AT"]}, "use $in"),
        ({"cart": {"size": 2}}, "cart.size"),
        ({"$or": []}, "not empty"),
        ({"country": {"$in": "DE"}}, "give a list"),
        ({"n": 2**53}, "2^53"),
        ({"n": float("nan")}, "2^53"),
        ({"n": {"$gt": True}}, "only numbers and text"),
        ({"n": "\0"}, "NUL"),
        ({"n": {"$in": ["x" * 20_000]}}, "16,384 characters"),
        ({"$or": [{"n": n} for n in range(101)]}, "at most 100 tests"),
    ],
)
def test_what_the_sdks_might_read_differently_is_refused(condition, said):
    with pytest.raises(ValidationError) as refusal:
        Condition(condition)
    assert said in refusal.value.errors()[0]["msg"]


def test_deep_nesting_is_refused():
    condition = {"a": 1}
    for _ in range(5_000):
        condition = {"$not": condition}
    with pytest.raises(ValidationError, match="levels deep"):
        Condition(condition)


def test_a_condition_is_a_value():
    condition = Condition({"a.b": 1, "$nor": [{"c": {"$elemMatch": {"d": 1}}}]})
    assert condition.attributes == {"a", "c"}
    assert condition.matches({"a": {"b": 1}})
    assert {pickle.loads(pickle.dumps(condition)), condition} == {condition}
    assert Condition({"a": 1, "b": 2}) == Condition({"b": 2, "a": 1})
    assert Condition({"a": 1}) != Condition({"a": True})


def test_random_conditions_match_as_in_the_python_sdk():
    random = Random(2)
    units = [samples.attributes(random) for _ in range(10)]
    for _ in range(500):
        condition = Condition(samples.condition(random))
        for unit in units:
            assert condition.matches(unit) == evalCondition(unit, condition.root), (unit, condition)
