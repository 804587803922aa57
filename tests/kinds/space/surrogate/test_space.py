import numpy as np
import pytest

from trackstop.kinds.space.surrogate.space.space import Space

AWKWARD = ["a, b=c", '"', " ", "", "é\n", "1e3", 7, 0.5, True]
SPACE = Space(
    {
        "tenths": {"low": -0.3, "high": 0.75, "step": 0.1},
        "workers": {"low": 1, "high": 4096, "step": 1, "log": True},
        "rate": {"low": 1e-9, "high": 1, "log": True},
        "far out": {"low": 1e9, "high": 1e9 + 10},
        "kind": {"choices": AWKWARD},
    }
)


def test_a_point_survives_its_name_and_its_row():
    for row in SPACE.drawn(np.random.default_rng(0), 300):
        name = SPACE.name_at(row)
        values = SPACE.values(name)
        assert SPACE.name(values) == name
        assert SPACE.rows([values])[0] == pytest.approx(row, abs=1e-5)
        assert SPACE.name_at(SPACE.rows([values])[0]) == name
        assert type(values["workers"]) is int
        assert values["kind"] == AWKWARD[int(row[-1])]


def test_steps_are_decimal_and_end_at_or_below_high():
    space = Space({"x": {"low": -0.3, "high": 0.35, "step": 0.1}})
    assert space.names(None) == [f"x={x}" for x in (-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3)]
    assert space.name({"x": 0.1 + 0.2}) == "x=0.3"
    assert space.name({"x": -0.0}) == "x=0"


def test_a_logarithmic_range_is_drawn_evenly_by_ratio():
    rows = SPACE.drawn(np.random.default_rng(0), 400)
    rates = [SPACE.values(SPACE.name_at(row))["rate"] for row in rows]
    assert np.median(np.log10(rates)) == pytest.approx(-4.5, abs=0.5)


def test_any_two_choices_are_one_apart():
    space = Space({"kind": {"choices": ["a", "b", "c"]}, "x": {"low": 0, "high": 1}})
    places = space.embedded(np.array([[0, 0.5], [1, 0.5], [2, 0.5]]))
    assert np.linalg.norm(places[:, None] - places, axis=2) == pytest.approx(1 - np.eye(3))
    assert space.owners.tolist() == [1, 0, 0, 0]
