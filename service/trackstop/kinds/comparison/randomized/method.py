"""Random assignment, with every outcome added to the round that assigned it."""

from collections import Counter
from collections.abc import Collection
from typing import ClassVar

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Choice, Counted, assignment_required
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.kinds.comparison.allocation.rounds import round_centre, round_line
from trackstop.kinds.comparison.kind import Sequential
from trackstop.kinds.comparison.randomized import prefix
from trackstop.kinds.comparison.randomized.outcomes import RoundOutcomes
from trackstop.stats.covariates.fit import adjusted_rounds
from trackstop.stats.data.dataset import Rounds
from trackstop.stats.numerics.arrays import Array
from trackstop.storage.rows import CorrectionRow


class Randomized(Sequential):
    counts_by_round: ClassVar[bool] = True

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        ledger = self.ledger
        self._outcomes = RoundOutcomes(ledger)
        ledger.accumulators.append(self._outcomes)
        if self.progress.voided is None:
            self.progress.voided = self._count_voids() if self.progress.corrections else {}

    @classmethod
    def check_takes_files(cls) -> None:
        raise InvalidError(
            "import_not_allowed",
            "Under betting, each outcome must belong to the round that assigned it, which a "
            "file does not say. Put a summary for each round instead.",
        )

    def check_summary(self, arms: Collection[int], number: int | None) -> None:
        if number is None:
            detail = "under betting, a summary must name the round that assigned its units"
            raise InvalidError("round_required", detail, "/round")
        if missing := [name for arm, name in enumerate(self.design.names) if arm not in arms]:
            detail = f"under betting, a summary lists every arm, but {missing[0]!r} is missing"
            raise InvalidError("arm_missing", detail, "/arms")

    def check_by_arm(self) -> None:
        super().check_by_arm()
        raise assignment_required("the betting rule")

    def check_new_arm(self) -> None:
        detail = "under betting, an outcome belongs to the arm that was drawn; void it instead"
        raise InvalidError("arm_is_fixed", detail, "/arm")

    def corrected(self, subject: Subject, before: Counted, after: Counted) -> Effect:
        """The bets assume that voids ignore the arm, so they are counted by arm."""
        if before.void != after.void:
            voided = self.progress.voided = self.progress.voided or {}
            voided[subject.arm] = voided.get(subject.arm, 0) + after.void - before.void
            self._check_again()
        return super().corrected(subject, before, after)

    def _count_voids(self) -> dict[int, int]:
        rows = self.ledger.store.queries.rows(CorrectionRow, self.ledger.key)
        last = {row.subject: row for row in rows}
        return dict(Counter(row.arm for row in last.values() if row.void and row.arm is not None))

    def note(self, subject: Subject) -> None:
        progress = self.progress
        if progress.awaited is None and not self.design.window and subject.number > progress.closed:
            progress.awaited = subject.assignment_id

    def prepare(self, effect: Effect) -> Effect:
        if effect and self.progress.awaited is not None:
            prefix.complete_prefix(self.ledger)
            effect = max(effect, Effect.OUTCOMES)
        self._outcomes.save()
        return super().prepare(effect)

    def _rounds(self) -> Rounds:
        book, store, covariate = self.ledger.rounds, self.ledger.store, self.design.covariate
        if covariate is None:
            return book.all(store)
        return adjusted_rounds(covariate, book.all(store), book.pairs(store), *book.lines(store))

    def choose(self, count: int) -> Choice:
        weights = self._weights()
        drawn = self._random().choice(len(weights), count, p=weights)
        return drawn.tolist(), self.ledger.rounds.current.number

    def _weights(self) -> Array:
        return self.ledger.rounds.weights

    def _round_may_end(self, enrolled: int, before: int) -> bool:
        return True

    def _round_line(self) -> tuple[float, ...]:
        design, book, store = self.design, self.ledger.rounds, self.ledger.store
        centre = float(round_centre(book.all(store).totals)[0])
        if design.covariate is None:
            return (centre,)
        slope, pivot = round_line(design, book.pairs(store))
        return centre, float(slope[0]), float(pivot[0])
