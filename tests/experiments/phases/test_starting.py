"""What a new phase takes over, what it leaves behind, and what is refused."""

import pytest

from tests.support.histories import TRIAL
from tests.support.phases import earlier, start, verified
from tests.support.servers import ok, problem
from trackstop.experiments.phases import start as starting

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)
C_LOSES = {"a": (2000, 1000), "b": (2000, 1000), "c": (2000, 200)}


def test_a_phase_starts_from_nothing_under_the_same_id_and_the_last_one_stays_readable(server):
    experiment = server.api.create(name="Checkout")
    experiment.feed(a=[1] * 10, b=[0, 1] * 5)
    begun = start(experiment, add_arms=[{"name": "c", "payload": 3}], note="A third is ready.")
    assert (begun["id"], begun["name"]) == (experiment.id, "Checkout")
    assert [arm["weight"] for arm in begun["arms"]] == pytest.approx([1 / 3] * 3)
    decision = begun["decision"]
    assert (decision["phase"], decision["state"], decision["observations"]) == (2, "running", 0)
    assert "phase 2" in " ".join(decision["assumes"])
    first, second = ok(experiment.get("phases"))["items"]
    assert (first["id"], second["id"]) == (f"{experiment.id}~1", experiment.id)
    assert (first["ended_at"], second["note"]) == (second["started_at"], "A third is ready.")
    assert first["decision"]["summary"].startswith("Phase 1 ended after 20 observations with no")
    assert earlier(experiment).column("sum") == [10, 5]
    for route in ("/v1/experiments", "/v1/overview"):
        ids = [each["id"] for each in ok(server.api.get(route))["items"]]
        assert [each for each in ids if each.startswith(experiment.id)] == [experiment.id]
    assert verified(server, experiment) == [f"{experiment.id}~1", experiment.id]


def test_round_numbers_run_on_and_old_rounds_can_still_be_read(api):
    experiment = api.create(rounds="manual")
    assert ok(experiment.post("rounds"))["round"] == 2
    start(experiment, add_arms=["c"])
    assert ok(experiment.get("allocation"))["round"] == experiment.ask()["round"] == 3
    assert ok(experiment.post("rounds"))["round"] == 4
    start(experiment)
    assert [each["first_round"] for each in ok(experiment.get("phases"))["items"]] == [1, 3, 5]
    assert ok(experiment.get("allocation", round=1))["weights"] == {"a": 0.5, "b": 0.5, "c": 0}
    problem(experiment.get("allocation", round=6), 404, "unknown_round")
    problem(earlier(experiment, 2).put("day", {"a": (9, 1)}, round=1), 422, "unknown_round")


def test_adding_arms_retires_the_beaten_ones_and_the_rest_are_decided_without_them(server):
    experiment = server.api.create("abc")
    ok(experiment.put("old", C_LOSES))
    begun = start(experiment, add_arms=["d"])
    assert begun["retired"] == ["c"]
    assert [arm["eliminated"] for arm in begun["arms"]] == [False, False, True, False]
    ok(experiment.put("new", {"a": (200, 100), "b": (200, 100), "d": (200, 101)}))
    asked = experiment.ask_many(200)
    assert {each["arm"] for each in asked} == {"a", "b", "d"}
    experiment.tell_many([{"assignment_id": e["id"], "reward": e["arm"] == "d"} for e in asked])
    ok(experiment.put("more", {"a": (2000, 1000), "b": (2000, 1000), "d": (2000, 1500)}))
    decision = experiment.decision()
    assert (decision["confident"], decision["recommendation"]) == (True, "d")
    assumed = " ".join(decision["assumes"])
    assert ("disabled" in assumed, "no outcome of an earlier phase" in assumed) == (False, True)
    verified(server, experiment)


@pytest.mark.parametrize("again", [{}, {"add_arms": ["e"], "design": {"window": {"seconds": 60}}}])
def test_a_restart_or_a_mended_design_gives_beaten_arms_another_chance(api, again):
    """An arm whose tracking was broken is eliminated too, and must not lose for good by that."""
    experiment = api.create("abc")
    ok(experiment.put("old", C_LOSES))
    assert start(experiment, add_arms=["d"])["retired"] == ["c"]
    assert start(experiment, **again)["retired"] == []


def test_the_fallback_is_never_retired_and_a_harmful_arm_stays_out_until_it_is_named(api):
    guardrail = {"name": "crash", "direction": "minimize", "margin": 0.01}
    experiment = api.create("abc", metrics=[guardrail])
    rows = [("a", 200, 20), ("b", 1000, 20), ("c", 1000, 900)]
    arms = [
        {"arm": arm, "count": 2000, "sum": won, "metrics": {"crash": {"count": 2000, "sum": bad}}}
        for arm, won, bad in rows
    ]
    ok(api.put(f"{experiment.path}/summaries/day", json={"arms": arms}))
    assert start(experiment, add_arms=["d"])["retired"] == ["c"]
    assert start(experiment)["retired"] == ["c"]
    assert start(experiment, add_arms=["c"])["retired"] == []


def test_the_design_can_name_the_arms_and_each_keeps_its_place_and_payload(api):
    experiment = api.create(["a", {"name": "b", "payload": 2}, "c"], split={"a": 1, "b": 3})
    begun = start(experiment, design={"arms": ["d", "b"]})
    assert [(arm["name"], arm["payload"]) for arm in begun["design"]["arms"]] == [
        ("a", None),
        ("b", 2),
        ("c", None),
        ("d", None),
    ]
    assert (begun["design"]["fallback_arm"], begun["design"]["split"]) == ("d", None)
    assert start(experiment)["retired"] == ["a", "c"]
    assert start(experiment, add_arms=["a"])["design"]["fallback_arm"] == "d"


