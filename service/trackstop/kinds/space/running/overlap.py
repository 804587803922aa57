"""Refusing a file that holds evaluations which count already, such as a log that has grown."""

from collections.abc import Iterator, Mapping

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.tallies import from_text
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.stats.data.totals import EXACT, Tally
from trackstop.storage.rows import SummaryRow

# Sums with fewer digits than this also agree by chance, so most points must.
FEWEST_SUMS, TELLING_DIGITS, MOST = 3, 6, 0.75


def check_is_new(ledger: Ledger, totals: Mapping[int, Tally]) -> None:
    for source, cure, stored in _stored(ledger):
        if points := _repeated(totals, stored):
            raise ConflictError(
                "points_may_repeat",
                f"At {points:,} points this file has the same count and sum as {source}, so those "
                f"evaluations would count twice. {cure}, or pass repeats=separate if they were "
                "made again and gave the same values.",
            )


def _stored(ledger: Ledger) -> Iterator[tuple[str, str, Mapping[int, Tally]]]:
    queries = ledger.store.queries
    rows = queries.rows(SummaryRow, ledger.key, kind="import")
    voided = queries.corrections(ledger.key, [row.sequence for row in rows])
    for row in rows:
        if row.sequence not in voided:
            yield row.key, "Void that import first, or send only new rows", from_text(row.totals)
    ledger.totals()
    yield "the experiment has", "Send only new rows", dict(enumerate(ledger.tallies))


def _repeated(new: Mapping[int, Tally], old: Mapping[int, Tally]) -> int:
    """How many points have equal totals in both, or 0 if chance could explain them."""
    pairs = [(tally, old[arm]) for arm, tally in new.items() if arm in old and old[arm].size]
    pairs = [(mine, theirs) for mine, theirs in pairs if mine.total or theirs.total]
    equal = [mine.total for mine, theirs in pairs if mine[:2] == theirs[:2]]
    sums = set(equal)
    if len(equal) < MOST * len(pairs):
        sums = {s for s in sums if len(s.normalize(EXACT).as_tuple().digits) >= TELLING_DIGITS}
    return len(equal) if len(sums) >= FEWEST_SUMS else 0
