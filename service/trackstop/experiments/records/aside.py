"""What happened to an enrolled unit without counting. A look reads the table both ways."""

from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from trackstop.design.model import Design
from trackstop.experiments.records.counting import Facts
from trackstop.experiments.schemas.clock import SECOND


@dataclass
class Aside:
    """The field names are a storage format."""

    refused: dict[int, dict[int, float]] = field(default_factory=dict)
    """The values of each post that was refused or taken for a repeat, by series. A post is known
    by a checksum, so that a retry adds nothing and no caller's id is kept."""
    switched: bool = False
    """Whether the unit was served another arm than its own before its outcome had counted."""
    switched_later: list[int] = field(default_factory=list)
    """The metrics whose windows were still open when that happened after its reward's closed."""
    crossed_in: list[int] = field(default_factory=list)
    """The series before the end of whose windows the same person was drawn into a second arm. The
    unit counts for its own all the same."""
    excluded: bool = False
    unlinked: dict[int, float | None] = field(default_factory=dict)
    """By series, the value without the links that were made after the exposure, if it differs."""
    unreadable: list[int] = field(default_factory=list)
    """The series for which the unit has an event whose amount is not known."""
    arrived: int | None = None
    """When its exposure was received, if that was after its window had ended."""

    def added_to(self, facts: Facts) -> Facts:
        return facts._replace(
            switched=self.switched,
            crossed=frozenset(self.crossed_in),
            refused=self.amounts(len(facts.values)),
            excluded=self.excluded,
            unlinked=tuple(self.unlinked.items()),
            unreadable=frozenset((*self.unreadable, *self.switched_later)),
        )

    def after_crossing(self, design: Design, delay: int) -> "Aside":
        """Once the person has met another arm, this long after the unit's own exposure."""
        every = range(1 + len(design.metrics))
        touched = {n for n in every if delay <= design.window_of(n).seconds * SECOND}
        return replace(self, crossed_in=sorted(touched.union(self.crossed_in)))

    def amounts(self, count: int) -> tuple[float | None, ...]:
        """For so many series, the sum of the refused values, if there are any."""
        found = ([post[n] for post in self.refused.values() if n in post] for n in range(count))
        return tuple(sum(values) if values else None for values in found)

    def without(self, series: set[int]) -> "Aside":
        """Once these series have been given their right value."""
        left = (
            {n: v for n, v in post.items() if n not in series} for post in self.refused.values()
        )
        refused = {mark: post for mark, post in zip(self.refused, left, strict=True) if post}
        unlinked = {n: value for n, value in self.unlinked.items() if n not in series}
        unreadable = [n for n in self.unreadable if n not in series]
        return replace(self, refused=refused, unlinked=unlinked, unreadable=unreadable)


ASIDE = TypeAdapter(Aside)
