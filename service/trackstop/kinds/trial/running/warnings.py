"""What a trial's clinicians must not miss. Each warning names its cause and its cure."""

from collections.abc import Iterable, Iterator

import numpy as np

from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.replies import Notice
from trackstop.kinds.trial.dosing.protocol import OVERDUE
from trackstop.kinds.trial.running import verdict, wording
from trackstop.kinds.trial.running.follow_up import entered_with_outcome
from trackstop.kinds.trial.running.roster import Roster, cohort_of
from trackstop.stats.wording import counted, listed, quoted

_UNLESS_GIVEN = (
    "If the dose has not been given yet, do not give it: correct the patient's record to never "
    "treated, or to the dose that is given. If it has, record the outcome as usual."
)
_DEPARTURES = {
    "none": "when no dose was safe",
    "wait": "when the rules called for more outcomes first",
    "lower": "as a backfill, although that dose was ruled out or not yet reached",
    "sentinel": "before the wait after that dose's first patient had ended",
}


def of_trial(roster: Roster, recommended: int | None, selected: int | None) -> list[Notice]:
    groups = (
        _about_patients(roster),
        _deviations(roster),
        _about_stage(roster) if roster.stages else _about_escalation(roster),
        _about_stop(roster, recommended),
        _about_lower_doses(roster, {recommended, selected}),
        _about_selection(roster, {recommended, selected}),
        roster.protocol.cautions(),
    )
    return [Notice(code=code, message=message) for group in groups for code, message in group]


def of_patient(roster: Roster, subject: Subject) -> list[Notice]:
    """For someone who has an assignment, and may not have been treated yet."""
    standing, who = roster.standing, roster.named(subject)
    if subject.void or subject.reward is not None:
        return []
    if not _open_doses(roster)[roster.level(subject)]:
        message = f"The dose of {who} has been eliminated or closed. {_UNLESS_GIVEN}"
        return [Notice(code="assigned_dose_eliminated", message=message)]
    if cohort_of(subject) in standing.too_high:
        message = f"On what is now known, the rules would not give the dose of {who}."
        return [Notice(code="assigned_dose_too_high", message=f"{message} {_UNLESS_GIVEN}")]
    if roster.ledger.progress.stop is not None:
        message = f"The trial has stopped since {who} was enrolled. {_UNLESS_GIVEN}"
        return [Notice(code="trial_stopped", message=message)]
    return []


def _open_doses(roster: Roster) -> list[bool]:
    ceiling = (roster.expansion or roster.standing).ceiling
    return list(roster.protocol.open_doses(np.array([ceiling]))[0])


def _named(roster: Roster, subjects: Iterable[Subject]) -> str:
    return ", ".join(map(roster.named, subjects))


def _about_patients(roster: Roster) -> Iterator[tuple[str, str]]:
    pending, standing, is_open = roster.pending(), roster.standing, _open_doses(roster)
    if who := _named(roster, (each for each in pending if not is_open[roster.level(each)])):
        yield (
            "assigned_dose_eliminated",
            f"These are open at eliminated or closed doses: {who}. {_UNLESS_GIVEN}",
        )
    asked = (each for each in pending if is_open[roster.level(each)] and roster.was_asked(each))
    if who := _named(roster, (each for each in asked if cohort_of(each) in standing.too_high)):
        yield (
            "assigned_dose_too_high",
            f"On what is now known, the rules would not give the doses of {who}. {_UNLESS_GIVEN}",
        )
    if who := _named(roster, filter(roster.is_overdue, pending)):
        suspends = standing.step is not None and standing.step.waits[0] == OVERDUE
        effect = "nobody is enrolled" if suspends else "their follow-up counts as the whole window"
        effect = effect if roster.protocol.is_timed else "they are awaited"
        yield (
            "outcome_overdue",
            f"The window has ended with no outcome for {who}. They stay pending: no dose is "
            f"selected without them, and meanwhile {effect}. Record each outcome before enrolling "
            "anyone else, or mark whoever cannot be evaluated as not evaluable.",
        )
    if who := _named(roster, filter(roster.follow_up.was_cleared_early, roster.enrolled())):
        yield (
            "outcome_before_window_end",
            f"No toxicity was recorded for {who} before the window's end, so they are pending. "
            "Once it has ended, confirm or change the outcome with a correction. If treatment "
            "began earlier, correct the start date.",
        )
    left_out = (roster.subjects[number] for number in sorted(roster.not_evaluable))
    if who := _named(roster, (each for each in left_out if each.reward)):
        yield (
            "toxicity_not_counted",
            f"These had a toxicity, but are marked as not evaluable, so it does not count: {who}. "
            "If the toxicity was dose-limiting, mark them as evaluable again.",
        )
    asides = [
        subject
        for number, mark in roster.marks.items()
        if mark == "aside"
        for subject in roster.members(number)
        if pending and pending[0].number < subject.number
    ]
    if asides:
        yield (
            "outcome_without_assignment",
            f"Counted as extra patients while others are awaited: {_named(roster, asides)}. If one "
            "is an awaited patient who got another dose, leave the extra record out and correct "
            "that patient's dose.",
        )


