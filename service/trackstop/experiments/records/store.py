"""What one transaction gives the experiments that it touches."""

from trackstop.experiments.records.subjects import Subjects
from trackstop.storage.queries import Queries
from trackstop.storage.transaction import Transaction


class Store:
    def __init__(self, queries: Queries, now: int) -> None:
        self.queries, self.now = queries, now
        self.subjects = Subjects(queries)

    @property
    def transaction(self) -> Transaction:
        assert isinstance(self.queries, Transaction), "a read changes nothing"
        return self.queries
