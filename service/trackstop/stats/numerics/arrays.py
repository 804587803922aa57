"""Array types, and the few operations on them that numpy lacks."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, Self, TypeAlias, TypeVar

import numpy as np

# numpy's stubs follow neither shapes nor the result types of arithmetic, so these names
# document intent. Either may be a scalar where it is only broadcast.
Array: TypeAlias = Any
Index: TypeAlias = Any

TINY = 1e-300

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Stackable = TypeVar("Stackable", bound="Bundle")


def quiet(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Let infinities pass without warnings: they are the right values at a family's edge."""

    @functools.wraps(function)
    def wrapper(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return wrapper


@dataclasses.dataclass(frozen=True)
class Bundle:
    """Arrays that share their leading axes and are indexed together. Scalars pass through."""

    def __getitem__(self, index: Index) -> Self:
        return self.mapped(picker(index))

    def put(self, index: Index, other: Self) -> None:
        """Overwrite some rows in place. Every field must be an array."""
        for name, values in vars(self).items():
            values[index] = getattr(other, name)

    def mapped(self, pick: Callable[[Array], Array]) -> Self:
        fields = list(vars(self).values())
        for position, value in enumerate(fields):
            if isinstance(value, np.ndarray):
                fields[position] = pick(value)
            elif isinstance(value, Bundle):
                fields[position] = value.mapped(pick)
            elif value and type(value) is tuple:
                fields[position] = tuple(each.mapped(pick) for each in value)
        return type(self)(*fields)


def stacked(bundles: Sequence[Stackable]) -> Stackable:
    """The runs of several bundles as one bundle."""
    fields: list[Any] = []
    for values in zip(*(vars(each).values() for each in bundles), strict=True):
        if isinstance(values[0], tuple):
            fields.append(tuple(map(stacked, zip(*values, strict=True))))
        else:
            join = stacked if isinstance(values[0], Bundle) else np.concatenate
            fields.append(None if values[0] is None else join(values))
    return type(bundles[0])(*fields)


def picker(index: Index) -> Callable[[Array], Array]:
    """A function for `array[index]`, where no position is negative.

    Masks and pairs of positions go through `take`, which is several times quicker.
    """
    if isinstance(index, np.ndarray) and index.ndim == 1:
        rows = np.flatnonzero(index) if index.dtype == bool else index
        return lambda array: array.take(rows, axis=0)
    if isinstance(index, np.ndarray) and index.ndim == 2 and index.dtype == bool:
        cells = np.flatnonzero(index)
        return lambda array: array.take(cells) if array.shape == index.shape else array[index]
    if isinstance(index, tuple) and len(index) == 2 and all(map(_is_positions, index)):
        flat: dict[int, Array] = {}

        def pick(array: Array) -> Array:
            if array.ndim != 2:
                return array[index]
            if (width := array.shape[1]) not in flat:
                flat[width] = index[0] * width + index[1]
            return array.take(flat[width])

        return pick
    return operator.itemgetter(index)


def _is_positions(index: Index) -> bool:
    return isinstance(index, np.ndarray) and index.dtype == np.intp


def row_sums(values: Array) -> Array:
    """Sums over the last axis, kept as an axis. `sum` is slow on many short rows."""
    return np.einsum("...k->...", values, dtype=np.result_type(values, np.intp))[..., None]


def mark(positions: Array, width: int) -> Array:
    """A (runs, width) mask that is true at each run's positions."""
    mask = np.zeros((len(positions), width), dtype=bool)
    mask[np.arange(len(positions))[:, None], positions.reshape(len(positions), -1)] = True
    return mask


def fill(deficits: Array, count: Array) -> Array:
    """Hand out `count` units in each run, each to the largest remaining deficit.

    A deficit of −∞ gets nothing, and ties go to the first.
    """
    width = deficits.shape[1]
    if count.max() <= 1:
        drawn = np.zeros(deficits.shape, dtype=np.int64)
        drawn[np.arange(len(drawn)), deficits.argmax(axis=1)] = count
        return drawn
    largest_first = -np.sort(-deficits, axis=1)
    level = ((largest_first.cumsum(axis=1) - count[:, None]) / np.arange(1, width + 1)).max(axis=1)
    whole = np.floor(np.maximum(deficits - level[:, None], 0)).astype(np.int64, order="C")
    order = np.argsort(whole - deficits, axis=1, kind="stable")
    order += width * np.arange(len(order))[:, None]
    whole.reshape(-1)[order] += np.arange(width) < count[:, None] - row_sums(whole)
    return whole