def deviations(roster: Roster) -> list[str]:
    names = roster.doses.names
    breaches = [
        f"cohort {each.cohort} was given “{names[each.given]}” "
        + (
            _DEPARTURES[each.allowed]
            if isinstance(each.allowed, str)
            else f"where the rules called for “{names[each.allowed]}”"
        )
        for each in roster.standing.deviations
    ]
    for stage in roster.expansions:
        if others := sorted({each.given for each in stage.patients}.difference(stage.doses)):
            given = quoted([names[dose] for dose in others])
            breaches.append(f"the expansion's patients were given {given}, which it does not list")
        if len(stage.patients) > stage.size:
            breaches.append(f"an expansion of {stage.size} treated {len(stage.patients)} patients")
    if (treated := int(roster.standing.data.budgeted[0])) > roster.protocol.max_patients:
        breaches.append(f"{treated} patients were treated, more than the trial's size")
    elif late := _entered_after_stop(roster):
        breaches.append(f"{counted(late, 'patient')} entered after the stop")
    return breaches


def _entered_after_stop(roster: Roster) -> int:
    """The first outcomes of a cohort can end the escalation before the rest are entered. Those
    others were treated together with the first, so they are not counted here."""
    stop = roster.ledger.progress.stop
    if stop is None or not stop.sequence:
        return 0
    late = [each for each in roster.enrolled() if each.number > stop.sequence]
    if stop.reason == "manual" or roster.stages:
        return len(late)
    begun = {cohort_of(each) for each in roster.enrolled() if each.number <= stop.sequence}
    return sum(cohort_of(each) not in begun or not entered_with_outcome(each) for each in late)


def _deviations(roster: Roster) -> Iterator[tuple[str, str]]:
    if breaches := deviations(roster):
        yield "protocol_deviation", f"Recorded as it happened: {listed(breaches, '; ')}."


def _about_stage(roster: Roster) -> Iterator[tuple[str, str]]:
    if failed := [roster.doses.names[dose] for each in roster.expansions for dose in each.failed]:
        yield (
            "expansion_dose_failed",
            f"The expansion's toxicity rule has closed {quoted(failed)}, with all higher doses. "
            "Treat nobody else there.",
        )


def _about_escalation(roster: Roster) -> Iterator[tuple[str, str]]:
    if roster.standing.needs_review and roster.ledger.progress.stop is None:
        yield "review_needed", wording.why_nobody(roster)
    yield from _about_next_dose(roster)


def _about_lower_doses(roster: Roster, chosen: set[int | None]) -> Iterator[tuple[str, str]]:
    """Smoothing the rates can hide a toxic dose below the one that is given or selected."""
    if roster.stages:
        return
    standing, protocol, names = roster.standing, roster.protocol, roster.doses.names
    is_running = roster.ledger.progress.stop is None
    given = min(standing.dose, standing.current or 0, standing.ceiling) if is_running else 0
    below = max(given, *(dose or 0 for dose in chosen))
    alarming = np.flatnonzero(protocol.alarming(standing.data.spared())[0, :below])
    if len(alarming):
        seen = listed([protocol.seen(standing.data, int(dose), names) for dose in alarming], "; ")
        effect = (
            "the trial goes on at a higher one. Review this before treating anyone else"
            if alarming[0] < given
            else "a higher one is selected. Review this before using the selection"
        )
        yield (
            "lower_dose_toxic",
            f"{seen}. At that dose it would call for going down, but {effect}.",
        )


def _about_next_dose(roster: Roster) -> Iterator[tuple[str, str]]:
    standing, protocol, names = roster.standing, roster.protocol, roster.doses.names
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


def _about_stop(roster: Roster, recommended: int | None) -> Iterator[tuple[str, str]]:
    stop = roster.ledger.progress.stop
    if stop is None or (stop.reason == "manual" and not roster.committee):
        return
    if stop.withdrawn and recommended is None:
        yield (
            "recommended_dose_eliminated",
            "Later or corrected outcomes eliminate the dose that was recommended. Do not use it.",
        )
    elif stop.contradicted:
        yield (
            "no_longer_supported",
            "The data as they now stand no longer support the decision. Reopen the trial to decide "
            "again.",
        )
    if verdict.would_go_on(roster) and not roster.committee:
        yield (
            "trial_would_go_on",
            "On the records as they now stand, the trial would not have ended. Reopen it to go on.",
        )


def _about_selection(roster: Roster, chosen: set[int | None]) -> Iterator[tuple[str, str]]:
    names, tried = roster.doses.names, verdict.tried(roster)
    if untried := [f"“{name}”" for n, name in enumerate(names) if n in chosen and not tried[n]]:
        yield (
            "untried_dose_selected",
            f"The selection is {listed(untried)}, where no patient has an outcome. Its safety is "
            "an extrapolation: treat patients only at the dose that the rules call for next.",
        )
