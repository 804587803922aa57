"""Reading the database from a worker process."""

import time
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel

from trackstop.experiments.records.store import Store
from trackstop.storage.database import Database

Answer = TypeVar("Answer")

LONGEST_IN_A_THREAD = 0.025
REMEMBERED_SECONDS, MOST_REMEMBERED = 60, 10_000


@dataclass(frozen=True)
class ReadAccess:
    """All that another process needs in order to read as the server would."""

    location: str
    version: str | None
    now: int
    prefix: str = ""

    def answer(self, query: Callable[[Store], Answer]) -> Answer:
        with self._store() as store:
            return query(store)

    def pieces(self, query: Callable[[Store], Generator[bytes, None, None]]) -> Iterator[bytes]:
        with self._store() as store, closing(query(store)) as pieces:
            yield from pieces

    @contextmanager
    def _store(self) -> Iterator[Store]:
        """A store on one snapshot. It is closed afterwards, so an idle worker has no connection."""
        with closing(_database(self.location, self.version)) as database:  # noqa: SIM117
            with database.snapshot() as queries:
                queries.prefix = self.prefix
                yield Store(queries, self.now)


def with_arguments(
    query: Callable[..., Answer], args: tuple[Any, ...], kwargs: dict[str, Any], store: Store
) -> Answer:
    """Unlike a closure, a `partial` of this can be pickled."""
    return query(store, *args, **kwargs)


@lru_cache(maxsize=1)
def _database(location: str, version: str | None) -> Database:
    """The worker's handle on the database, which is cached to keep its compiled statements."""
    return Database(location, read_only=True, version=version)


class Costly:
    """The reads that have lately been too slow for a thread of the server.

    A thread that computes holds the interpreter's lock, and every request then waits for it at each
    step. Many reads are quick for most experiments and slow for the largest, so they are told apart
    by what they last cost. That decides only where a read runs, and never what it answers.
    """

    def __init__(self) -> None:
        self._until: dict[Hashable, float] = {}

    def __contains__(self, read: Hashable) -> bool:
        return self._until.get(read, 0) > time.monotonic()

    def note(self, read: Hashable, seconds: float) -> None:
        if seconds > LONGEST_IN_A_THREAD:
            self._until.pop(read, None)
            self._until[read] = time.monotonic() + REMEMBERED_SECONDS
            if len(self._until) > MOST_REMEMBERED:
                del self._until[next(iter(self._until))]


def with_cost(store: Store, query: Callable[[Store], Answer]) -> tuple[Answer, float]:
    """The answer, and the seconds of a processor that it took."""
    started = time.thread_time()
    return query(store), time.thread_time() - started


def as_json(store: Store, query: Callable[[Store], BaseModel]) -> str:
    return query(store).model_dump_json()
