"""Puts a request's body together from flags and JSON, for `plan`, `simulate` and `protocol`."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from trackstop.cli.terminal import CommandError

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
    "sampling": (
        "sampling.rule",
        str,
        "tracking, thompson, greedy, top_two, lucb, racing or uniform; "
        "for a trial boin, tite_boin, crm, "
        "tite_crm, three_plus_three or boin12",
    ),
    "cohort_size": ("sampling.cohort_size", int, "a trial's patients in a cohort (default: 3)"),
    "cut": (
        "sampling.cut",
        str,
        "when a cohort ends early: certain (default), eliminated or eager",
    ),
    "min_evaluable": (
        "sampling.min_evaluable",
        int,
        "patients evaluated at a dose before going up",
    ),
    "sentinel_days": ("sampling.sentinel_days", float, "the wait after a dose's first patient"),
    "max_per_dose": ("sampling.max_per_dose", int, "another name for --converge-at; it is no cap"),
    "converge_at": (
        "sampling.converge_at",
        int,
        "boin ends when it would stay at a dose with this many patients",
    ),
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


def scenario(options: argparse.Namespace, model: type[Model]) -> Model:
    body = read_json(options.request) if options.request else {}
    for name in ("means", "sds", "responses"):
        if given := getattr(options, name, None):
            body[name] = numbers(given)
    means = body.get("means")
    apply_design_flags(options, body, len(means) if isinstance(means, list) else 0)
    if not (body["design"].get("arms") or "space" in body["design"]):
        raise CommandError("give the arms' true means, as in --means 0.10 0.12")
    for name in ("runs", "seed", "batch_size", "delay", "drift", "accrual_rate"):
        if (value := getattr(options, name, None)) is not None:
            body[name] = read_json(value) if name == "drift" else value
    if shares := numbers(getattr(options, "early_share", None) or []):
        body["early_share"] = shares[0] if len(shares) == 1 else shares
    return validated(model, body)


def add_design_flags(parser: argparse.ArgumentParser) -> None:
    design = parser.add_argument_group("the design")
    design.add_argument("--design", help="a whole design as JSON, or a file of it")
    design.add_argument("--arms", nargs="+", help="the arms' names (default: 1, 2, ...)")
    for name, (_, kind, text) in DESIGN_FLAGS.items():
        design.add_argument(f"--{name.replace('_', '-')}", type=kind, help=text)
    design.add_argument("--window-days", type=float, help="how long a trial follows each patient")


def apply_design_flags(options: argparse.Namespace, body: dict[str, Any], arms: int) -> None:
    if options.design:
        body["design"] = read_json(options.design)
    design = body.setdefault("design", {})
    try:
        for name, (path, _, _) in DESIGN_FLAGS.items():
            if (value := getattr(options, name)) is not None:
                section, _, field = path.rpartition(".")
                (design.setdefault(section, {}) if section else design)[field] = value
        if design.get("sampling") and "target" in design.get("goal", {}):
            design["sampling"].setdefault("rule", "boin")
        if options.window_days is not None:
            # For a design that awaits each cohort, the window bears only on the duration.
            sampling = design.get("sampling", {})
            timed = sampling.get("rule", "").startswith("tite_")
            (sampling if timed else body)["window_days"] = options.window_days
        if options.arms:
            design["arms"] = _listed(options.arms)
        if "space" not in design:
            design.setdefault("arms", [str(arm + 1) for arm in range(arms)])
    except (TypeError, AttributeError) as error:
        raise CommandError(f"the request cannot be read: {error}") from None


def validated(model: type[Model], body: dict[str, Any]) -> Model:
    from trackstop.api.problems import invalid

    try:
        return model.model_validate(body)
    except ValidationError as error:
        raise CommandError(invalid(model, error, body).detail) from None


def numbers(words: list[str]) -> list[float]:
    try:
        return [float(each) for each in _listed(words)]
    except ValueError as error:
        raise CommandError(f"the request cannot be read: {error}") from None


def _listed(words: list[str]) -> list[str]:
    """Values separated by spaces or, in a single word, by commas."""
    return words[0].split(",") if len(words) == 1 else words


def read_json(source: str) -> dict[str, Any]:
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
