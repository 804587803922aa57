"""ETags. Those of an experiment and of its decision hold its revision, which a write can check."""

import re

from starlette.datastructures import Headers

from trackstop.api.problems import ProblemError
from trackstop.experiments.commands.precondition import Revisions

# A revision has at most 16 digits, so the digest of another answer is never taken for one.
_REVISION = re.compile(r'"[ed]([0-9a-f]{1,16})"')


def of_experiment(revision: int) -> str:
    return f"e{revision:x}"


def of_decision(revision: int) -> str:
    return f"d{revision:x}"


def is_held(headers: Headers, tag: str) -> bool:
    """Whether If-None-Match names this tag, weak or not, or is `*`."""
    return any(f'"{tag}"' in line or line == "*" for line in headers.getlist("if-none-match"))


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


def only_if_absent(headers: Headers) -> bool:
    """Whether the request has If-None-Match: *, which forbids it to replace anything."""
    return headers.getlist("if-none-match") == ["*"]


def refuse_unmet(headers: Headers, *, tagged: bool, creates: bool) -> None:
    """Refuse a replacement or a deletion whose condition its route would otherwise ignore.

    A route is `tagged` if what it changes has an ETag, and `creates` if that need not exist yet.
    """
    if not tagged and required(headers) is not None:
        detail = "Nothing was changed: this has no ETag, so If-Match cannot be met."
        raise ProblemError(412, "precondition_failed", detail)
    if "if-none-match" in headers and not (creates and only_if_absent(headers)):
        detail = (
            "Nothing was changed: a write takes If-None-Match only as *, and only where it can "
            "create what it names, as the PUT of a summary does."
        )
        raise ProblemError(412, "precondition_failed", detail)
