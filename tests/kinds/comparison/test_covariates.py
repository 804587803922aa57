import numpy as np
import pytest

from tests.support.records import assert_verified
from tests.support.servers import ok, problem

RANGE = {"low": 0, "high": 10}
DESIGNS = {
    "betting": {"reward": RANGE | {"family": "bounded"}, "stopping": {"rule": "betting"}},
    "numeric": {"reward": {"family": "numeric"}},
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


def put(experiment, key, units):
    arms = [
        {"arm": arm, "count": len(x), "sum": x.sum(), "sum_squares": x @ x}
        | {"covariate": {"sum": z.sum(), "sum_squares": z @ z, "sum_products": z @ x}}
        for arm, (z, x) in units.items()
    ]
    number = ok(experiment.post("rounds"))["round"]
    return experiment.api.put(
        f"{experiment.path}/summaries/{key}", json={"arms": arms, "round": number}
    )


@pytest.mark.parametrize("name", DESIGNS)
def test_warehouse_totals_carry_a_covariate(server, name):
    experiment, random = (
        server.api.create(covariate=RANGE, **DESIGNS[name]),
        np.random.default_rng(2),
    )
    for day in range(4):
        covariates = {arm: random.uniform(0, 10, 100) for arm in "ab"}
        units = {arm: (z, rewards(random, z, arm == "b")) for arm, z in covariates.items()}
        if (decision := ok(put(experiment, day, units))["decision"])["stop"]:
            break
    # Without the covariate this gap is under 2 standard errors.
    assert (decision["confident"], decision["recommendation"]) == (True, "b")
    row = [each for each in experiment.exported() if each["record"] == "summary"][-1]
    assert row["covariate"]["sum_products"] == pytest.approx(np.dot(*units["b"]))
    assert_verified(server.database)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_covariate_that_the_treatment_has_changed_is_left_out(api, name):
    """It hides the very gain that it shares, and would crown the other arm."""
    experiment, random = api.create(covariate=RANGE, **DESIGNS[name]), np.random.default_rng(3)
    for day in range(6):
        past = {arm: random.uniform(0, 6, 40) for arm in "ab"}
        units = {a: (z + 3 * (a == "b"), rewards(random, z, a == "b")) for a, z in past.items()}
        decision = ok(put(experiment, day, units))["decision"]
        assert not (decision["stop"] and decision["recommendation"] == "a")
    assert "covariate_imbalance" in experiment.warnings()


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
