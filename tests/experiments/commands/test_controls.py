"""Steering live traffic: serve, disabled, coverage, overrides, on_stop, min_seconds and clone."""

import pytest

from tests.support.records import assert_verified
from tests.support.servers import Handle, Threaded, ok, problem

UNITS = [f"u{number}" for number in range(400)]
BETTING = {"rule": "betting"}


def served(experiment, units=UNITS):
    return ok(experiment.post("assignments/batch", {"units": units}))["assignments"]


def flag(experiment, unit):
    body = {"context": {"targetingKey": unit}}
    one = ok(experiment.api.post(f"/ofrep/v1/evaluate/flags/{experiment.id}", json=body))
    flags = ok(experiment.api.post("/ofrep/v1/evaluate/flags", json=body))["flags"]
    assert [each["variant"] for each in flags if each["key"] == experiment.id] == [one["variant"]]
    return one["variant"]


def test_serve_reaches_known_units_on_every_replica_and_is_on_the_record(server):
    experiment = server.api.create("abc")
    before = served(experiment, UNITS[:6])
    with Threaded(server.database) as replica:
        other = Handle(replica.api, experiment.id)
        assert served(other, UNITS[:6]) == before
        assert experiment.change(serve="c", note="b is broken")["serve"] == "c"
        assert {each["arm"] for each in served(other)} == {flag(other, "u0")} == {"c"}
    assert ok(experiment.get("allocation"))["weights"] == {"a": 0, "b": 0, "c": 1}
    assert experiment.decision()["summary"].startswith("Nobody is being enrolled")
    assert experiment.decision()["summary"].endswith("everyone is served “c”.")
    assert experiment.decision()["pending"] == 6
    experiment.change(serve=None)
    assert served(experiment, UNITS[:6]) == before
    assert not ok(experiment.post("observations", {"unit": "u99", "reward": 1}), 200)["stored"]
    changes = [
        (each["event"], each["previous"], each["value"], each["author"], each["note"])
        for each in ok(experiment.get("history"))["items"]
    ]
    assert changes == [
        ("serve", None, "c", "anonymous", "b is broken"),
        ("serve", "c", None, "anonymous", None),
    ]


@pytest.mark.parametrize("by", ["serve", "stop"])
def test_units_that_saw_another_arm_hold_the_stop(server, by):
    experiment = server.api.create(window={"seconds": 60})
    asked = served(experiment)
    experiment.change(serve="a") if by == "serve" else ok(experiment.post("stop"))
    served(experiment)
    experiment.change(serve=None) if by == "serve" else ok(experiment.post("reopen", {"note": "x"}))
    experiment.tell_many([{"unit": e["unit"], "reward": e["arm"] == "b"} for e in asked])
    server.advance(70)
    assert (experiment.decision()["held"], [*experiment.warnings()]) == (True, ["missing_outcomes"])


@pytest.mark.parametrize(
    ("on_stop", "by_hand", "confident"),
    [("recommendation", "b", "b"), ("if_confident", "a", "b"), ("fallback", "a", "a")],
)
def test_on_stop_says_what_is_served_and_serve_outranks_it(api, on_stop, by_hand, confident):
    early, decided = (api.create("abc", on_stop=on_stop) for _ in range(2))
    early.feed(a=[0], b=[1], c=[0])
    ok(early.post("stop"))
    ok(decided.put("k", {"a": (900, 90), "b": (900, 400), "c": (900, 90)}))
    assert (flag(early, "u"), flag(decided, "u")) == (by_hand, confident)
    assert ok(decided.post("stop", {"serve": "c"}))["confident"]
    assert flag(decided, "u") == "c"
    ok(decided.put("k", {"a": (900, 90), "b": (900, 91), "c": (900, 90)}))
    decided.change(serve=None)
    assert flag(decided, "u") == "a", "a withdrawn answer is never served"


