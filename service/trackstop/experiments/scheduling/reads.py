"""Reading the database from a worker process."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from trackstop.experiments.records.store import Store
from trackstop.storage.database import Database

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Reading:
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
        """One snapshot. An idle worker holds no connection."""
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
    """It is kept for the statements that it has compiled."""
    return Database(location, read_only=True, version=version)
