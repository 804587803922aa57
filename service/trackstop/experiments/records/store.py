"""What one transaction gives the experiments that it touches."""

from collections.abc import Collection
from functools import cached_property

from trackstop.experiments.records.subjects import Subjects
from trackstop.storage.queries import Queries
from trackstop.storage.traffic import people
from trackstop.storage.transaction import Transaction


class Store:
    def __init__(self, queries: Queries, now: int) -> None:
        self.queries, self.now = queries, now
        self.subjects = Subjects(queries)

    def excluded(self, units: Collection[str], experiment_id: str) -> set[str]:
        """Those of these ids that are excluded from an experiment."""
        has_any = units and self._has_exclusions
        return people.excluded(self.queries, units, experiment_id) if has_any else set()

    @cached_property
    def _has_exclusions(self) -> bool:
        return people.has_exclusions(self.queries)

    @property
    def transaction(self) -> Transaction:
        assert isinstance(self.queries, Transaction), "a read changes nothing"
        return self.queries