def test_defaults_follow_a_mended_window_and_settings_are_kept(api):
    experiment = api.create("abc", window={"seconds": 60}, delta=0.01)
    experiment.change(disabled=["c"], coverage=0.5, overrides={"tester": "b"}, paused=True)
    experiment.change(totals="separate", accept=["missing_outcomes"])
    begun = start(experiment, design={"window": {"seconds": 86_400}})
    design = begun["design"]
    assert design["window"]["grace_seconds"] == 8640
    assert (design["stopping"]["rule"], design["min_seconds"]) == ("betting", 604_800)
    assert (design["delta"], design["totals"], design["accept"]) == (0.01, "separate", [])
    assert (begun["disabled"], begun["coverage"]) == (["c"], 0.5)
    assert (begun["overrides"], begun["decision"]["state"]) == ({"tester": "b"}, "paused")
    assert ok(experiment.get("allocation"))["weights"] == {"a": 0.5, "b": 0.5, "c": 0}
    assert start(experiment, design={"coverage": 0.2})["coverage"] == 0.2


def test_a_winner_can_be_challenged_and_its_verdict_stands(api):
    experiment = api.create()
    verdict = ok(experiment.put("day", {"a": (2000, 200), "b": (2000, 1000)}))["decision"]
    assert verdict["confident"]
    assert start(experiment, add_arms=["c"])["decision"]["state"] == "running"
    assert earlier(experiment).decision() == verdict


@pytest.mark.parametrize(
    ("body", "status", "code", "pointer"),
    [
        ({"add_arms": ["c", "b"]}, 409, "arm_exists", "/add_arms/1"),
        ({"add_arms": ["c", "c"]}, 409, "arm_exists", "/add_arms/1"),
        ({"design": {"window": {"seconds": -1}}}, 422, "invalid_request", "/design/window/seconds"),
        ({"design": {"windw": 3}}, 422, "invalid_request", "/design/windw"),
        ({"design": {"id": "other"}}, 422, "invalid_request", "/design/id"),
        ({"design": {"arms": ["a"]}}, 422, "invalid_request", "/design/arms"),
        ({"design": {"arms": 3}}, 422, "invalid_request", "/design/arms"),
        ({"design": {"arms": [{"name": []}, "a"]}}, 422, "invalid_request", "/design/arms/0/name"),
        ({"design": {"seed": 2}}, 422, "invalid_request", "/design/seed"),
        ({"design": {"goal": {"kind": "dose", "target": 0.3}}}, 422, "invalid_request", "/design"),
        ({"design": {"arms": ["a", "off"]}}, 422, "too_few_arms", "/add_arms"),
        ({"design": {"fallback_arm": "off"}}, 422, "cannot_disable", "/design"),
    ],
)
def test_a_refused_phase_changes_nothing(api, body, status, code, pointer):
    experiment = api.create(["a", "b", "off"])
    before = experiment.change(disabled=["off"])
    assert problem(experiment.post("phases", body), status, code)["errors"][0][
        "pointer"
    ].startswith(pointer)
    assert experiment.read() == before
    problem(api.get(f"{experiment.path}~1"), 404)


def test_only_a_comparison_has_phases_and_only_so_many(api, monkeypatch):
    problem(api.create(**TRIAL).post("phases", {}), 409, "no_phases")
    monkeypatch.setattr(starting, "MOST_PHASES", 2)
    start(experiment := api.create())
    problem(experiment.post("phases", {}), 409, "too_many_phases")


def test_a_phase_that_has_ended_cannot_be_steered_or_deleted_alone(api):
    start(experiment := api.create())
    old = earlier(experiment)
    for route, body in {"assignments": {}, "reopen": {"note": "?"}, "phases": {}}.items():
        problem(old.post(route, body), 409, "phase_over")
    problem(api.patch(old.path, json={"serve": "b"}), 409, "phase_over")
    problem(api.delete(old.path), 409, "phase_over")
    problem(api.post("/v1/experiments", json={"id": f"{experiment.id}~2", "arms": ["a", "b"]}), 422)


def test_a_retry_starts_one_phase_and_a_stale_tag_none(api):
    experiment, key = api.create(), {"Idempotency-Key": "once"}
    asked, tag = (
        experiment.post("assignments", headers=key),
        api.get(experiment.path).headers["ETag"],
    )
    first = experiment.post("phases", {}, headers=key | {"If-Match": tag})
    again = experiment.post("phases", {}, headers=key | {"If-Match": tag})
    assert (again.status_code, again.json()) == (201, first.json())
    problem(experiment.post("phases", {}, headers={"If-Match": tag}), 412)
    assert experiment.post("assignments", headers=key).json() == asked.json()
    assert (experiment.decision()["phase"], experiment.decision()["pending"]) == (2, 0)


def test_a_program_that_creates_its_experiment_at_every_start_keeps_working(api):
    experiment = api.create(delta=0.1)
    start(experiment, add_arms=["c"], design={"delta": 0.02})
    same = {"id": experiment.id, "arms": ["a", "b"], "delta": 0.1}
    assert ok(api.post("/v1/experiments", json=same), 200)["decision"]["phase"] == 2
    problem(api.post("/v1/experiments", json=same | {"delta": 0.3}), 409, "design_conflict")


def test_a_clone_compares_the_arms_that_its_phase_does(server):
    experiment = server.api.create(arms=["a", "b", "c"])
    start(experiment, design={"arms": ["a", "c"]})
    for original, names in ((experiment, ["a", "c"]), (earlier(experiment), ["a", "b", "c"])):
        clone = ok(original.post("clone", {}), 201)
        assert [arm["name"] for arm in clone["arms"]] == names
