"""Reads the Idempotency-Key header."""

import re

from starlette.datastructures import Headers

from trackstop.api.problems import ProblemError

LONGEST_IDEMPOTENCY_KEY = 256
# The IETF's draft writes the key as a quoted string, in which a backslash escapes " and itself.
_QUOTED = re.compile(r'"((?:[^"\\]|\\["\\])*)"')


def idempotency_key(headers: Headers) -> str | None:
    """The key, which is the same whether it was sent bare or in quotes."""
    keys = {_unquoted(line) for line in headers.getlist("idempotency-key")}
    if not keys:
        return None
    key = keys.pop()
    # Headers arrive decoded as Latin-1, but a key beyond ASCII is usually sent as UTF-8.
    length = len(key.encode("latin-1").decode(errors="replace"))
    if keys or not 0 < length <= LONGEST_IDEMPOTENCY_KEY:
        detail = f"Send one Idempotency-Key, of 1 to {LONGEST_IDEMPOTENCY_KEY} characters."
        raise ProblemError(422, "invalid_idempotency_key", detail)
    return key


def _unquoted(value: str) -> str:
    quoted = _QUOTED.fullmatch(value)
    return re.sub(r"\\(.)", r"\1", quoted[1]) if quoted else value
