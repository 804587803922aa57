"""A price on live traffic: cycles, lost outcomes, a brief `serve`, and buyers who return."""

import numpy as np
import pytest

from benchmarks.spaces.drift import DAILY, DESIGN, WORLDS, regret, revenue_at, searched
from tests.support.servers import ok, wait_for
from tests.support.spaces import (
    PROVEN,
    answer,
    codes,
    create,
    differences,
    everywhere,
    hill,
    search,
)

DAY = 86_400


def visit(experiment, random, day, size=DAILY, demand=1.0):
    """Enrol a day's visitors. Gives what each of them pays."""
    units = [f"{day}-{n}" for n in range(size)]
    asked = ok(experiment.post("assignments/batch", {"units": units}), 201)["assignments"]
    prices = np.array([each["point"]["price"] for each in asked])
    bought = random.random(size) < demand * revenue_at(prices) / prices
    return [
        {"unit": unit, "reward": paid}
        for unit, paid in zip(units, (prices * bought).tolist(), strict=True)
    ]


def shop(api, **design):
    return api.create(arms=(), seed=1, **DESIGN | {"goal": {"epsilon": 1}} | design)


@pytest.mark.slow
@pytest.mark.parametrize("world", ["A weekly cycle", "Demand falls by half"])
def test_a_moving_level_neither_holds_the_search_nor_picks_its_point(world):
    run, was_held = searched(WORLDS[world], seed=0, growth=0.1)
    assert (run.decided, was_held) == (True, False)
    assert regret(run) <= run.problem.epsilon


@pytest.mark.slow
def test_a_price_converges_under_a_weekly_cycle(server):
    experiment, random = shop(server.api, min_seconds=7 * DAY), np.random.default_rng(0)
    for day in range(14):
        paid = visit(experiment, random, day, demand=1.6 if day % 7 < 2 else 0.76)
        decision = experiment.tell_many(paid)["decision"]
        assert (decision["held"], codes(decision)) == (False, [])
        if decision["stop"]:
            break
        server.advance(DAY)
    decision = wait_for(lambda: experiment.decision()["stop"] and experiment.decision())
    assert (decision["reason"], day >= 7) == ("converged", True)
    assert revenue_at(decision["point"]["price"]) > revenue_at(15) - 1
    assert differences(server, experiment) == []


@pytest.mark.slow
@pytest.mark.parametrize("model", [None, PROVEN])
def test_a_point_that_ran_mostly_in_good_times_does_not_win(api, model):
    experiment = create(api, model=model, min_observations=2600)
    experiment.tell_many(everywhere(repeats=120))
    boom = everywhere(lambda point: hill(point) + 3, repeats=250, seed=1)
    chosen = [row for n, row in enumerate(boom) if n < 21 or row["point"]["x"] in (1.5, 2)]
    experiment.tell_many(chosen)
    decision = wait_for(lambda: experiment.decision()["stop"] and experiment.decision())
    assert hill(decision["point"]) >= 0.9
    expected = ("confident", "asymptotic") if model else ("converged", "model")
    assert (decision["reason"], decision["guarantee"]) == expected
    assert codes(decision) == (["baseline_moved"] if model else [])


@pytest.mark.slow
def test_a_brief_serve_does_not_hold_the_search(server):
    experiment, random = shop(server.api), np.random.default_rng(0)
    for day in range(12):
        paid = visit(experiment, random, day, size=500)
        if day < 4:
            ok(server.api.patch(experiment.path, json={"serve": "price=20"}))
            back = [each["unit"] for each in paid[:15]]
            assert experiment.post("assignments/batch", {"units": back}).is_success
            ok(server.api.patch(experiment.path, json={"serve": None}))
        decision = experiment.tell_many(paid)["decision"]
        assert not decision["held"]
        if decision["stop"]:
            break
    assert decision["reason"] == "converged"
    assert revenue_at(decision["point"]["price"]) > revenue_at(15) - 1


def answered_twice(api, again):
    """Everyone's reward is posted, and then the rewards that `again` gives for their points."""
    experiment, random = create(api, min_observations=200), np.random.default_rng(0)
    for size in (199, 41):
        asked = experiment.ask_many(size)
        first = [
            {"assignment_id": each["id"], "reward": random.normal(hill(each["point"]), 0.1)}
            for each in asked
        ]
        decision = experiment.tell_many(first)["decision"]
        if size == 199:
            second = [{"assignment_id": e["id"], "reward": again(e["point"])} for e in asked]
            assert (
                experiment.post("observations/batch", {"observations": second}).status_code == 409
            )
    return experiment, decision


def test_buyers_who_return_and_post_a_zero_change_nothing(api):
    _, decision = answered_twice(api, lambda point: 0)
    assert (decision["reason"], codes(decision)) == ("converged", [])


