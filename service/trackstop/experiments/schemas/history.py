"""An experiment's history, as callers read it."""

from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from trackstop.stats.reply import ReplyBody


class Checkpoint(ReplyBody):
    at: datetime
    event: Literal[
        "look",
        "correction",
        "stop",
        "pause",
        "resume",
        "accept",
        "answer",
        "reopen",
        "serve",
        "disabled",
        "coverage",
        "overrides",
        "clone",
        "phase",
        "erasure",
        "archive",
        "amend",
        "rename",
        "note",
        "hold",
        "release",
    ]
    observations: int
    statistic: float | None
    threshold: float | None
    risk: float | None
    recommendation: str | None
    next_dose: str | None
    summary: str
    author: str | None
    note: str | None
    value: JsonValue = None
    """For a change of a setting, what it became; for a clone, the original's id; for a hold, the
    codes of the warnings; for a phase, what changed, with the last phase's id as `previous`."""
    previous: JsonValue = None


class History(ReplyBody):
    items: list[Checkpoint]
