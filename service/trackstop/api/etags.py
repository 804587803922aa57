"""ETags. Those of an experiment and of its decision hold its revision, which a write can check."""

import re

from starlette.datastructures import Headers

from trackstop.experiments.commands.precondition import Revisions

# A revision has at most 16 digits, so the digest of another answer is never taken for one.
_REVISION = re.compile(r'"[ed]([0-9a-f]{1,16})"')


def of_experiment(revision: int) -> str:
    return f"e{revision:x}"


def required(headers: Headers) -> list[str] | None:
    """The tags in If-Match, as they were sent. None if any will do."""
    lines = headers.getlist("if-match")
    tags = [tag.strip() for line in lines for tag in line.split(",")]
    return None if tags in ([], ["*"]) else tags


def revisions(headers: Headers) -> Revisions:
    """A tag that is weak, malformed or another answer's matches no revision."""
    if (tags := required(headers)) is None:
        return None
    return frozenset(int(found[1], 16) for found in map(_REVISION.fullmatch, tags) if found)
