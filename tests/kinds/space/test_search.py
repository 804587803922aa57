"""A space through the API: the loop, the records, and what is refused."""

import json
import re

import numpy as np
import pytest

from tests.support.servers import ok, problem, wait_for
from tests.support.spaces import (
    MIXED,
    PROVEN,
    answer,
    codes,
    create,
    differences,
    everywhere,
    hill,
    search,
)


def test_the_loop_ends_with_a_good_point_that_everyone_then_gets(server):
    experiment = create(server.api)
    decision = search(experiment)
    assert (decision["reason"], decision["guarantee"]) == ("converged", "model")
    untried = 21 - np.count_nonzero(experiment.column("observations"))
    assert f"{untried} of the grid's 21 points" in decision["summary"]
    assert " UTC" in decision["summary"]
    assert not decision["confident"]
    assert "smooth" in decision["assumes"][0]
    assert hill(decision["point"]) >= 0.9
    assert decision["risk"] <= 0.05
    assert decision["observations"] < 100
    assert decision == experiment.decision()
    served = experiment.ask("late")
    assert (served["id"], served["point"]) == (None, decision["point"])
    assert served["arm"] == decision["recommendation"] == f"x={decision['point']['x']:g}"
    flag = server.api.post(
        f"/ofrep/v1/evaluate/flags/{experiment.id}", json={"context": {"targetingKey": "u"}}
    )
    assert ok(flag)["value"] == decision["point"]
    assert ok(experiment.get("history"))["items"][-1]["event"] == "stop"
    assert differences(server, experiment) == []


def test_the_proven_rule_stops_and_notices_a_false_bound(api):
    experiment = create(api, model=PROVEN)
    decision = search(experiment, batch=40)
    assert (decision["reason"], decision["guarantee"]) == ("confident", "proven")
    assert decision["confident"]
    assert " UTC" in decision["summary"]
    assert "norm bound" in decision["assumes"][0]
    assert decision["statistic"] >= decision["threshold"]
    assert hill(decision["point"]) >= 0.9
    steep = create(api, model=PROVEN).tell_many(everywhere(lambda point: 50 * hill(point)))
    assert (steep["decision"]["held"], codes(steep["decision"])) == (True, ["norm_exceeded"])


def test_a_budget_alone_makes_an_optimiser_of_any_kind_of_parameter(server):
    def loss(point):
        misses = (point["price"] - 30) / 20, (np.log10(point["rate"]) + 3) / 2
        return sum(np.square(misses)) + (point["layout"] == "grid")

    experiment = create(
        server.api,
        MIXED,
        reward={"family": "gaussian"},
        goal={"direction": "minimize"},
        max_observations=60,
    )
    decision = search(experiment, loss, sd=0.02, batch=10)
    assert (decision["reason"], decision["guarantee"]) == ("budget", "none")
    assert decision["observations"] == 60
    assert loss(decision["point"]) < 0.1
    for arm in experiment.read()["arms"]:
        assert 1e-4 <= arm["point"]["rate"] <= 1
        assert arm["point"]["price"] * 2 % 1 == 0
    assert differences(server, experiment) == []


def test_pending_points_spread_workers_out_and_a_unit_keeps_its_own(api):
    experiment = create(api, {"x": {"low": 0, "high": 10}}, min_observations=100)
    search(experiment, rounds=1)
    first = [each["point"]["x"] for each in experiment.ask_many(6)]
    experiment.tell_many([{"point": {"x": 1}, "reward": 0}])
    second = [each["point"]["x"] for each in experiment.ask_many(6)]
    assert len({*first, *second}) == 12
    assert experiment.ask("ann") == experiment.ask("ann")
    flags = ok(api.post("/ofrep/v1/evaluate/flags", json={"context": {"targetingKey": "ann"}}))
    values = {flag["key"]: flag["value"] for flag in flags["flags"]}
    assert values[experiment.id] == experiment.ask("ann")["point"]


def test_a_pause_serves_the_fallback_point(api):
    experiment = create(api, MIXED, fallback_arm="layout=list,price=20.0, rate=1e-2")
    experiment.pause()
    served = experiment.ask()
    assert (served["id"], served["arm"]) == (None, "price=20, rate=0.01, layout=list")
    assert served["point"] == {"price": 20, "rate": 0.01, "layout": "list"}