@pytest.mark.parametrize(
    "design",
    [
        *({"sampling": {"rule": r}} for r in ("tracking", "greedy", "lucb", "top_two", "uniform")),
        {"sampling": {"rule": "racing"}, "stopping": {"threshold": "heuristic"}},
        {"stopping": BETTING, "rounds": "manual"},
        {"reward": {"family": "gaussian"}},
        {"goal": {"kind": "control", "control": "a"}},
    ],
)
def test_disabling_the_leader_brings_back_the_arms_that_it_beat(server, design):
    experiment = server.api.create("abcd", **design)
    totals = {"a": (1000, 400, 400), "b": (1000, 405, 405), "c": (1000, 700, 700)}
    ok(experiment.put("k", totals | {"d": (1000, 702, 702)}, round=1))
    experiment.change(disabled=["c", "d"])
    assert experiment.column("eliminated") == [False] * 4
    assert experiment.decision()["recommendation"] in "ab"
    assert {each["arm"] for each in experiment.ask_many(200)} == {"a", "b"}
    assert experiment.column("weight")[2:] == [0, 0]
    later = {"a": (2000, 800, 800), "b": (2000, 1100, 1100), "c": (0, 0), "d": (0, 0)}
    weights = ok(experiment.get("allocation"))
    assert (weights["weights"]["c"], weights["weights"]["d"]) == (0, 0)
    number = weights["round"] if "rounds" in design else None
    decision = ok(experiment.put("later", later, round=number))["decision"]
    assert (decision["confident"], decision["recommendation"]) == (True, "b"), decision
    assert "still in play" in decision["summary"]
    assert_verified(server.database)


def test_a_disabled_arms_units_get_the_fallback_and_its_silence_holds_nothing(api):
    experiment = api.create("abc", id="one-arm-broken")
    asked = served(experiment, [f"u{number}" for number in range(900)])
    broken = next(each["unit"] for each in asked if each["arm"] == "c")
    rewards = {"a": lambda n: n % 10 == 0, "b": lambda n: n % 2 == 0}
    rows = [
        {"unit": each["unit"], "reward": rewards[each["arm"]](number // 3)}
        for number, each in enumerate(asked)
        if each["arm"] != "c"
    ]
    assert not experiment.tell_many(rows)["decision"]["stop"]
    experiment.change(disabled=["b", "c"])
    assert (experiment.ask(broken)["id"], flag(experiment, broken)) == (None, "a")
    ok(experiment.post("observations", {"unit": broken, "reward": 1}))
    counts = [sum(each["arm"] == arm for each in asked) for arm in "ab"]
    assert experiment.column("observations") == [*counts, 1]
    assert "too few arms" in experiment.decision()["summary"]
    decision = experiment.change(disabled=["c"])["decision"]
    assert (decision["recommendation"], decision["guarantee"], decision["stop"]) == (
        "b",
        "proven",
        True,
    )
    decision = experiment.change(disabled=["b", "c"])["decision"]
    assert (decision["withdrawn"], decision["recommendation"]) == (True, None)
    assert flag(experiment, "new") == "a"
    assert not experiment.change(disabled=["c"])["decision"]["withdrawn"]


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"disabled": ["a"]}, "/disabled"),
        ({"disabled": ["b", "x"]}, "/disabled/1"),
        ({"disabled": ["b"], "serve": "b"}, "/serve"),
        ({"overrides": {"u/1": "x"}}, "/overrides/u~11"),
        ({"coverage": 10}, "/coverage"),
    ],
)
def test_a_bad_setting_changes_nothing(api, change, pointer):
    experiment = api.create("abc")
    before = experiment.read()
    refused = problem(api.patch(experiment.path, json=change | {"paused": True}), 422)
    assert (refused["errors"][0]["pointer"], experiment.read()) == (pointer, before)


def test_a_trial_takes_no_controls(api):
    design = {"goal": {"kind": "dose", "target": 0.3}, "max_observations": 9}
    trial = api.create(**design)
    problem(api.patch(trial.path, json={"serve": "b"}), 422, "cannot_control")
    for field in ({"coverage": 0.5}, {"min_seconds": 5}, {"metrics": [{"name": "m"}]}):
        problem(api.post("/v1/experiments", json={"arms": ["a", "b"]} | design | field), 422)


