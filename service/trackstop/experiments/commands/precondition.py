"""A write that is made only if the experiment is still as the caller read it."""

from typing import TypeAlias

from trackstop.experiments.schemas.errors import RequestError

Revisions: TypeAlias = frozenset[int] | None
"""The revisions that the caller expects. None accepts any."""


class StaleError(RequestError):
    """The experiment has changed since the caller read it."""


def check_revision(expected: Revisions, revision: int) -> None:
    """Call it while the experiment is locked, and before anything else has been applied."""
    if expected is not None and revision not in expected:
        raise StaleError(
            "precondition_failed",
            "Nothing was written: If-Match is not the current ETag of the experiment or of its "
            "decision. Read either again, and send its ETag with the quotes and without W/.",
        )
