"""Numbers and names as a reader of a report wants them."""

import math
import re
from collections.abc import Callable
from typing import TypeAlias

from trackstop.stats.families.base import Family
from trackstop.stats.families.bernoulli import Bernoulli

BLANK = "–"
LONGEST_NAME = 40

Writing: TypeAlias = Callable[[float], str]


def figure(value: float, step: float | None = None) -> str:
    """Three significant digits, or more if it must show a difference of `step`."""
    size = min(abs(value) or math.inf, step or math.inf)
    if size == math.inf or not value:
        return "0"
    if not 1e-6 <= abs(value) < 1e15:
        return f"{value:.3g}".replace("-", "−")
    text = f"{value:,.{min(max(2 - math.floor(math.log10(size)), 0), 9)}f}"
    return (text.rstrip("0").rstrip(".") if "." in text else text).replace("-", "−")


def signed(value: float) -> str:
    return "+" * (value > 0) + figure(value)


def as_lift(share: float) -> str:
    percent = 100 * share
    return f"{signed(round(percent, 1) if abs(percent) >= 0.1 else percent)}%"


def as_mean(family: Family, spread: float | None = None) -> Writing:
    """How to write a mean. `spread` is the range of the means, and a small one adds digits."""
    if isinstance(family, Bernoulli):
        return lambda rate: f"{figure(100 * rate)}%"
    return lambda mean: figure(mean, spread and 10 * spread)


def as_difference(family: Family) -> Writing:
    if isinstance(family, Bernoulli):
        return lambda rate: f"{(text := signed(100 * rate))} point{'s' * (text[1:] != '1')}"
    return signed


def written(write: Writing, value: float | None) -> str:
    return BLANK if value is None else write(value)


def between(write: Writing, low: float | None, high: float | None) -> str:
    if low is None:
        return BLANK if high is None else f"at most {write(high)}"
    if high is None:
        return f"at least {write(low)}"
    return f"{write(low).partition(' ')[0]} to {write(high)}"


def spread_of(values: list[float | None]) -> float | None:
    known = [each for each in values if each is not None]
    return max(known) - min(known) if known else None


def short(text: str, most: int = LONGEST_NAME, end: int | None = None) -> str:
    """Cuts a text to `most` characters. It keeps the last `end` of them, by default a third,
    since long names often differ only there."""
    if len(text) <= most:
        return text
    end = most // 3 if end is None else end
    return f"{text[: most - end - 1]}…{text[len(text) - end :]}"


def with_short_names(sentence: str) -> str:
    """Only what is quoted gets shorter, so that no condition of a verdict is ever cut off."""
    return re.sub("(?<=“)[^“”]+(?=”)", lambda name: short(name[0]), sentence)
