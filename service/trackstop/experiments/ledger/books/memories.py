"""The arrays that an adaptive experiment carries from one transaction to the next.

Each is stored as JSON under its name, and only when it has changed. The names are a storage format.
"""

import numpy as np
from pydantic_core import from_json, to_json

from trackstop.experiments.records.store import Store
from trackstop.kinds.comparison.evidence.memory import Memory
from trackstop.stats.numerics.arrays import Array
from trackstop.storage.rows import MemoryRow


class Memories:
    def __init__(self, store: Store, key: int) -> None:
        self._key = key
        self._stored: dict[str, Array] = {
            row.name: np.array(from_json(row.value)) for row in store.queries.rows(MemoryRow, key)
        }

    def get(self, name: str, blank: Array) -> Array:
        stored: Array = self._stored.get(name, blank)
        self._stored[name] = stored.astype(blank.dtype)
        return self._stored[name]

    def memory(self, blank: Memory, prefix: str = "") -> Memory:
        arrays = {name: self.get(prefix + name, value) for name, value in _arrays(blank).items()}
        guards = (self.memory(each, f"guard{n}.") for n, each in enumerate(blank.guards))
        return Memory(**arrays, guards=tuple(guards))

    def put_memory(self, store: Store, memory: Memory, prefix: str = "") -> None:
        self.put(store, **{prefix + name: value for name, value in _arrays(memory).items()})
        for number, guard in enumerate(memory.guards):
            self.put_memory(store, guard, f"guard{number}.")

    def put(self, store: Store, **arrays: Array) -> None:
        for name, array in arrays.items():
            stored = self._stored[name]
            if array is not stored and array.tobytes() != stored.tobytes():
                values = array.astype(int) if array.dtype == bool else array
                store.transaction.add(MemoryRow(self._key, name, to_json(values.tolist()).decode()))
            self._stored[name] = array


def _arrays(memory: Memory) -> dict[str, Array]:
    return {name: value for name, value in vars(memory).items() if name != "guards"}
