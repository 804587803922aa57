"""An arm for which nothing has been posted under a window may have had nothing, or sent nothing."""

import pytest

from tests.support import spaces
from tests.support.comparisons import (
    REFUND,
    WINDOW,
    answer,
    assert_held,
    enrol,
    label,
    post,
    winner,
)
from tests.support.records import assert_verified
from tests.support.servers import wait_for

SILENT = "reward_never_posted"


@pytest.mark.parametrize("goal", [{}, {"kind": "move", "tree": {"a": "a", "b": "b"}}])
def test_arms_are_not_proven_equal_until_each_has_had_a_reward_posted(server, goal):
    experiment = server.api.create(window=WINDOW, goal={"epsilon": 0.05} | goal)
    experiment.ask_many(3000)
    server.advance(70)
    assert_held(experiment, SILENT)
    post(experiment, [each["id"] for each in experiment.ask_many(40)], reward=0)
    server.advance(70)
    assert label(experiment.decision()) == (True, False, "proven", [])
    assert_verified(server.database)


def test_one_arms_rewards_that_were_never_sent_do_not_count_as_zeros_until_accepted(server):
    experiment = server.api.create(window=WINDOW)
    a, _ = enrol(experiment, 1000)
    post(experiment, a[:60], reward=1)
    server.advance(70)
    assert_held(experiment, SILENT)
    assert winner(answer(experiment, SILENT, "accept")) == ("a", "heuristic")


@pytest.mark.parametrize("refunds_in_a", [0, 50])
def test_a_guardrail_does_not_pass_on_an_arms_defaults_alone(server, refunds_in_a):
    experiment = server.api.create(metrics=[REFUND], window=WINDOW)
    a, b = enrol(experiment, 2000)
    post(experiment, a[:50] + b[:300], reward=1)
    post(experiment, a[:refunds_in_a], metrics={"refund": 1})
    server.advance(70)
    assert_held(experiment, SILENT)
    assert "“refund”" in experiment.warnings()[SILENT]
    assert winner(answer(experiment, SILENT, "accept")) == ("b", "heuristic")


def test_pulling_a_silent_arm_ends_the_hold(server):
    experiment = server.api.create("abc", window=WINDOW)
    a, b, _ = enrol(experiment, 3000, "abc")
    post(experiment, a[:100] + b[:300], reward=1)
    server.advance(70)
    assert_held(experiment, SILENT)
    assert winner(experiment.change(disabled=["c"])["decision"]) == ("b", "proven")


@pytest.mark.slow
def test_a_space_is_not_flat_because_no_reward_was_ever_posted(server):
    experiment = spaces.create(server.api, window=WINDOW)
    for _ in range(3):
        experiment.ask_many(100)
        server.advance(70)
    wait_for(lambda: "being fitted" not in experiment.decision()["summary"])
    assert (experiment.decision()["held"], [*experiment.warnings()]) == (True, [SILENT])
