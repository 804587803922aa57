"""One parameter of a space: its values, their spelling, and their place on the model's axis."""

import json
import math
import re
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import AfterValidator, Field, StrictBool, WrapValidator, model_validator

from trackstop.stats.data.totals import EXACT, exact
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.part import Part
from trackstop.stats.values import SMALLEST_SCALE, Number, storable
from trackstop.stats.wording import listed

MOST_CHOICES = 32
LONGEST_CHOICE = 64
MOST_STEPS = 10**9
# A real parameter is proposed to this many digits of its range.
DIGITS = 6
# A value this near a step, as a share of the step, has only been through a float.
STEP_TOLERANCE = 1e-6
_PLAIN = re.compile(r'[^\s,"]([^,"]*[^\s,"])?')


def _is_value(value: Any, _: Any) -> Any:
    """One error, where the union would give one for each of its members."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise ValueError("must be text, a finite number, true or false")


Value: TypeAlias = str | bool | int | float
Setting = Annotated[Value, WrapValidator(_is_value)]


def spelt(value: Value) -> str:
    """As it stands in a point's name. Text is quoted only where it could be misread."""
    if isinstance(value, str):
        plain = _PLAIN.fullmatch(value) and value.isprintable()
        return value if plain else json.dumps(value, ensure_ascii=False)
    return json.dumps(value).removesuffix(".0")


def _are_choices(choices: tuple[Value, ...]) -> tuple[Value, ...]:
    texts = [spelt(choice) for choice in choices]
    if len(set(texts)) < len(texts):
        raise ValueError("choices must differ, also when written as text")
    if max(map(len, texts)) > LONGEST_CHOICE:
        raise ValueError(f"a choice may have at most {LONGEST_CHOICE} characters")
    return choices


Choices = Annotated[
    tuple[Setting, ...],
    Field(min_length=2, max_length=MOST_CHOICES),
    AfterValidator(_are_choices),
]


def _unset(value: object) -> bool:
    return value is None or value is False


