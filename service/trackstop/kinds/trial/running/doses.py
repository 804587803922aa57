"""A trial's list of doses, as its amendments have left it.

Records name a dose by its arm, a position that never changes: an added dose takes the next free
one. The rules name it by its level, its position from the lowest dose up.
"""

from dataclasses import replace

from trackstop.design.model import Design
from trackstop.kinds.trial.dosing.ladder import Ladder


class Doses:
    def __init__(self, planned: Design) -> None:
        self.protocol = planned.protocol
        self.names = list(planned.names)
        """By level."""
        self.arms = list(range(len(self.names)))
        """Each level's arm."""
        self.levels = list(self.arms)
        """Each arm's level."""
        self.earlier: list[Ladder] = []

    def level_of(self, name: str) -> int:
        return self.names.index(name)

    def name_at(self, level: int | None) -> str | None:
        return None if level is None else self.names[level]

    def is_closed(self, level: int) -> bool:
        cap = self.protocol.cap
        return level in self.protocol.retired or (cap is not None and level >= cap)

    @property
    def lowest_open_arm(self) -> int:
        return next(arm for n, arm in enumerate(self.arms) if n not in self.protocol.retired)

    def add(self, name: str, after: str | None, first_cohort: int) -> None:
        level = 0 if after is None else self.level_of(after) + 1
        self._keep_ladder(first_cohort)
        self.earlier = [ladder.with_dose(level) for ladder in self.earlier]
        self.protocol = self.protocol.with_dose(level)
        self.names.insert(level, name)
        self.arms.insert(level, len(self.arms))
        self.levels = sorted(range(len(self.arms)), key=self.arms.__getitem__)

    def close(self, name: str, first_cohort: int, *, with_higher: bool) -> None:
        self._keep_ladder(first_cohort)
        level, protocol = self.level_of(name), self.protocol
        if with_higher:
            self.protocol = replace(protocol, cap=level)
        else:
            self.protocol = replace(protocol, retired=protocol.retired | {level})

    def set_budget(self, patients: int) -> None:
        self.protocol = replace(self.protocol, max_patients=patients)

    def _keep_ladder(self, until: int) -> None:
        self.earlier.append(Ladder.whole(self.protocol)._replace(until=until))
