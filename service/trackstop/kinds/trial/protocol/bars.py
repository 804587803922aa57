"""The bar charts of a design's simulated results."""

from collections.abc import Sequence

from trackstop.report.markup import Markup, tag

WIDTH, HEIGHT, LEFT, TOP, BOTTOM = 340, 190, 34, 24, 36


def bars(
    title: str,
    labels: Sequence[str],
    series: Sequence[Sequence[float]],
    top: float,
    right: Sequence[bool],
) -> Markup:
    """A group of bars for each label, on an axis from 0 to `top`. The right answers are shaded."""
    floor, step = HEIGHT - BOTTOM, (WIDTH - LEFT) / len(labels)
    width = 0.78 * step / len(series)

    def height(value: float) -> float:
        return round(floor - (floor - TOP) * value / top, 1)

    parts = [tag("text", title, x=0, y=12, kind="title")]
    for place, label in enumerate(labels):
        x = round(LEFT + place * step, 1)
        if right[place]:
            parts.append(
                tag("rect", x=x, y=TOP, width=f"{step:.1f}", height=floor - TOP, kind="right")
            )
        if len(labels) <= 14 or not place % (len(labels) // 10):
            parts.append(
                tag("text", label, x=f"{x + step / 2:.1f}", y=floor + 14, text_anchor="middle")
            )
    for value in (top * quarter / 4 for quarter in range(5)):
        parts.append(tag("line", x1=LEFT, x2=WIDTH, y1=height(value), y2=height(value)))
        parts.append(tag("text", f"{value:g}", x=LEFT - 5, y=height(value) + 3, text_anchor="end"))
    for number, values in enumerate(series):
        for place, value in enumerate(values):
            x, y = LEFT + (place + 0.11) * step + number * width, height(value)
            size = {"width": f"{width:.1f}", "height": f"{floor - y:.1f}"}
            parts.append(tag("rect", x=f"{x:.1f}", y=y, kind=f"s{number}", **size))
    parts.append(
        tag("text", "Dose level", x=(WIDTH + LEFT) / 2, y=HEIGHT - 6, text_anchor="middle")
    )
    return tag("svg", parts, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=title)
