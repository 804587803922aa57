"""A trial's doses, cohorts and patients as callers read them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from trackstop.experiments.records.subject import Subject, correction_id
from trackstop.experiments.schemas.clock import DAY, as_datetime
from trackstop.experiments.schemas.replies import (
    ArmStatus,
    CohortStatus,
    DoseStatus,
    TrialStatus,
    known,
)
from trackstop.kinds.trial.dosing.estimates import exact_interval
from trackstop.kinds.trial.running import warnings
from trackstop.kinds.trial.running.roster import Roster, cohort_of
from trackstop.kinds.trial.schemas import PatientCorrection, PatientRecord
from trackstop.storage.rows import CorrectionRow, TrialEventRow


def ruled_out(roster: Roster) -> list[bool]:
    standing, protocol = roster.standing, roster.protocol
    ended = roster.ledger.progress.stop is not None
    ceiling = standing.selection_ceiling(protocol) if ended else standing.ceiling
    out = (np.arange(protocol.doses) >= ceiling) | protocol.futile(standing.data)[0]
    return list(map(bool, out))


def describe_arms(roster: Roster, arms: list[ArmStatus], following: int | None) -> None:
    data = roster.standing.data
    low, high = exact_interval(data.patients[0], data.toxicities[0], roster.ledger.design.delta)
    rates = roster.protocol.estimates(data)[0]
    for dose, (arm, is_out) in enumerate(zip(arms, ruled_out(roster), strict=True)):
        arm.low, arm.high, arm.estimate = known(low[dose]), known(high[dose]), known(rates[dose])
        arm.weight, arm.eliminated = float(dose == following), is_out


def cohorts(roster: Roster) -> list[CohortStatus]:
    names = roster.ledger.design.names
    return [
        CohortStatus(
            **cohort._asdict()
            | {
                "dose": names[cohort.dose],
                "next_dose": None if cohort.next_dose is None else names[cohort.next_dose],
            }
        )
        for cohort in roster.standing.cohorts
    ]


def trial(roster: Roster, places: int) -> TrialStatus:
    standing, protocol, names = roster.standing, roster.protocol, roster.ledger.design.names
    figures, futile = protocol.figures(standing.data), protocol.futile(standing.data)[0]
    if protocol.weighs_response:
        figures["responses"] = standing.data.responses
    return TrialStatus(
        budget=protocol.max_patients,
        planned_budget=roster.ledger.design.protocol.max_patients,
        enrolled=sum(1 for _ in roster.enrolled()),
        places=places,
        open_cohort=standing.open,
        suspended=standing.step is not None and bool(standing.step.waits[0]),
        model=protocol.fit(standing.data),
        doses=[
            DoseStatus(
                name=name,
                futile=bool(futile[dose]),
                **{figure: known(values[0, dose]) for figure, values in figures.items()},
            )
            for dose, name in enumerate(names)
        ],
        rules=protocol.in_words(names),
    )


def patients(roster: Roster) -> list[PatientRecord]:
    ledger = roster.ledger
    queries, names = ledger.store.queries, ledger.design.names
    history: defaultdict[int | None, list[CorrectionRow | TrialEventRow]] = defaultdict(list)
    for correction in queries.rows(CorrectionRow, ledger.key):
        history[correction.subject].append(correction)
    for event in queries.rows(TrialEventRow, ledger.key):
        if event.event != "listed":
            history[event.subject].append(event)
    backfill = {cohort.number for cohort in roster.standing.cohorts if cohort.backfill}
    return [
        PatientRecord(
            unit=subject.unit,
            assignment_id=subject.assignment_id,
            observation_id=subject.observation_id,
            cohort=cohort_of(subject),
            backfill=cohort_of(subject) in backfill,
            arm=names[subject.arm],
            reward=subject.reward,
            response=roster.responses.get(subject.number),
            pending=roster.awaits(subject),
            overdue=roster.is_overdue(subject),
            void=subject.void,
            started_at=as_datetime(roster.started(subject)),
            follow_up_days=_follow_up(roster, subject),
            warnings=[notice.message for notice in warnings.of_patient(roster, subject)],
            corrections=list(_corrections(roster, subject, history[subject.number])),
        )
        for subject in roster.ordered()
    ]


def _follow_up(roster: Roster, subject: Subject) -> float:
    window, until = roster.protocol.window, float(roster.ledger.store.now)
    if not roster.is_followed(subject):
        if window is not None and subject.reward == 0:
            return window
        until = min(until, roster.known(subject))
    return float(np.clip((until - roster.started(subject)) / DAY, 0, window))


def _corrections(
    roster: Roster, subject: Subject, rows: list[CorrectionRow | TrialEventRow]
) -> Iterator[PatientCorrection]:
    """An event that has a note belongs to the correction just before it."""
    names, rows = roster.ledger.design.names, sorted(rows, key=lambda row: row.sequence)
    state: dict[str, Any] = {
        "void": False,
        "response": None,
        "started_at": _text(subject.origin.at),
    }
    for position, row in enumerate(rows):
        if isinstance(row, TrialEventRow):
            state |= _fact(row)
            continue
        before = state | {"arm": names[row.previous_arm or 0], "reward": row.previous_reward}
        after = before | {"arm": names[row.arm or 0], "reward": row.reward, "void": bool(row.void)}
        for event in takewhile(lambda each: getattr(each, "note", None), rows[position + 1 :]):
            assert isinstance(event, TrialEventRow)
            after |= _fact(event)
        state = after
        yield PatientCorrection(
            id=correction_id(row.sequence),
            at=as_datetime(row.at),
            author=row.author,
            reason=row.reason,
            changes={
                name: (before[name], new) for name, new in after.items() if new != before[name]
            },
        )


def _fact(row: TrialEventRow) -> dict[str, Any]:
    return (
        {"started_at": _text(row.value or 0)} if row.event == "start" else {"response": row.value}
    )


def _text(moment: int) -> str:
    return as_datetime(moment).isoformat().replace("+00:00", "Z")
