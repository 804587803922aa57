"""A claim does not stand while the latest rounds prove its opposite."""

import pytest

from tests.support.comparisons import (
    BETTING,
    assumes,
    codes,
    decide,
    label,
    winner,
)

# The first is a lead of 12 standard errors for “b”, and the second a deficit of 6.
LEAD = {"a": (50_000, 5000), "b": (50_000, 6195)}
DEFICIT = {"a": (49_900, 5880), "b": (49_900, 5282)}


@pytest.mark.parametrize("design", [{}, BETTING], ids=["chernoff", "betting"])
def test_a_lead_that_is_followed_by_a_deficit_is_not_proven(api, design):
    experiment = api.create(min_observations=150_000, totals="separate", **design)
    decide(experiment, "first", LEAD)
    assert label(decide(experiment, "second", DEFICIT)) == (False, True, "none", ["effect_changed"])


def test_a_lead_that_only_fades_still_stands(api):
    experiment = api.create(min_observations=150_000, totals="separate")
    decide(experiment, "first", LEAD)
    decision = decide(experiment, "second", dict.fromkeys("ab", (49_900, 5580)))
    assert (winner(decision), codes(decision)) == (("b", "proven"), [])
    assert assumes(decision, "does not turn")


def test_a_deficit_after_the_stop_withdraws_it(api):
    experiment = api.create(totals="separate")
    assert winner(decide(experiment, "first", LEAD)) == ("b", "proven")
    decision = decide(experiment, "second", DEFICIT)
    assert (decision["withdrawn"], "effect_changed" in codes(decision)) == (True, True)
