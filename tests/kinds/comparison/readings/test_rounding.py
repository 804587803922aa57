"""Means that were sent with few digits must pass under the worst rounding."""

import pytest

from tests.support.comparisons import (
    answer,
    decide,
    label,
    put_means,
    winner,
)


@pytest.mark.parametrize(
    ("count", "means", "held"),
    [
        (2_000_003, (0.0005, 0.0004), True),
        (2_000_000, (0.0005, 0.0004), True),
        (100_003, (0.05, 0.04), True),
        (100_000, (0.05, 0.04), False),
        (2_000_003, (0.0009, 0.0004), False),
    ],
)
def test_means_too_rounded_to_compare_are_held_until_the_sums_come(api, count, means, held):
    experiment = api.create()
    decision = put_means(experiment, "k", {"a": (count, means[0]), "b": (count, means[1])})
    assert (decision["held"], decision["confident"]) == (held, not held)
    if held:
        assert "sum in place of mean" in experiment.warnings()["rounded_means"]
        sums = {
            "a": (count, round(count * sum(means) / 2) + 1),
            "b": (count, round(count * sum(means) / 2)),
        }
        assert label(decide(experiment, "k", sums)) == (False, False, "proven", [])


def test_means_that_are_said_to_be_exact_stop(api):
    experiment = api.create()
    put_means(experiment, "k", {"a": (2_000_003, 0.0005), "b": (2_000_003, 0.0004)})
    assert winner(answer(experiment, "rounded_means", "accept")) == ("a", "heuristic")
