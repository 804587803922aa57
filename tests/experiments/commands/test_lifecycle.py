import pytest

from tests.support.servers import Handle, ok, problem


def test_a_design_is_stored_with_every_default_resolved_and_can_be_sent_again(api):
    created = api.post("/v1/experiments", json={"arms": ["a", "b", "c"], "window": {"seconds": 50}})
    experiment = ok(created, 201)
    design = experiment["design"]
    assert ok(api.get(created.headers["location"])) == experiment
    assert design["sampling"] == {"rule": "tracking", "exploration_offset": 1.5}
    assert design["stopping"] == {"rule": "chernoff", "threshold": "mixture"}
    assert design["window"] == {"seconds": 50, "grace_seconds": 5, "default_reward": 0}
    assert (design["delta"], design["fallback_arm"], design["on_stop"]) == (
        0.05,
        "a",
        "if_confident",
    )
    assert 0 <= design["seed"] < 2**53
    assert {0, 1} <= set(design["prior"]["splits"])
    assert ok(api.post("/v1/experiments", json=design), 201)["design"] == design


def test_creating_an_id_again_compares_only_what_was_sent(api):
    experiment = api.create(goal={"direction": "minimize", "epsilon": 0.1}, delta=0.01)
    again = {"id": experiment.id, "arms": ["a", "b"]}
    for same in ({}, {"delta": 0.01, "name": "other"}, {"goal": {"epsilon": 0.1}}):
        ok(api.post("/v1/experiments", json=again | same), 200)
    for other in ({"delta": 0.05}, {"arms": ["b", "a"]}, {"goal": {"kind": "top", "count": 1}}):
        refused = problem(api.post("/v1/experiments", json=again | other), 409, "design_conflict")
        assert refused["errors"][0]["pointer"] == f"/{next(iter(other))}"


def test_a_list_where_the_stored_design_has_none_is_a_conflict(api):
    metrics = [{"name": "orders"}, {"name": "value"}]
    experiment = api.create(metrics=metrics)
    metrics[1]["ratio"] = ["reward", "orders"]
    again = {"id": experiment.id, "arms": ["a", "b"], "metrics": metrics}
    problem(api.post("/v1/experiments", json=again), 409, "design_conflict")


def test_a_deleted_id_starts_empty(api):
    experiment, keyed = api.create(), {"Idempotency-Key": "k"}
    old = ok(experiment.post("assignments", {"unit": "u"}, headers=keyed))
    experiment.tell(old, 1, id="o")
    assert api.delete(experiment.path).status_code == 204
    problem(api.delete(experiment.path), 404)
    problem(experiment.get("decision"), 404)
    api.create("xyz", id=experiment.id)
    assert experiment.column("observations") == [0, 0, 0]
    assert ok(experiment.get("history"))["items"] == []
    new = ok(experiment.post("assignments", {"unit": "u"}, headers=keyed), 201)
    assert new["arm"] in "xyz"
    problem(experiment.post("observations", {"assignment_id": old["id"], "reward": 1}), 422)


def test_the_list_is_searched_filtered_and_paged(api):
    made = [api.create(name=f"Größe 100% {number}").id for number in range(5)]
    api.create(name="Größe 100 other")
    Handle(api, made[1]).pause()
    seen, query = [], {"q": "GRÖSSE 100%", "limit": 2}
    while True:
        page = ok(api.get("/v1/experiments", params=query))
        seen += [item["id"] for item in page["items"]]
        if page["next_cursor"] is None:
            break
        query["cursor"] = page["next_cursor"]
    assert seen == made[::-1]
    paused = ok(api.get("/v1/experiments", params={"q": "größe", "state": "paused"}))["items"]
    assert [(item["id"], item["decision"]["state"]) for item in paused] == [(made[1], "paused")]


def test_labels_change_and_the_design_does_not(api):
    experiment = api.create(name="old", description="kept")
    changed = ok(api.patch(experiment.path, json={"name": "Renamed!"}))
    assert (changed["name"], changed["description"]) == ("Renamed!", "kept")
    assert (
        ok(api.get("/v1/experiments", params={"q": "renamed!"}))["items"][0]["id"] == experiment.id
    )
    problem(api.patch(experiment.path, json={"delta": 0.1}), 422)


def test_a_pause_enrols_nobody_new_and_rewards_still_count(api):
    experiment = api.create(fallback_arm="b")
    known = experiment.ask("known")
    assert experiment.pause()["decision"]["state"] == "paused"
    assert experiment.ask("known") == known | {"state": "paused"}
    stranger = ok(experiment.post("assignments", {"unit": "new"}), 200)
    assert (stranger["id"], stranger["arm"]) == (None, "b")
    assert ok(experiment.post("observations", {"unit": "new", "reward": 1}), 200)["stored"] is False
    assert experiment.tell(known, 1)["decision"]["observations"] == 1
    experiment.pause(paused=False)
    assert experiment.ask("new")["id"] is not None


def test_a_manual_stop_keeps_the_leader_without_confidence(api):
    experiment = api.create()
    experiment.feed(a=[0, 0], b=[1, 0])
    decision = ok(experiment.post("stop", {"note": "out of time"}), 200)
    assert (decision["reason"], decision["confident"], decision["recommendation"]) == (
        "manual",
        False,
        "b",
    )
    assert ok(experiment.post("stop")) == decision
    assert ok(experiment.get("history"))["items"][-1]["note"] == "out of time"
    problem(api.patch(experiment.path, json={"paused": False}), 409, "experiment_stopped")


def test_a_stop_with_no_data_serves_the_fallback(api):
    experiment = api.create(fallback_arm="b")
    assert ok(experiment.post("stop"))["recommendation"] is None
    assert experiment.ask()["arm"] == "b"


@pytest.mark.parametrize("route", ["", "/decision", "/history", "/assignments", "/observations"])
def test_a_read_is_304_until_something_changes(api, route):
    experiment = api.create()
    tag = api.get(experiment.path + route).headers["etag"]
    for held in (tag, f'"other", W/{tag}'):
        unchanged = api.get(experiment.path + route, headers={"If-None-Match": held})
        assert (unchanged.status_code, unchanged.content, unchanged.headers["etag"]) == (
            304,
            b"",
            tag,
        )
    experiment.tell(experiment.ask(), 1)
    assert api.get(experiment.path + route, headers={"If-None-Match": tag}).status_code == 200


def test_records_are_paged_and_filtered_without_enrolling(api):
    experiment = api.create()
    asked = ok(experiment.post("assignments/batch", {"units": list("uvwxu")}))["assignments"]
    assert asked[4] == asked[0]
    experiment.tell(asked[1], 1)

    def units(route, **query):
        return [item["unit"] for item in ok(experiment.get(route, **query))["items"]]

    first = ok(experiment.get("assignments", limit=2, pending=True))
    assert [item["unit"] for item in first["items"]] == ["u", "w"]
    assert units("assignments", pending=True, cursor=first["next_cursor"]) == ["x"]
    assert units("assignments", pending=False) == units("observations") == ["v"]
    assert (
        units("assignments", unit="w")
        == units("assignments", assignment_id=asked[2]["id"])
        == ["w"]
    )
    assert units("assignments", unit="stranger") == units("observations", unit="w") == []
    assert experiment.decision()["pending"] == 3


def test_health_and_readiness(api):
    assert ok(api.get("/healthz")) == ok(api.get("/readyz")) == {"status": "ok"}
