"""Honest mistakes that once gave a wrong answer or a needless question, and their generator."""

import numpy as np
import pytest

from benchmarks.mistakes.cells import Cell
from tests.support.comparisons import (
    REFUND,
    answer,
    assert_held,
    assumes,
    codes,
    convert,
    decide,
    enrol,
    post,
    winner,
)
from trackstop.kinds.comparison.checks.surprise import is_surprising, is_too_spread

MARGINS = {
    "best": {"epsilon": 0.1},
    "control": {"kind": "control", "control": "a", "epsilon": 0.1},
}


@pytest.mark.parametrize("goal", MARGINS)
def test_a_margin_does_not_pass_on_units_that_are_mostly_missing(api, goal):
    """Only conversions have come so far, and more of b's may be on their way."""
    experiment = api.create(goal=MARGINS[goal])
    a, b = enrol(experiment, 2000)
    post(experiment, a[: len(a) * 3 // 10] + b[: len(b) // 4], reward=1)
    assert_held(experiment, "missing_outcomes")


def test_a_guardrail_is_not_safe_while_only_its_events_have_come(api):
    experiment = api.create(metrics=[REFUND | {"margin": 0.1}])
    a, b = enrol(experiment, 2000)
    convert(experiment, a, 0.3)
    convert(experiment, b, 0.5)
    post(experiment, a[:200] + b[:200], metrics={"refund": 1})
    assert_held(experiment, "missing_outcomes")


@pytest.mark.parametrize("goal", MARGINS)
def test_a_margin_passes_despite_a_few_lost_outcomes(api, goal):
    experiment = api.create(goal=MARGINS[goal])
    a, b = enrol(experiment, 2000)
    convert(experiment, a[5:], 0.3)
    convert(experiment, b[5:], 0.28)
    assert winner(experiment.decision()) == ("a", "proven")


def put_keys(experiment, sizes):
    """A key for each size, in hundreds of units an arm, at rates of 10% and 11%. It takes about
    30,000 units an arm to tell those apart.

    An odd size converts a tenth better, so that it is not within a key that is only a little
    larger.
    """
    for key, size in enumerate(sizes):
        tens = size + size % 2 * size // 10
        decide(experiment, key, {"a": (100 * size, 10 * tens), "b": (100 * size, 11 * tens)})


REPEATED = {
    "out of order": [20, 60, 122, 42, 82, 102],
    "two regions": [21, 22, 43, 44, 65, 66],
    "three regions in any order": [10, 21, 22, 44, 20, 43, 65, 66, 32],
    "a region that skips a day": [11, 12, 23, 24, 35, 47, 48, 60, 59],
    "week to date": [16, 36, 54, 72, 88, 18, 35, 56],
    "the last seven days": [8, 18, 28, 38, 50, 60, 70, 68, 69, 66],
    "subtotals after their parts": [21, 50, 22, 72, 48, 20, 68, 46, 24, 70],
    "subtotals before their parts": [21, 72, 50, 22, 68, 48, 20, 70, 46, 24],
}


@pytest.mark.parametrize("name", REPEATED)
def test_keys_that_may_repeat_others_are_asked_about(api, name):
    sizes = REPEATED[name]
    experiment = api.create(min_observations=200 * sum(sizes))
    put_keys(experiment, sizes)
    assert_held(experiment, "running_totals")
    assert winner(answer(experiment, "running_totals", "totals")) == ("b", "proven")


def test_days_of_uneven_size_are_not_asked_about(api):
    sizes = [30, 28, 48, 42, 50, 40, 44, 26, 32, 46, 38]
    experiment = api.create(min_observations=200 * sum(sizes))
    put_keys(experiment, sizes)
    assert (winner(decision := experiment.decision()), codes(decision)) == (("b", "proven"), [])


@pytest.mark.parametrize(
    ("second_day", "asked"),
    [((1020, 980), []), ((2010, 1990), ["running_totals"])],
    ids=["one arm grows", "both grow"],
)
def test_keys_of_one_arm_each_are_running_totals_only_if_all_grow(api, second_day, asked):
    experiment = api.create(min_observations=2000 + sum(second_day))
    for day, (a, b) in enumerate([(990, 1010), second_day]):
        decide(experiment, f"a{day}", {"a": (a, round(0.1 * a))})
        decision = decide(experiment, f"b{day}", {"b": (b, round(0.16 * b))})
    assert (decision["confident"], codes(decision)) == (not asked, asked)


def test_totals_that_repeat_the_posts_do_not_hide_an_arms_missing_outcomes(api):
    """The arms tie at 30%, but half of b's conversions are lost."""
    experiment = api.create()
    a, b = enrol(experiment, 1200)
    b = b[len(b) * 15 // 100 :]
    convert(experiment, a, 0.3)
    convert(experiment, b, 0.175)
    totals = {"a": (len(a), int(0.3 * len(a))), "b": (len(b), int(0.175 * len(b)))}
    decision = decide(experiment, "all", totals)
    assert not decision["confident"]
    assert "running_totals" in codes(decision)


def test_an_eliminated_arm_comes_back_when_refused_outcomes_could_save_it(api):
    experiment = api.create("abc")
    a, b, c = enrol(experiment, 900, "abc")
    convert(experiment, a, 0.4)
    convert(experiment, b, 0.4)
    post(experiment, c, reward=0)
    assert {each["arm"] for each in experiment.ask_many(100)} == {"a", "b"}
    assert experiment.column("eliminated") == [False, False, True]
    post(experiment, c[::2], reward=1)
    assert experiment.column("eliminated") == [False, False, False]


def test_a_stop_names_what_totals_and_disabled_arms_leave_unchecked(api):
    experiment = api.create("abc")
    experiment.change(disabled=["c"])
    decision = decide(experiment, "all", {"a": (5000, 500), "b": (5000, 700)})
    assert decision["confident"]
    assert assumes(decision, "Every arm sends all its outcomes")
    assert assumes(decision, "were not chosen for their results")


@pytest.mark.parametrize(("excess", "least", "most"), [(0.0, 0, 0.05), (0.3, 0.9, 1)])
def test_the_checks_keep_their_level_however_often_they_look(excess, least, most):
    """With 50 times a check's share, the level is 5%, which a few hundred runs can measure."""
    errors, steps = np.random.default_rng(0).normal(size=(400, 1000)), np.arange(1, 1001)
    alarms = (
        is_surprising((errors + excess).cumsum(axis=1)[:, ::10], steps[::10], 50),
        is_too_spread((1 + 2 * excess) * (errors**2).cumsum(axis=1)[:, ::10], steps[::10], 50),
    )
    for each in alarms:
        assert least <= each.any(axis=1).mean() <= most


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "way"),
    [
        ("steady", "by unit"),
        ("steady", "files by arm"),
        ("sale", "regions"),
        ("ramp", "daily keys"),
        ("lost", "anonymous asks"),
        ("lost events", "only events"),
        ("weekends", "window"),
        ("slow events", "to date"),
    ],
)
def test_the_generator_finds_no_fault(world, way):
    cell = Cell(world, way).measure(traps=6, sound=3)
    assert cell.faults == []
    assert cell.excuse or cell.wrong.total() <= 1
