import json
from urllib.parse import unquote

import pytest
from openfeature import api as openfeature
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ErrorCode

from tests.support.servers import ok

FLAGS = "/ofrep/v1/evaluate/flags"
VISITOR = EvaluationContext("visitor-1", {"country": "DE"})


@pytest.fixture
def flags(server):
    provider = OFREPProvider(server.url)
    provider.session.trust_env = False
    openfeature.set_provider(provider)
    yield openfeature.get_client()
    provider.session.close()
    openfeature.clear_providers()


def test_a_flag_enrols_its_targeting_key_once_and_ends_on_the_winner(api, flags):
    experiment = api.create()
    first, again = (flags.get_string_details(experiment.id, "none", VISITOR) for _ in range(2))
    arm = experiment.ask("visitor-1")["arm"]
    assert (first.value, first.variant, first.reason, first.error_code) == (arm, arm, "SPLIT", None)
    assert first.flag_metadata["assignment_id"] == again.flag_metadata["assignment_id"]
    ok(experiment.post("observations", {"unit": "visitor-1", "reward": 0}), 201)
    experiment.feed(a=[0] * 30, b=[1] * 30)
    after = flags.get_string_details(experiment.id, "none", VISITOR)
    assert (after.value, after.reason) == ("b", "STATIC")


def test_a_payload_is_the_flags_value(api, flags):
    switch = api.create([{"name": "off", "payload": False}, {"name": "on", "payload": True}])
    is_on = switch.ask("visitor-1")["arm"] == "on"
    assert flags.get_boolean_value(switch.id, not is_on, VISITOR) is is_on
    layout = api.create([{"name": name, "payload": {"columns": 2}} for name in "ab"])
    assert flags.get_object_value(layout.id, {}, VISITOR) == {"columns": 2}


def test_a_whole_number_beside_a_fraction_is_shown_to_the_units_that_are_recorded_for_it(
    api, flags
):
    prices = api.create([{"name": "a", "payload": 10}, {"name": "b", "payload": 12.5}])
    sizes = api.create([{"name": "a", "payload": 10}, {"name": "b", "payload": 20}])
    for experiment, read, values in (
        (prices, flags.get_float_value, {"a": 10.0, "b": 12.5}),
        (sizes, flags.get_integer_value, {"a": 10, "b": 20}),
    ):
        for arm, value in values.items():
            experiment.change(overrides={"visitor-1": arm})
            assert read(experiment.id, type(value)(0), VISITOR) == value


def test_errors_reach_the_client_with_their_codes(api, flags):
    experiment = api.create()
    for flag, context, code in (
        ("absent", VISITOR, ErrorCode.FLAG_NOT_FOUND),
        ("team/absent", VISITOR, ErrorCode.FLAG_NOT_FOUND),
        (experiment.id, None, ErrorCode.TARGETING_KEY_MISSING),
        (experiment.id, EvaluationContext("x" * 300), ErrorCode.INVALID_CONTEXT),
    ):
        details = flags.get_string_details(flag, "none", context)
        assert (details.value, details.error_code) == ("none", code)


def test_the_bulk_route_enrols_nobody(api):
    enrolled, other = api.create(), api.create(fallback_arm="b")
    arm = enrolled.ask("bulk")["arm"]
    body = {"context": {"targetingKey": "bulk"}}
    answer = api.post(FLAGS, json=body)
    found = {flag["key"]: (flag["variant"], flag["reason"]) for flag in ok(answer)["flags"]}
    assert (found[enrolled.id], found[other.id]) == ((arm, "SPLIT"), ("b", "UNKNOWN"))
    assert other.decision()["pending"] == 0
    held = {"If-None-Match": answer.headers["etag"]}
    assert api.post(FLAGS, json=body, headers=held).status_code == 304


def evaluate(api, flag, key):
    return api.post(f"{FLAGS}/{flag}", json={"context": {"targetingKey": key}})


@pytest.mark.parametrize("flag", ["team/absent", "team%2Fabsent", "a%20b", "", "x" * 300])
def test_any_unknown_key_is_not_found_in_the_protocols_form(api, flag):
    failure = ok(evaluate(api, flag, "u"), 404)
    assert (failure["errorCode"], failure["key"]) == ("FLAG_NOT_FOUND", unquote(flag))


@pytest.mark.parametrize("key", ["", None])
def test_with_an_empty_key_the_bulk_route_gives_fallbacks_and_nobody_is_enrolled(api, key):
    experiment = api.create(fallback_arm="b")
    newest = ok(api.post(FLAGS, json={"context": {"targetingKey": key}}))["flags"][0]
    assert (newest["key"], newest["value"], newest["reason"]) == (experiment.id, "b", "UNKNOWN")
    assert ok(evaluate(api, experiment.id, key), 400)["errorCode"] == "TARGETING_KEY_MISSING"
    assert experiment.decision()["pending"] == 0


def test_a_whole_number_is_the_same_key_as_its_digits(api):
    experiment = api.create()
    assignment = experiment.ask("17")["id"]
    assert ok(evaluate(api, experiment.id, 17))["metadata"]["assignment_id"] == assignment
    newest = ok(api.post(FLAGS, json={"context": {"targetingKey": 17}}))["flags"][0]
    assert newest["metadata"]["assignment_id"] == assignment
    for wrong in (True, 1.5):
        assert ok(evaluate(api, experiment.id, wrong), 400)["errorCode"] == "INVALID_CONTEXT"


def test_a_paused_flag_serves_its_fallback(api, flags):
    experiment = api.create(fallback_arm="b")
    experiment.pause()
    details = flags.get_string_details(experiment.id, "none", VISITOR)
    assert (details.value, details.reason) == ("b", "UNKNOWN")
    assert details.flag_metadata == {"state": "paused"}


def test_a_base_url_may_end_in_a_slash(api, server):
    experiment, body = api.create(), {"context": {"targetingKey": "u"}}
    assert ok(api.post(f"{server.url}/{FLAGS}/{experiment.id}", json=body))["reason"] == "SPLIT"
    assert ok(api.post(f"{server.url}/{FLAGS}", json=body))["flags"][0]["reason"] == "SPLIT"


@pytest.mark.parametrize(
    ("arms", "warned"),
    [
        (["false", "true"], True),
        (["False", "True"], True),
        ([{"name": "off", "payload": "false"}, {"name": "on", "payload": "true"}], True),
        ([{"name": "false", "payload": False}, "true"], True),
        ([{"name": "false", "payload": False}, {"name": "true", "payload": True}], False),
        (["off", {"name": "on", "payload": True}], True),
        (["a", "b"], False),
    ],
)
def test_the_creator_is_told_how_to_type_boolean_arms(api, arms, warned):
    created = ok(api.post("/v1/experiments", json={"arms": arms}), 201)
    codes = [each["code"] for each in created["decision"]["warnings"]]
    assert codes == ["untyped_boolean"] * warned


def test_the_advised_arms_make_a_boolean_flag_and_the_others_stay_text(api, flags):
    created = ok(api.post("/v1/experiments", json={"arms": ["false", "true"]}))
    assert flags.get_string_value(created["id"], "none", VISITOR) in ("false", "true")
    advice = created["decision"]["warnings"][0]["message"]
    typed = api.create(json.loads(advice[advice.index("[") : -1]))
    is_on = typed.ask("visitor-1")["arm"] == "true"
    assert flags.get_boolean_value(typed.id, not is_on, VISITOR) is is_on
