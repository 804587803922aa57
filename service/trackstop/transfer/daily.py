"""A file's exact totals by day and arm, in bounded memory."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeAlias

from trackstop.stats.data.shape import Shape
from trackstop.stats.data.totals import Tally

# Beyond this many pairs of a day and an arm, neighbouring days are added up as they are read.
MOST_PAIRS = 50_000
# Up to this share of the units may lack both a date and a reward by chance.
FEW_UNDATED = 0.1

Pair: TypeAlias = tuple[int | None, int]
"""A day, or None for rows that have none, and an arm."""


@dataclass
class Daily:
    """The totals of one series."""

    tallies: defaultdict[Pair, Tally] = field(default_factory=lambda: defaultdict(Tally))
    shapes: defaultdict[Pair, Shape] = field(default_factory=lambda: defaultdict(Shape))
    has_sums: bool = False
    """Whether any row is a sum over several units."""
    width: int = 1
    """How many days share the totals that stand under the first of them."""

    def add(self, day: int | None, arm: int, tally: Tally, shape: Shape | None = None) -> None:
        self._add(day, arm, tally, shape)
        while len(self.tallies) > MOST_PAIRS and self.width < 2**22:
            self.widen(2 * self.width)

    def widen(self, width: int) -> None:
        tallies, shapes = self.tallies, self.shapes
        self.tallies, self.shapes, self.width = defaultdict(Tally), defaultdict(Shape), width
        for (day, arm), tally in tallies.items():
            self._add(day, arm, tally, shapes.get((day, arm)))

    def _add(self, day: int | None, arm: int, tally: Tally, shape: Shape | None) -> None:
        pair = day and day - day % self.width, arm
        self.tallies[pair] = self.tallies[pair].plus(tally)
        if shape is not None:
            self.shapes[pair] = self.shapes[pair].plus(shape)

    @property
    def dates_only_rewards(self) -> bool:
        """Whether many units lack a date and none of those has a reward, as when the column holds
        the day of a purchase. Such dates do not say when the units arrived."""
        undated = [tally for (day, _), tally in self.tallies.items() if day is None]
        units = sum(tally.size for tally in self.tallies.values())
        are_many = sum(tally.size for tally in undated) > FEW_UNDATED * units
        return are_many and not any(tally.total for tally in undated)
