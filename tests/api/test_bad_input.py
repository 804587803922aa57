import json

import pytest

from tests.support.servers import ok, problem
from trackstop.api.limits.body import LARGEST_BODY

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def experiment(server):
    experiment = server.api.create()
    experiment.tell(experiment.ask(), 1)
    return experiment


@pytest.fixture
def unchanged(experiment):
    before = experiment.get("decision").headers["etag"]
    yield
    assert experiment.get("decision").headers["etag"] == before


@pytest.mark.usefixtures("unchanged")
@pytest.mark.parametrize(
    ("route", "body", "pointer", "cause"),
    [
        ("observations", '{"arm": "a", "reward": NaN}', "/reward", "finite"),
        ("observations", '{"arm": "a", "reward": -Infinity}', "/reward", "finite"),
        ("observations", '{"arm": "a", "reward": 1e999}', "/reward", "finite"),
        ("observations", '{"arm": "a", "reward": 1e308}', "/reward", "1e+15"),
        ("observations", '{"arm": "a", "reward": 1' + "0" * 400 + "}", "/reward", ""),
        ("observations", '{"arm": "a", "reward": 0.5}', "/reward", "0 or 1"),
        ("observations", '{"arm": "a", "reward": "1"}', "/reward", "number"),
        ("observations", '{"arm": "a", "reward": null}', "/reward", "number"),
        ("observations", '{"arm": "a"}', "/reward", "required"),
        ("observations", '{"arm": "z", "reward": 1}', "/arm", "not one of the arms"),
        ("observations", '{"unit": "nobody", "reward": 1}', "/unit", "no assignment"),
        ("observations", '{"unit": "a\\u0000", "reward": 1}', "/unit", "NUL"),
        (
            "observations",
            '{"assignment_id": "2-00", "reward": 1}',
            "/assignment_id",
            "no assignment",
        ),
        ("observations", '{"assignment_id": null, "reward": 1}', "/assignment_id", "null"),
        ("observations", '{"reward": 1}', "", "exactly one"),
        ("observations", '{"arm": "a", "unit": "u", "reward": 1}', "", "exactly one"),
        ("observations", '{"arm": "a", "reward": 1, "a/b": 2}', "/a~1b", "not known"),
        (
            "observations",
            '{"arm": "a", "reward": 1, "occurred_at": "2026-01-01T00:00"}',
            "/occurred_at",
            "timezone",
        ),
        ("observations", "[]", "", "object"),
        (
            "observations/batch",
            '{"observations": [{"arm": "a", "reward": 1}, {"arm": "a"}]}',
            "/observations/1/reward",
            "required",
        ),
        ("assignments", '{"unit": ""}', "/unit", "at least 1"),
        ("assignments", '{"unit": 1.5}', "/unit", "string"),
        ("assignments/batch", '{"count": -1}', "/count", "greater than"),
        ("assignments/batch", '{"count": 10001}', "/count", "10000"),
        ("assignments/batch", '{"count": 1, "units": ["u"]}', "", "either"),
        (
            "corrections",
            '{"reason": " ", "observation_id": "x", "void": true}',
            "/reason",
            "pattern",
        ),
        (
            "corrections",
            '{"reason": "r", "observation_id": "x", "void": true}',
            "/observation_id",
            "no observation",
        ),
    ],
    ids=lambda value: value[:60],
)
def test_a_bad_field_is_named_with_its_cause(api, experiment, route, body, pointer, cause):
    refused = api.post(f"{experiment.path}/{route}", content=body, headers=JSON)
    (error,) = problem(refused, 422)["errors"]
    assert error["pointer"] == pointer
    assert cause in error["detail"]


@pytest.mark.usefixtures("unchanged")
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"arm": "a", ', "line 1"),
        (b'{"arm": "\\ud800", "reward": 1}', "escape"),
        (b'{"arm": "\xff", "reward": 1}', "unicode"),
        (b"[" * 100_000, "200 levels"),
    ],
    ids=["cut short", "lone surrogate", "not UTF-8", "deep"],
)
def test_broken_json_is_refused_with_its_cause(api, experiment, body, cause):
    refused = api.post(f"{experiment.path}/observations", content=body, headers=JSON)
    assert cause in problem(refused, 400, "malformed_json")["detail"]


