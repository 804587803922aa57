import numpy as np
import pytest

from tests.support.records import assert_verified
from tests.support.servers import ok, problem

RANGE = {"low": 0, "high": 10}
DESIGNS = {
    "betting": {"reward": RANGE | {"family": "bounded"}, "stopping": {"rule": "betting"}},
    "numeric": {"reward": {"family": "numeric"}, "min_observations": 100, "delta": 1e-9},
}


def rewards(random, covariates, better):
    return 0.8 * covariates + random.uniform(0, 1, len(covariates)) + 0.3 * better


def run(experiment, sent):
    random = np.random.default_rng(7)
    while not (decision := experiment.decision())["stop"]:
        covariates = random.uniform(0, 10, 100)
        known = [z if sent and n % 10 else None for n, z in enumerate(covariates)]
        body = {"count": 100, "covariates": known}
        asked = ok(experiment.post("assignments/batch", body))["assignments"]
        outcomes = rewards(random, covariates, np.array([each["arm"] == "b" for each in asked]))
        both = zip(asked, outcomes, strict=True)
        experiment.tell_many([{"assignment_id": each["id"], "reward": x} for each, x in both])
    return decision


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_a_strong_covariate_saves_observations_and_leaves_the_means_alone(server, name):
    plain, helped = (server.api.create(covariate=RANGE, **DESIGNS[name]) for _ in range(2))
    slow, quick = run(plain, sent=False), run(helped, sent=True)
    assert quick["warnings"] == []
    assert (quick["recommendation"], quick["guarantee"]) == ("b", slow["guarantee"])
    assert 2 * quick["observations"] <= slow["observations"]
    for arm in helped.read()["arms"]:
        assert arm["mean"] == pytest.approx(arm["sum"] / arm["observations"])
    assert_verified(server.database)


def test_a_covariate_that_cannot_be_used_is_refused(api):
    refused = api.post("/v1/experiments", json={"arms": ["a", "b"], "covariate": RANGE})
    assert "betting" in problem(refused, 422)["detail"]
    problem(api.create().post("assignments", {"covariate": 1}), 422, "no_covariate")
    experiment = api.create(covariate=RANGE, **DESIGNS["numeric"])
    problem(experiment.post("assignments/batch", {"count": 2, "covariates": [1]}), 422)
    sums = {"sum": 4, "sum_squares": 8, "sum_products": 90}
    arm = {"arm": "a", "count": 4, "sum": 4, "sum_squares": 8, "covariate": sums}
    problem(
        api.put(f"{experiment.path}/summaries/k", json={"arms": [arm]}), 422, "impossible_totals"
    )
