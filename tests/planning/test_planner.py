import json

import pytest

from tests.support.servers import Threaded, ok, problem
from trackstop.cli import main

DESIGN = {"arms": ["a", "b", "c", "d"], "delta": 0.1}
MEANS = [0.5, 0.45, 0.43, 0.4]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """Planner touch no database, so one kind is enough."""
    with Threaded(str(tmp_path_factory.mktemp("studies") / "t.db")) as server:
        yield server.api


def command(capsys, *words):
    status = main(words)
    return status, *capsys.readouterr()


def test_a_plan_is_the_same_over_http_and_as_a_command(api, capsys):
    plan = ok(api.post("/v1/plans", json={"design": DESIGN, "means": MEANS}))
    assert plan["characteristic_time"] == pytest.approx(989.79214)
    assert plan["lower_bound"] == pytest.approx(989.79214 * 1.757780, rel=1e-6)
    assert 4000 < plan["expected_observations"] < 5800
    status, printed, _ = command(
        capsys, "plan", "--means", "0.5,0.45,0.43,0.4", "--delta", "0.1", "--json"
    )
    assert (status, json.loads(printed)) == (0, plan)


def test_a_tie_has_no_finite_plan(api):
    plan = ok(api.post("/v1/plans", json={"design": {"arms": ["a", "b"]}, "means": [0.5, 0.5]}))
    assert plan["weights"] == [0.5, 0.5]
    assert plan["characteristic_time"] is plan["expected_observations"] is None


def test_a_simulation_is_the_same_over_http_and_as_a_command(api, capsys):
    body = {
        "design": DESIGN,
        "means": [0.7, 0.4, 0.3, 0.2],
        "runs": 50,
        "seed": 3,
        "batch_size": 10,
    }
    report = ok(api.post("/v1/simulations", json=body))
    assert report["selection"][0] > 0.9
    assert sum(report["mean_counts"]) == pytest.approx(report["mean_observations"])
    assert json.loads(command(capsys, "simulate", json.dumps(body), "--json")[1]) == report


def test_too_much_work_is_refused_with_the_limit(api):
    body = {"design": {"arms": ["a", "b"]}, "means": [0.5, 0.5], "runs": 1000, "batch_size": 1}
    assert (
        "limit of"
        in problem(api.post("/v1/simulations", json=body), 422, "simulation_too_large")["detail"]
    )


@pytest.mark.parametrize("route", ["/v1/plans", "/v1/simulations"])
@pytest.mark.parametrize("means", [[0.5], [0.5, 0.4, 0.3, 1.2], []])
def test_means_must_fit_the_design(api, route, means):
    refused = problem(api.post(route, json={"design": DESIGN, "means": means}), 422)
    assert refused["errors"][0]["pointer"] == "/means"


def test_the_commands_print_tables_in_which_names_stay_text(capsys):
    _, printed, _ = command(capsys, "plan", "--means", "0.1", "0.2", "--arms", "[red]x", "\x1b[2J")
    assert "[red]x" in printed
    assert "\x1b" not in printed
    trial = ("--arms", "1,2", "--goal", "dose", "--target", "0.3", "--max-observations", "6")
    assert ["6", "1", "3", "4"] in map(str.split, command(capsys, "plan", *trial)[1].splitlines())
    assert (
        "Toxicities" in command(capsys, "simulate", *trial, "--means", "0.1,0.3", "--runs", "9")[1]
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "--means"),
        (("--means", "1", "2"), "/means"),
        (("absent.json",), "cannot read"),
        (("{",), "JSON"),
    ],
)
def test_a_bad_command_ends_with_one_clear_line(capsys, words, cause):
    status, _, errors = command(capsys, "plan", *words)
    assert (status, errors.count("\n")) == (1, 1)
    assert cause in errors
