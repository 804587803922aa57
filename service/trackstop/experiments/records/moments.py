"""Moments: exact sums about some units, by name. They add and subtract without rounding.

The names are a storage format. A name that is absent is 0.

| Name | Is |
|---|---|
| `units` | The units that should have an outcome. Those whose window is open are left out. |
| `waiting`, `voided` | The assignments that are pending, and those that are void |
| `unread` | The part of `units` that are outcomes by arm whose rows could not be read |
| `failed` | In a space, the evaluations that gave no value |
| `answers` | The outcomes that named no assignment, and are taken to answer an unanswered one |
| `credit` | The part of those whose assignment would still be pending |
| `0`, `1`, … | For each series, a tally: `.count`, `.sum` and `.squares` |
| `0.shape` | A tally of the values that came one by one, with `.cubes` and `.zeros` |
| `0.switched` | A tally of the values of units that were served another arm, or are in doubt |
| `0.crossed` | A tally of the values of people who were drawn into a second arm too |
| `0.early` | A tally of the units whose window is open, as they would count if it closed now |
| `0.promptness` | A tally of how early the closed windows' rewards came, other than defaults |
| `0.refused` | What the refused posts would add to the series' tally |
| `0.unlinked` | What it would add to leave out the events that came through a later login |
| `excluded`, `0.excluded` | The excluded units whose windows have closed, and their tally |
| `1.open` | How many of the `units` have a window for this metric that is still open |
| `0.defaults`, `0.clipped` | How many values are a window's default, and were cut to their range |
| `0.rounding` | How far the sum may be off, because it was sent as a rounded mean |
| `pair.covariate`, `pair.reward` | Tallies of the units that have both, with `pair.products` |
| `pair.refused`, `pair.unlinked` | What those two readings would add to the same |
| `3.numerator`, `3.denominator` | A ratio's parts, in the units with both, and `3.products`. |

A ratio has no tally of its own. Its `.switched`, `.early` and `.refused` have the same three parts.
"""

from decimal import Decimal
from typing import Annotated, NamedTuple, Self

from pydantic import PlainSerializer, PlainValidator

from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import EXACT, ZERO, Tally, exact


class Joint(NamedTuple):
    """Two numbers about the same units."""

    covariate: Tally
    reward: Tally
    products: Decimal

    def plus(self, other: "Joint") -> "Joint":
        products = EXACT.add(self.products, other.products)
        return Joint(self.covariate.plus(other.covariate), self.reward.plus(other.reward), products)

    @property
    def covariance(self) -> float:
        size = self.reward.size
        both = EXACT.multiply(self.covariate.total, self.reward.total)
        return float(EXACT.subtract(EXACT.multiply(self.products, size), both)) / max(size, 1) ** 2


class Parts(NamedTuple):
    """A ratio's numerator and denominator, over the same units."""

    numerator: Tally = Tally()
    denominator: Tally = Tally()
    products: Decimal = ZERO

    @classmethod
    def of(cls, numerator: float, denominator: float) -> "Parts":
        product = EXACT.multiply(exact(numerator), exact(denominator))
        return cls(Tally.of(numerator), Tally.of(denominator), product)

    @property
    def covariance(self) -> float:
        return Joint(*self).covariance


class Moments(dict[str, int | Decimal]):
    """Whole numbers are kept as `int`, which is quicker to add."""

    def add(self, other: "Moments", times: int = 1) -> Self:
        for name, value in other.items():
            self.add_to(name, value * times if type(value) is int else EXACT.multiply(value, times))
        return self

    def add_to(self, name: str, value: int | Decimal) -> None:
        old = self.get(name, 0)
        total = old + value if type(old) is type(value) is int else _tidy(EXACT.add(old, value))
        if total:
            self[name] = total
        else:
            self.pop(name, None)

    def count(self, name: str) -> int:
        return int(self.get(name, 0))

    def add_tally(self, name: object, tally: Tally) -> None:
        self.add_to(f"{name}.count", tally.size)
        self.add_to(f"{name}.sum", tally.total)
        self.add_to(f"{name}.squares", tally.squares)

    def tally(self, name: object) -> Tally:
        total, squares = self.get(f"{name}.sum", 0), self.get(f"{name}.squares", 0)
        return Tally(self.count(f"{name}.count"), Decimal(total), Decimal(squares))

    def add_shape(self, series: int, shape: Shape) -> None:
        self.add_tally(f"{series}.shape", shape.tally)
        self.add_to(f"{series}.shape.cubes", shape.cubes)
        self.add_to(f"{series}.shape.zeros", shape.zeros)

    def shape(self, series: int) -> Shape:
        name = f"{series}.shape"
        cubes = Decimal(self.get(f"{name}.cubes", 0))
        return Shape(self.tally(name), cubes, self.count(f"{name}.zeros"))

    def add_joint(self, joint: Joint, name: str = "pair", times: int = 1) -> None:
        self._add_pair(name, ("covariate", "reward"), joint, times)

    def joint(self, name: str = "pair") -> Joint:
        products = Decimal(self.get(f"{name}.products", 0))
        return Joint(self.tally(f"{name}.covariate"), self.tally(f"{name}.reward"), products)

    def add_parts(self, name: object, parts: Parts, times: int = 1) -> None:
        self._add_pair(name, ("numerator", "denominator"), parts, times)

    def parts(self, name: object) -> Parts:
        products = Decimal(self.get(f"{name}.products", 0))
        return Parts(self.tally(f"{name}.numerator"), self.tally(f"{name}.denominator"), products)

    def _add_pair(
        self, name: object, sides: tuple[str, str], pair: Joint | Parts, times: int
    ) -> None:
        added = Moments()
        for side, tally in zip(sides, pair[:2], strict=True):
            added.add_tally(f"{name}.{side}", tally)
        added.add_to(f"{name}.products", pair.products)
        self.add(added, times)

    def stored(self) -> dict[str, int | str]:
        """For JSON, in which a fraction is exact only as text."""
        return {name: value if type(value) is int else f"{value:f}" for name, value in self.items()}

    @classmethod
    def from_stored(cls, stored: dict[str, int | str]) -> Self:
        return cls({n: v if isinstance(v, int) else Decimal(v) for n, v in stored.items()})


StoredMoments = Annotated[
    Moments, PlainValidator(Moments.from_stored), PlainSerializer(Moments.stored)
]
"""For a field of a model that is stored as JSON."""


def _tidy(value: Decimal) -> int | Decimal:
    return int(value) if value == value.to_integral_value() else value.normalize(EXACT)
