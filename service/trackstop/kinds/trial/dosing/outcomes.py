"""What is known of the patients of one trial, or of many simulated ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trackstop.stats.numerics.arrays import Array, Bundle


@dataclass(frozen=True)
class Outcomes(Bundle):
    """Counts are shaped (runs, doses)."""

    patients: Array
    """Those whose toxicity is known."""
    toxicities: Array
    pending: Array
    joint: Array
    """Those whose response is known too, by toxicity and then by response: (runs, doses, 2, 2)."""
    followed: Array
    """For a timed rule, the share of the window that each pending patient has completed. It is
    shaped (runs, slots), with 0 in a slot that is not used."""
    followed_at: Array
    """Those patients' doses."""
    unfilled: Array
    """The places left empty in each dose's last cohort, if that cohort was cut short. Elimination
    counts them as patients with no toxicity, so that it is judged at the planned size."""
    extra: Array
    """How many patients of each run are backfills that do not use the budget."""

    @classmethod
    def none(cls, runs: int, doses: int) -> Self:
        patients, toxicities, pending, unfilled = np.zeros((4, runs, doses))
        slots = np.zeros((runs, 0))
        joint = np.zeros((runs, doses, 2, 2))
        return cls(
            patients, toxicities, pending, joint, slots, slots.astype(int), unfilled, np.zeros(runs)
        )

    @classmethod
    def at(cls, doses: int, given: Array, toxic: Array, known: Array, followed: Array) -> Self:
        """From arrays shaped (runs, patients). A dose of −1 marks a place that is still empty."""
        runs, waiting = len(given), ~known & (given >= 0)
        cells = np.arange(runs)[:, None] * doses + given
        patients, toxicities, pending = (
            np.bincount(cells[who], minlength=runs * doses).reshape(runs, doses).astype(float)
            for who in (known, known & toxic, waiting)
        )
        slots = np.argsort(~waiting, axis=1, kind="stable")[:, : waiting.sum(axis=1).max()]
        shares = np.take_along_axis(np.clip(followed, 0, 1) * waiting, slots, axis=1)
        where = np.take_along_axis(np.maximum(given, 0), slots, axis=1)
        joint, unfilled = np.zeros((runs, doses, 2, 2)), np.zeros((runs, doses))
        return cls(patients, toxicities, pending, joint, shares, where, unfilled, np.zeros(runs))

    @property
    def enrolled(self) -> Array:
        return self.patients + self.pending

    @property
    def budgeted(self) -> Array:
        """Each run's patients who count toward the budget."""
        return np.asarray(self.enrolled.sum(axis=1) - self.extra)

    @property
    def responses(self) -> Array:
        return self.joint[..., 1].sum(axis=2)

    def plus(self, dose: Array | int, joint: Array) -> Self:
        """With more patients at one dose of each run, by toxicity and response."""
        more = self._marks(dose)[..., None, None] * np.reshape(joint, (-1, 1, 2, 2))
        return replace(
            self,
            patients=self.patients + more.sum(axis=(2, 3)),
            toxicities=self.toxicities + more[:, :, 1].sum(axis=2),
            joint=self.joint + more,
        )

    def known(self) -> Self:
        """Without the pending patients."""
        return replace(self, pending=0 * self.pending, followed=0 * self.followed)

    def spared(self) -> Self:
        """As if every pending patient had finished without a toxicity."""
        return replace(self.known(), patients=self.enrolled)

    def at_best(self, dose: Array, room: Array) -> Self:
        """As if this dose's cohort were filled, and nobody else had a toxicity."""
        spared = self.spared().cut_at(dose, 0 * room)
        return replace(spared, patients=spared.patients + self._marks(dose) * room[:, None])

    def cut_at(self, dose: Array, room: Array) -> Self:
        """With this many places of the last cohort at this dose left empty."""
        return replace(self, unfilled=np.where(self._marks(dose), room[:, None], self.unfilled))

    def at_levels(self, levels: Array) -> Self:
        """Of these doses alone, which become the doses 0, 1, 2 and so on."""
        by_dose = ("patients", "toxicities", "pending", "joint", "unfilled")
        kept = {name: getattr(self, name)[:, levels] for name in by_dose}
        where = np.minimum(np.searchsorted(levels, self.followed_at), len(levels) - 1)
        return replace(self, followed_at=where, **kept)

    def _marks(self, dose: Array | int) -> Array:
        return np.asarray(np.arange(self.patients.shape[1]) == np.reshape(dose, (-1, 1)))


def at_dose(counts: Array, dose: Array) -> Array:
    return counts[np.arange(len(dose)), dose]


def highest(chosen: Array) -> Array:
    """Each run's highest dose among these, or −1."""
    return np.where(chosen, np.arange(chosen.shape[1]), -1).max(axis=1)


def lowest(chosen: Array) -> Array:
    """Each run's lowest dose among these, or −1."""
    return np.where(chosen.any(axis=1), chosen.argmax(axis=1), -1)


def possible_results(size: int, *, responses: bool) -> Iterator[Array]:
    """Each way in which a cohort can end, by toxicity and then by response, the safest first."""
    for toxic in range(size + 1):
        for responded in range(size + 1 if responses else 1):
            for both in range(max(toxic + responded - size, 0), min(toxic, responded) + 1):
                alone = responded - both
                yield np.array([[size - toxic - alone, alone], [toxic - both, both]])
