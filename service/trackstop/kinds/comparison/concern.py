"""What a caller is told about an open question or a failed check."""

from typing import Any, NamedTuple

from trackstop.stats.data.doubts import Doubt


class Answer(NamedTuple):
    """One way to settle a warning."""

    label: str
    patch: dict[str, Any]
    """The body of the `PATCH` request that gives this answer."""


class Concern(NamedTuple):
    doubt: Doubt
    cause: str
    """What the data show, as a sentence without its full stop."""
    cure: str
    answers: tuple[Answer, ...] = ()
    acceptance: str | None = None
    """The label of `accept` as an answer, where a caller can know that it is the right one."""