@pytest.mark.usefixtures("unchanged")
def test_a_wrong_content_type_names_the_header(api, experiment):
    refused = api.post(f"{experiment.path}/observations", data={"arm": "a", "reward": 1})
    assert "Content-Type" in problem(refused, 415)["detail"]


@pytest.mark.usefixtures("unchanged")
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_is_refused_with_the_limit(api, experiment, chunked):
    body = b" " * (LARGEST_BODY + 1)
    content = iter([body]) if chunked else body
    refused = api.post(f"{experiment.path}/observations", content=content, headers=JSON)
    assert f"{LARGEST_BODY:,}" in problem(refused, 413)["detail"]


@pytest.mark.usefixtures("unchanged")
def test_a_batch_past_the_limit_is_refused_with_the_limit(experiment):
    body = {"observations": [{"arm": "a", "reward": 1}] * 10_001}
    assert "10000" in problem(experiment.post("observations/batch", body), 422)["detail"]


def test_true_is_a_reward_only_for_conversions(api):
    revenue = api.create(reward={"family": "bounded", "low": 0, "high": 500})
    problem(revenue.post("observations", {"arm": "a", "reward": True}), 422, "invalid_reward")
    body, keyed = {"arm": "a", "reward": True}, {"Idempotency-Key": "k"}
    ok(api.create().post("observations", body, headers=keyed), 201)


def test_another_experiments_assignment_is_unknown(api):
    mine, other = api.create(), api.create()
    mine.ask()
    refused = mine.post("observations", {"assignment_id": other.ask()["id"], "reward": 1})
    problem(refused, 422, "unknown_assignment")


DOSE = {"goal": {"kind": "dose", "target": 0.3}, "max_observations": 30}


