"""What a trial's clinicians must not miss. Each warning names its cause and its cure."""

from collections.abc import Iterable, Iterator

import numpy as np

from trackstop.app.methods.escalation.roster import Roster, cohort_of
from trackstop.app.records.subject import Subject
from trackstop.app.schemas.clock import DAY
from trackstop.app.schemas.replies import Notice
from trackstop.core.wording import counted, listed

_UNLESS_GIVEN = (
    "If the dose has not been given yet, do not give it: void the assignment, or correct it to "
    "the dose that is given. If it has, record the outcome as usual."
)
_DEPARTURES = {
    "none": "when no dose was safe",
    "wait": "when the rules called for more outcomes first",
    "lower": "as a backfill, although that dose was eliminated or not yet reached",
}
# The last visit may come this much early: a share of the window, up to a day.
VISIT_SLACK = 0.1


def of_trial(roster: Roster, recommended: int | None) -> list[Notice]:
    groups = (
        _about_patients(roster),
        _deviations(roster),
        _about_doses(roster),
        _about_stop(roster, recommended),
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
    return []


def would_go_on(roster: Roster) -> bool:
    return roster.standing.ending is None and roster.standing.closing is None


def is_too_soon(roster: Roster, started: int, known: float) -> bool:
    """Whether a timed design's window had not ended when "no toxicity" was known."""
    window = roster.protocol.window
    return window is not None and (known - started) / DAY < window - min(VISIT_SLACK * window, 1)


def _named(roster: Roster, subjects: Iterable[Subject]) -> str:
    return ", ".join(map(roster.named, subjects))


def _about_patients(roster: Roster) -> Iterator[tuple[str, str]]:
    pending, now = roster.pending(), roster.ledger.store.now
    if who := _named(roster, (each for each in pending if each.arm >= roster.standing.ceiling)):
        yield (
            "assigned_dose_eliminated",
            f"These are open at eliminated doses: {who}. {_UNLESS_GIVEN}",
        )
    if who := _named(roster, filter(roster.is_overdue, pending)):
        yield (
            "outcome_overdue",
            f"The window has ended with no outcome for {who}. They stay pending, and are never "
            "read as free of toxicity. Record each outcome, or void whoever cannot be evaluated.",
        )
    early = (
        each
        for each in roster.enrolled()
        if each.reward == 0
        and not roster.is_undated(each)
        and is_too_soon(roster, roster.started(each), now)
    )
    if who := _named(roster, early):
        yield (
            "outcome_before_window_end",
            f"No toxicity is recorded for {who}, although the window has not ended. That counts "
            "as complete follow-up. If treatment began earlier, correct started_at; if a toxicity "
            "follows, correct the reward.",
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


def _about_stop(roster: Roster, recommended: int | None) -> Iterator[tuple[str, str]]:
    stop = roster.ledger.progress.stop
    if stop is None or stop.reason == "manual":
        return
    if stop.withdrawn:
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
    if recommended is not None and not roster.standing.data.patients[0, recommended]:
        yield (
            "untried_dose_selected",
            "The model selects a dose that no patient has had. Its safety is an extrapolation.",
        )
