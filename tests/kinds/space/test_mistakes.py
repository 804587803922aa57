"""Honest mistakes that would end in a confident wrong answer, and the sound uses beside them."""

import numpy as np
import pytest

from tests.support.servers import ok, problem, wait_for
from tests.support.spaces import (
    PROVEN,
    answer,
    codes,
    create,
    differences,
    everywhere,
    hill,
    search,
    upload,
)

UNKNOWN_NOISE = {"family": "gaussian"}
PRICES = {"x": {"low": 5, "high": 50, "step": 5}}
REVENUE = {"reward": {"family": "bounded", "low": 0, "high": 50}, "goal": {"epsilon": 0.5}}


def as_file(rows):
    return "x,reward\n" + "".join(f"{row['point']['x']},{row['reward']}\n" for row in rows)


def revenue(point, random):
    return point["x"] * bool(random.random() < 0.9 * np.exp(-point["x"] / 15))


def test_the_proven_rule_waits_for_points_that_could_refute_its_bound(api):
    experiment = create(api, model=PROVEN, goal={"epsilon": 2.5})
    ends = [{"point": {"x": x}, "reward": 0.1} for x in (0, 2.5, 5, 7.5, 10)]
    decision = experiment.tell_many(ends)["decision"]
    assert decision["statistic"] > decision["threshold"]
    assert not decision["stop"]
    decision = experiment.tell_many([{"point": {"x": 6}, "reward": 100}])["decision"]
    assert (decision["stop"], codes(decision)) == (False, ["norm_exceeded"])
    assert decision["guarantee"] == "none"


@pytest.mark.parametrize("digits", [2, 12])
def test_a_log_that_has_grown_is_counted_once_until_the_caller_answers(server, digits):
    experiment = create(server.api, reward={"family": "gaussian", "sd": 0.5}, min_observations=300)
    log = [row | {"reward": round(row["reward"], digits)} for row in everywhere(repeats=40, sd=0.2)]
    ok(upload(experiment, as_file(log[:252])), 201)
    decision = ok(upload(experiment, as_file(log[:294])), 201)["decision"]
    assert (decision["held"], codes(decision)) == (True, ["running_totals"])
    decision = answer(experiment, "running_totals", "totals")
    assert (decision["reason"], decision["observations"]) == ("converged", 546)
    assert "Every file and posted outcome counts different units." in decision["assumes"]
    assert differences(server, experiment) == []


def test_an_experiments_own_export_does_not_end_it(api):
    experiment = create(api, min_observations=100)
    experiment.tell_many(everywhere())
    imported = ok(upload(experiment, experiment.get("export", format="csv").content), 201)
    assert (imported["decision"]["held"], codes(imported["decision"])) == (True, ["running_totals"])
    decision = experiment.correct(observation_id=imported["id"], void=True)["decision"]
    assert (decision["stop"], decision["held"], codes(decision)) == (False, False, [])


def test_outcomes_that_follow_a_file_of_history_raise_no_question(api):
    experiment = create(api, min_observations=100)
    ok(upload(experiment, as_file(everywhere())), 201)
    decision = experiment.tell_many(everywhere(seed=1))["decision"]
    assert (decision["reason"], codes(decision)) == ("converged", [])


def test_files_of_conversions_that_agree_by_chance_are_taken(api):
    experiment = create(api, PRICES, max_observations=1000, reward=REVENUE["reward"], goal={})
    random, points = np.random.default_rng(0), [{"x": x} for x in range(5, 55, 5)] * 3
    for _ in range(8):
        rows = [{"point": each, "reward": revenue(each, random)} for each in points]
        ok(upload(experiment, as_file(rows)), 201)


@pytest.mark.parametrize("seed", range(3))
def test_evaluations_posted_twice_are_not_taken_for_a_function_without_noise(api, seed):
    experiment = create(api, reward=UNKNOWN_NOISE, seed=seed)
    log = everywhere(repeats=1, sd=0.5, seed=seed)
    experiment.tell_many(log)
    decision = experiment.tell_many(log)["decision"]
    assert (decision["stop"], codes(decision)) == (False, ["repeated_rewards"])
    decision = experiment.tell_many(everywhere(repeats=1, sd=0.5, seed=9))["decision"]
    assert (decision["stop"], codes(decision)) == (False, ["repeated_rewards"])


