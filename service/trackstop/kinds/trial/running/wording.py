"""A trial's decision in words: what to do, and why."""

from datetime import datetime

import numpy as np

from trackstop.experiments.schemas.clock import DAY, SECOND, as_datetime
from trackstop.experiments.schemas.replies import Decision
from trackstop.kinds.trial.dosing.protocol import LOWEST_IN_DOUBT, OVERDUE, Step
from trackstop.kinds.trial.running.expansion import Expansion
from trackstop.kinds.trial.running.roster import Roster
from trackstop.stats.wording import counted, quoted


def sentence(roster: Roster, decision: Decision) -> str:
    seen = counted(decision.observations, "patient")
    if decision.stop and roster.committee:
        return _by_committee(roster, decision, seen)
    if decision.stop and roster.expansion and decision.reason != "manual":
        return _after_expansion(roster.expansion, decision)
    if decision.stop:
        return _after_the_stop(roster, decision, seen)
    if decision.state == "paused":
        return f"Paused: nobody is enrolled for now, with {seen} evaluated."
    if (expansion := roster.expansion) and expansion.places:
        doses = quoted([roster.doses.names[dose] for dose in expansion.open])
        how = (
            "Randomise the next patient among"
            if expansion.open[1:]
            else "Treat the next patient with"
        )
        return (
            f"{how} {doses}; the expansion has enrolled {len(expansion.patients)} of "
            f"{expansion.size}."
        )
    if decision.next_dose is None:
        return why_nobody(roster)
    treat = f"Treat the next patient with “{decision.next_dose}”; {seen} evaluated so far."
    return f"{treat} {_why(roster)}"


def _why(roster: Roster) -> str:
    standing, names = roster.standing, roster.doses.names
    current, step = standing.current, standing.step
    if current is None:
        lowered = standing.dose < roster.protocol.start
        return "The starting dose is ruled out." if lowered else "It is the starting dose."
    if step is None:
        return f"Cohort {standing.cohort} has room for {standing.room} more."
    protocol, data = roster.protocol, standing.data
    if standing.strays.avoided:
        seen = protocol.seen(data, min(standing.strays.avoided), names)
        return f"{seen}, so the trial stays below that dose."
    why = _why_from(roster, current, step)
    if not data.enrolled[0, max(standing.dose + 1, protocol.start) : current].all():
        why += " The trial goes down past the doses that nobody has had."
    if standing.dose != current and protocol.alarming(data)[0, standing.dose]:
        why += f" Note that {protocol.seen(data, standing.dose, names)}, which is not eliminated."
    return why


def _why_from(roster: Roster, current: int, step: Step) -> str:
    standing, protocol, names = roster.standing, roster.protocol, roster.doses.names
    data, dose = protocol.counted(standing.data), np.array([current])
    if current >= standing.ceiling:
        if roster.doses.is_closed(standing.ceiling):
            return f"An amendment has closed “{names[standing.ceiling]}” and all above it."
        seen = protocol.seen(data, standing.ceiling, names)
        return f"{seen}, which eliminates that dose and all above it."
    seen = protocol.seen(data, current, names)
    if protocol.pooled_limit(data, dose)[0] == standing.dose:
        move = "stay" if standing.dose == current else "go down"
        return f"{seen}, but a lower dose looks more toxic, and their pooled outcomes say {move}."
    if standing.dose == current and data.patients[0, current] < protocol.min_evaluable:
        needed = counted(protocol.min_evaluable, "patient")
        return f"{seen}, and the trial goes no higher until {needed} can be evaluated there."
    if data.unfilled[0, current]:
        return f"{seen}, so the trial would go down however the rest of the cohort fared."
    return protocol.why(standing.data, current, step, names)


def sentinel_until(roster: Roster) -> datetime | None:
    days = roster.standing.sentinel_until
    return None if days is None else as_datetime(round(days * DAY / SECOND) * SECOND)


def why_nobody(roster: Roster) -> str:
    """Why a running trial has no place just now."""
    if expansion := roster.expansion:
        waiting = counted(expansion.awaited, "outcome")
        if doubted := quoted([roster.doses.names[dose] for dose in expansion.in_doubt]):
            return (
                f"Enrolment is suspended: the known outcomes at {doubted} fail the toxicity rule. "
                f"Wait for {waiting}."
            )
        return f"The expansion has no more places. Wait for {waiting}."
    standing, names = roster.standing, roster.doses.names
    outcomes, current = counted(standing.awaited, "outcome"), standing.current or 0
    if standing.needs_review:
        return (
            "Held for review: "
            f"{roster.protocol.seen(standing.data.known(), standing.dose, names)}, the "
            "lowest dose. To go on, reopen the trial with a note of the review. Otherwise "
            "stop it, or "
            "add a lower dose."
        )
    if until := sentinel_until(roster):
        return (
            f"The first patient at “{names[standing.dose]}” is a sentinel: treat nobody else until "
            f"{until:%Y-%m-%d %H:%M} UTC."
        )
    if standing.closing:
        return f"Enrolment has ended. Wait for {outcomes} before a dose is selected."
    if standing.step is not None and standing.step.waits[0] == LOWEST_IN_DOUBT:
        return (
            "Enrolment is suspended: on the follow-up so far, even the lowest dose looks too "
            f"toxic. Wait for longer follow-up, or for {outcomes}."
        )
    if standing.step is not None and standing.step.waits[0] == OVERDUE:
        overdue = counted(sum(map(roster.is_overdue, roster.enrolled())), "overdue outcome")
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
        lower = roster.doses.name_at(standing.backfill_dose)
        backfill = f", except as a backfill at “{lower}”" if lower else ""
        return f"Wait for {outcomes} before treating anyone else{backfill}.{responses}"
    if standing.leaving:
        return (
            f"Treat nobody else: {roster.protocol.seen(standing.data, current, names)}, which "
            f"would stop the trial. Enter the rest of cohort {standing.open} if they have been "
            "treated, or else close it."
        )
    return "The trial has no more places."


def why_no_backfill(roster: Roster) -> str:
    backfill = roster.protocol.backfill
    assert backfill is not None
    active = ", has a recorded response at or below it" * backfill.needs_response
    return (
        "No dose is open for backfill. While the escalation lasts, a dose is open if it lies below "
        f"the one being studied{active}, has fewer than {backfill.cap} patients, and is "
        "not too toxic."
    )


def _by_committee(roster: Roster, decision: Decision, seen: str) -> str:
    now, chosen = decision.current_selection, decision.recommendation
    if chosen is None:
        return f"Withdrawn: the dose that the committee chose after {seen} has been ruled out."
    own = "no dose" if now is None else "the same" if now == chosen else f"“{now}”"
    return (
        f"The committee ended the trial after {seen} and chose “{chosen}”. The design "
        f"selects {own}."
    )


def _after_expansion(expansion: Expansion, decision: Decision) -> str:
    ended = f"The expansion ended after {counted(len(expansion.patients), 'patient')}"
    if (dose := expansion.selection) is None:
        return f"{ended}, and none of its doses can be recommended: each is too toxic or closed."
    (toxic, known), (responded, assessed) = expansion.toxicities(dose), expansion.responses(dose)
    return (
        f"{ended} and selects “{decision.current_selection}”, an estimate with no bound on its "
        f"error. There {toxic} of {known} had a toxicity, and {responded} of {assessed} assessed "
        "responded."
    )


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
        data, dose = roster.standing.data, roster.doses.level_of(chosen)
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
