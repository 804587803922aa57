"""Replacing a summary's or an import's totals in the table."""

from typing import Any

from pydantic_core import to_json

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.summaries import Revision
from trackstop.stats.data.table import Source
from trackstop.storage.rows import PeriodRow


def revise(ledger: Ledger, revision: Revision) -> None:
    cells, latest, now = ledger.cells, revision.latest, ledger.store.now
    split = to_json(latest.detail.split).decode() if latest.detail.split else None
    about: dict[str, Any] = {
        "round": latest.round,
        "key": latest.key,
        "final": latest.detail.final,
        "split": split,
    }
    for start, by_arm, by_segment in revision.increments:
        for (arm, segment), moments in by_segment.items():
            cells.add_to_segment((start, arm, segment), moments)
        if (by_arm or by_segment) and start not in cells.periods:
            cells.describe(PeriodRow(ledger.key, start, Source.TOTALS, 0)._replace(**about))
        for arm, moments in by_arm.items():
            cell, more = cells.add((start, arm), moments), moments.count(f"{REWARD}.count")
            ledger.observations += more
            if start == latest.sequence:
                cell.saw(now, now)
                ledger.take_as_answers((start, arm), more)
            else:
                ledger.withdraw_answers((start, arm))
    if revision.is_redescribed:
        for period in [each for each in cells.periods.values() if each.key == latest.key]:
            cells.describe(period._replace(**about))
    if ledger.progress.pilot is not None:
        ledger.progress.pilot.interrupt()
