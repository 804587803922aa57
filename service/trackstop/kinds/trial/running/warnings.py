"""What a trial's clinicians must not miss. Each warning names its cause and its cure."""

from collections.abc import Iterable, Iterator

import numpy as np

from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.replies import Notice
from trackstop.kinds.trial.dosing.protocol import OVERDUE
from trackstop.kinds.trial.running.roster import Roster, cohort_of
from trackstop.stats.wording import counted, listed

_UNLESS_GIVEN = (
    "If the dose has not been given yet, do not give it: void the assignment, or correct it to "
    "the dose that is given. If it has, record the outcome as usual."
)
_DEPARTURES = {
    "none": "when no dose was safe",
    "wait": "when the rules called for more outcomes first",
    "lower": "as a backfill, although that dose was eliminated or not yet reached",
}


def of_trial(roster: Roster, recommended: int | None, selected: int | None) -> list[Notice]:
    groups = (
        _about_patients(roster),
        _deviations(roster),
        _about_doses(roster),
        _about_next_dose(roster),
        _about_stop(roster, recommended),
        _about_selection(roster, {recommended, selected}),
        roster.protocol.cautions(),
    )
    return [Notice(code=code, message=message) for group in groups for code, message in group]


def of_patient(roster: Roster, subject: Subject) -> list[Notice]:
    """For someone who has an assignment, and may not have been treated yet."""
    standing, who = roster.standing, roster.named(subject)
    if subject.void or subject.reward is not None:
        return []
    if subject.arm >= standing.ceiling:
        message = f"The dose of {who} has been eliminated. {_UNLESS_GIVEN}"
        return [Notice(code="assigned_dose_eliminated", message=message)]
    if cohort_of(subject) in standing.too_high:
        message = f"On what is now known, the rules would not give the dose of {who}."
        return [Notice(code="assigned_dose_too_high", message=f"{message} {_UNLESS_GIVEN}")]
    if roster.ledger.progress.stop is not None:
        message = f"The trial has stopped since {who} was enrolled. {_UNLESS_GIVEN}"
        return [Notice(code="trial_stopped", message=message)]
    return []


def would_go_on(roster: Roster) -> bool:
    return roster.standing.ending is None and roster.standing.closing is None


def _named(roster: Roster, subjects: Iterable[Subject]) -> str:
    return ", ".join(map(roster.named, subjects))


def _about_patients(roster: Roster) -> Iterator[tuple[str, str]]:
    pending, standing = roster.pending(), roster.standing
    if who := _named(roster, (each for each in pending if each.arm >= standing.ceiling)):
        yield (
            "assigned_dose_eliminated",
            f"These are open at eliminated doses: {who}. {_UNLESS_GIVEN}",
        )
    asked = (each for each in pending if each.arm < standing.ceiling and roster.was_asked(each))
    if who := _named(roster, (each for each in asked if cohort_of(each) in standing.too_high)):
        yield (
            "assigned_dose_too_high",
            f"On what is now known, the rules would not give the doses of {who}. {_UNLESS_GIVEN}",
        )
    if who := _named(roster, filter(roster.is_overdue, pending)):
        suspends = standing.step is not None and standing.step.waits[0] == OVERDUE
        effect = "nobody is enrolled" if suspends else "their follow-up counts as the whole window"
        yield (
            "outcome_overdue",
            f"The window has ended with no outcome for {who}. They stay pending: no dose is "
            f"selected without them, and meanwhile {effect}. Record each outcome before enrolling "
            "anyone else, or void whoever cannot be evaluated.",
        )
    if who := _named(roster, filter(roster.was_cleared_early, roster.enrolled())):
        yield (
            "outcome_before_window_end",
            f"No toxicity was recorded for {who} before the window's end. They are pending until "
            "then, and count as free of toxicity afterwards. Confirm or change the reward with a "
            "correction at the last visit. If treatment began earlier, correct started_at.",
        )
    asides = [
        subject
        for number, mark in roster.marks.items()
        for subject in roster.members(number)
        if mark == "aside" and pending and pending[0].number < subject.number
    ]
    if asides:
        yield (
            "outcome_without_assignment",
            f"Counted as extra patients while others are awaited: {_named(roster, asides)}. If one "
            "is an awaited patient who got another dose, void it and correct their assignment.",
        )


