"""Where a trial stands, replayed from its patients in order.

The rules are applied after each cohort, and what they eliminate stays eliminated. A backfill
cohort adds its outcomes, but the decision is still taken from the dose of the cohort before it.
The last cohort may be open: it takes more patients only while the rules, on all that is known,
would not leave its dose downward.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from trackstop.kinds.trial.dosing.cohorts import Course, Group, Register
from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import ENDINGS, Ending, Protocol, Step
from trackstop.kinds.trial.dosing.strays import Strays


class Cohort(NamedTuple):
    number: int
    dose: int
    patients: int
    toxicities: int
    pending: int
    responses: int | None
    backfill: bool
    next_dose: int | None
    """What the rules decided after it; None while it is open, or if they gave no dose."""


class Deviation(NamedTuple):
    cohort: int
    given: int
    allowed: int | Literal["none", "wait", "lower"]
    """What the protocol called for: a dose, the end of the trial, more outcomes first or, for a
    backfill, a dose that has been reached and is not eliminated."""


@dataclass
class Standing:
    data: Outcomes
    ceiling: int
    dose: int
    """The next patient's dose, if there are places."""
    cohort: int = 1
    """The next patient's cohort."""
    places: int = 0
    """How many patients may be enrolled now."""
    current: int | None = None
    """The dose of the last cohort that was not a backfill."""
    step: Step | None = None
    """The decision from there, once one is due."""
    open: int | None = None
    """That cohort's number, while it is short of its size and has not been closed."""
    leaving: bool = False
    """Whether the rules give nobody else that cohort's dose."""
    too_high: set[int] = field(default_factory=set)
    """The cohorts whose dose the rules gave, and on what is now known would not."""
    strays: Strays = field(default_factory=Strays)
    awaited: int = 0
    ending: Ending | None = None
    closing: Ending | None = None
    """How the trial is set to end, when its follow-up does."""
    cohorts: list[Cohort] = field(default_factory=list)
    deviations: list[Deviation] = field(default_factory=list)

    def selection(self, protocol: Protocol) -> int | None:
        if self.step is not None and self.step.selects_nothing[0]:
            return None
        data = self.data if protocol.window else self.data.known()
        dose = int(protocol.select(data, np.array([self.ceiling]))[0])
        return None if dose < 0 else dose

    def selection_ceiling(self, protocol: Protocol) -> int:
        """For choosing a dose, the outcomes of an unfinished cohort eliminate too."""
        data = self.data if protocol.window else self.data.known()
        return int(protocol.lowered(np.array([self.ceiling]), data)[0])


class _Lead(NamedTuple):
    """The latest cohort that is no backfill, and how things stood before it."""

    group: Group
    position: int
    size: int
    ceiling: int
    called_for: int


def replay(protocol: Protocol, course: Course) -> Standing:
    return _Replay(protocol, course).run()


