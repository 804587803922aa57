"""The guardrails and the other metrics in a comparison's report."""

from trackstop.design.metrics import Metric
from trackstop.design.model import Design
from trackstop.experiments.schemas.replies import ArmStatus
from trackstop.report.figures import (
    BLANK,
    as_difference,
    as_mean,
    between,
    short,
    spread_of,
    written,
)
from trackstop.report.formats import Section
from trackstop.report.frame import MOST_ROWS, confidence, left_out

_STATUSES = {"harmful": "harmful", "open": "not yet safe", "safe": "safe", None: BLANK}


def metrics_section(design: Design, reference: ArmStatus, rivals: list[ArmStatus]) -> Section:
    """Where they do not all fit, harm comes first, and then the first rival's guardrails."""

    def urgency(pair: tuple[Metric, ArmStatus]) -> tuple[bool, ...]:
        metric, arm = pair
        status = arm.metrics[metric.name].status
        return status != "harmful", arm is not rivals[0], status is None, status == "safe"

    pairs = [(metric, arm) for metric in design.metrics for arm in rivals]
    level = f"Difference, {confidence(design)} range"
    rows = [["Metric", "Arm", "Mean", "Reference", level, "Status"]]
    rows += [_row(*pair, reference) for pair in sorted(pairs, key=urgency)[:MOST_ROWS]]
    heading = "Guardrails and metrics" if design.guardrails else "Metrics"
    return Section(heading, rows=rows, note=left_out(len(rows) - 1, len(pairs), "row").strip())


def _row(metric: Metric, arm: ArmStatus, reference: ArmStatus) -> list[str]:
    own, theirs = arm.metrics[metric.name], reference.metrics[metric.name]
    write = as_mean(metric.reward, spread_of([own.mean, theirs.mean]))
    gap, found = as_difference(metric.reward), own.difference
    status = _STATUSES[own.status]
    if metric.margin is not None:
        worse = -metric.margin if metric.direction == "maximize" else metric.margin
        status += f" (limit {gap(worse)})"
    return [
        short(metric.name, 20),
        short(arm.name, 16),
        written(write, own.mean),
        written(write, theirs.mean),
        between(gap, found.low, found.high) if found else BLANK,
        status,
    ]
