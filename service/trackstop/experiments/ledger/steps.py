"""Going through an experiment's assignments in order, a bounded step in each transaction."""

from collections.abc import Iterator

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.subject import Subject


def one_step(ledger: Ledger, after: int, limit: int) -> Iterator[Subject]:
    """The next assignments, read in growing pieces because usually only a few are needed.

    If the limit is reached, the experiment is left due, so that the next transaction goes on.
    """
    size = 32
    while limit:
        size = min(size, limit)
        subjects = ledger.store.subjects.after(ledger.key, after, size)
        yield from subjects
        if len(subjects) < size:
            return
        after, limit, size = subjects[-1].number, limit - size, 4 * size
    ledger.progress.due_at = ledger.store.now