def test_a_ramp_keeps_everyone_who_was_in_and_the_split(api):
    experiment = api.create(coverage=0.1, sampling={"rule": "uniform"})
    first = {each["unit"]: each["arm"] for each in served(experiment) if each["id"]}
    assert 25 < len(first) < 55
    assert 25 < sum(bool(each["id"]) for each in experiment.ask_many(400)) < 55
    outside = next(unit for unit in UNITS if unit not in first)
    assert flag(experiment, outside) == "a"
    for who in ({"unit": outside}, {"assignment_id": None}):
        assert not ok(experiment.post("observations", who | {"reward": 1}), 200)["stored"]
    experiment.change(coverage=0.5)
    second = {each["unit"]: each["arm"] for each in served(experiment) if each["id"]}
    assert (first.items() <= second.items(), 170 < len(second) < 230) == (True, True)
    one, other = experiment.column("pending")
    assert abs(one - other) <= 1
    experiment.change(coverage=0)
    assert {each["unit"]: each["arm"] for each in served(experiment) if each["id"]} == second


def test_an_overridden_unit_is_served_and_never_counted(server):
    experiment = server.api.create(window={"seconds": 60})
    asked = experiment.ask("tester")
    other = "a" if asked["arm"] == "b" else "b"
    experiment.change(overrides={"tester": other, "boss": "b"})
    assert (flag(experiment, "tester"), flag(experiment, "boss")) == (other, "b")
    for who in ({"unit": "tester"}, {"unit": "boss"}, {"assignment_id": asked["id"]}):
        assert not ok(experiment.post("observations", who | {"reward": 1}), 200)["stored"]
    server.advance(70)
    assert (experiment.column("observations"), experiment.column("pending")) == ([0, 0], [0, 0])
    assert_verified(server.database)


def test_min_seconds_is_met_by_outcomes_that_span_it_and_not_by_waiting(server):
    experiment = server.api.create(min_seconds=3600, totals="separate")
    server.advance(7200)
    decision = ok(experiment.put("first", {"a": (900, 90), "b": (900, 400)}))["decision"]
    assert (decision["stop"], "min_seconds" in decision["summary"]) == (False, True)
    server.advance(3500)
    assert not ok(experiment.put("second", {"a": (90, 9), "b": (90, 40)}))["decision"]["stop"]
    server.advance(200)
    assert not experiment.decision()["stop"]
    assert_verified(server.database)
    decision = ok(experiment.put("third", {"a": (50, 5), "b": (50, 20)}))["decision"]
    assert decision["confident"], decision


def test_a_clone_replaces_what_is_sent_and_derives_the_defaults_again(api):
    original = api.create(name="Mine", delta=0.01, window={"seconds": 5})
    original.change(serve="b")
    arms = [*"wxyz"]
    clone = ok(original.post("clone", {"arms": arms, "window": None, "seed": 1}), 201)
    assert clone["design"] == api.create(arms, delta=0.01).read()["design"]
    assert (clone["name"], clone["serve"], clone["id"] != original.id) == ("Mine", None, True)
    assert ok(Handle(api, clone["id"]).get("history"))["items"][0]["value"] == original.id
    assert problem(original.post("clone", {"delta": 2}), 422)["errors"][0]["pointer"] == "/delta"
    problem(original.post("clone", {"id": original.id}), 422)


def test_a_clone_keeps_the_rest_of_a_goal(api):
    goal = {"kind": "control", "control": "b", "direction": "minimize", "epsilon": 0}
    original = api.create(goal=goal)
    narrower, other = (
        ok(original.post("clone", {"goal": sent}))["design"]["goal"]
        for sent in ({"epsilon": 0.05}, {"kind": "best"})
    )
    assert narrower == goal | {"epsilon": 0.05}
    assert other == {"kind": "best", "direction": "minimize", "epsilon": 0}


def test_a_clone_with_its_arms_in_another_order_keeps_the_fallback(api):
    clone = ok(api.create("ab").post("clone", {"arms": ["b", "a"]}), 201)
    assert clone["design"]["fallback_arm"] == "a"