def test_second_orders_that_would_change_the_answer_raise_a_question(api):
    experiment, decision = answered_twice(api, lambda point: 3 * hill({"x": point["x"] + 5}))
    assert (decision["held"], codes(decision)) == (True, ["outcomes_refused"])
    assert answer(experiment, "outcomes_refused", "accept")["reason"] == "converged"


def with_lost_outcomes(server, size=420, **design):
    experiment = create(server.api, goal={"epsilon": 0.01}, seed=1, **design)
    random = np.random.default_rng(0)
    rewards = [
        {"assignment_id": each["id"], "reward": random.normal(hill(each["point"]), 0.1)}
        for each in experiment.ask_many(size)
        if random.random() > 0.4
    ]
    decision = experiment.tell_many(rewards)["decision"]
    assert (decision["stop"], decision["held"], codes(decision)) == (False, False, [])
    server.advance(2 * DAY)
    wait_for(lambda: codes(experiment.decision()))
    return experiment


def test_lost_outcomes_raise_a_question_once_overdue_and_skip_answers_it(server):
    experiment = with_lost_outcomes(server, size=1500)
    decision = experiment.decision()
    assert (decision["held"], codes(decision)) == (True, ["missing_outcomes"])
    decision = answer(experiment, "missing_outcomes", "missing")
    assert (decision["stop"], codes(decision)) == (True, [])
    assert hill(decision["point"]) >= 0.9
    assert any("does not depend" in each for each in decision["assumes"])


@pytest.mark.slow
def test_skip_is_refuted_where_runs_fail_at_some_points(server):
    def fails(point, random):
        return point["x"] < 2 and random.random() < 0.95

    experiment = create(server.api, missing="skip", min_observations=640)
    random = np.random.default_rng(0)
    rewards = [
        {"assignment_id": each["id"], "reward": random.normal(hill(each["point"]), 0.1)}
        for each in experiment.ask_many(700)
        if not fails(each["point"], random)
    ]
    experiment.tell_many(rewards)
    server.advance(2 * DAY)
    wait_for(lambda: codes(experiment.decision()))
    decision = search(experiment, batch=100, rounds=1)
    assert (decision["held"], codes(decision)) == (True, ["unequal_response"])


@pytest.mark.slow
def test_a_question_does_not_hold_a_search_that_could_not_stop_anyway(server):
    experiment = with_lost_outcomes(server, min_observations=1000)
    decision = experiment.decision()
    assert (decision["held"], codes(decision)) == (False, ["missing_outcomes"])


@pytest.mark.slow
def test_a_window_given_later_counts_those_who_did_not_buy(server):
    experiment, random = shop(server.api), np.random.default_rng(0)
    paid = visit(experiment, random, 0, size=5000)
    experiment.tell_many([each for each in paid if each["reward"]])
    server.advance(2 * DAY)
    wait_for(lambda: "unequal_response" in codes(experiment.decision()))
    assert not experiment.decision()["stop"]
    answer(experiment, "unequal_response", "window")
    decision = wait_for(lambda: experiment.decision()["stop"] and experiment.decision())
    assert (decision["reason"], codes(decision)) == ("converged", [])
    assert decision["observations"] == len(paid)
    assert revenue_at(decision["point"]["price"]) > revenue_at(15) - 1
    assert differences(server, experiment) == []


@pytest.mark.slow
def test_a_window_that_has_yet_to_close_ends_the_question_and_the_stop_waits_for_it(server):
    experiment, random = shop(server.api), np.random.default_rng(0)
    paid = visit(experiment, random, 0, size=5000)
    experiment.tell_many([each for each in paid if each["reward"]])
    server.advance(2 * DAY)
    wait_for(lambda: "unequal_response" in codes(experiment.decision()))
    experiment.change(window={"seconds": 7 * DAY})
    wait_for(lambda: not codes(experiment.decision()))
    assert [experiment.decision()[name] for name in ("stop", "held")] == [False, False]
    server.advance(6 * DAY)
    assert wait_for(lambda: experiment.decision()["reason"]) == "converged"
    assert experiment.decision()["observations"] == len(paid)


def test_an_answer_after_the_budget_judges_the_stop_again(server):
    experiment = create(server.api, min_observations=100, max_observations=126)
    experiment.tell_many(everywhere())
    export = experiment.get("export", format="csv").content
    decision = ok(server.api.post(f"{experiment.path}/imports", content=export), 201)["decision"]
    assert (decision["reason"], codes(decision)) == ("budget", ["running_totals"])
    assert experiment.ask()["point"] == {"x": 5}
    decision = answer(experiment, "running_totals", "totals")
    assert (decision["reason"], codes(decision)) == ("converged", [])
    assert experiment.ask()["point"] == decision["point"]
    assert differences(server, experiment) == []
