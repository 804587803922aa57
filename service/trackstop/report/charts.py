"""A report's charts, as SVG that prints in black and white too."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trackstop.report.figures import Writing, short
from trackstop.report.markup import Markup, tag

WIDTH, LABELS, MARGIN, ROW, TOP, BOTTOM = 680, 170, 30, 16, 20, 18
SMALL_WIDTH, SMALL_HEIGHT, SMALL_LEFT = 340, 150, 52


class Span(NamedTuple):
    label: str
    value: float | None
    low: float | None = None
    high: float | None = None
    is_chosen: bool = False


class _Scale(NamedTuple):
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def over(cls, values: Sequence[float], start: float, end: float) -> "_Scale":
        low, high = min(values), max(values)
        room = 0.05 * ((high - low) or abs(high) or 1)
        return cls(low - room, high + room, start, end)

    def at(self, value: float) -> float:
        share = min(max((value - self.low) / (self.high - self.low), 0), 1)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, most: int) -> list[float]:
        rough = (self.high - self.low) / most
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [step * number for number in range(first, last + 1)]


def ranges(
    title: str, spans: Sequence[Span], write: Writing, mark: float | None = None, most: float = 0
) -> list[Markup]:
    """A list of one chart, with a dot and a range for each span and a line at `mark`. The list is
    empty if no span has a value.

    A range that has no end, or whose end is further than `most` from 0, runs out in an arrow.
    """
    values = [span.value for span in spans if span.value is not None]
    if not values:
        return []
    ends = [end for span in spans for end in (span.low, span.high) if end is not None]
    values += [min(max(end, -most), most) if most else end for end in ends]
    scale = _Scale.over(values if mark is None else [*values, mark], LABELS, WIDTH - MARGIN)
    floor = TOP + ROW * len(spans)
    parts = [tag("text", title, x=0, y=12, kind="title")]
    for tick in scale.ticks(6):
        x = scale.at(tick)
        parts.append(tag("line", x1=x, x2=x, y1=TOP, y2=floor))
        parts.append(tag("text", write(tick), x=x, y=floor + 13, text_anchor="middle"))
    if mark is not None:
        x = scale.at(mark)
        parts.append(tag("line", x1=x, x2=x, y1=TOP, y2=floor, kind="mark"))
    for place, span in enumerate(spans):
        y = TOP + ROW * (place + 0.5)
        label = tag("text", short(span.label, 26), x=LABELS - 8, y=y + 3.5, text_anchor="end")
        parts.append(tag("g", label, _span(span, scale, y), kind=_kind(span.is_chosen)))
    return [_svg(title, parts, WIDTH, floor + BOTTOM)]


def _span(span: Span, scale: _Scale, y: float) -> Iterator[Markup]:
    if span.value is None:
        return
    if span.low is not None or span.high is not None:
        low = -math.inf if span.low is None else span.low
        high = math.inf if span.high is None else span.high
        path = f"M{scale.at(low)} {y}H{scale.at(high)}"
        path += f"M{scale.start + 5} {y - 4}l-5 4l5 4" * (low < scale.low)
        path += f"M{scale.end - 5} {y - 4}l5 4l-5 4" * (high > scale.high)
        yield tag("path", d=path, kind="stroke")
    yield tag("circle", cx=scale.at(span.value), cy=y, r=3.5)


def curve(title: str, points: Sequence[Span], write: Writing, *, is_joined: bool) -> Markup:
    """Evenly spaced points with their ranges, which make a line and a band if they are joined."""
    floor, step = SMALL_HEIGHT - BOTTOM, (SMALL_WIDTH - SMALL_LEFT - 16) / len(points)
    rows = [
        (round(SMALL_LEFT + (place + 0.5) * step, 1), each.value, each.low, each.high, each)
        for place, each in enumerate(points)
        if each.value is not None and each.low is not None and each.high is not None
    ]
    scale = _Scale.over([end for row in rows for end in row[2:4]], floor, TOP)
    parts = [tag("text", title, x=0, y=12, kind="title")]
    for tick in scale.ticks(4):
        y = scale.at(tick)
        parts.append(tag("line", x1=SMALL_LEFT, x2=SMALL_WIDTH - 16, y1=y, y2=y))
        parts.append(tag("text", write(tick), x=SMALL_LEFT - 5, y=y + 3, text_anchor="end"))
    if is_joined:
        lows = [f"{x},{scale.at(low)}" for x, _, low, _, _ in rows]
        highs = [f"{x},{scale.at(high)}" for x, _, _, high, _ in rows]
        means = " ".join(f"{x},{scale.at(value)}" for x, value, *_ in rows)
        parts.append(tag("polygon", points=" ".join(lows + highs[::-1]), kind="band"))
        parts.append(tag("polyline", points=means, kind="stroke"))
    for place, (x, value, low, high, point) in enumerate(rows):
        bar = tag("path", d=f"M{x} {scale.at(low)}V{scale.at(high)}", kind="stroke")
        if point.is_chosen or not is_joined:
            dot = tag("circle", cx=x, cy=scale.at(value), r=3.5)
            parts.append(tag("g", bar, dot, kind=_kind(point.is_chosen)))
        if not place % math.ceil((len(rows) - 1) / 4):
            label = short(point.label, 10)
            parts.append(tag("text", label, x=x, y=floor + 13, text_anchor="middle"))
    return _svg(title, parts, SMALL_WIDTH, SMALL_HEIGHT)


def _kind(is_chosen: bool) -> str | None:
    return "chosen" if is_chosen else None


def _svg(title: str, parts: list[Markup], width: int, height: int) -> Markup:
    return tag("svg", parts, viewBox=f"0 0 {width} {height}", role="img", aria_label=title)