class _Replay:
    def __init__(self, protocol: Protocol, course: Course) -> None:
        self.protocol, self.course, self.register = protocol, course, Register(protocol, course)
        self.timed = protocol.window is not None
        self.standing = Standing(Outcomes.none(1, protocol.doses), protocol.doses, protocol.start)
        self.lead: _Lead | None = None

    def run(self) -> Standing:
        standing, groups = self.standing, self.register.groups
        for group, following in zip(groups, [*groups[1:], None], strict=False):
            self._take(group, following)
        standing.awaited = self.register.awaited(len(self.register.patients))
        standing.cohort = 1 + max([0, *self.course.closed, *(group.number for group in groups)])
        left = max(self.protocol.max_patients - len(self.register.patients), 0)
        if self.lead is not None and standing.awaited and self._would_leave(self.lead):
            standing.too_high.add(self.lead.group.number)
        if self.course.converged or not self._keep_open(left):
            self._start_next(left)
        if standing.ceiling == 0:
            standing.ending, standing.places = "no_safe_dose", 0
        return standing

    def _size(self, dose: int) -> int:
        return int(self.protocol.size(self.standing.data.enrolled, np.array([dose]))[0])

    def _step(self, data: Outcomes, ceiling: int) -> Step:
        assert self.lead is not None
        group = self.lead.group
        arrays = (np.array([value]) for value in (group.dose, ceiling, group.toxic_share))
        return self.protocol.step(data if self.timed else data.known(), *arrays)

    def _surely_lowered(self, ceiling: int, hoped: Outcomes) -> int:
        """A dose goes early only if it would go even were everyone still to come spared."""
        dose, data = np.array([self.standing.current or 0]), self.standing.data
        cases = (data, hoped) if self.timed else (data.known(), hoped.spared())
        return max(int(self.protocol.lowered(np.array([ceiling]), each, dose)[0]) for each in cases)

    def _take(self, group: Group, following: Group | None) -> None:
        """Apply the rules as if the cohort were closed, at the time when the next one began."""
        standing, register, dose = self.standing, self.register, group.dose
        size = self._size(dose)
        backfill = self._is_backfill(group, size)
        self._note_deviations(group, backfill=backfill)
        if group.members[0].asked and dose > standing.dose:
            standing.too_high.add(group.number)
        if not backfill:
            self.lead = _Lead(group, len(standing.cohorts), size, standing.ceiling, standing.dose)
            standing.current = standing.dose = dose
            standing.strays = standing.strays.after_cohort(dose)
        toxic = {patient.given for patient in group.members if patient.toxicity}
        standing.strays = standing.strays.plus(toxic - {standing.current})
        time = 0.0 if following is None else following.started
        standing.data = register.outcomes(group.end, time, hindsight=following is None)
        standing.step, decided = None, None
        if self.lead is not None and (self.timed or not register.awaited(group.end)):
            step = self._step(standing.data, standing.ceiling)
            step, standing.strays = standing.strays.applied(self.protocol, standing.data, step)
            standing.step = step
            standing.dose, standing.ceiling = int(step.dose[0]), int(step.ceiling[0])
            decided = None if step.selects_nothing[0] or step.waits[0] else standing.dose
        else:
            standing.ceiling = self._surely_lowered(standing.ceiling, standing.data)
            standing.dose = max(min(standing.dose, standing.ceiling - 1), 0)
        members = group.members
        responses = sum(patient.response == 1 for patient in members)
        standing.cohorts.append(
            Cohort(
                group.number,
                dose,
                len(members),
                group.toxicities,
                sum(map(register.awaits, members)),
                responses if self.protocol.weighs_response else None,
                backfill,
                decided,
            )
        )

    def _is_backfill(self, group: Group, size: int) -> bool:
        """Besides those so named: one patient or part of a cohort, below where the trial stands."""
        standing = self.standing
        if group.number in self.course.closed or any(patient.asked for patient in group.members):
            return group.number in self.course.backfill
        is_few = len(group.members) < max(size, 2)
        return is_few and group.dose < min(standing.current or 0, standing.dose)

    def _note_deviations(self, group: Group, *, backfill: bool) -> None:
        standing, step = self.standing, self.standing.step
        over = standing.ceiling == 0 or (step is not None and step.selects_nothing[0])
        waits = self.lead is not None and (step is None or step.waits[0])
        reached = min(max(standing.current or 0, standing.dose), standing.ceiling - 1)
        for given in sorted({patient.given for patient in group.members}):
            if over:
                standing.deviations.append(Deviation(group.number, given, "none"))
            elif backfill:
                if given > reached:
                    standing.deviations.append(Deviation(group.number, given, "lower"))
            elif waits:
                standing.deviations.append(Deviation(group.number, given, "wait"))
            elif given != standing.dose:
                standing.deviations.append(Deviation(group.number, given, standing.dose))

    def _keep_open(self, left: int) -> bool:
        """Whether the last cohort is still going on. If so, say who may join it."""
        standing, lead = self.standing, self.lead
        if lead is None or lead.group.number in self.course.closed:
            return False
        group = lead.group
        room, last = min(lead.size - len(group.members), left), group.members[-1]
        if room <= 0:
            return False
        standing.open, dose = group.number, min(group.dose, last.planned)
        first = group.members[0]
        overtaken = first.asked and first.planned > lead.called_for
        hoped = standing.data.plus(group.dose, np.array([[0, room], [0, 0]]))
        standing.leaving = overtaken or self._would_leave(lead)
        if standing.leaving:
            # Entered one by one, the rest of the cohort may have been treated and be on its way.
            unsure = (
                not last.asked
                and self._step(standing.data, lead.ceiling).selects_nothing[0]
                and not self._step(hoped, lead.ceiling).selects_nothing[0]
            )
            if standing.step is not None and not unsure:
                return False
        standing.ceiling, standing.step = self._surely_lowered(lead.ceiling, hoped), None
        standing.dose, standing.cohort = dose, group.number
        standing.strays = standing.strays._replace(avoided=frozenset())
        standing.places = 0 if standing.leaving else room
        for position in range(lead.position, len(standing.cohorts)):
            standing.cohorts[position] = standing.cohorts[position]._replace(next_dose=None)
        return True

    def _would_leave(self, lead: _Lead) -> bool:
        step, dose = self._step(self.standing.data, lead.ceiling), np.array([lead.group.dose])
        return bool(dose >= step.ceiling or (self._has_news(lead.group) and step.leaves(dose)))

    def _has_news(self, group: Group) -> bool:
        """Whether anything has been learnt since the cohort's dose was chosen."""
        since = self.register.patients[group.end - len(group.members) :]
        return any(each.toxicity is not None or each.overtaken for each in since)

    def _start_next(self, left: int) -> None:
        standing, step = self.standing, self.standing.step
        ending: Ending | None = "budget" if not left else None
        if step is not None:
            ending = ENDINGS[step.ending[0]]
        if self.course.converged:
            ending = "converged"
        if standing.awaited:
            standing.closing = ending
        else:
            standing.ending = ending
        waits = bool(standing.awaited and not self.timed) or (step is not None and step.waits[0])
        if ending is None and not waits:
            standing.places = min(self._size(standing.dose), left)
