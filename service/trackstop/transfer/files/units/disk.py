"""Finds equal things among more of them than memory should hold, with a temporary file."""

import heapq
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any, TypeVar

import numpy as np

Record = TypeVar("Record", bound=tuple[Any, ...])

HASHES_AT_ONCE = 1 << 20
RECORDS_AT_ONCE = 50_000
# While the sorted runs are merged, memory holds one page of each.
_PAGE = 50
_MOST_FOUND = 1000


def repeated_hashes(file: IO[bytes]) -> set[int]:
    """Some of the 64-bit numbers that the file holds more than once, if there are any."""
    slices = file.tell() // (8 * HASHES_AT_ONCE) + 1
    for wanted in range(slices):
        file.seek(0)
        held = [np.empty(0, np.int64)]
        while block := file.read(8 * HASHES_AT_ONCE):
            hashes = np.frombuffer(block, np.int64)
            held.append(hashes[hashes % slices == wanted])
            # Hashes spread evenly, so a slice this crowded has repeats already.
            if sum(map(len, held)) > 2 * HASHES_AT_ONCE:
                break
        ordered = np.concatenate(held)
        ordered.sort()
        repeats = ordered[1:][ordered[1:] == ordered[:-1]]
        if len(repeats):
            return set(repeats[:_MOST_FOUND].tolist())
    return set()


def in_order(records: Iterable[Record]) -> Iterator[Record]:
    """A merge sort. Only what is pickled here is unpickled."""
    records = iter(records)
    with tempfile.TemporaryFile() as file:

        def read(position: int, end: int) -> Iterator[Record]:
            while position < end:
                file.seek(position)
                page, position = pickle.load(file), file.tell()
                yield from page

        runs = []
        while run := sorted(islice(records, RECORDS_AT_ONCE)):
            start = file.tell()
            for first in range(0, len(run), _PAGE):
                pickle.dump(run[first : first + _PAGE], file)
            runs.append(read(start, file.tell()))
        yield from heapq.merge(*runs)