class Parameter(Part):
    """A range from `low` to `high`, or else `choices`."""

    low: Number | None = Field(None, exclude_if=_unset)
    high: Number | None = Field(None, exclude_if=_unset)
    step: Annotated[Number, Field(ge=SMALLEST_SCALE)] | None = Field(None, exclude_if=_unset)
    """Only `low` plus whole steps are possible. Leave out for a real number."""
    log: StrictBool = Field(False, exclude_if=_unset)
    """Equal ratios count as equal distances, as for a learning rate."""
    choices: Choices | None = Field(None, exclude_if=_unset)
    """Values with no order."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.choices is not None:
            if (self.low, self.high, self.step) != (None, None, None) or self.log:
                raise ValueError("choices take no low, high, step or log")
            return self
        if self.low is None or self.high is None:
            raise ValueError("give low and high, or else choices")
        if self.high <= self.low:
            raise ValueError("high must be above low")
        if self.high - self.low < max(SMALLEST_SCALE, 1e-9 * abs(self.high)):
            raise ValueError("low and high are too close for their size: measure from low instead")
        if self.log and self.low < SMALLEST_SCALE:
            raise ValueError("with log, low must be above 0")
        if self.step is not None:
            if self.step < 1e-12 * max(map(abs, self.ends)) or (self.levels or 0) > MOST_STEPS:
                raise ValueError("step is too fine for this range: leave it out")
            if self.levels == 1:
                raise ValueError("step cannot be larger than high − low")
        return self

    @property
    def ends(self) -> tuple[float, float]:
        assert self.low is not None
        assert self.high is not None
        return self.low, self.high

    @cached_property
    def levels(self) -> int | None:
        """How many values it has; None for a real number."""
        if self.choices is not None:
            return len(self.choices)
        low, high = self.ends
        if self.step is None:
            return None
        steps = EXACT.divide(EXACT.subtract(exact(high), exact(low)), exact(self.step))
        return int(steps + Decimal(STEP_TOLERANCE)) + 1

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {spelt(choice): index for index, choice in enumerate(self.choices or ())}

    def checked(self, value: Value) -> Value:
        """The value in its one form; ValueError, with the reason, if it is not in the space."""
        if self.choices is not None:
            if (index := self._by_text.get(spelt(value))) is None:
                raise ValueError(f"must be one of {listed(list(self._by_text))}")
            return self.choices[index]
        low, high = self.ends
        if isinstance(value, str | bool):
            raise ValueError("must be a number")
        slack = STEP_TOLERANCE * (self.step or 0) + 1e-15 * max(abs(low), abs(high))
        if not low - slack <= value <= high + slack:
            raise ValueError(f"must be from {low:.15g} to {high:.15g}")
        if self.step is None:
            return min(max(float(value), low), high) + 0.0
        nearest = self._level(int(self._steps(value)))
        if abs(nearest - value) > slack:
            raise ValueError(
                f"must be {low:.15g} plus whole steps of {self.step:.15g}; the nearest is "
                f"{nearest:.15g}"
            )
        return nearest

    def read(self, text: str) -> Value:
        """The value that is spelt so."""
        if text in self._by_text:
            return (self.choices or ())[self._by_text[text]]
        try:
            value: Value = json.loads(text) if text.startswith('"') else float(text)
        except ValueError:
            value = text
        return self.checked(value)

    def chosen(self, cell: str) -> Value:
        """The choice that a file's cell stands for, or else the cell."""
        choices = self.choices or ()
        if cell in choices:
            return cell
        for text in (cell, cell.lower()):
            with suppress(ValueError):
                return self.read(text)
        return cell

    # The model's coordinate runs from 0 to 1 along a range. A choice's is its position.

    def coordinate(self, value: Value) -> float:
        if self.choices is not None:
            return self._by_text[spelt(value)]
        return float(self._to_unit(value))

    def value(self, coordinate: float) -> Value:
        if self.choices is not None:
            return self.choices[int(coordinate)]
        number, (low, high) = float(self._from_unit(coordinate)), self.ends
        if self.step is not None:
            return self._level(int(self._steps(number)))
        size = min(number, high - low) if self.log else high - low
        rounded = round(number, DIGITS - 1 - math.floor(math.log10(size)))
        return min(max(rounded, low), high) + 0.0

    def at(self, shares: Array) -> Array:
        """The coordinates that lie these shares of the way through its values."""
        if self.levels is None or self.log:
            return self.snapped(shares)
        return self.of_levels(np.minimum(np.floor(shares * self.levels), self.levels - 1))

    def of_levels(self, positions: Array) -> Array:
        if self.choices is not None:
            return positions
        return self._to_unit(self.ends[0] + positions * self.step)

    def snapped(self, coordinates: Array, shift: int = 0) -> Array:
        """The nearest possible coordinates, or those `shift` steps or choices further."""
        if self.choices is not None:
            return (coordinates + shift) % len(self.choices)
        inside = np.clip(coordinates, 0, 1)
        if self.levels is None:
            return inside
        steps = self._steps(self._from_unit(inside)) + shift
        return self.of_levels(np.clip(steps, 0, self.levels - 1))

    def _steps(self, numbers: Array) -> Array:
        return np.clip(np.rint((numbers - self.ends[0]) / self.step), 0, (self.levels or 1) - 1)

    def _level(self, position: int) -> int | float:
        """In decimals, so that three steps of 0.1 are 0.3. Whole steps give whole numbers."""
        low, step = exact(self.ends[0]), exact(self.step or 0)
        value = EXACT.fma(step, position, low)
        return int(value) if low == int(low) and step == int(step) else float(value) + 0.0

    def _to_unit(self, numbers: Array) -> Array:
        low, high = self.ends
        if self.log:
            return np.log(numbers / low) / math.log(high / low)
        return (numbers - low) / (high - low)

    def _from_unit(self, coordinates: Array) -> Array:
        low, high = self.ends
        return low * (high / low) ** coordinates if self.log else low + coordinates * (high - low)
