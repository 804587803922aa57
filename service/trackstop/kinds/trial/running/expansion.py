"""An expansion: more patients at one dose, or randomised among several, after the escalation."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice

import numpy as np

from trackstop.kinds.trial.dosing.cohorts import Patient
from trackstop.kinds.trial.dosing.estimates import is_too_toxic
from trackstop.kinds.trial.dosing.protocol import Ending
from trackstop.kinds.trial.running.doses import Doses
from trackstop.kinds.trial.running.events import detail_of
from trackstop.stats.numerics.arrays import Array
from trackstop.storage.rows import TrialEventRow

# A block holds each of the stage's doses this many times.
TIMES_IN_BLOCK = 2


class Expansion:
    """Doses are levels. `ceiling` is the lowest dose that was ruled out before this stage."""

    def __init__(
        self, row: TrialEventRow, doses: Doses, patients: Sequence[Patient], ceiling: int
    ) -> None:
        plan = detail_of(row)
        self.row, self.cohort, self.patients = row, row.cohort or 0, patients
        self.size: int = plan["patients"]
        self.strata: list[str] = plan["strata"]
        self.rule: dict[str, float] = plan["toxicity_stop"]
        self.doses = sorted(map(doses.level_of, plan["arms"]))
        self.failed = [dose for dose in range(len(doses.names)) if self._has_failed(dose)]
        self.ceiling = min([ceiling, *self.failed])
        self.open = [
            dose for dose in self.doses if dose < self.ceiling and not doses.is_closed(dose)
        ]
        self.awaited = sum(patient.toxicity is None for patient in patients)

    def toxicities(self, dose: int) -> tuple[int, int]:
        """The toxicities at a dose, and the patients whose toxicity is known."""
        return _counted(each.toxicity for each in self.patients if each.given == dose)

    def responses(self, dose: int) -> tuple[int, int]:
        return _counted(each.response for each in self.patients if each.given == dose)

    def _crosses(self, toxicities: Array, patients: Array) -> bool:
        limit, cutoff, fewest = (
            self.rule[name] for name in ("limit", "confidence", "min_patients")
        )
        return bool(is_too_toxic(limit, cutoff, toxicities, patients, int(fewest)).any())

    def _has_failed(self, dose: int) -> bool:
        """The rule is applied after each patient in turn, so later ones cannot undo a failure.

        A pending patient counts as free of toxicity here, so no outcome can undo it either.
        """
        outcomes = [each.toxicity or 0 for each in self.patients if each.given == dose]
        return bool(outcomes) and self._crosses(np.cumsum(outcomes), 1 + np.arange(len(outcomes)))

    @property
    def in_doubt(self) -> list[int]:
        """The open doses that would fail on their known outcomes alone."""
        return [dose for dose in self.open if self._crosses(*np.array(self.toxicities(dose)))]

    @property
    def places(self) -> int:
        return max(self.size - len(self.patients), 0) if self.open and not self.in_doubt else 0

    @property
    def ending(self) -> Ending | None:
        if not self.open:
            return "no_safe_dose"
        return "budget" if len(self.patients) >= self.size and not self.awaited else None

    @property
    def selection(self) -> int | None:
        """The open dose with the highest response rate, and the lowest one on a tie."""

        def response_rate(dose: int) -> float:
            responded, assessed = self.responses(dose)
            return responded / max(assessed, 1)

        doubted = min(self.in_doubt, default=self.ceiling)
        tried = [dose for dose in self.open if dose < doubted and self.toxicities(dose)[1]]
        return max(tried, key=response_rate, default=None)

    def draw(self, seed: int, stratum: str | None, drawn: Iterable[int], wanted: int) -> list[int]:
        """The next open doses in a stratum's list, which has already given the doses `drawn`."""
        listed = self._blocks(seed, 0 if stratum is None else self.strata.index(stratum))
        for dose in filter(self.doses.__contains__, drawn):
            while next(listed) != dose:
                pass
        return list(islice((dose for dose in listed if dose in self.open), wanted))

    def _blocks(self, seed: int, stratum: int) -> Iterator[int]:
        random = np.random.default_rng([seed, self.row.sequence, stratum])
        for _ in count():
            yield from random.permutation(self.doses * TIMES_IN_BLOCK).tolist()


def _counted(outcomes: Iterable[float | None]) -> tuple[int, int]:
    known = [each for each in outcomes if each is not None]
    return int(sum(known)), len(known)
