"""A key that has grown must also pass as one round, since its new units may have been put back."""

import pytest

from tests.support.comparisons import (
    BETTING,
    DAY,
    decide,
    winner,
)


@pytest.mark.parametrize("design", [{}, BETTING], ids=["chernoff", "betting"])
@pytest.mark.parametrize("more_in_a", [0, 50])
def test_visitors_who_are_put_back_into_an_arm_do_not_leave_it_the_winner(api, design, more_in_a):
    experiment = api.create(**design)
    decide(experiment, "k", {"a": (100_000, 3000), "b": (88_000, 3000)})
    mended = {"a": (100_000 + more_in_a, 3000), "b": (100_000, 3000)}
    assert not decide(experiment, "k", mended)["stop"]


@pytest.mark.parametrize(("final", "guarantee"), [(True, "proven"), (False, "asymptotic")])
def test_a_key_that_grows_every_day_stops_once_it_spans_the_time(server, final, guarantee):
    experiment, seen = server.api.create(min_seconds=2 * DAY), []
    for day in range(1, 5):
        totals = {"a": (3000 * day, 300 * day), "b": (3000 * day, 400 * day)}
        seen.append(winner(decide(experiment, "k", totals, final=final)))
        server.advance(DAY + 1)
    assert (seen[1], seen[-1]) == (None, ("b", guarantee))
