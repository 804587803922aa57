"""What makes two uploads one import: the same bytes, read from the same place in them."""

import hashlib
from collections.abc import Collection
from typing import BinaryIO

from pydantic_core import to_json

from trackstop.transfer.files import Header


def import_id(stream: BinaryIO, header: Header, arms: Collection[int]) -> str:
    """A hash of the bytes, the sheet and the columns of arms and rewards. No other option changes
    it, since that would let the same rewards count twice."""
    source = {"arm": min(arms)} if len(arms) == 1 else {"arm_column": header.arm}
    rewards = [header.reward, *header.arm_by_position]
    return _hash(to_json([header.table.sheet, source, rewards]), stream)


def _hash(prefix: bytes, stream: BinaryIO) -> str:
    digest = hashlib.sha256(prefix)
    stream.seek(0)
    while block := stream.read(1 << 18):
        digest.update(block)
    return f"import-{digest.hexdigest()[:32]}"
