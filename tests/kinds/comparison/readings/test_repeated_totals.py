"""Keys, files and posted outcomes that may count the same units must also pass counted once."""

import numpy as np
import pytest

from tests.support.comparisons import (
    answer,
    assert_held,
    assumes,
    codes,
    decide,
    label,
    upload,
    winner,
)

REPEATED = "running_totals"
# These totals prove nothing once, and would prove “b” if they were counted twice.
ONCE = {"a": (2000, 200), "b": (2000, 245)}


def as_rewards(totals):
    return {arm: [1] * ones + [0] * (size - ones) for arm, (size, ones) in totals.items()}


def test_the_same_totals_under_two_keys_are_held_until_they_are_called_separate(api):
    experiment = api.create()
    assert label(decide(experiment, "mon", ONCE)) == (False, False, "proven", [])
    assert label(decide(experiment, "Mon", ONCE)) == (False, True, "none", [REPEATED])
    decision = answer(experiment, REPEATED, "totals")
    assert (winner(decision), codes(decision)) == (("b", "proven"), [])
    assert assumes(decision, "different units")


def test_a_file_that_was_saved_again_is_held_until_the_copy_is_voided(api):
    experiment = api.create()
    upload(experiment, "arm,count,reward\na,2000,200\nb,2000,245\n")
    copy = upload(experiment, "arm;count;reward\r\nb;2000;245\r\na;2000;200\r\n")
    assert_held(experiment, REPEATED)
    decision = experiment.correct(observation_id=copy["id"], void=True)["decision"]
    assert (*label(decision), decision["observations"]) == (False, False, "proven", [], 4000)


@pytest.mark.slow
def test_an_experiments_own_export_does_not_count_twice(api):
    experiment = api.create()
    experiment.feed(**as_rewards(ONCE))
    export = experiment.get("export", format="csv").text
    upload(experiment, export)
    assert_held(experiment, REPEATED)


def test_totals_of_units_that_were_also_posted_are_held(api):
    experiment = api.create()
    experiment.feed(**as_rewards(ONCE))
    assert label(decide(experiment, "k", ONCE)) == (False, True, "none", [REPEATED])


@pytest.mark.parametrize("final", [True, False])
@pytest.mark.parametrize("sizes", [range(1, 15), (1, 2, 7, 8, 8.5, 13, 14)], ids=["even", "uneven"])
def test_running_totals_under_new_keys_are_held_until_the_old_keys_go(api, final, sizes):
    experiment = api.create()
    for size in sizes:
        totals = {"a": (int(1000 * size), 100 * size), "b": (int(1000 * size), 106 * size)}
        assert not decide(experiment, size, totals, final=final)["stop"]
    assert_held(experiment, REPEATED)
    for size in sizes[:-1]:
        decision = decide(experiment, size, {"a": (0, 0), "b": (0, 0)})
        assert not decision["stop"]
    assert (decision["held"], decision["observations"]) == (False, 28_000)


def test_daily_keys_under_a_ramp_of_coverage_stop_as_soon_as_they_level_off(api):
    experiment, random, seen = api.create(), np.random.default_rng(0), []
    for day, share in enumerate([0.25, 0.5, 0.75, 1, 1, 1, 1]):
        counts = random.multinomial(int(4000 * share), [0.5, 0.5])
        sums = random.binomial(counts, [0.1, 0.12])
        totals = dict(zip("ab", np.transpose([counts, sums]).tolist(), strict=True))
        seen.append(decide(experiment, day, totals))
    assert (winner(seen[-1]), codes(seen[-1])) == (("b", "proven"), [])


def test_a_ramp_that_is_still_growing_asks_one_question_whose_fix_stops_it(api):
    experiment = api.create()
    for day in range(1, 5):
        decide(experiment, day, {"a": (600 * day, 60 * day), "b": (600 * day, 75 * day)})
    assert codes(experiment.decision()) == [REPEATED]
    assert winner(answer(experiment, REPEATED, "totals")) == ("b", "proven")


@pytest.mark.parametrize(
    "again",
    [
        {"a": (1990, 199), "b": (1992, 245)},
        {"a": (2000, 199), "b": (2000, 245)},
        {"a": (1850, 186), "b": (1860, 227)},
    ],
    ids=["without staff", "after a refund", "a day earlier"],
)
def test_nearly_the_same_units_under_another_key_are_held(api, again):
    experiment = api.create()
    decide(experiment, "first", ONCE)
    assert label(decide(experiment, "second", again)) == (False, True, "none", [REPEATED])


def test_an_export_of_all_the_keys_less_a_few_rows_is_held(api):
    experiment = api.create()
    decide(experiment, "mon", {"a": (900, 80), "b": (920, 100)})
    decide(experiment, "tue", {"a": (1100, 120), "b": (1080, 145)})
    decision = decide(experiment, "all", {"a": (1997, 200), "b": (1998, 245)})
    assert label(decision) == (False, True, "none", [REPEATED])


def test_an_answer_that_is_taken_back_withdraws_the_stop_that_rested_on_it(api):
    experiment = api.create()
    for key in ("mon", "Mon"):
        decide(experiment, key, ONCE)
    assert answer(experiment, REPEATED, "totals")["confident"]
    decision = experiment.change(totals=None)["decision"]
    assert (decision["confident"], decision["withdrawn"]) == (False, True)
