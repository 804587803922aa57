"""The least and the greatest value of a series that has no bounds."""

from dataclasses import dataclass, field

# Keeping a few values at each end lets a correction take a mistyped one back out.
KEPT = 4


@dataclass
class End:
    """The greatest values. For the other end, their signs are turned. The field names are
    stored."""

    times: dict[float, int] = field(default_factory=dict)
    """How often each of the greatest few has come."""
    rest: float | None = None
    """The greatest of the values that there was no room for."""

    def add(self, value: float, times: int) -> None:
        if value in self.times or times > 0:
            self.times[value] = self.times.get(value, 0) + times
            if self.times[value] <= 0:
                del self.times[value]
        if len(self.times) > KEPT:
            del self.times[least := min(self.times)]
            self.rest = least if self.rest is None else max(self.rest, least)

    @property
    def furthest(self) -> float:
        """NaN if there are no values. After many corrections, it may be one that was corrected."""
        known = [*self.times, *(() if self.rest is None else (self.rest,))]
        return max(known, default=float("nan"))