def _deviations(roster: Roster) -> Iterator[tuple[str, str]]:
    names, stop = roster.ledger.design.names, roster.ledger.progress.stop
    breaches = [
        f"cohort {each.cohort} was given “{names[each.given]}” "
        + (
            _DEPARTURES[each.allowed]
            if isinstance(each.allowed, str)
            else f"where the rules called for “{names[each.allowed]}”"
        )
        for each in roster.standing.deviations
    ]
    enrolled = list(roster.enrolled())
    if len(enrolled) > roster.protocol.max_patients:
        breaches.append(f"{len(enrolled)} patients were treated, more than max_observations")
    elif stop and stop.sequence and (late := sum(s.number > stop.sequence for s in enrolled)):
        breaches.append(f"{counted(late, 'patient')} entered after the stop")
    if breaches:
        yield "protocol_deviation", f"Recorded as it happened: {listed(breaches, '; ')}."


def _about_doses(roster: Roster) -> Iterator[tuple[str, str]]:
    standing, protocol, names = roster.standing, roster.protocol, roster.ledger.design.names
    below = min(standing.dose, standing.current or 0, standing.ceiling)
    alarming = np.flatnonzero(protocol.alarming(standing.data.spared())[0, :below])
    if len(alarming) and roster.ledger.progress.stop is None:
        seen = listed([protocol.seen(standing.data, int(dose), names) for dose in alarming], "; ")
        yield (
            "lower_dose_toxic",
            f"{seen}. That would call for going down, but the rules look only at the current "
            "dose, which is higher. Review this before treating anyone else.",
        )


def _about_next_dose(roster: Roster) -> Iterator[tuple[str, str]]:
    standing, protocol, names = roster.standing, roster.protocol, roster.ledger.design.names
    if roster.ledger.progress.stop is not None or not standing.places:
        return
    dose, data, strays = standing.dose, standing.data, standing.strays
    enters = dose in strays.doses and protocol.alarming(data)[0, dose]
    if toxic := sorted(strays.avoided | ({dose} if enters else set())):
        seen = listed([protocol.seen(data, each, names) for each in toxic], "; ")
        effect = "the rules now lead there" if enters else "the next cohort stays below"
        yield (
            "toxicity_outside_cohorts",
            f"{seen}, counting patients treated outside that dose's own cohorts. That calls for "
            f"going down, and {effect}. Review this before treating anyone else.",
        )
    if dose > protocol.start and not data.enrolled[0, dose - 1 : dose + 1].any():
        yield (
            "untried_doses_skipped",
            f"Nobody has had “{names[dose]}” or the dose below it, because the trial jumped over "
            "them. Consider a lower dose, and record it as a cohort.",
        )


def _about_stop(roster: Roster, recommended: int | None) -> Iterator[tuple[str, str]]:
    stop = roster.ledger.progress.stop
    if stop is None or stop.reason == "manual":
        return
    if stop.withdrawn and recommended is None:
        yield (
            "recommended_dose_eliminated",
            "Later or corrected outcomes eliminate the dose that was recommended. Do not use it.",
        )
    elif stop.contradicted:
        yield (
            "no_longer_supported",
            "The data as they now stand no longer support the decision: see current_selection. "
            "Reopen the trial to decide again.",
        )
    if would_go_on(roster):
        yield (
            "trial_would_go_on",
            "On the records as they now stand, the trial would not have ended. Reopen it to go on.",
        )


def _about_selection(roster: Roster, chosen: set[int | None]) -> Iterator[tuple[str, str]]:
    names, tried = roster.ledger.design.names, roster.standing.data.patients[0]
    if untried := [f"“{name}”" for n, name in enumerate(names) if n in chosen and not tried[n]]:
        yield (
            "untried_dose_selected",
            f"The model selects {listed(untried)}, where no patient has an outcome. Its safety is "
            "an extrapolation: treat patients only at next_dose.",
        )
