"""A trial's decision in words: what to do, and why."""

from trackstop.experiments.schemas.replies import Decision
from trackstop.kinds.trial.dosing.protocol import LOWEST_IN_DOUBT, OVERDUE
from trackstop.kinds.trial.running.roster import Roster
from trackstop.stats.wording import counted


def sentence(roster: Roster, decision: Decision) -> str:
    seen = counted(decision.observations, "patient")
    if decision.stop:
        return _after_the_stop(roster, decision, seen)
    if decision.state == "paused":
        return f"Paused: nobody is enrolled for now, with {seen} evaluated."
    if decision.next_dose is None:
        return why_nobody(roster)
    treat = f"Treat the next patient with “{decision.next_dose}”; {seen} evaluated so far."
    return f"{treat} {_why(roster)}"


def _why(roster: Roster) -> str:
    standing, names = roster.standing, roster.ledger.design.names
    current, step = standing.current, standing.step
    if current is None:
        lowered = standing.dose < roster.protocol.start
        return "The starting dose is eliminated." if lowered else "It is the starting dose."
    if step is None:
        return f"Cohort {standing.cohort} has room for {standing.places} more."
    protocol, data = roster.protocol, standing.data
    if standing.strays.avoided:
        seen = protocol.seen(data, min(standing.strays.avoided), names)
        return f"{seen}, so the trial stays below that dose."
    why = protocol.why(data, current, step, names)
    if current >= standing.ceiling:
        seen = protocol.seen(data, standing.ceiling, names)
        why = f"{seen}, which eliminates that dose and all above it."
    if standing.dose != current and protocol.alarming(data)[0, standing.dose]:
        why += f" Note that {protocol.seen(data, standing.dose, names)}, which is not eliminated."
    return why


def why_nobody(roster: Roster) -> str:
    """Why a running trial has no place just now."""
    standing, names = roster.standing, roster.ledger.design.names
    outcomes, current = counted(standing.awaited, "outcome"), standing.current or 0
    if standing.closing:
        return f"Enrolment has ended. Wait for {outcomes} before a dose is selected."
    if standing.step is not None and standing.step.waits[0] == LOWEST_IN_DOUBT:
        return (
            "Enrolment is suspended: on the follow-up so far, even the lowest dose looks too "
            f"toxic. Wait for longer follow-up, or for {outcomes}."
        )
    if standing.step is not None and standing.step.waits[0] == OVERDUE:
        overdue = counted(sum(map(roster.is_overdue, roster.pending())), "overdue outcome")
        return f"Enrolment is suspended: record {overdue} first."
    if standing.step is not None and standing.step.waits[0]:
        pending, treated = standing.data.pending[0, current], standing.data.enrolled[0, current]
        return (
            f"Enrolment is suspended: {pending:.0f} of the {treated:.0f} at “{names[current]}” "
            "are still in follow-up, which is too many to decide on."
        )
    if standing.awaited:
        missing = len(roster.awaited()) - len(roster.pending())
        responses = f" For {missing} of them, only the response is missing." * bool(missing)
        responses *= roster.protocol.weighs_response
        return f"Wait for {outcomes} before treating anyone else.{responses}"
    if standing.leaving:
        return (
            f"Treat nobody else: {roster.protocol.seen(standing.data, current, names)}, which "
            f"would stop the trial. Enter the rest of cohort {standing.open} if they have been "
            "treated, or else close it."
        )
    return "The trial has no more places."


def _after_the_stop(roster: Roster, decision: Decision, seen: str) -> str:
    chosen, now = decision.recommendation, decision.current_selection
    current = "no dose" if now is None else f"“{now}”"
    if decision.reason == "manual":
        return f"Halted by hand after {seen}. The trial is unfinished, and recommends no dose."
    if chosen is not None and chosen != now:
        return "Withdrawn. " * decision.withdrawn + (
            f"The data now select {current}, which differs from “{chosen}”, selected when the "
            f"trial ended after {seen}."
        )
    if chosen is not None:
        data, dose = roster.standing.data, roster.ledger.design.positions[chosen]
        there = f"{data.toxicities[0, dose]:.0f} of {data.patients[0, dose]:.0f} had a toxicity"
        return (
            f"The trial ended after {seen} and selects “{chosen}”, an estimate with no bound on "
            f"its error. {there if data.patients[0, dose] else 'Nobody was treated'} at that dose."
        )
    ended = f"The trial ended after {seen}, and no dose can be recommended."
    if decision.withdrawn:
        ended = f"Withdrawn: the dose selected after {seen} has since been ruled out."
    elif decision.reason == "no_safe_dose":
        ended = f"Stopped after {seen}: even the lowest dose is too toxic, so none is recommended."
    elif decision.reason == "no_acceptable_dose":
        ended = f"Stopped after {seen}: no dose within reach is both safe and active enough."
    return ended if now is None else f"The data now select {current}, which differs. {ended}"
