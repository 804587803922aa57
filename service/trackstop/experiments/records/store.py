"""What one transaction gives the experiments that it touches."""

import math

from trackstop.experiments.records.subjects import Subjects
from trackstop.storage.queries import Queries
from trackstop.storage.transaction import Transaction

FEWEST_IN_A_STEP = 50


class Store:
    def __init__(self, queries: Queries, now: int) -> None:
        self.queries, self.now = queries, now
        self.subjects = Subjects(queries)
        self.allowance: float = math.inf
        """How many more units of a backlog the transaction may close or enrol."""

    def share_of(self, most: int) -> int:
        """The size of an experiment's next step. Each gets a few units, so that none is starved."""
        return int(min(most, max(self.allowance, FEWEST_IN_A_STEP)))

    @property
    def transaction(self) -> Transaction:
        assert isinstance(self.queries, Transaction), "a read changes nothing"
        return self.queries
