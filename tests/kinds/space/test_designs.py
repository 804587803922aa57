import pytest

from tests.support.servers import ok, problem
from tests.support.spaces import LINE, MIXED

DESIGN = {"space": LINE, "reward": {"family": "gaussian", "sd": 1}, "goal": {"epsilon": 0.1}}
MODEL = {"length_scale": 0.3, "amplitude": 1, "norm_bound": 2}


def one(**parameter):
    return {"space": {"x": parameter}}


@pytest.mark.parametrize(
    ("change", "pointer", "words"),
    [
        ({"space": {}}, "/space", "at least 1"),
        ({"space": {f"x{n}": LINE["x"] for n in range(21)}}, "/space", "at most 20"),
        ({"space": {"a=b": LINE["x"]}}, "/space/a=b", "cannot hold ="),
        (one(low=1), "/space/x", "give low and high"),
        (one(low=1, high=1), "/space/x", "above low"),
        (one(low=0, high=1, log=True), "/space/x", "above 0"),
        (one(low=0, high=1, step=2), "/space/x", "larger than"),
        (one(low=0, high=1, step=1e-20), "/space/x", "too fine"),
        (one(low=0, high=1, step=0), "/space/x/step", "greater than"),
        (one(choices=["a"]), "/space/x/choices", "at least 2"),
        (one(choices=[1, 1.0]), "/space/x/choices", "must differ"),
        (one(choices=["a", {}]), "/space/x/choices/1", "must be text"),
        (one(choices=["a", "b"], low=0), "/space/x", "choices take no"),
        ({"arms": ["a", "b"]}, "/arms", "either arms or a space"),
        ({"goal": {}}, "/max_observations", "needs goal.epsilon"),
        ({"goal": {"kind": "top", "count": 1}}, "/goal", "one goal"),
        ({"sampling": {"rule": "uniform"}}, "/sampling", "leave out"),
        ({"stopping": {"rule": "betting"}}, "/stopping", "leave it out"),
        ({"stopping": {"rule": "norm_bound"}}, "/stopping", "with a model"),
        ({"rounds": "manual"}, "/rounds", "no weights"),
        ({"expected_effect": 1}, "/expected_effect", "takes no"),
        ({"metrics": [{"name": "m", "reward": {}}]}, "/metrics", "takes no metrics"),
        ({"covariate": {"low": 0, "high": 1}}, "/covariate", "takes no covariate"),
        ({"delta": 1e-6}, "/delta", "at least 0.001"),
        ({"fallback_arm": "x=11"}, "/fallback_arm", "from 0 to 10"),
        ({"fallback_arm": "control"}, "/fallback_arm", "named like 'x=5'"),
        ({"model": MODEL, "space": MIXED}, "/model", "rate must have a step"),
        ({"model": MODEL} | one(low=0, high=1, step=1e-5), "/model", "at most 20,000"),
        ({"model": MODEL, "reward": {"family": "gaussian"}}, "/model", "bound on the noise"),
        ({"model": MODEL | {"length_scale": {"y": 1}}}, "/model", "one for each of x"),
        ({"model": MODEL, "goal": {"epsilon": 10}}, "/model", "amplitude is in reward units"),
        ({"model": MODEL | {"length_scale": 5}}, "/model", "a share of each range"),
        ({"model": MODEL, "goal": {}}, "/model", "needs goal.epsilon"),
        ({"model": MODEL, "space": None, "arms": ["a", "b"]}, "/model", "has arms"),
        (
            {"sampling": {"rule": "surrogate"}, "space": None, "arms": ["a", "b"]},
            "/sampling",
            "space",
        ),
        (
            {"stopping": {"rule": "posterior"}, "space": None, "arms": ["a", "b"]},
            "/stopping",
            "space",
        ),
    ],
)
def test_a_bad_design_is_refused_with_its_place(api, change, pointer, words):
    error = problem(api.post("/v1/experiments", json=DESIGN | change), 422)["errors"][0]
    assert (error["pointer"], words in error["detail"]) == (pointer, True), error


def test_a_design_can_be_sent_again_as_it_was_or_as_it_is_read(api):
    design = DESIGN | {"id": "again", "space": MIXED | {"y": {"low": 0, "high": 1, "log": False}}}
    read = ok(api.post("/v1/experiments", json=design), 201)["design"]
    assert read["space"]["layout"] == MIXED["layout"]
    ok(api.post("/v1/experiments", json=design), 200)
    ok(api.post("/v1/experiments", json=read | {"id": "again"}), 200)
    problem(api.post("/v1/experiments", json=design | {"space": LINE}), 409, "design_conflict")
