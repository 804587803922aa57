"""GrowthBook's hash, version 2, which puts every unit in one of 10,000 buckets."""

import hashlib
import json
import math
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

BUCKETS = 10_000

_OFFSET = 0x811C9DC5
_PRIME = 0x01000193


def bucket(seed: str, unit: str) -> int:
    """The unit's bucket. An SDK divides it by `BUCKETS` and compares that with its ranges."""
    inner = _fnv(_after_seed(seed), _code_units(unit))
    return _fnv(_OFFSET, b"%d" % inner) % BUCKETS


def seed_for(*parts: str | int | float) -> str:
    """A seed that has nothing in common with the seed of any other parts.

    FNV mixes poorly, so seeds that differ in a character, or that run into the unit's name as
    "a1" + "23" and "a12" + "3" do, could give related buckets. These are digests of one length.
    """
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def hashed_text(identifier: object) -> str | None:
    """The text that an SDK hashes for this value of `id`, or None if it would enrol nobody."""
    if isinstance(identifier, str):
        return identifier or None
    if isinstance(identifier, bool) or not isinstance(identifier, int | float):
        return None
    try:
        number = float(identifier)
    except OverflowError:
        return None
    return _as_javascript_prints(number) if number and math.isfinite(number) else None


def _as_javascript_prints(number: float) -> str:
    shortest = Decimal(repr(number)).normalize()
    return format(shortest, "f" if 1e-6 <= abs(number) < 1e21 else "e")


@lru_cache(maxsize=8192)
def _after_seed(seed: str) -> int:
    return _fnv(_OFFSET, _code_units(seed))


def _code_units(text: str) -> Iterable[int]:
    """JavaScript's view of the text, in which a character beyond U+FFFF is two numbers."""
    if text.isascii():
        return text.encode()
    return memoryview(text.encode("utf-16", "surrogatepass")).cast("H")[1:]


def _fnv(state: int, codes: Iterable[int]) -> int:
    for code in codes:
        state = ((state ^ code) * _PRIME) & 0xFFFFFFFF
    return state