@pytest.mark.parametrize(
    ("design", "pointer", "cause"),
    [
        ({"arms": ["a"]}, "/arms", "at least 2"),
        ({"arms": None}, "/arms", "array"),
        ({"arms": ["a", {"name": "a"}]}, "/arms", "'a' appears 2 times"),
        ({"arms": ["a", "b\0"]}, "/arms/1", "NUL"),
        ({"arms": ["a", 7]}, "/arms/1", "string"),
        ({"arms": ["a", "b" * 257]}, "/arms/1", "256"),
        ({"arms": list(map(str, range(10_001)))}, "/arms", "10000"),
        ({"arms": ["a", {"name": "b", "payload": "x" * 20_000}]}, "/arms/1/payload", "16,384"),
        ({"arms": ["a", {"name": "b", "payload": [float("nan")]}]}, "/arms/1/payload", "NaN"),
        (
            {"arms": ["a", {"name": "b", "payload": json.loads("[" * 40 + "]" * 40)}]},
            "/arms/1/payload",
            "32",
        ),
        ({"id": "a/b"}, "/id", "pattern"),
        ({"id": "ok\n"}, "/id", "pattern"),
        ({"name": "\0"}, "/name", "NUL"),
        ({"delta": 0}, "/delta", "greater than"),
        ({"delta": "0.05"}, "/delta", "number"),
        ({"colour": None}, "/colour", "not known"),
        ({"reward": {"family": "beta"}}, "/reward/family", "bernoulli"),
        ({"reward": {"family": "gaussian", "sd": 0}}, "/reward/sd", "greater than"),
        ({"reward": {"family": "bounded", "low": 1}}, "/reward/high", "required"),
        ({"reward": {"family": "bounded", "low": 1, "high": 1}}, "/reward", "above low"),
        ({"goal": {"epsilon": 1}}, "/goal", "range"),
        ({"goal": {"kind": "top", "count": 2}}, "/goal", "below the number of arms"),
        ({"goal": {"kind": "control", "control": "z"}}, "/goal", "not one of the arms"),
        ({"goal": {"kind": "control", "control": 1}}, "/goal/control", "string"),
        ({"sampling": {"rule": "boin"}}, "/sampling", "dose goal"),
        ({"stopping": {"rule": "betting"}, "reward": {"family": "poisson"}}, "/stopping", "bounds"),
        ({"stopping": {"rule": "betting"}, "sampling": {"rule": "lucb"}}, "/stopping", "weights"),
        ({"min_observations": 10, "max_observations": 5}, "/max_observations", "min_observations"),
        ({"window": {"seconds": 0}}, "/window/seconds", "greater than"),
        ({"window": {"seconds": 9, "default_reward": 0.5}}, "/window", "0 or 1"),
        ({"fallback_arm": "z"}, "/fallback_arm", "not one of the arms"),
        ({"baseline": 5}, "/baseline", "from 0 to 1"),
        ({"goal": DOSE["goal"]}, "/max_observations", "needs max_observations"),
        (DOSE | {"window": {"seconds": 9, "default_reward": 0}}, "/window", "no toxicity"),
        (DOSE | {"reward": {"family": "gaussian"}}, "/sampling", "name a sampling rule"),
        (DOSE | {"stopping": {"rule": "chernoff"}}, "/stopping", "only together"),
        (DOSE | {"sampling": {"rule": "boin", "start": "z"}}, "/sampling", "not one of the arms"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_senseless_design_is_refused_with_the_reason(api, design, pointer, cause):
    body = json.dumps({"id": "refused", "arms": ["a", "b"]} | design)
    (error,) = problem(api.post("/v1/experiments", content=body, headers=JSON), 422)["errors"]
    assert error["pointer"] == pointer
    assert cause in error["detail"]
    problem(api.get("/v1/experiments/refused"), 404, "unknown_experiment")


def test_a_limit_is_written_as_people_write_it(api):
    refusal = problem(api.post("/v1/experiments", json={"arms": ["a", "b"], "delta": 0}), 422)
    assert refusal["detail"] == "/delta: Input should be greater than or equal to 1e-100"


def test_unknown_paths_methods_and_parameters_are_problems_too(api, experiment):
    problem(api.get("/v1/nothing"), 404, "not_found")
    problem(api.get("/v1/experiments/a%00b/decision"), 404, "unknown_experiment")
    problem(api.post("/v1/experiments/absent/assignments"), 404, "unknown_experiment")
    refused = api.put(experiment.path)
    problem(refused, 405)
    assert refused.headers["allow"] == "DELETE, GET, HEAD, PATCH"
    for name, value in (("limit", 0), ("cursor", "x"), ("q", "\0"), ("stat", "running")):
        refused = problem(api.get("/v1/experiments", params={name: value}), 422)
        assert refused["errors"][0]["pointer"] == f"/{name}"


def test_any_text_is_a_name(api):
    names = ["a/b", "é", "0", "'; DROP TABLE arms; --", '"\\ \n%s', "😀"]
    experiment = api.create(names, sampling={"rule": "uniform"})
    for name in names:
        assignment = experiment.ask(name)
        assert experiment.ask(name) == assignment
        assert (
            ok(experiment.post("observations", {"unit": name, "reward": 1, "id": name}))["id"]
            == name
        )
    assert experiment.column("name") == names
    assert experiment.column("observations") == [1] * len(names)


@pytest.mark.parametrize(
    ("field", "pointer", "advice"),
    [
        ({"reward": "bernoulli"}, "/reward", 'whose "family" is one of bernoulli, bounded'),
        ({"sampling": "thompson"}, "/sampling", 'whose "rule" is one of'),
        ({"window": 86400}, "/window", "the fields seconds"),
        ({"metrics": ["revenue"]}, "/metrics/0", "the fields name"),
        ({"metrics": [{"name": "m", "reward": "numeric"}]}, "/metrics/0/reward", '"family"'),
        ({"audience": "US"}, "/audience", "object"),
    ],
)
def test_a_plain_value_in_place_of_an_object_is_told_the_shape(server, field, pointer, advice):
    answer = server.api.post("/v1/experiments", json={"arms": ["a", "b"]} | field)
    [fault] = ok(answer, 422)["errors"]
    assert fault["pointer"] == pointer
    assert advice in fault["detail"]
