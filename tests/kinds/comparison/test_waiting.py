"""A live design waits until its units span a week."""

import pytest

from tests.support.comparisons import (
    DAY,
    enrol,
    post,
    winner,
)


def run_day(server, experiment, rates):
    for ids, rate in zip(enrol(experiment, 600), rates, strict=True):
        post(experiment, ids[: round(rate * len(ids))], reward=1)
    server.advance(DAY)
    return experiment.decision()


@pytest.mark.slow
def test_an_arm_that_is_better_only_at_weekends_does_not_win_on_sunday(server):
    experiment = server.api.create(window={"seconds": 3600})
    design = experiment.read()["design"]
    assert (design["min_seconds"], design["stopping"]["rule"]) == (7 * DAY, "betting")
    weekend, weekday = (0.1, 0.3), (0.3, 0.1)
    seen = [run_day(server, experiment, rates) for rates in [weekend] * 2 + [weekday] * 5]
    assert not any(each["stop"] for each in seen)
    assert (seen[1]["recommendation"], seen[-1]["recommendation"]) == ("b", "a")
    assert "min_seconds" in seen[1]["summary"]


def test_the_week_is_measured_on_the_units_and_the_summary_names_it(server):
    experiment = server.api.create(window={"seconds": 3600})
    run_day(server, experiment, (0.1, 0.3))
    server.advance(7 * DAY)
    assert not experiment.decision()["stop"]
    decision = run_day(server, experiment, (0.1, 0.3))
    assert winner(decision) == ("b", "proven")
    assert all(word in decision["summary"] for word in (" from 20", " to 20", " UTC"))
