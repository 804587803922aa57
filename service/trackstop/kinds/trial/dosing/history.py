"""The decision after each of a trial's cohorts, on what was known when the next one began.

What the rules eliminate stays eliminated. A backfill cohort adds its outcomes, but the decision is
still taken from the dose of the last cohort that was no backfill, which is called the lead.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackstop.kinds.trial.dosing.cohorts import Course, Group, Register
from trackstop.kinds.trial.dosing.ladder import Ladder
from trackstop.kinds.trial.dosing.outcomes import Outcomes
from trackstop.kinds.trial.dosing.protocol import Protocol, Step
from trackstop.kinds.trial.dosing.standing import Cohort, Deviation
from trackstop.kinds.trial.dosing.strays import Strays


class Lead(NamedTuple):
    """The latest cohort that is no backfill, and how things stood before it."""

    group: Group
    room: int
    """The places by which it falls short of its planned size."""
    ceiling: int
    called_for: int


class Turn(NamedTuple):
    """How the trial stood after one cohort, were that cohort closed."""

    data: Outcomes
    ceiling: int
    dose: int
    """The dose that the rules call for next."""
    step: Step | None = None
    """None while the decision waits for outcomes."""
    lead: Lead | None = None
    strays: Strays = Strays()
    cohort: Cohort | None = None
    deviations: tuple[Deviation, ...] = ()
    too_high: bool = False
    """Whether the cohort's patients were asked for, and got more than the rules now call for."""
    basis: object = None
    """Everything that this turn rests on, beside the turn before it."""


class History:
    def __init__(self, protocol: Protocol, course: Course) -> None:
        self.protocol, self.course, self.register = protocol, course, Register(protocol, course)
        self.today = Ladder.whole(protocol)

    def turns(self, known: list[Turn]) -> list[Turn]:
        """The start, and then one turn for each cohort.

        `known` holds turns that were worked out earlier under the same protocol. Those that still
        rest on the same facts are kept, so a request costs little more in a long trial.
        """
        course, groups = self.course, self.register.groups
        ladder = self._ladder(groups[0] if groups else None)
        start = Turn(Outcomes.none(1, self.protocol.doses), ladder.ceiling, ladder.start)
        turns, is_same = [start], bool(known) and known[0][1:3] == start[1:3]
        for group, following in zip(groups, [*groups[1:], None], strict=False):
            marks = group.number in course.closed, group.number in course.backfill
            basis = following and (group, marks, following.number, following.started)
            is_same = is_same and len(turns) < len(known) and known[len(turns)].basis == basis
            if is_same and following:
                turns.append(known[len(turns)])
            else:
                turns.append(self._take(turns[-1], group, following)._replace(basis=basis))
        return turns

    def _ladder(self, following: Group | None, dose: int | None = None) -> Ladder:
        """The doses as they stood when that cohort began."""
        for ladder in self.course.earlier if following else ():
            if following and following.number < ladder.until and dose in (None, *ladder.levels):
                return ladder
        return self.today

    def size(self, data: Outcomes, dose: int) -> int:
        return int(self.protocol.size(data.enrolled, np.array([dose]))[0])

    def surely_lowered(
        self, ladder: Ladder, data: Outcomes, dose: int, ceiling: int, room: int
    ) -> int:
        """While outcomes are missing, a dose goes only if it would go were they all good."""
        hoped = data.plus(dose, np.array([[0, room], [0, 0]]))
        cases = (data, hoped) if self.protocol.is_timed else (data.known(), hoped.spared())
        return max(ladder.lowered(each, dose, ceiling) for each in cases)

    def _take(self, before: Turn, group: Group, following: Group | None) -> Turn:
        protocol, register = self.protocol, self.register
        size, lead, strays, dose = (
            self.size(before.data, group.dose),
            before.lead,
            before.strays,
            before.dose,
        )
        backfill = self._is_backfill(before, group, size)
        if not backfill:
            left = protocol.max_patients - register.budgeted(group.end)
            room = max(min(size - len(group.members), left), 0)
            lead, dose = Lead(group, room, before.ceiling, before.dose), group.dose
            strays = strays.after_cohort(dose)
        current = lead.group.dose if lead else None
        strays = strays.plus({each.given for each in group.members if each.toxicity} - {current})
        time = self.course.now if following is None else following.started
        data = register.outcomes(group.end, time, hindsight=following is None)
        data, ladder = (
            replace(data, unfilled=before.data.unfilled),
            self._ladder(following, current),
        )
        step, decided = None, None
        if lead is not None:
            data = self._with_cut(ladder, data, lead)
        if lead is not None and (protocol.is_timed or not register.holding(group.end)):
            step = ladder.step(data, lead.group.dose, before.ceiling, lead.group.toxic_share)
            step, strays = strays.applied(protocol, data, step, ladder.open_doses)
            step = ladder.without_skipping(data, step)
            dose, ceiling = int(step.dose[0]), int(step.ceiling[0])
            decided = None if step.selects_nothing[0] or step.waits[0] else dose
        else:
            ceiling = self.surely_lowered(ladder, data, current or 0, before.ceiling, 0)
            dose = max(min(dose, ceiling - 1), 0)
        cohort = self._described(group, decided, backfill=backfill)
        deviations = self._deviations(before, group, backfill=backfill)
        too_high = group.members[0].asked and group.dose > before.dose
        return Turn(data, ceiling, dose, step, lead, strays, cohort, deviations, too_high)

    def _with_cut(self, ladder: Ladder, data: Outcomes, lead: Lead) -> Outcomes:
        """A cohort that is cut short is judged at its planned size, however it was entered."""
        group, may_cut = lead.group, lead.room > 0 and self.protocol.cut != "eager"
        is_cut = may_cut and ladder.cuts(data, group.dose, lead.ceiling, 0, lead.room)
        return data.cut_at(np.array([group.dose]), np.array([lead.room * is_cut]))

    def _described(self, group: Group, decided: int | None, *, backfill: bool) -> Cohort:
        members = group.members
        responses = sum(patient.response == 1 for patient in members)
        shows = self.protocol.weighs_response or self.protocol.backfill
        pending = sum(map(self.register.awaits, members))
        counts = len(members), group.toxicities, pending, responses if shows else None
        return Cohort(group.number, group.dose, *counts, backfill, decided)

    def _is_backfill(self, before: Turn, group: Group, size: int) -> bool:
        """Besides those so named: one patient or part of a cohort, below where the trial stands."""
        if group.number in self.course.closed or any(patient.asked for patient in group.members):
            return group.number in self.course.backfill
        current = before.lead.group.dose if before.lead else 0
        return len(group.members) < max(size, 2) and group.dose < min(current, before.dose)

    def _deviations(self, before: Turn, group: Group, *, backfill: bool) -> tuple[Deviation, ...]:
        step, lead = before.step, before.lead
        over = before.ceiling == 0 or (step is not None and step.selects_nothing[0])
        waits = lead is not None and (step is None or step.waits[0])
        reached = min(max(lead.group.dose if lead else 0, before.dose), before.ceiling - 1)
        found = []
        for given in sorted({patient.given for patient in group.members}):
            if over:
                found.append(Deviation(group.number, given, "none"))
            elif backfill:
                if given > reached or given not in self._ladder(group, given).open_doses:
                    found.append(Deviation(group.number, given, "lower"))
            elif waits:
                found.append(Deviation(group.number, given, "wait"))
            elif given != before.dose:
                found.append(Deviation(group.number, given, before.dose))
        return tuple(found)
