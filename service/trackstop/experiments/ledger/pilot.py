"""The first rewards of a Gaussian experiment with no `sd`, which set the scale of its bets."""

from dataclasses import dataclass, field
from typing import Literal

from trackstop.stats.data.dataset import PILOT_SIZE

# Rewards that are still all equal after this many give no scale.
LARGEST_PILOT = 100


@dataclass
class PilotSample:
    """The field names are a storage format."""

    members: dict[int, float] = field(default_factory=dict)
    """By subject, the reward with which each joined. A member stays one, whatever is corrected."""
    state: Literal["open", "complete", "abandoned"] = "open"

    def offer(self, subject: int, reward: float) -> None:
        """A subject's reward has just counted."""
        if self.state == "open":
            self.members[subject] = reward
            if len(self.members) >= PILOT_SIZE and len(set(self.members.values())) > 1:
                self.state = "complete"
            elif len(self.members) >= LARGEST_PILOT:
                self.state = "abandoned"

    def interrupt(self) -> None:
        """Totals have come. If the scale is not fixed yet, it cannot be fixed before them."""
        if self.state == "open":
            self.state = "abandoned"
