"""What makes two uploads one import: the same bytes, read from the same place in them."""

import hashlib
from collections.abc import Collection, Iterator
from itertools import islice, product
from typing import BinaryIO

from pydantic_core import to_json

from trackstop.transfer.files import Header, Layout, folded

# What the search for an import of release 1.0.0 may cost.
MOST_SPELLINGS = 5000
MOST_BYTES_HASHED = 2**31


def import_id(stream: BinaryIO, header: Header, arms: Collection[int]) -> str:
    """The other options stay out of it: they would only count the same rewards in another way."""
    source = {"arm": min(arms)} if len(arms) == 1 else {"arm_column": header.arm}
    rewards = [header.reward, *header.arm_by_position]
    return _hash(to_json([header.table.sheet, source, rewards]), stream)


def first_release_id(
    stream: BinaryIO, header: Header, layout: Layout, arm: str | None, ids: Collection[str]
) -> str | None:
    """Which of these imports of 1.0.0 took the same rewards from this file, if one did.

    Such an id hashes the options as they were typed, so likely spellings are tried in turn.
    """
    affordable = min(MOST_SPELLINGS, MOST_BYTES_HASHED // (stream.seek(0, 2) + 1))
    spellings = islice(_spellings(header, layout, arm), affordable) if ids else ()
    return next((found for each in spellings if (found := _hash(each, stream)) in ids), None)


def _spellings(header: Header, layout: Layout, arm: str | None) -> Iterator[bytes]:
    """Options that resolve to this header, starting with those nearest to the ones sent."""

    def column(position: int | None, default: str | None = None) -> list[str | None]:
        if position is None:
            return [None]
        name = header.names[position]
        may_omit = default is None or folded(name) == default
        return [name, name.lower(), name.capitalize(), name.upper(), *[None] * may_omit]

    others: dict[str, list[str | None]] = {
        "arm_column": column(header.arm, None if arm else "arm"),
        "arm": [arm, arm and arm.lower(), None],
        "reward_column": column(header.reward, "reward"),
        "count_column": column(header.units),
        "sum_squares_column": column(header.sum_squares)[::4],
        "decimal": [None, ".", ","],
        "sheet": [header.table.sheet, None],
        "encoding": [None, "utf-8"],
        "total_rows": [None, "skip", "count"],
    }
    choices = [enumerate(dict.fromkeys([getattr(layout, k), *v])) for k, v in others.items()]
    for picks in sorted(product(*choices), key=lambda picks: sum(bool(n) for n, _ in picks)):
        options = zip(others, picks, strict=True)
        yield to_json({name: value for name, (_, value) in options if value is not None})


def _hash(prefix: bytes, stream: BinaryIO) -> str:
    digest = hashlib.sha256(prefix)
    stream.seek(0)
    while block := stream.read(1 << 18):
        digest.update(block)
    return f"import-{digest.hexdigest()[:32]}"
