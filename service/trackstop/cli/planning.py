"""`trackstop plan` and `trackstop simulate`: the routes of the same names, with no server."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from trackstop.cli.terminal import CommandError, Commands, print_table, progress_bar

Model = TypeVar("Model", bound=BaseModel)

# Each flag's place in the design, its type and its help.
DESIGN_FLAGS: dict[str, tuple[str, type, str]] = {
    "family": (
        "reward.family",
        str,
        "bernoulli (default), gaussian, poisson, exponential, bounded, numeric",
    ),
    "sd": ("reward.sd", float, "the known standard deviation of gaussian rewards"),
    "low": ("reward.low", float, "the smallest bounded reward"),
    "high": ("reward.high", float, "the largest bounded reward"),
    "goal": ("goal.kind", str, "best (default), top, control or dose"),
    "direction": ("goal.direction", str, "maximize (default) or minimize"),
    "epsilon": ("goal.epsilon", float, "a difference too small to matter"),
    "count": ("goal.count", int, "how many arms top selects"),
    "control": ("goal.control", str, "the control arm"),
    "target": ("goal.target", float, "the mean that dose looks for"),
    "delta": ("delta", float, "the accepted probability of a wrong answer (default: 0.05)"),
    "sampling": ("sampling.rule", str, "tracking, greedy, top_two, lucb, racing, uniform or boin"),
    "cohort_size": ("sampling.cohort_size", int, "boin's patients in a cohort (default: 3)"),
    "max_per_dose": ("sampling.max_per_dose", int, "boin stops at a dose with this many patients"),
    "stopping": (
        "stopping.rule",
        str,
        "chernoff (default), intervals, betting or group_sequential",
    ),
    "threshold": ("stopping.threshold", str, "mixture (default), informational or heuristic"),
    "expected_effect": ("expected_effect", float, "a guess at the gap between the two best means"),
    "baseline": ("baseline", float, "a guess at the level of the means"),
    "max_observations": ("max_observations", int, "the budget"),
}


def add_commands(commands: Commands) -> None:
    plan = commands.add_parser("plan", help="optimal weights and likely size, or BOIN's table")
    simulate = commands.add_parser("simulate", help="run a design many times against given means")
    for parser, run in ((plan, _plan), (simulate, _simulate)):
        parser.set_defaults(run=run)
        parser.add_argument(
            "request", nargs="?", help="the route's body as JSON, a file of it, or - for stdin"
        )
        parser.add_argument("--means", nargs="+", help="each arm's true mean")
        parser.add_argument("--sds", nargs="+", help="each arm's true standard deviation")
        parser.add_argument("--json", action="store_true", help="print the route's answer")
        design = parser.add_argument_group("the design")
        design.add_argument("--design", help="a whole design as JSON, or a file of it")
        design.add_argument("--arms", nargs="+", help="the arms' names (default: 1, 2, ...)")
        for name, (_, kind, text) in DESIGN_FLAGS.items():
            design.add_argument(f"--{name.replace('_', '-')}", type=kind, help=text)
    simulate.add_argument("--runs", type=int, help="(default: 1000)")
    simulate.add_argument("--seed", type=int, help="(default: 0)")
    simulate.add_argument("--batch-size", type=int, help="visitors between two looks")
    simulate.add_argument("--delay", type=int, help="how many visitors later an outcome arrives")
    simulate.add_argument("--drift", help='as JSON: {"steps": [{"at": 20000, "shift": 0.1}]}')


def _plan(options: argparse.Namespace) -> None:
    from trackstop.app.planning.planner import PlanRequest

    request = _request(options, PlanRequest)
    plan = request.plan()
    if options.json:
        print(plan.model_dump_json(indent=2))
        return
    if plan.weights:
        print_table(["Arm", "Mean", "Optimal share"], _by_arm(request, plan.weights))
    if plan.decision_table and plan.boundaries:
        print_table(
            ["Patients", "Escalate at most", "De-escalate at least", "Eliminate at least"],
            ([_figure(count) for count in vars(row).values()] for row in plan.decision_table),
        )
        _print_figures(vars(plan.boundaries))
    _print_figures(
        plan.model_dump(
            exclude={"weights", "decision_table", "boundaries"},
            exclude_none=plan.weights is None,
        )
    )


def _simulate(options: argparse.Namespace) -> None:
    from trackstop.core.simulation.characteristics import Simulation, characteristics

    simulation = _request(options, Simulation)
    with progress_bar() as bar:
        task = bar.add_task("Simulating", total=simulation.runs)
        report = characteristics(
            simulation, lambda ended, running: bar.update(task, completed=ended)
        )
    if options.json:
        print(report.model_dump_json(indent=2))
        return
    columns = {"Selected": report.selection, "Observations": report.mean_counts}
    if (moves := simulation.design.choices) != simulation.design.names:
        print_table(
            ["Move", "Selected"], zip(moves, map(_figure, columns.pop("Selected")), strict=True)
        )
        print()
    if report.mean_toxicities:
        columns["Toxicities"] = report.mean_toxicities
    print_table(["Arm", "Mean", *columns], _by_arm(simulation, *columns.values()))
    figures = {
        name: value for name, value in vars(report).items() if isinstance(value, int | float)
    }
    _print_figures(figures | {f"quantile {p}": size for p, size in report.quantiles.items()})


def _by_arm(scenario: Any, *columns: list[float]) -> list[list[str]]:
    rows = zip(scenario.design.names, scenario.means, *columns, strict=True)
    return [[name, *map(_figure, figures)] for name, *figures in rows]


def _print_figures(figures: dict[str, Any]) -> None:
    print()
    for name, value in figures.items():
        print(f"{name.replace('_', ' ').capitalize():<24}{_figure(value)}")


def _figure(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "-"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _request(options: argparse.Namespace, model: type[Model]) -> Model:
    from trackstop.api.problems import invalid

    body = _json(options.request) if options.request else {}
    if options.design:
        body["design"] = _json(options.design)
    design = body.setdefault("design", {})
    try:
        for name in ("means", "sds"):
            if given := getattr(options, name):
                body[name] = [float(each) for each in _listed(given)]
        for name, (path, _, _) in DESIGN_FLAGS.items():
            if (value := getattr(options, name)) is not None:
                section, _, field = path.rpartition(".")
                (design.setdefault(section, {}) if section else design)[field] = value
        if options.arms:
            design["arms"] = _listed(options.arms)
        if "space" not in design:
            design.setdefault("arms", [str(arm + 1) for arm in range(len(body.get("means", ())))])
    except (ValueError, TypeError, AttributeError) as error:
        raise CommandError(f"the request cannot be read: {error}") from None
    if not (design.get("arms") or "space" in design):
        raise CommandError("give the arms' true means, as in --means 0.10 0.12")
    for name in ("runs", "seed", "batch_size", "delay", "drift"):
        if (value := getattr(options, name, None)) is not None:
            body[name] = _json(value) if name == "drift" else value
    try:
        return model.model_validate(body)
    except ValidationError as error:
        raise CommandError(invalid(error, body).detail) from None


def _listed(words: list[str]) -> list[str]:
    """Values separated by spaces or, in a single word, by commas."""
    return words[0].split(",") if len(words) == 1 else words


def _json(source: str) -> dict[str, Any]:
    try:
        if source.lstrip().startswith("{"):
            content = source.encode()
        else:
            content = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
        value = json.loads(content)
    except OSError as error:
        raise CommandError(f"cannot read {source}: {error.strerror}") from None
    except ValueError as error:
        raise CommandError(f"not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise CommandError("expected a JSON object")
    return value
