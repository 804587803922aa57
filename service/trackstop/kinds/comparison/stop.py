"""What a stop keeps of its evidence, and how a later review withdraws or restores it."""

import numpy as np

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.memories import Memories
from trackstop.experiments.ledger.progress import Stop
from trackstop.kinds.comparison import snapshot
from trackstop.kinds.comparison.review import Review, Support
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.data.table import Table
from trackstop.storage.rows import MemoryRow

_FIGURES = "statistic", "threshold", "risk", "guarantee", "assumes", "period"


def counts_now(experiment: Experiment) -> Stop:
    """The counts that a stop would record now, before its reason is known."""
    ledger, sequence = experiment.ledger, experiment.progress.sequence
    return Stop("budget", ledger.observations, ledger.pending, sequence=sequence)


def is_open_to_a_look(stop: Stop | None) -> bool:
    """Whether a look may still decide: before the stop, or after an answer to a budget stop."""
    return stop is None or (stop.rejudged and stop.reason == "budget")


class StopRecord:
    """The table that a stop saw, and the evidence against which later data are measured."""

    def __init__(self, experiment: Experiment, memories: Memories) -> None:
        self._experiment, self._memories = experiment, memories

    def keep(self, table: Table, support: Support | None) -> None:
        """Only a confident stop has `support`."""
        experiment, transaction = self._experiment, self._experiment.store.transaction
        if support is not None:
            self._store(support)
        text = snapshot.as_text(table, experiment.progress.answers)
        # A row may be given once between flushes, and this transaction may have given it already.
        transaction.flush()
        transaction.add(MemoryRow(experiment.key, snapshot.NAME, text))

    def inherit(self, stop: Stop, review: Review) -> None:
        """Take over a confident stop that an earlier release made, as its data now stand."""
        self._store(review.support)
        stop.excused = review.is_refuted

    def judge(
        self, stop: Stop, review: Review, counts: Stop, *, corrected: bool, pulled: bool = False
    ) -> None:
        """Withdraw or restore a confident stop, from a review of the data that had these `counts`.

        The data are `corrected` if any that the last review saw have changed. The stop is `pulled`
        if an arm of its answer has been disabled.
        """
        finding = self._experiment.progress.finding
        stop.excused &= not corrected
        # Finding that the family does not fit changes what the old data show, as a correction does.
        refits = bool(review.law & ~Doubt.named(notice.code for notice in finding.warnings))
        corrected = corrected or refits
        lost = self._has_lost_support(stop, review, corrected=corrected) or pulled
        if lost or corrected or stop.withdrawn:
            finding.warnings = review.afresh.warnings
        if not lost and (corrected or stop.withdrawn):
            # The stop now rests on other data than it was made on, and says so.
            stop.observations, stop.pending = counts.observations, counts.pending
            stop.sequence, finding.gain = counts.sequence, review.afresh.gain
            if review.passes_afresh:
                self._store(review.support)
                for name in _FIGURES:
                    setattr(finding, name, getattr(review.afresh, name))
            elif refits:
                finding.guarantee = review.afresh.guarantee
        stop.withdrawn, stop.contradicted, stop.rejudged = lost, lost, False

    def _has_lost_support(self, stop: Stop, review: Review, *, corrected: bool) -> bool:
        """It also stores the evidence as it now stands."""
        earlier, level = self._stored(), -np.log(self._experiment.design.delta)
        support = earlier.after(review.support, corrected=corrected) if earlier else review.support
        self._store(support)
        # With no earlier evidence to compare, any correction may have weakened the stop.
        has_fallen = corrected and (earlier is None or earlier.falls_to(support, level))
        must_pass_afresh = (
            stop.withdrawn or stop.rejudged or has_fallen or support.is_weakened(level)
        )
        return (
            support.has_collapsed
            or (review.is_refuted and not stop.excused)
            or (must_pass_afresh and not review.passes_afresh)
        )

    def _stored(self) -> Support | None:
        """None for a stop whose evidence was never measured."""
        store, blank = self._experiment.store, np.zeros(0)
        names = Support.__dataclass_fields__
        found = [self._memories.get(store, f"support.{name}", blank) for name in names]
        return Support(*found) if len(found[0]) else None

    def _store(self, support: Support) -> None:
        arrays = {f"support.{name}": each for name, each in vars(support).items()}
        self._memories.put(self._experiment.store, **arrays)
