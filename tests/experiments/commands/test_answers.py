"""The answers that a PATCH gives are part of the design, and of the record, from then on."""

import pytest

from tests.support.records import assert_verified
from tests.support.servers import ok, problem

ANSWERS = {
    "split": {"a": 1, "b": 3},
    "missing": "skip",
    "totals": "separate",
    "window": {"seconds": 50, "grace_seconds": 5, "default_reward": 0},
}
UNEVEN = {"a": (1000, 100), "b": (3000, 900)}


def test_answers_reach_the_design_the_timeline_the_export_and_a_clone(server):
    experiment = server.api.create(stopping={"rule": "betting"}, covariate={"low": 0, "high": 1})
    sent = ANSWERS | {"covariate": {"before_assignment": True}}
    design = experiment.change(**sent, accept=["rounded_means"], note="Asked the team")["design"]
    given = {name: design[name] for name in sent}
    assert given.items() >= ANSWERS.items()
    assert given["covariate"]["before_assignment"]
    (event,) = (e for e in ok(experiment.get("timeline"))["items"] if e["event"] == "answer")
    assert (event["value"], event["note"]) == (given, "Asked the team")
    assert event["previous"]["split"] is None
    (row,) = (each for each in experiment.exported() if each.get("event") == "answer")
    assert (row["detail"]["value"], row["reason"]) == (given, "Asked the team")
    clone = ok(experiment.post("clone"), 201)["design"]
    assert ({name: clone[name] for name in sent}, clone["accept"]) == (given, [])
    assert ok(experiment.post("clone", {"split": None}), 201)["design"]["split"] is None
    assert_verified(server.database)


def test_erasing_a_unit_that_is_named_like_a_field_keeps_the_answer(api):
    experiment = api.create()
    experiment.ask("missing")
    experiment.change(missing="skip")
    assert ok(api.post("/v1/erasures", json={"unit": "missing"}))["experiments"] == [experiment.id]
    assert experiment.read()["design"]["missing"] == "skip"
    assert ok(experiment.get("timeline"))["items"][1]["value"] == {"missing": "skip"}


def test_an_answer_judges_a_stop_at_the_budget_again_and_can_be_taken_back(server):
    experiment = server.api.create(max_observations=4000)
    assert ok(experiment.put("all", UNEVEN))["decision"]["reason"] == "budget"
    assert experiment.change(split=ANSWERS["split"])["decision"]["confident"]
    refused = server.api.patch(experiment.path, json={"missing": "skip"})
    problem(refused, 409, "experiment_stopped")
    assert experiment.change(split=None)["decision"]["withdrawn"]
    assert_verified(server.database)


@pytest.mark.parametrize("change", [{"split": {"a": 1, "x": 1}}, {"split": {"a": 1}}], ids=str)
def test_a_bad_answer_changes_nothing(api, change):
    experiment = api.create()
    before = experiment.read()
    refused = problem(api.patch(experiment.path, json=change | {"missing": "skip"}), 422)
    assert (refused["errors"][0]["pointer"], experiment.read()) == ("/split", before)
