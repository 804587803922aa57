"""A trial's patients as callers read them, each with the history of their corrections."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from trackstop.experiments.records.subject import Subject, correction_id
from trackstop.experiments.schemas.clock import DAY, as_datetime, optional_datetime
from trackstop.kinds.trial.running import warnings
from trackstop.kinds.trial.running.events import detail_of
from trackstop.kinds.trial.running.roster import Roster, cohort_of
from trackstop.kinds.trial.schemas import PatientCorrection, PatientRecord
from trackstop.storage.rows import CorrectionRow, TrialEventRow


def patients(roster: Roster) -> list[PatientRecord]:
    ledger = roster.ledger
    queries, names = ledger.store.queries, ledger.design.names
    history: defaultdict[int | None, list[CorrectionRow | TrialEventRow]] = defaultdict(list)
    for correction in queries.rows(CorrectionRow, ledger.key):
        history[correction.subject].append(correction)
    for event in queries.rows(TrialEventRow, ledger.key):
        if event.event in ("start", "onset", "response", "evaluable", "unit"):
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
            void=subject.void and subject.number not in roster.not_evaluable,
            evaluable=subject.number not in roster.not_evaluable,
            stratum=roster.strata.get(subject.number),
            started_at=as_datetime(roster.follow_up.started(subject)),
            occurred_at=optional_datetime(roster.follow_up.onset(subject)),
            follow_up_days=_follow_up(roster, subject),
            warnings=[notice.message for notice in warnings.of_patient(roster, subject)],
            corrections=list(_corrections(roster, subject, history[subject.number])),
        )
        for subject in roster.ordered()
    ]


def _follow_up(roster: Roster, subject: Subject) -> float:
    window, until = roster.protocol.window, float(roster.ledger.store.now)
    if not roster.follow_up.is_open(subject):
        if window is not None and subject.reward == 0:
            return window
        until = min(until, roster.follow_up.known(subject))
    return float(np.clip((until - roster.follow_up.started(subject)) / DAY, 0, window))


def _corrections(
    roster: Roster, subject: Subject, rows: list[CorrectionRow | TrialEventRow]
) -> Iterator[PatientCorrection]:
    """An event that has a note belongs to the correction just before it."""
    names, rows = roster.ledger.design.names, sorted(rows, key=lambda row: row.sequence)
    state: dict[str, Any] = {
        "void": False,
        "evaluable": True,
        "response": None,
        "started_at": _text(subject.origin.at),
        "occurred_at": None,
    }
    posts = subject.posts
    for position, row in enumerate(rows):
        while posts and posts[0].sequence < row.sequence:
            post = posts.pop(0)
            onset = post.occurred_at if post.reward else None
            state = state | {"occurred_at": onset and _text(onset)}
        if isinstance(row, TrialEventRow):
            state |= _fact(row)
            continue
        before = state | {"arm": names[row.previous_arm or 0], "reward": row.previous_reward}
        after = before | {"arm": names[row.arm or 0], "reward": row.reward, "void": bool(row.void)}
        for event in takewhile(lambda each: getattr(each, "note", None), rows[position + 1 :]):
            assert isinstance(event, TrialEventRow)
            after |= _fact(event)
            if event.event == "unit":
                before["unit"] = detail_of(event).get("previous")
        after["void"] = after["void"] and after["evaluable"]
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
    match row.event:
        case "start":
            return {"started_at": _text(row.value or 0)}
        case "onset":
            return {"occurred_at": _text(row.value or 0)}
        case "evaluable":
            return {"evaluable": bool(row.value)}
        case "unit":
            return {"unit": detail_of(row).get("unit")}
    return {"response": row.value}


def _text(moment: int) -> str:
    return as_datetime(moment).isoformat().replace("+00:00", "Z")
