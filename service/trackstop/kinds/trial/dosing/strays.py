"""Toxicities at a dose where the trial did not stand: in a backfill, or after a dosing error.

A rule that looks at one dose at a time has never been applied to them, and would walk into their
dose. So the trial leaves that dose as if it had been there: one cohort is treated below it, and
after that the rule may return to it as to any other.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import Protocol, Step


class Strays(NamedTuple):
    doses: frozenset[int] = frozenset()
    """Those with such a toxicity since their own last cohort."""
    heeded: frozenset[int] = frozenset()
    """Those among them that have kept a cohort away already."""
    avoided: frozenset[int] = frozenset()
    """Those that keep the next cohort away."""

    def plus(self, doses: Iterable[int]) -> "Strays":
        more = frozenset(doses)
        return Strays(self.doses | more, self.heeded - more)

    def after_cohort(self, dose: int) -> "Strays":
        return Strays(self.doses - {dose}, (self.heeded | self.avoided) - {dose})

    def applied(
        self, protocol: Protocol, data: Outcomes, step: Step, open_doses: Collection[int]
    ) -> tuple[Step, "Strays"]:
        """The step, moved down past each of these doses whose outcomes call for leaving it."""
        wanted, unheeded = int(step.dose[0]), self.doses - self.heeded
        if wanted in unheeded:
            alarming, futile = protocol.alarming(data)[0], protocol.futile(data)[0]
            barred = frozenset(dose for dose in unheeded if 0 < dose <= wanted and alarming[dose])
            lower = (dose for dose in open_doses if dose <= wanted)
            allowed = [dose for dose in lower if not (dose in barred or futile[dose])]
            if allowed:
                avoided = frozenset(dose for dose in barred if dose > allowed[-1])
                return step._replace(dose=np.array(allowed[-1:])), self._replace(avoided=avoided)
        return step, self._replace(avoided=frozenset())
