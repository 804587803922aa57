"""What a caller asks of the results, and what comes back."""

from pydantic import Field

from trackstop.experiments.schemas.replies import Notice, Range
from trackstop.stats.part import Part
from trackstop.stats.reply import ReplyBody
from trackstop.stats.values import Name


class ResultsFilter(Part):
    by: Name | None = Field(None, description="One of the design's `segments`. Default: everyone.")
    metric: Name | None = Field(None, description="One of the metrics. Default: the reward.")
    provisional: bool = Field(
        False, description="Include the units whose windows are open, with what they have so far."
    )


class ArmResult(ReplyBody):
    name: str
    observations: int
    """The units behind these figures. In provisional results, those with open windows too."""
    pending: int
    """The units whose window is open, or whose outcome is awaited."""
    mean: float | None
    """The plain mean of those units. For a ratio, their one total over the other."""
    difference: Range | None
    """From the reference, for which it is null. Arms are compared within rounds, so it need not
    equal the difference of the plain means."""
    lift: Range | None
    """The difference as a share of the reference's level."""


class SegmentResult(ReplyBody):
    value: str | None
    """Null for the units that have no value, or for everyone if no attribute was asked for.
    `(other)` holds the values that came after the first 50."""
    arms: list[ArmResult]


class Results(ReplyBody):
    by: str | None
    metric: str | None
    reference: str
    """The control, or else the fallback arm."""
    provisional: bool
    """Whether open windows are included. While any is, there are no intervals."""
    segments: list[SegmentResult]
    """The largest first."""
    differs: bool
    """Whether some arm's effect has been shown to differ between the segments, both as a
    difference and as a lift. False does not show that it is the same."""
    summary: str
    """What the figures mean, for people."""
    warnings: list[Notice]
    """Why the intervals are missing, or wider than usual."""
