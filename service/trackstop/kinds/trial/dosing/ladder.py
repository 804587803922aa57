"""The list of doses as it stood at some time, for judging the decisions that were made then.

Positions are always those of today's list. A ladder hides the doses that were added later.
"""

from typing import NamedTuple

import numpy as np

from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import Protocol, Step
from trackstop.stats.numerics.arrays import Array


class Ladder(NamedTuple):
    protocol: Protocol
    levels: tuple[int, ...]
    """Today's position of each of the protocol's doses, and then today's number of doses."""
    until: float = np.inf
    """It governs the cohorts whose numbers are below this."""

    @classmethod
    def whole(cls, protocol: Protocol) -> "Ladder":
        return cls(protocol, tuple(range(protocol.doses + 1)))

    def with_dose(self, level: int) -> "Ladder":
        """The same ladder, after today's list has gained a dose at this position."""
        return self._replace(levels=tuple(each + (each >= level) for each in self.levels))

    @property
    def ceiling(self) -> int:
        """Before any dose is eliminated."""
        return self.levels[-1 if self.protocol.cap is None else self.protocol.cap]

    @property
    def start(self) -> int:
        top = self.levels.index(self.ceiling) - 1
        return self.levels[max(min(self.protocol.start, top), 0)]

    @property
    def open_doses(self) -> list[int]:
        return [each for n, each in enumerate(self.levels[:-1]) if n not in self.protocol.retired]

    def step(self, data: Outcomes, dose: int, ceiling: int, latest: float) -> Step:
        seen, levels = self.protocol.counted(self._own(data)), np.array(self.levels)
        step = self.protocol.step(seen, self._at(dose), self._at(ceiling), np.array([latest]))
        return step._replace(dose=levels[step.dose], ceiling=levels[step.ceiling])

    def without_skipping(self, data: Outcomes, step: Step) -> Step:
        """The step, unless nobody has had its dose or the one below, as after a clinician's jump.

        The trial then goes on from the highest lower dose that was tried, or else starts again.
        """
        wanted, tried = int(step.dose[0]), data.enrolled[0] > 0
        lower = [dose for dose in self.levels if dose < wanted]
        if wanted <= self.start or tried[wanted] or tried[lower[-1]]:
            return step
        last = max((dose for dose in lower if tried[dose]), default=None)
        if last is None:
            dose = next((dose for dose in self.open_doses if dose >= self.start), wanted)
        else:
            dose = int(self.step(data, last, int(step.ceiling[0]), 0).dose[0])
        return step._replace(dose=np.array([min(dose, wanted)]))

    def lowered(self, data: Outcomes, dose: int, ceiling: int) -> int:
        own = self.protocol.lowered(self._at(ceiling), self._own(data), self._at(dose))
        return self.levels[int(own[0])]

    def cuts(self, data: Outcomes, dose: int, ceiling: int, latest: float, room: int) -> bool:
        cohort = np.array([latest]), np.array([room])
        return bool(
            self.protocol.cuts(self._own(data), self._at(dose), self._at(ceiling), *cohort)[0]
        )

    def _own(self, data: Outcomes) -> Outcomes:
        is_whole = self.protocol.doses == self.levels[-1]
        return data if is_whole else data.at_levels(np.array(self.levels[:-1]))

    def _at(self, level: int) -> Array:
        return np.searchsorted(self.levels, [level])
