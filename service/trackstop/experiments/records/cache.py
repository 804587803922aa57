"""A cache that is bounded by bytes, and that threads may share."""

import threading
from collections import OrderedDict
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Cache(Generic[Key, Value]):
    """The least recently used go first. The last one put always stays, however large."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.size = capacity, 0
        self._entries: OrderedDict[Key, tuple[Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Key) -> Value | None:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def pop(self, key: Key) -> Value | None:
        with self._lock:
            value, size = self._entries.pop(key, (None, 0))
            self.size -= size
            return value

    def put(self, key: Key, value: Value, size: int) -> None:
        with self._lock:
            self.size += size - self._entries.pop(key, (None, 0))[1]
            self._entries[key] = value, size
            while self.size > self.capacity and len(self._entries) > 1:
                self.size -= self._entries.popitem(last=False)[1][1]


def parsed_size(text: str) -> int:
    """About the bytes that a JSON text and the objects made from it take together."""
    return 2 * text.__sizeof__() + 100 * text.count(",") + 300 * sum(map(text.count, "{["))
