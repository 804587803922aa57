"""Telling the stream which events a new experiment is made of."""

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.schemas.clock import SECOND
from trackstop.storage.traffic import messages
from trackstop.storage.traffic.tables import ListenerRow


def listen(ledger: Ledger) -> None:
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
