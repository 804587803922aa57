"""What callers send to start a phase, and what they read of phases."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, StrictBool

from trackstop.design.arms import MOST_ARMS, NamedArm
from trackstop.experiments.schemas.replies import Decision
from trackstop.experiments.schemas.requests import Text, example
from trackstop.stats.part import Part
from trackstop.stats.reply import ReplyBody


class NewPhase(Part):
    """With no fields, the same comparison starts again."""

    model_config = example({"add_arms": ["orange"], "note": "A third colour is ready."})

    add_arms: Annotated[tuple[NamedArm, ...], Field(max_length=MOST_ARMS)] = ()
    """New arms, or the names of retired ones to bring back. If `design` is left out too, the arms
    that have been eliminated are retired."""
    design: dict[str, Any] = Field(default_factory=dict)
    """Any fields of a design, each in place of the present one. `arms` lists the arms to compare,
    and the others are retired."""
    redraw: StrictBool = False
    """Whether units that have an arm are drawn again, and count in the new phase."""
    note: Text | None = None
    """Why, for the audit trail."""


class PhaseStatus(ReplyBody):
    number: int
    id: str
    """Use it in place of the experiment's id to read this phase. The current phase has the
    experiment's own."""
    started_at: datetime
    ended_at: datetime | None
    """When the next phase began."""
    first_round: int
    arms: list[str]
    """Those that it compares."""
    delta: float
    redraw: bool
    author: str | None
    note: str | None
    decision: Decision


class Phases(ReplyBody):
    items: list[PhaseStatus]
    """Oldest first."""
