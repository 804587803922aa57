"""`trackstop plan` and `trackstop simulate`: the routes of the same names, with no server."""

import argparse
from typing import Any

from trackstop.cli import requests
from trackstop.cli.terminal import Commands, print_table, progress_bar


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
        requests.add_design_flags(parser)
    simulate.add_argument("--runs", type=int, help="(default: 1000)")
    simulate.add_argument("--seed", type=int, help="(default: 0)")
    simulate.add_argument("--batch-size", type=int, help="visitors between two looks")
    simulate.add_argument("--delay", type=int, help="how many visitors later an outcome arrives")
    simulate.add_argument(
        "--early-share",
        nargs="+",
        help="the share of conversions that arrive at once, or each arm's",
    )
    simulate.add_argument("--accrual-rate", type=float, help="a trial's arrivals in a day")
    simulate.add_argument("--responses", nargs="+", help="for boin12, each true response rate")
    simulate.add_argument("--drift", help='as JSON: {"steps": [{"at": 20000, "shift": 0.1}]}')


def _plan(options: argparse.Namespace) -> None:
    from trackstop.planning.planner import PlanRequest

    request = requests.scenario(options, PlanRequest)
    plan = request.plan()
    if options.json:
        print(plan.model_dump_json(indent=2))
        return
    if plan.weights:
        print_table(["Arm", "Mean", "Optimal share"], _by_arm(request, plan.weights))
    for rows in (plan.decision_table, plan.pending_table, plan.desirability_table):
        if rows:
            _print_rows([vars(row) for row in rows])
    if plan.boundaries:
        _print_figures(vars(plan.boundaries))
    for number, rule in enumerate(plan.rules or (), 1):
        print(f"\n{number}. {rule}")
    tables = {"weights", "decision_table", "pending_table", "desirability_table"}
    figures = plan.model_dump(
        exclude={*tables, "boundaries", "rules", "needed"}, exclude_none=plan.weights is None
    )
    _print_figures(figures)
    if needed := plan.needed:
        print(
            f"\nA confident answer takes about {needed.mean:,.0f} observations. "
            f"Eight runs in ten need between {needed.low:,.0f} and {needed.high:,.0f}."
        )


def _simulate(options: argparse.Namespace) -> None:
    from trackstop.planning.characteristics import Simulation, characteristics

    simulation = requests.scenario(options, Simulation)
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


def _print_rows(rows: list[dict[str, Any]]) -> None:
    """A trial's table, without the columns that its design leaves empty."""
    used = [n for n in rows[0] if n == "eliminate_at_least" or any(r[n] is not None for r in rows)]
    headers = [name.replace("_", " ").replace("deesc", "de-esc").capitalize() for name in used]
    print_table(headers, ([_figure(row[name]) for name in used] for row in rows))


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
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
