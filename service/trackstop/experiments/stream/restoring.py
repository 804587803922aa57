"""What the windows that were open in a backup have missed by the time that it is restored."""

from trackstop.design.model import Design
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.serving import may_go_on
from trackstop.experiments.experiment.timeouts import lifetime
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.designs import stored_design
from trackstop.experiments.records.store import Store
from trackstop.storage.traffic import inbox, messages
from trackstop.storage.transaction import Transaction


def note_restore(transaction: Transaction, now: int) -> None:
    """Record the loss in each comparison that has a margin, since nothing else is misled by it."""
    store = Store(transaction, messages.last_heard(transaction))
    for key, text in [*inbox.designs_within(transaction, "")]:
        if _has_margin(stored_design(text)):
            _note_gap(Experiment.load(store, key), now - store.now)
            transaction.flush()


def _has_margin(design: Design) -> bool:
    is_comparison = design.run_by == "sequential" and design.goal.compares_arms
    return is_comparison and bool(design.goal.margin or design.guardrails)


def _note_gap(experiment: Experiment, gap: int) -> None:
    """Outcomes come at the pace at which the open windows were enrolled, whatever their delay. So
    a gap loses at most as many units' worth as were enrolled in that long a time."""
    design, progress, ledger = experiment.design, experiment.progress, experiment.ledger
    if design.window is None or not may_go_on(progress):
        return
    age = experiment.store.now - ledger.rounds[0].row.at
    before = dict(progress.unheard)
    for series in range(1 + len(design.metrics)):
        unclosed = ledger.pending + sum(each.count(f"{series}.open") for each in ledger.moments())
        span = min(max(lifetime(design) or 0, lifetime(design, series) or 0), age)
        if (lost := int(unclosed * min(gap / max(span, 1), 1))) > 0:
            progress.unheard[series] = before.get(series, 0) + lost
    if progress.unheard != before:
        progress.looks.changes += 1
        progress.looks.at_time = experiment.store.now
        experiment.save(Effect.STATE)
