"""The figures that follow "which won?": by how much, when it will end, and what it has cost."""

from trackstop.stats.reply import ReplyBody


class RemainingRange(ReplyBody):
    """How much longer the experiment will run. About 8 runs in 10 end within this range."""

    low: int
    """With `high`, the observations still needed. Units that are pending are among them."""
    high: int
    low_days: float | None = None
    """With `high_days`, the same in days at the recent pace, if that pace is known."""
    high_days: float | None = None


class Cost(ReplyBody):
    """The reward that the units which have counted gave up, in the reward's own units."""

    leader: str
    """The arm with the best mean among those still in play."""
    against_leader: float
    """How much more they would have earned if all had been served the leader."""
    against_equal_split: float
    """How much more an equal split of as many units would have earned. Below 0 it is a saving."""
