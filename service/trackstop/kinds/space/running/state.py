"""The latest fit, with the data that it saw. These field names are a storage format."""

from typing import Any, Self

from pydantic import BaseModel

from trackstop.experiments.ledger.progress import Mark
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
    answers: dict[str, Any] = {}
    expired: Mark = (0, 0)
    stopped: bool = False
    assumes: list[str] = []


class State(BaseModel):
    fit: Fit = Fit()
    seen: Seen = Seen()
    planned_at: int = 0
    """The last record before the fit's plan came into use."""
    corrections_at_stop: int = 0
    tried_at_stop: int | None = None
    """How many points had an outcome."""
    proven_at_stop: bool = True
    doubted_at_stop: bool = False
    """Whether the stop needed a warning to be accepted."""

    @classmethod
    def load(cls, store: Store, key: int) -> Self | None:
        rows = store.queries.rows(MemoryRow, key, name=NAME)
        return cls.model_validate_json(rows[0].value) if rows else None

    def save(self, store: Store, key: int) -> None:
        store.transaction.add(MemoryRow(key, NAME, self.model_dump_json()))
