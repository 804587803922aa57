"""What a sync tells the person who ran it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from trackstop.stats.wording import counted
from trackstop.transfer.warehouse.query.request import Request
from trackstop.transfer.warehouse.results import Count

_LEFT_OUT = {
    "open_windows": ("unit", "whose window is still open"),
    "tied": ("unit", "first exposed to two arms at the same instant"),
    "earlier_phases": ("unit", "of earlier phases"),
    "after_the_stop": ("unit", "first exposed after the stop"),
    "unusable_exposures": ("exposure", "with no unit, arm or time"),
    "unusable_events": ("event", "with no unit or time"),
}


def report(request: Request, count: Count, answer: dict[str, Any] | None) -> Iterator[str]:
    """A dry run has no answer."""
    units: Counter[str] = Counter()
    sums: Counter[str] = Counter()
    for arm in (arm for period in count.periods for arm in period["arms"]):
        units[arm["arm"]] += arm["count"]
        sums[arm["arm"]] += arm["sum"]
    size = f"{counted(units.total(), 'unit')} in {counted(len(count.periods), 'period')}"
    yield f"Dry run: {size} would be sent." if answer is None else f"Counted {size}{_news(answer)}."
    for name in request.design.names if units else ():
        share = f"{counted(units[name], 'unit')} ({units[name] / units.total():.1%})"
        mean = f", mean {sums[name] / units[name]:,.6g}" if units[name] else ""
        yield f"{name}: {share}, sum {sums[name]:,.12g}{mean}"
    yield from _events(request, count)
    if count.in_two_arms:
        share = f"{counted(count.in_two_arms, 'unit')} ({count.in_two_arms / units.total():.1%})"
        yield f"Seen in two arms: {share}. Each counts for the arm of its earliest exposure."
    doubts = (arm["remarks"].get("in_doubt") for each in count.periods for arm in each["arms"])
    if doubted := sum(each["count"] for each in doubts if each):
        yield f"In doubt: {counted(doubted, 'unit')} with an event whose amount cannot be read."
    for name, (noun, cause) in _LEFT_OUT.items():
        if number := getattr(count.left_out, name):
            yield f"Left out {counted(number, noun)} {cause}."
    yield from _open_metrics(count)
    if answer is not None:
        if early := answer["before_their_round"]:
            yield (
                f"Warning: in {counted(early, 'period')}, exposures name a round that had not yet "
                "opened. They are taken to name none, so the guarantee is asymptotic."
            )
        yield answer["decision"]["summary"]
        yield from (f"Warning: {each['message']}" for each in answer["decision"]["warnings"])


def _open_metrics(count: Count) -> Iterator[str]:
    """A rare event's latest row may be old, and its guardrail then waits for no clear cause."""
    waiting: Counter[str] = Counter()
    for arm in (arm for period in count.periods for arm in period["arms"]):
        for name, remarks in arm["metric_remarks"].items():
            waiting[name] += remarks.get("open_windows", 0)
    for name, units in (+waiting).items():
        yield (
            f"The metric “{name}” waits for {counted(units, 'unit')} whose window has not closed, "
            "as far as its events are known to be loaded. See --as-of."
        )


def _news(answer: dict[str, Any]) -> str:
    if not answer["grown"] and not answer["corrected"]:
        return ": nothing has changed"
    news = f": {answer['grown']:,} new or grown, and {answer['corrected']:,} corrected"
    lost: int = answer["previous_observations"] - answer["observations"]
    return news + f". That is {counted(lost, 'unit')} fewer than at the last sync" * (lost > 0)


def _events(request: Request, count: Count) -> Iterator[str]:
    for name, last in count.last_events.items():
        if last is not None:
            yield f"“{name}” is loaded up to {last:%Y-%m-%d %H:%M:%S} UTC."
        elif request.as_of is None:
            yield f"Warning: “{name}” has no row, so its metric is not counted. See --as-of."
        else:
            yield f"Warning: “{name}” has no row, so every unit counts as having had none."
    design = request.design
    for number, metric in enumerate(design.metrics, 1):
        if number not in design.streamed and number not in design.ratios:
            yield f"Warning: the metric “{metric.name}” names no event, so it is not counted."
