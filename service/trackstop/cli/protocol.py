"""`trackstop protocol`: a dose trial's rules and operating characteristics, as a printable page."""

import argparse
import sys
from itertools import zip_longest
from pathlib import Path
from typing import Any

from trackstop.cli import requests
from trackstop.cli.terminal import CommandError, Commands, progress_bar


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("protocol", help="a dose trial's design as a printable page")
    parser.set_defaults(run=_protocol)
    parser.add_argument(
        "request", nargs="?", help="the study as JSON, a file of it, or - for stdin"
    )
    rates = {"nargs": "+", "action": "append", "metavar": "RATE"}
    for flags, text in (
        (("--scenario", "--means"), "each dose's true toxicity rate; repeat it for each scenario"),
        (("--responses",), "for boin12, the true response rates; once, or for each scenario"),
    ):
        parser.add_argument(*flags, help=text, **rates)  # type: ignore[arg-type]
    parser.add_argument("--title", help="the page's heading")
    parser.add_argument("--runs", type=int, help="trials in each scenario (default: 10000)")
    parser.add_argument("--seed", type=int, help="(default: 0)")
    parser.add_argument("--accrual-rate", type=float, help="the patients who arrive in a day")
    parser.add_argument("-o", "--output", type=Path, help="the HTML file (default: stdout)")
    requests.add_design_flags(parser)


def _protocol(options: argparse.Namespace) -> None:
    from pydantic import ValidationError

    from trackstop.kinds.trial.protocol.page import page
    from trackstop.kinds.trial.protocol.study import Study, results

    study = requests.validated(Study, _body(options))
    try:
        designs = 1 + len(study.rivals)
        with progress_bar() as bar:
            task = bar.add_task("Simulating", total=designs * len(study.scenarios))
            found = [results(study, each, lambda: bar.advance(task)) for each in study.scenarios]
    except ValidationError as error:
        raise CommandError(f"the study cannot be run: {error.errors()[0]['msg']}") from None
    content = page(study, found).encode()
    if options.output is None:
        sys.stdout.buffer.write(content)
        return
    try:
        options.output.write_bytes(content)
    except OSError as error:
        raise CommandError(f"cannot write {options.output}: {error.strerror}") from None


def _body(options: argparse.Namespace) -> dict[str, Any]:
    body = requests.read_json(options.request) if options.request else {}
    means, responses = (
        list(map(requests.numbers, each or ())) for each in (options.scenario, options.responses)
    )
    if len(responses) == 1:
        body["responses"] = responses.pop()
    if responses and len(responses) != len(means):
        raise CommandError("give --responses once, or once for each --scenario")
    if means:
        pairs = zip_longest(means, responses)
        body["scenarios"] = [{"means": each, "responses": rates} for each, rates in pairs]
    if not body.get("scenarios"):
        raise CommandError("give a scenario's true toxicity rates, as in --scenario 0.1 0.3 0.5")
    requests.apply_design_flags(options, body, len(means[0]) if means else 0)
    if options.target is not None:
        body["design"]["goal"].setdefault("kind", "dose")
    for name in ("title", "runs", "seed", "accrual_rate"):
        if (value := getattr(options, name)) is not None:
            body[name] = value
    return body
