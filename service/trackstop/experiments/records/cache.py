"""A cache that is bounded by bytes, and that threads may share."""

import threading
from operator import itemgetter
from typing import Generic, TypeVar

from cachetools import LRUCache

Key = TypeVar("Key")
Value = TypeVar("Value")


class Cache(Generic[Key, Value]):
    """The least recently used go first. The last one put always stays, however large."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._lock = capacity, threading.Lock()
        self._entries: LRUCache[Key, tuple[Value, int]] = LRUCache(capacity, itemgetter(1))

    @property
    def size(self) -> int:
        return int(self._entries.currsize)

    def get(self, key: Key) -> Value | None:
        with self._lock:
            return self._entries.get(key, (None, 0))[0]

    def pop(self, key: Key) -> Value | None:
        with self._lock:
            return self._entries.pop(key, (None, 0))[0]

    def put(self, key: Key, value: Value, size: int) -> None:
        with self._lock:
            self._entries[key] = value, min(size, self._capacity)


def parsed_size(text: str) -> int:
    """About the bytes that a JSON text and the objects made from it take together."""
    return 2 * text.__sizeof__() + 100 * text.count(",") + 300 * sum(map(text.count, "{["))
