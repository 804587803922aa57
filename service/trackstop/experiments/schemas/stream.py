"""The bodies of the event stream's routes."""

from datetime import datetime
from enum import Enum
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from trackstop.experiments.schemas.requests import Unit, example
from trackstop.stats.part import Part
from trackstop.stats.reply import ReplyBody
from trackstop.stats.values import storable

MOST_EXCLUDED_AT_ONCE = 10_000


class Fate(Enum):
    """What became of a message in one experiment."""

    ENROLLED = "enrolled"
    COUNTED = "counted"
    WINDOW_OPEN = "window_open"
    WAITING = "waiting"
    UNKNOWN_EXPERIMENT = "unknown_experiment"
    NOT_FED = "not_fed"
    UNKNOWN_ARM = "unknown_arm"
    UNKNOWN_ROUND = "unknown_round"
    BEFORE_ITS_ROUND = "before_its_round"
    OUTSIDE_AUDIENCE = "outside_audience"
    OVERRIDDEN = "overridden"
    NOT_DRAWN = "not_drawn"
    STICKY = "sticky"
    NOT_ENROLLING = "not_enrolling"
    ARCHIVED = "archived"
    ALREADY_ENROLLED = "already_enrolled"
    EXCLUDED = "excluded"
    VOID = "void"
    NOT_ENROLLED = "not_enrolled"
    BEFORE_EXPOSURE = "before_exposure"
    AT_EXPOSURE = "at_exposure"
    OUTSIDE_WINDOW = "outside_window"
    TOO_LATE = "too_late"
    FILTERED = "filtered"
    UNREADABLE_VALUE = "unreadable_value"


class RejectedMessage(ReplyBody):
    index: int
    """Its position in the batch, from 0."""
    message_id: str | None
    detail: str


class Received(ReplyBody):
    success: bool = True
    accepted: int
    """The sound messages, all of which are committed. A retry is among them, and counts once."""
    rejected: list[RejectedMessage]
    """The others. They are listed by `GET /v1/events` too."""


class Use(ReplyBody):
    """What one experiment made of a message."""

    experiment: str
    metric: str | None = None
    """Null for the reward, and for an exposure."""
    unit: str | None = None
    arm: str | None = None
    counts: bool
    """Whether it has counted, or will when the window closes."""
    reason: Fate
    detail: str


class StreamMessage(ReplyBody):
    message_id: str
    type: str
    event: str | None
    ids: list[str]
    """The anonymous id and the user's id, as far as it has them."""
    at: datetime
    """When it happened, after its device's clock was corrected."""
    received_at: datetime
    properties: dict[str, Any]
    fault: str | None
    """Why it was left out of its batch."""
    detail: str
    """What became of it, in a sentence."""
    uses: list[Use]


class NumericProperty(ReplyBody):
    name: str
    largest: float
    suggested_cap: float
    """A round number above 99% of the units' totals. It suits `high` in a `bounded` reward."""


class EventName(ReplyBody):
    name: str
    sampled: int
    """How many of the latest events of this name were read, up to 1,000."""
    last_received_at: datetime
    properties: list[NumericProperty]


class EventNames(ReplyBody):
    items: list[EventName]


class NewExclusions(Part):
    model_config = example({"units": ["staff-3"], "reason": "They work here."})

    units: Annotated[list[Unit], Field(min_length=1, max_length=MOST_EXCLUDED_AT_ONCE)]
    reason: Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(storable)]


class Excluded(ReplyBody):
    units: int


class Exclusion(ReplyBody):
    unit: str
    prefix: str | None
    at: datetime
    author: str
    reason: str
