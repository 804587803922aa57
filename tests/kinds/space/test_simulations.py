from tests.support.servers import ok, problem
from tests.support.spaces import LINE, hill

DESIGN = {"space": LINE, "reward": {"family": "gaussian", "sd": 0.1}, "goal": {"epsilon": 0.1}}
MEANS = [hill({"x": step / 2}) for step in range(21)]


def test_a_finite_space_is_simulated_from_a_mean_for_each_point(api):
    body = {"design": DESIGN, "means": MEANS, "runs": 3, "batch_size": 8}
    report = ok(api.post("/v1/simulations", json=body))
    assert (report["error_rate"], report["reasons"]) == (0, {"converged": 1})
    assert sum(report["selection"][13:16]) == 1
    assert report["mean_observations"] < 100


def test_a_real_parameter_is_simulated_on_a_curve_through_the_points(api):
    design = DESIGN | {"space": {"x": {"low": 0, "high": 10}}, "max_observations": 30}
    design["goal"] = {"direction": "minimize"}
    points = [{"x": x} for x in (0, 2, 4, 6, 8, 10)]
    body = {"design": design, "points": points, "means": [9, 1, 1, 9, 25, 49], "runs": 2}
    report = ok(api.post("/v1/simulations", json=body | {"batch_size": 5, "delay": 5}))
    assert (report["mean_observations"], report["undecided_rate"]) == (30, 1)
    assert 0 <= report["mean_regret"] < 0.2
    assert (
        "list of points"
        in problem(api.post("/v1/simulations", json=body | {"points": None}), 422)["detail"]
    )


def test_what_cannot_be_worked_out_is_refused(api):
    body = {"design": DESIGN, "means": MEANS}
    assert "simulate it" in problem(api.post("/v1/plans", json=body), 422)["detail"]
    problem(api.post("/v1/simulations", json=body), 422, "simulation_too_large")
    assert (
        "21 arms" in problem(api.post("/v1/simulations", json=body | {"means": [1]}), 422)["detail"]
    )
