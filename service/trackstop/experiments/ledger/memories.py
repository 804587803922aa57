"""Arrays that a kind carries from one transaction to the next.

Each is stored as JSON under its name, and only when it has changed. The names are a storage format.
"""

import numpy as np
from pydantic_core import from_json, to_json

from trackstop.experiments.records.store import Store
from trackstop.stats.numerics.arrays import Array
from trackstop.storage.rows import MemoryRow


class Memories:
    def __init__(self, key: int) -> None:
        self._key = key
        self._known: dict[str, Array] = {}

    def get(self, store: Store, name: str, blank: Array) -> Array:
        if name not in self._known:
            rows = store.queries.rows(MemoryRow, self._key, name=name)
            self._known[name] = np.array(from_json(rows[0].value), blank.dtype) if rows else blank
        return self._known[name]

    def put(self, store: Store, **arrays: Array) -> None:
        for name, array in arrays.items():
            known = self._known.get(name)
            if array is not known and (known is None or array.tobytes() != known.tobytes()):
                # A key may be given once between flushes, and this one may be given again.
                store.transaction.flush()
                store.transaction.add(MemoryRow(self._key, name, to_json(array.tolist()).decode()))
            self._known[name] = array