def test_a_repeat_counts_once_and_is_answered_as_the_first_was(api):
    experiment = create(api)
    body, key = {"point": {"x": 3}, "reward": 0.2, "id": "run-1"}, {"Idempotency-Key": "k"}
    first = ok(experiment.post("observations", body, headers=key), 201)
    assert first["decision"]["point"] is not None
    assert ok(experiment.post("observations", body, headers=key), 201) == first
    ok(experiment.post("observations", body | {"point": {"x": 3.0000000001}}), 200)
    problem(experiment.post("observations", body | {"point": {"x": 4}}), 409)
    ok(experiment.post("observations", {"arm": "x=3.0", "reward": 0.3}), 201)
    arms = {arm["name"]: arm["observations"] for arm in experiment.read()["arms"]}
    assert arms == {"x=5": 0, "x=3": 2}
    assert ok(experiment.get("observations"))["items"][0]["point"] == {"x": 3}


def test_a_window_counts_the_unanswered_as_zeros(server):
    experiment = create(server.api, reward={}, window={"seconds": 60})
    random = np.random.default_rng(0)
    asked = experiment.ask_many(3000)
    sales = [each for each in asked if random.random() < 0.05 + 0.5 * hill(each["point"])]
    experiment.tell_many([{"assignment_id": each["id"], "reward": 1} for each in sales])
    problem(experiment.post("observations", {"point": {"x": 1}, "reward": 1}), 422)
    server.advance(70)
    wait_for(lambda: experiment.decision()["stop"])
    assert hill(experiment.decision()["point"]) > 0.8
    assert sum(experiment.column("sum")) == len(sales)
    assert differences(server, experiment) == []


def test_posting_only_conversions_never_gives_an_answer(server):
    experiment = create(server.api, reward={})
    asked = experiment.ask_many(1000)
    sales = [{"assignment_id": each["id"], "reward": 1} for each in asked[::2]]
    decision = experiment.tell_many(sales)["decision"]
    assert (decision["stop"], codes(decision)) == (False, ["rewards_alike"])
    server.advance(2 * 86_400)
    wait_for(lambda: {"missing_outcomes", "unequal_response"} & {*codes(experiment.decision())})
    assert not experiment.decision()["stop"]


def test_a_wild_reward_holds_the_stop_until_it_is_voided(server):
    experiment = create(server.api)
    wild = {"point": {"x": 1}, "reward": 1e15, "id": "typo"}
    decision = experiment.tell_many([*everywhere(), wild])["decision"]
    assert not decision["stop"]
    assert "“x=1”" in experiment.warnings()["wild_reward"]
    decision = experiment.correct(observation_id="typo", void=True)["decision"]
    assert (decision["reason"], decision["warnings"]) == ("converged", [])
    assert hill(decision["point"]) >= 0.9
    assert differences(server, experiment) == []


def test_an_accepted_warning_lets_it_stop_with_no_guarantee(api):
    experiment = create(api, reward={"family": "gaussian"})
    decision = experiment.tell_many(everywhere(lambda point: 4, 4, sd=0))["decision"]
    assert not decision["stop"]
    decision = answer(experiment, "rewards_alike", "accept")
    assert (decision["reason"], decision["guarantee"]) == ("converged", "heuristic")


def test_a_correction_can_withdraw_the_stop_and_the_search_can_be_reopened(server):
    experiment = create(server.api)
    decoy = [{"point": {"x": 7}, "reward": 1 + n / 50, "id": f"run-{n}"} for n in range(3)]
    others = [each for each in everywhere(lambda point: 0, 8) if abs(each["point"]["x"] - 7) > 1]
    stopped = experiment.tell_many(decoy + others)["decision"]
    assert (stopped["reason"], stopped["point"]) == ("converged", {"x": 7})
    for each in decoy:
        decision = experiment.correct(observation_id=each["id"], point={"x": 7.5}, reward=-0.5)
    decision = decision["decision"]
    assert (decision["withdrawn"], decision["point"]) == (True, {"x": 7})
    assert experiment.ask()["point"] == {"x": 5}
    assert ok(experiment.post("reopen", {"note": "mended"}))["state"] == "running"
    assert experiment.ask()["id"] is not None
    assert differences(server, experiment) == []


def test_the_surface_follows_the_function_through_the_recommendation(api):
    experiment = create(api)
    assert ok(experiment.get("surface"))["mean"] is None
    experiment.tell_many(everywhere())
    reply = experiment.get("surface", x="x")
    surface = ok(reply)
    truth = np.array([hill({"x": x}) for x in surface["x"]["values"]])
    assert np.abs(truth - surface["mean"]).max() < 0.12
    assert np.mean((surface["low"] < truth) & (truth < surface["high"])) > 0.8
    held = {"If-None-Match": reply.headers["etag"]}
    assert api.get(f"{experiment.path}/surface", headers=held).status_code == 304
    assert problem(experiment.get("surface", y="z"), 422)["errors"][0]["pointer"] == "/y"
    problem(api.create().get("surface"), 409, "no_surface")


