"""What a new experiment tells the stream, and what it learns from it."""

import json
import re

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.schemas.clock import SECOND
from trackstop.stats.families.source import EXPOSURE
from trackstop.storage.queries import Queries
from trackstop.storage.traffic import messages
from trackstop.storage.traffic.tables import ListenerRow

EXPOSURES_SEARCHED = 1000


def last_round_in_use(queries: Queries, experiment_id: str) -> int:
    """The highest round that the latest exposures name under this id, or 0.

    SDKs go on drawing from a deleted experiment until they next fetch the flags. One that takes its
    id numbers its rounds from there on, so that it never takes those draws for its own.
    """
    numbers = [0]
    for row in messages.latest_tracked(queries, EXPOSURE, EXPOSURES_SEARCHED):
        properties = json.loads(row.properties or "{}")
        is_own = str(properties.get("experiment_id")) == experiment_id
        # No experiment has had a million rounds, and a longer number would leave no room above it.
        number = re.fullmatch("[0-9]{1,6}", str(properties.get("round")))
        if is_own and number and experiment_id.startswith(row.scope):
            numbers.append(int(number[0]))
    return max(numbers)


def listen(ledger: Ledger) -> None:
    """Tell the stream which events the experiment is made of."""
    design, store = ledger.design, ledger.store
    for event in design.events:
        own = (series for series, family in design.streamed.items() if family.event == event)
        windows = [design.window_of(series) for series in own]
        grace = min(window.grace_seconds for window in windows)
        # No series is gathered for the last time before the reward's window has closed.
        lifetime = max(window.lifetime for window in (*windows, design.window_of(0)))
        reach = lifetime + design.history_seconds
        row = ListenerRow(ledger.key, event, round(grace * SECOND), round(reach * SECOND))
        store.transaction.add(row)
        ledger.progress.glanced[event] = messages.last_number(store.queries)
