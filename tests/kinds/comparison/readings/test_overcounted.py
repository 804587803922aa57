"""A metric with more values than its arm has units may count visits, and not visitors."""

from tests.support.comparisons import (
    REFUND,
    answer,
    assert_held,
    codes,
    put_arms,
    winner,
)


def test_a_guardrail_that_counts_more_units_than_its_arm_has_makes_no_arm_safe(api):
    """For each visitor, the refunds are 2% and 13%. For each visit they lie within the margin."""
    experiment = api.create(metrics=[REFUND])
    arms = [
        {"arm": arm, "count": 900, "sum": total, "metrics": {"refund": {"count": 9000, "sum": bad}}}
        for arm, total, bad in (("a", 90, 20), ("b", 400, 120))
    ]
    put_arms(experiment, "k", arms)
    assert_held(experiment, "running_totals")
    assert winner(answer(experiment, "running_totals", "totals")) == ("b", "proven")


def test_values_that_only_run_ahead_of_the_rewards_ask_nothing(api):
    experiment = api.create(metrics=[REFUND])
    arms = [
        {"arm": arm, "count": 3000, "sum": total, "metrics": {"refund": {"count": 3100, "sum": 60}}}
        for arm, total in (("a", 300), ("b", 450))
    ]
    decision = put_arms(experiment, "k", arms)
    assert (winner(decision), codes(decision)) == (("b", "proven"), [])
