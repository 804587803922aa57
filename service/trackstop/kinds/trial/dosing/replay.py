"""Where a trial stands now: its history, and then who may be enrolled next."""

import numpy as np

from trackstop.kinds.trial.dosing.cohorts import Course, Group, Patient
from trackstop.kinds.trial.dosing.history import History, Lead, Turn
from trackstop.kinds.trial.dosing.protocol import ENDINGS, Ending, Protocol
from trackstop.kinds.trial.dosing.standing import Deviation, Standing

# Times that differ by less than this many days are the same.
INSTANT = 1e-9


def replay(protocol: Protocol, course: Course, turns: list[Turn] | None = None) -> Standing:
    """`turns` carries work over from one call to the next, and never changes the result."""
    history, turns = History(protocol, course), [] if turns is None else turns
    turns[:] = history.turns(turns)
    return _Present(history, turns).standing


class _Present:
    def __init__(self, history: History, turns: list[Turn]) -> None:
        self.history, self.register = history, history.register
        self.protocol, self.course, last = history.protocol, history.course, turns[-1]
        cohorts = [turn.cohort for turn in turns if turn.cohort]
        self.standing = standing = Standing(
            last.data,
            last.ceiling,
            last.dose,
            cohort=1 + max([0, *self.course.closed, *(each.number for each in cohorts[-1:])]),
            current=last.lead.group.dose if last.lead else None,
            step=last.step,
            too_high={turn.cohort.number for turn in turns if turn.cohort and turn.too_high},
            strays=last.strays,
            awaited=self.register.awaited,
            cohorts=cohorts,
            deviations=[each for turn in turns for each in turn.deviations],
        )
        everyone = len(self.register.patients)
        self.left = max(self.protocol.max_patients - self.register.budgeted(everyone), 0)
        self.holding = self.register.holding(everyone)
        if last.lead is not None and standing.awaited and self._cuts(last.lead):
            standing.too_high.add(last.lead.group.number)
        if self.course.converged or last.lead is None or not self._keep_open(last.lead):
            self._start_next()
        if standing.ceiling == 0:
            standing.ending, standing.room = "no_safe_dose", 0
        standing.places = standing.room
        self._hold_for_review()
        self._wait_for_sentinel()
        self._offer_backfill()

    def _keep_open(self, lead: Lead) -> bool:
        """Whether the lead cohort is still going on. If so, say who may join it."""
        standing, group, room = self.standing, lead.group, min(lead.room, self.left)
        if group.number in self.course.closed or room <= 0:
            return False
        first, last = group.members[0], group.members[-1]
        standing.open = group.number
        # A correction may have taken back the step that led to this dose.
        standing.leaving = (first.asked and first.planned > lead.called_for) or self._cuts(lead)
        if standing.leaving and standing.step is not None and not self._stop_is_unsure(lead, room):
            return False
        standing.data = standing.data.cut_at(np.array([group.dose]), np.array([0]))
        standing.ceiling = self.history.surely_lowered(
            self.history.today, standing.data, group.dose, lead.ceiling, room
        )
        standing.dose, standing.cohort = min(group.dose, last.planned), group.number
        standing.step, standing.room = None, 0 if standing.leaving else room
        standing.strays = standing.strays._replace(avoided=frozenset())
        standing.cohorts = [
            each._replace(next_dose=None) if each.number >= group.number else each
            for each in standing.cohorts
        ]
        return True

    def _cuts(self, lead: Lead) -> bool:
        """Whether the rules give nobody else the lead cohort's dose.

        A cohort above the dose that they called for was never planned, so it is left as soon as
        its known outcomes say so.
        """
        data, today, group = self.standing.data, self.history.today, lead.group
        if self.protocol.cut == "eager" and not self._has_news(group):
            return bool(group.dose >= today.step(data, group.dose, lead.ceiling, 0).ceiling[0])
        if group.dose > lead.called_for and self._has_news(group):
            step = today.step(data, group.dose, lead.ceiling, group.toxic_share)
            if step.dose[0] < group.dose:
                return True
        room = 0 if group.number in self.course.closed else lead.room
        return today.cuts(data, group.dose, lead.ceiling, group.toxic_share, room)

    def _has_news(self, group: Group) -> bool:
        """Whether anything has been learnt since the cohort's dose was chosen."""
        since = self.register.patients[group.end - len(group.members) :]
        return any(
            each.toxicity is not None or each.number < self.course.last_news for each in since
        )

    def _stop_is_unsure(self, lead: Lead, room: int) -> bool:
        """When patients are entered one by one, the rest of their cohort may have been treated
        already, and may avert the stop that the first ones call for."""
        group, data = lead.group, self.standing.data
        hoped = data.plus(group.dose, np.array([[0, room], [0, 0]]))
        now, at_best = (
            self.history.today.step(each, group.dose, lead.ceiling, group.toxic_share)
            for each in (data, hoped)
        )
        stops = now.selects_nothing[0] and not at_best.selects_nothing[0]
        return bool(stops and not group.members[-1].asked and self.protocol.cut == "eager")

    def _start_next(self) -> None:
        standing, step = self.standing, self.standing.step
        ending: Ending | None = "budget" if not self.left else None
        if step is not None:
            ending = ENDINGS[step.ending[0]]
        if self.course.converged:
            ending = "converged"
        if standing.awaited:
            standing.closing = ending
        else:
            standing.ending = ending
        waits = (self.holding and not self.protocol.is_timed) or (step and step.waits[0])
        if ending is None and not waits:
            standing.room = min(self.history.size(standing.data, standing.dose), self.left)

    def _hold_for_review(self) -> None:
        standing, data, dose = self.standing, self.standing.data, self.standing.dose
        if self.protocol.cut == "eager" or self.course.reviewed or not standing.room:
            return
        is_lowest = dose == self.history.today.open_doses[0]
        if is_lowest and data.toxicities[0, dose] == data.patients[0, dose] >= 2:
            standing.needs_review, standing.places = True, 0
            standing.cohorts[-1] = standing.cohorts[-1]._replace(next_dose=None)

    def _wait_for_sentinel(self) -> None:
        """A sentinel who cannot be evaluated is still waited for, and the next goes alone too."""
        standing, register, days = self.standing, self.register, self.protocol.sentinel
        if days is None:
            return
        treated = [*register.patients, *self.course.not_evaluable]
        first = self._first_starts(treated)
        began = self._first_starts(register.patients)[standing.dose]
        if began == np.inf:
            standing.places, began = min(standing.places, 1), first[standing.dose]
        if standing.room and self.course.now < began + days - INSTANT < np.inf:
            standing.sentinel_until, standing.places = began + days, 0
        seen, early = set(), set()
        for patient in sorted(treated, key=lambda each: each.started):
            if patient.given in seen and patient.started < first[patient.given] + days - INSTANT:
                early.add(Deviation(patient.cohort, patient.given, "sentinel"))
            seen.add(patient.given)
        standing.deviations += sorted(early)

    def _first_starts(self, patients: list[Patient]) -> list[float]:
        """When each dose was first given: ∞ if never, and −∞ if at an unknown time."""
        first = [np.inf] * self.protocol.doses
        for patient in patients:
            start = -np.inf if patient.known == -np.inf else patient.started
            first[patient.given] = min(first[patient.given], start)
        return first

    def _offer_backfill(self) -> None:
        """Backfilling ends with the escalation, once its last cohort has been evaluated."""
        standing, backfill, limits = (
            self.standing,
            self.protocol.backfill,
            self.protocol.boundaries(),
        )
        is_over = (
            standing.ending or self.course.converged or (standing.closing and not self.holding)
        )
        if backfill is None or limits is None or is_over:
            return
        lower = self.protocol.open_doses(np.array([min(standing.dose, standing.ceiling)]))
        dose = int(backfill.dose(limits, standing.data, self.register.responses(), lower)[0])
        standing.backfill_dose = None if dose < 0 else dose
