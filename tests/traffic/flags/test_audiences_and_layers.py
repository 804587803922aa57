"""Audiences and layers, for SDKs, asks and OpenFeature."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.sdk import BOUGHT, Site, arms_of, ask_all, enrolled, visitors
from tests.support.servers import Threaded, next_id, ok, problem
from tests.support.teams import keyed, team

GERMAN = {"country": {"$in": ["DE", "AT"]}}


def part(layer, start, end):
    return {"id": layer, "from": start, "to": end}


def create(api, layer, **more):
    return api.post("/v1/experiments", json={"arms": ["a", "b"], "layer": layer} | more)


@pytest.mark.parametrize("design", [{}, {"reward": BOUGHT}], ids=["posted", "fed"])
def test_only_the_audience_is_enrolled_and_a_unit_keeps_its_arm_abroad(api, design):
    experiment = api.create(audience=GERMAN, fallback_arm="b", **design)
    assert experiment.read()["design"]["audience"] == GERMAN
    ann = ok(experiment.post("assignments", {"unit": "ann", "attributes": {"country": "AT"}}), 201)
    attributes = [{"country": "FR"}, {"country": "FR"}, None, {"country": "DE"}]
    body = {"units": ["ann", "bob", "cat", "dan"], "attributes": attributes}
    again, bob, cat, dan = ok(experiment.post("assignments/batch", body))["assignments"]
    assert (again["id"], bob["id"], bob["arm"], cat["id"]) == (ann["id"], None, "b", None)
    assert dan["id"]
    for country, reason in [("FR", "UNKNOWN"), ("DE", "SPLIT")]:
        context = {"context": {"targetingKey": "eve", "country": country}}
        flag = ok(api.post(f"/ofrep/v1/evaluate/flags/{experiment.id}", json=context))
        assert flag["reason"] == reason


def test_odd_attributes_match_nothing_and_too_many_are_refused(api):
    experiment = api.create(audience={"age": {"$gte": 18}})
    flag, sent = f"/ofrep/v1/evaluate/flags/{experiment.id}", {"Content-Type": "application/json"}
    for odd in ("NaN", '"18"', "true", "[" * 190 + "]" * 190):
        body = f'{{"unit": "ann", "attributes": {{"age": {odd}}}}}'
        assert ok(experiment.post("assignments", content=body, headers=sent))["id"] is None
    many = {f"name-{number}": "x" * 100 for number in range(1000)}
    problem(experiment.post("assignments", {"unit": "ann", "attributes": many}), 422)
    refusal = ok(api.post(flag, json={"context": many | {"targetingKey": "ann"}}), 400)
    assert refusal["errorCode"] == "INVALID_CONTEXT"
    problem(experiment.post("assignments/batch", {"units": ["a", "b"], "attributes": [{}]}), 422)


def test_a_shop_may_post_the_purchases_of_units_outside_the_audience(api):
    experiment = api.create(audience=GERMAN)
    answer = ok(experiment.post("observations", {"unit": "bob", "reward": 1}), 200)
    assert answer["decision"]["observations"] == 0


def test_experiments_in_one_layer_share_no_unit(api):
    layer, units = next_id(), visitors(300)
    fed = api.create(reward=BOUGHT, layer=part(layer, 0, 1 / 3), audience=GERMAN)
    posted = api.create(layer=part(layer, 1 / 3, 0.8))
    space = api.create(
        [], space={"x": {"low": 0, "high": 1}}, max_observations=999, layer=part(layer, 0.8, 1)
    )
    site = Site(api)
    assert set(site.show_all(fed.id, units, country="FR").values()) == {"a"}
    assert site.exposures == []
    shown = site.show_all(fed.id, units, country="DE")
    answers = [ask_all(each, units, country="DE") for each in (fed, posted, space)]
    assert shown == arms_of(answers[0])
    assert {each["id"] for each in site.exposures} == enrolled(answers[0])
    assert sorted(unit for each in answers for unit in enrolled(each)) == sorted(units)
    assert 50 < len(enrolled(answers[0])) < 150
    problem(posted.post("assignments"), 422, "unit_required")


def test_a_range_is_held_until_the_stop_or_the_deletion(api):
    layer = next_id()
    first = api.create(layer=part(layer, 0, 0.5))
    assert first.read()["design"]["layer"] == part(layer, 0, 0.5)
    ok(create(api, part(layer, 0, 0.5), id=first.id), 200)
    first.pause()
    refusal = problem(create(api, part(layer, 0.4999, 1)), 409, "layer_overlap")
    assert first.id in refusal["detail"]
    problem(first.post("clone"), 409, "layer_overlap")
    ok(first.post("clone", {"layer": part(layer, 0.5, 1)}), 201)
    ok(first.post("stop"))
    heir = api.create(layer=part(layer, 0.1, 0.2))
    problem(first.post("reopen", {"note": "Again."}), 409, "layer_overlap")
    assert first.decision()["stop"]
    api.delete(heir.path)
    ok(first.post("reopen", {"note": "Again."}))
    problem(create(api, part(layer, 0.1, 0.2)), 409, "layer_overlap")


@pytest.mark.slow
def test_replicas_that_create_at_once_give_a_range_to_one(database):
    with Threaded(database) as one, Threaded(database) as other, ThreadPoolExecutor(8) as pool:
        for layer in "xyz":
            sent = [pool.submit(create, each.api, part(layer, 0, 1)) for each in [one, other] * 4]
            assert sorted(each.result().status_code for each in sent) == [201] + [409] * 7


def test_a_layer_spans_teams_without_naming_their_experiments(database):
    with keyed(database) as server, team(server, "us", "us-") as us:
        server.api.create(id="them-secret", layer=part("cart", 0, 0.5))
        assert "them" not in problem(create(us, part("cart", 0, 1)), 409, "layer_overlap")["detail"]
        ok(create(us, part("cart", 0.5, 1)), 201)


def test_a_dose_trial_takes_neither(api):
    trial = {"arms": ["1", "2"], "goal": {"kind": "dose", "target": 0.3}, "max_observations": 9}
    for more in ({"audience": GERMAN}, {"layer": part("ward", 0, 1)}):
        problem(api.post("/v1/experiments", json=trial | more), 422)
