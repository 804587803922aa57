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

    @classmethod
    def none(cls, runs: int, doses: int) -> Self:
        patients, toxicities, pending = np.zeros((3, runs, doses))
        slots = np.zeros((runs, 0))
        joint = np.zeros((runs, doses, 2, 2))
        return cls(patients, toxicities, pending, joint, slots, slots.astype(int))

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
        return cls(patients, toxicities, pending, np.zeros((runs, doses, 2, 2)), shares, where)

    @property
    def enrolled(self) -> Array:
        return self.patients + self.pending

    @property
    def responses(self) -> Array:
        return self.joint[..., 1].sum(axis=2)

    def plus(self, dose: Array | int, joint: Array) -> Self:
        """With more patients at one dose of each run, by toxicity and response."""
        here = np.arange(self.patients.shape[1]) == np.reshape(dose, (-1, 1))
        more = here[..., None, None] * np.reshape(joint, (-1, 1, 2, 2))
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
