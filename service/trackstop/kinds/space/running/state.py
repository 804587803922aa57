"""The latest fit, with the data that it saw. These field names are a storage format."""

from typing import Self

from pydantic import BaseModel

from trackstop.experiments.records.store import Store
from trackstop.kinds.space.surrogate.fit import Fit
from trackstop.storage.rows import MemoryRow

NAME = "fit"


class Seen(BaseModel):
    """An experiment at the commit from which a fit was made."""

    experiment: int = 0
    at: int = 0
    sequence: int = 0
    pending: int = 0
    corrections: int = 0
    accepted: list[str] = []
    stopped: bool = False
    ripe: bool = False


class State(BaseModel):
    fit: Fit = Fit()
    seen: Seen = Seen()
    corrections_at_stop: int = 0
    doubted_at_stop: bool = False
    """Whether the stop needed a warning to be accepted."""

    @classmethod
    def load(cls, store: Store, key: int) -> Self | None:
        rows = store.queries.rows(MemoryRow, key, name=NAME)
        return cls.model_validate_json(rows[0].value) if rows else None

    def save(self, store: Store, key: int) -> None:
        store.transaction.add(MemoryRow(key, NAME, self.model_dump_json()))
