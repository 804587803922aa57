"""A space, and the three forms of one of its points.

Callers send `values`: {"price": 12.5, "layout": "grid"}. The records hold its `name`, as they hold
an arm's: "price=12.5, layout=grid". The model sees a `row` of coordinates.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import AfterValidator, ConfigDict, Field, RootModel

from trackstop.kinds.space.surrogate.space.parameter import Parameter, Setting, Value, spelt
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.wording import listed

MOST_PARAMETERS = 20
# A fit's work grows with the cube of the distinct points.
MOST_POINTS = 1000
LONGEST_NAME = 64
LONGEST_POINT = 4096
_PAIR = re.compile(r' *+([^=,]++)= *+("(?:[^"\\]|\\.)*+"|[^,"]*+) *+(?:,|\Z)')


def _is_name(name: str) -> str:
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise ValueError(f"a name has 1 to {LONGEST_NAME} characters, and no space at either end")
    if "=" in name or "," in name:
        raise ValueError("a parameter's name cannot hold = or a comma")
    return name


Values: TypeAlias = dict[str, Value]
Point = Annotated[dict[str, Setting], Field(max_length=MOST_PARAMETERS)]
Parameters = Annotated[
    dict[Annotated[str, AfterValidator(_is_name)], Parameter],
    Field(min_length=1, max_length=MOST_PARAMETERS),
]


class PointError(ValueError):
    """A point is not in the space. `parameter` is the one at fault, if one is."""

    def __init__(self, cause: str, parameter: str | None = None) -> None:
        super().__init__(cause if parameter is None else f"{parameter[:LONGEST_NAME]!r} {cause}")
        self.parameter = parameter


class Space(RootModel[Parameters]):
    """The parameters, by name."""

    model_config = ConfigDict(frozen=True)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(self.root.values())

    @cached_property
    def size(self) -> float:
        """How many points it has."""
        return math.prod(parameter.levels or math.inf for parameter in self.parameters)

    @cached_property
    def middle(self) -> str:
        """The middle of each range, and each first choice."""
        return self.name_at(np.array([0.0 if each.choices else 0.5 for each in self.parameters]))

    def name(self, values: Mapping[str, Value]) -> str:
        return _joined(self._each(values, Parameter.checked))

    def names(self, points: Sequence[Mapping[str, Value]] | None) -> list[str]:
        """The names of these points, which must differ. With None, the names of all the points."""
        if points is None:
            if self.size > MOST_POINTS:
                raise PointError(
                    f"a space of more than {MOST_POINTS:,} points needs a list of points"
                )
            return [self.name_at(row) for row in self.grid()]
        names = [self.name(point) for point in points]
        if len(set(names)) < len(names):
            raise PointError("the points must differ")
        return names

    def values(self, name: str) -> Values:
        texts, position = {}, 0
        while position < len(name):
            pair = _PAIR.match(name, position)
            if pair is None or pair[1].strip() in texts:
                raise PointError(f"a point is named like {self.middle!r}")
            texts[pair[1].strip()], position = pair[2].strip(), pair.end()
        return self._each(texts, Parameter.read)

    def _each(self, given: Mapping[str, Any], read: Callable[[Parameter, Any], Value]) -> Values:
        for key in given:
            if key not in self.root:
                raise PointError(f"is not a parameter; the space has {listed([*self.root])}", key)
        values = {}
        for key, parameter in self.root.items():
            if key not in given:
                raise PointError("is missing", key)
            try:
                values[key] = read(parameter, given[key])
            except ValueError as error:
                raise PointError(str(error), key) from None
        return values

    def rows(self, points: Sequence[Mapping[str, Value]]) -> Array:
        rows = [
            [each.coordinate(point[key]) for key, each in self.root.items()] for point in points
        ]
        return np.array(rows, dtype=float).reshape(len(points), len(self.root))

    def name_at(self, row: Array) -> str:
        pairs = zip(self.root.items(), row.tolist(), strict=True)
        return _joined({key: each.value(coordinate) for (key, each), coordinate in pairs})

    def at(self, shares: Array) -> Array:
        """The rows for points of the unit box. Uniform shares give uniform points."""
        return np.column_stack([each.at(shares[:, i]) for i, each in enumerate(self.parameters)])

    def drawn(self, random: np.random.Generator, count: int) -> Array:
        return self.at(random.random((count, len(self.root))))

    def snapped(self, rows: Array) -> Array:
        return np.column_stack([each.snapped(rows[:, i]) for i, each in enumerate(self.parameters)])

    def grid(self) -> Array:
        """Every row of a finite space, with the last parameter changing fastest."""
        axes = [each.of_levels(np.arange(float(each.levels or 0))) for each in self.parameters]
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))

    @cached_property
    def ranges(self) -> Array:
        """Which parameters are ranges."""
        return np.array([each.choices is None for each in self.parameters])

    @cached_property
    def owners(self) -> Array:
        """The parameter behind each column of `embedded`."""
        chosen = [i for i, each in enumerate(self.parameters) for _ in each.choices or ()]
        return np.array([*np.flatnonzero(self.ranges), *chosen])

    def embedded(self, rows: Array) -> Array:
        """The ranges, and then a column for each choice, such that two choices are 1 apart."""
        if self.ranges.all():
            return rows
        marks = [
            math.sqrt(0.5) * (rows[:, i, None] == np.arange(len(each.choices)))
            for i, each in enumerate(self.parameters)
            if each.choices
        ]
        return np.hstack([rows[:, self.ranges], *marks])


def _joined(values: Values) -> str:
    return ", ".join(f"{key}={spelt(value)}" for key, value in values.items())