def test_a_map_has_a_row_for_each_y(api):
    experiment = create(api, MIXED)
    search(experiment, lambda point: point["layout"] == "list", batch=16, rounds=1)
    surface = ok(experiment.get("surface", x="rate", y="layout"))
    assert surface["y"]["values"] == ["grid", "list"]
    assert surface["point"]["rate"] in surface["x"]["values"]
    assert np.mean(surface["mean"], axis=1) == pytest.approx([0, 1], abs=0.3)


def test_the_export_names_every_point(api):
    experiment = create(api, MIXED)
    asked = experiment.ask()
    experiment.tell(asked, 0.5)
    records = [json.loads(line) for line in experiment.get("export", format="jsonl").iter_lines()]
    points = {each["arm"]: each["detail"]["payload"] for each in records if each["record"] == "arm"}
    [counted] = [each for each in records if each["counted"]]
    assert (points[counted["arm"]], counted["reward"]) == (asked["point"], 0.5)


@pytest.mark.parametrize(
    ("change", "pointer", "words"),
    [
        ({"price": 5.2}, "/point/price", "the nearest is 5"),
        ({"price": 51}, "/point/price", "from 5 to 50"),
        ({"price": "5"}, "/point/price", "must be a number"),
        ({"price": None}, "/point/price", "must be text"),
        ({"price": 10**400}, "/point/price", "from 5 to 50"),
        ({"rate": True}, "/point/rate", "must be a number"),
        ({"layout": "Grid"}, "/point/layout", "one of grid and list"),
        ({"a/b": 1}, "/point/a~1b", "is not a parameter"),
    ],
)
def test_a_bad_point_is_refused_with_its_place_and_leaves_nothing(api, change, pointer, words):
    experiment, good = create(api, MIXED), {"price": 5, "rate": 0.1, "layout": "grid"}
    batch = [{"point": good, "reward": 1}, {"point": good | change, "reward": 1}]
    [error] = problem(experiment.post("observations/batch", {"observations": batch}), 422)["errors"]
    assert (error["pointer"], words in error["detail"]) == (f"/observations/1{pointer}", True)
    experiment.pause()
    assert len(experiment.read()["arms"]) == 1


def test_points_past_the_limit_are_refused(api):
    experiment = create(api, {"x": {"low": 0, "high": 1}})
    batch = [{"point": {"x": n / 3001}, "reward": 0} for n in range(1000)]
    refused = experiment.post("observations/batch", {"observations": batch})
    assert problem(refused, 409, "too_many_points")["errors"][0]["pointer"].endswith("/999/point")
    assert experiment.column("observations") == [0]


def test_what_needs_fixed_arms_is_refused_with_the_reason(api):
    experiment = create(api)
    problem(experiment.put("monday", {"x=1": (10, 5)}), 422, "summary_not_allowed")
    assert "space" in problem(experiment.get("allocation"), 409, "no_rounds")["detail"]
    assert "space" in problem(experiment.post("rounds"), 409, "no_rounds")["detail"]
    by_point = {"point": {"x": 1}, "reward": 1}
    problem(api.create().post("observations", by_point), 422, "invalid_point")


def test_an_admin_can_serve_a_point_but_not_disable_one(server):
    experiment = create(server.api, on_stop="fallback", coverage=0.5)
    enrolled = [each["id"] is not None for each in experiment.ask_many(100)]
    assert 30 < sum(enrolled) < 70
    ok(server.api.patch(experiment.path, json={"serve": "x=9.5", "overrides": {"qa": "x=0"}}))
    assert experiment.ask("ann")["point"] == {"x": 9.5}
    problem(server.api.patch(experiment.path, json={"disabled": ["x=1"]}), 422, "cannot_disable")
    ok(server.api.patch(experiment.path, json={"serve": None}))
    ok(experiment.post("stop"))
    assert [experiment.ask(unit)["arm"] for unit in ("ann", "qa")] == ["x=5", "x=0"]
    assert differences(server, experiment) == []


def test_a_clone_has_the_space_and_none_of_its_points(api):
    experiment = create(api, MIXED)
    experiment.ask_many(3)
    clone = ok(experiment.post("clone", {"space": {"y": {"low": 0, "high": 2}}}), 201)
    assert [arm["name"] for arm in clone["arms"]] == ["y=1"]
    assert (
        ok(experiment.post("clone"), 201)["design"]["space"] == experiment.read()["design"]["space"]
    )


def test_min_seconds_is_measured_on_the_units_that_count(server):
    experiment = create(server.api, min_seconds=100)
    assert "min_seconds" in experiment.tell_many(everywhere())["decision"]["summary"]
    server.advance(101)
    assert not experiment.decision()["stop"]
    decision = experiment.tell_many(everywhere(repeats=1, seed=1))["decision"]
    assert decision["reason"] == "converged"
    assert re.search(r"from [-\d]+ [:\d]+ to [-\d]+ [:\d]+ UTC", decision["summary"])
