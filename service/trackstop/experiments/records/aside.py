"""What happened to an enrolled unit without counting. A look reads the table both ways."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter


@dataclass
class Aside:
    """The field names are a storage format."""

    refused: dict[int, dict[int, float]] = field(default_factory=dict)
    """The values of each post that was refused or taken for a repeat, by series. A post is known
    by a checksum, so that a retry adds nothing and no caller's id is kept."""
    switched: bool = False
    """Whether the unit was served another arm than its own before its outcome had counted."""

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
        return Aside(refused, self.switched)


ASIDE = TypeAdapter(Aside)