def test_a_function_without_noise_is_not_held(api):
    posted = create(api, reward=UNKNOWN_NOISE).tell_many(everywhere(sd=0))["decision"]
    asked = search(create(api, reward=UNKNOWN_NOISE), sd=0)
    choices = {"x": {"choices": [9, 1, 7, 3, 5, 2]}}
    rough = search(create(api, choices, reward=UNKNOWN_NOISE), sd=0)
    for decision in (posted, asked, rough):
        assert (decision["reason"], decision["guarantee"]) == ("converged", "model")
        assert (hill(decision["point"]) > 0.9, decision["warnings"]) == (True, [])


@pytest.mark.parametrize("imported", [True, False])
def test_history_does_not_make_up_for_unanswered_assignments(server, imported):
    experiment, random = create(server.api, PRICES, **REVENUE), np.random.default_rng(0)
    past = [{"point": {"x": 5}, "reward": revenue({"x": 5}, random)} for _ in range(2000)]
    if imported:
        ok(upload(experiment, as_file(past)), 201)
    else:
        experiment.tell_many(past)
    rewards = [
        {"assignment_id": each["id"], "reward": revenue(each["point"], random)}
        for each in experiment.ask_many(200)
    ]
    decision = experiment.tell_many([each for each in rewards if each["reward"]])["decision"]
    assert not decision["stop"]
    server.advance(2 * 86_400)
    wait_for(lambda: {"missing_outcomes", "unequal_response"} & {*codes(experiment.decision())})
    assert not experiment.decision()["stop"]
    experiment.tell_many(rewards)
    wait_for(lambda: codes(experiment.decision()) == [])


@pytest.mark.parametrize("imported", [True, False])
def test_outcomes_by_point_answer_the_assignments_that_were_open(api, imported):
    experiment, random = create(api, PRICES, **REVENUE), np.random.default_rng(0)
    points = [each["point"] for each in experiment.ask_many(400)]
    rows = [{"point": each, "reward": revenue(each, random)} for each in points]
    if imported:
        assert codes(ok(upload(experiment, as_file(rows)), 201)["decision"]) == []
    else:
        assert codes(experiment.tell_many(rows)["decision"]) == []


def test_a_file_of_only_conversions_holds_either_rule(api):
    model = {"length_scale": 0.5, "amplitude": 0.2, "norm_bound": 2}
    ones = create(api, {"x": {"low": 0, "high": 4, "step": 1}}, reward={}, model=model)
    counts = "".join(f"{x},{n}0000,{n}0000\n" for x, n in enumerate([1, 2, 4, 2, 1]))
    sales = as_file({"point": {"x": x}, "reward": x} for x in [*range(5, 55, 5)] * 20)
    for experiment, text in (
        (ones, f"x,count,reward\n{counts}"),
        (create(api, PRICES, **REVENUE), sales),
    ):
        decision = ok(upload(experiment, text), 201)["decision"]
        assert (decision["stop"], "only_conversions" in codes(decision)) == (False, True)


def test_an_accepted_warning_that_comes_after_the_stop_ends_the_proof(api):
    experiment = create(api, model=PROVEN, accept=["excess_variance", "norm_exceeded"])
    assert search(experiment, batch=40)["guarantee"] == "proven"
    decision = experiment.tell_many(everywhere(repeats=10, sd=0.3))["decision"]
    assert "excess_variance" in codes(decision)
    assert (decision["confident"], decision["guarantee"]) == (True, "heuristic")


@pytest.mark.parametrize(("usual", "rare"), [(0, 10), (0, 0), (3, -7)])
def test_rare_large_rewards_hold_the_proven_rule(server, usual, rare):
    design = {"reward": {"family": "gaussian", "sd": 1}, "goal": {"epsilon": 0.5}, "model": PROVEN}
    rows = [
        row | {"reward": usual if n % 125 else rare}
        for n, row in enumerate(everywhere(repeats=100))
    ]
    posted, imported = create(server.api, **design), create(server.api, **design)
    answers = posted.tell_many(rows), ok(upload(imported, as_file(rows)), 201)
    for decision in (each["decision"] for each in answers):
        assert (decision["stop"], codes(decision)) == (False, ["skewed_rewards"])
    assert differences(server, posted) == differences(server, imported) == []
    assert codes(imported.correct(observation_id=answers[1]["id"], void=True)["decision"]) == []
    assert differences(server, imported) == []


def test_a_point_in_place_of_its_name_is_refused_with_the_form(api):
    experiment = create(api)
    for change in ({"serve": {"x": 1}}, {"overrides": {"qa": {"x": 1}}}):
        [error] = problem(api.patch(experiment.path, json=change), 422)["errors"]
        assert "price=20, layout=grid" in error["detail"]
