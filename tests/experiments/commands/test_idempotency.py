from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.servers import ok, problem

KEY = {"Idempotency-Key": "retry-1"}
ITEM = {"arm": "a", "reward": 1}


@pytest.mark.parametrize(
    ("route", "body", "other"),
    [
        ("assignments", None, {"unit": "u"}),
        ("assignments/batch", {"count": 3}, {"count": 4}),
        ("observations", ITEM, ITEM | {"reward": 0}),
        ("observations/batch", {"observations": [ITEM] * 2}, {"observations": [ITEM]}),
        (
            "corrections",
            {"observation_id": "o", "reward": 0, "reason": "r"},
            {"observation_id": "o", "reward": 0, "reason": "s"},
        ),
        ("rounds", None, None),
        ("stop", {"note": "a"}, {"note": "b"}),
    ],
)
def test_a_raced_key_has_one_effect_and_one_answer(api, route, body, other):
    experiment = api.create()
    experiment.tell_many([ITEM | {"id": "o"}])
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: experiment.post(route, body, headers=KEY), range(6)))
    assert len({(answer.status_code, answer.text) for answer in answers}) == 1
    assert answers[0].is_success
    assert sum("idempotent-replayed" not in answer.headers for answer in answers) == 1
    tag = experiment.get("decision").headers["etag"]
    assert experiment.post(route, body, headers=KEY).text == answers[0].text
    if other:
        problem(experiment.post(route, other, headers=KEY), 422, "idempotency_key_reused")
    assert experiment.get("decision").headers["etag"] == tag


def test_a_key_is_scoped_to_its_experiment_and_route(api):
    for experiment in (api.create(), api.create()):
        ok(experiment.post("assignments", headers=KEY), 201)
        ok(experiment.post("observations", ITEM, headers=KEY), 201)
        assert experiment.column("observations") == [1, 0]


def test_a_key_makes_a_generated_id_safe_to_retry(api):
    first, second = (
        api.post("/v1/experiments", json={"arms": ["a", "b"]}, headers=KEY) for _ in range(2)
    )
    assert ok(first, 201) == ok(second, 201)
    problem(api.post("/v1/experiments", json={"arms": ["a", "c"]}, headers=KEY), 422)


def test_a_refusal_does_not_use_up_its_key(api):
    experiment = api.create()
    problem(experiment.post("observations", ITEM | {"arm": "z"}, headers=KEY), 422, "unknown_arm")
    ok(experiment.post("observations", ITEM, headers=KEY), 201)


def test_a_key_expires_after_a_day(server):
    experiment = server.api.create()
    for wait, count in ((0, 1), (86_000, 1), (500, 2), (0, 2)):
        server.advance(wait)
        experiment.post("observations", ITEM, headers=KEY)
        assert experiment.decision()["observations"] == count


@pytest.mark.parametrize(("bare", "quoted"), [("k-1", '"k-1"'), ('a"b\\', '"a\\"b\\\\"')])
def test_a_quoted_key_is_the_same_key(api, bare, quoted):
    experiment = api.create()
    first, again = (
        experiment.post("assignments", headers={"Idempotency-Key": key}) for key in (bare, quoted)
    )
    assert ok(first) == ok(again)
    assert experiment.decision()["pending"] == 1


@pytest.mark.parametrize("keys", [['""'], ["one", "two"]])
def test_an_empty_or_ambiguous_key_is_refused(api, keys):
    refused = api.create().post("assignments", headers=[("Idempotency-Key", key) for key in keys])
    problem(refused, 422, "invalid_idempotency_key")
