"""A patient's facts beside the toxicity: the response, the start and the stratum."""

from datetime import datetime

from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import SECOND, as_moment
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.kinds.trial.running.roster import Roster
from trackstop.stats.wording import quoted

# A start may seem to lie this far ahead, because clocks differ.
CLOCK_SKEW = 300 * SECOND


def check_facts(roster: Roster, response: float | None, start: datetime | None) -> None:
    if response not in (None, 0, 1):
        raise InvalidError("invalid_response", "a response is 0 or 1", "/response")
    if start is not None and as_moment(start) > roster.ledger.store.now + CLOCK_SKEW:
        raise InvalidError("starts_in_future", "started_at lies in the future", "/started_at")


def check_onset(roster: Roster, subject: Subject, onset: datetime, start: datetime | None) -> None:
    """`start` is the one that comes with it, if any."""
    follow_up, moment = roster.follow_up, as_moment(onset)
    if moment > roster.ledger.store.now + CLOCK_SKEW:
        raise InvalidError("invalid_onset", "occurred_at lies in the future", "/occurred_at")
    if start is None and follow_up.is_undated(subject):
        return
    if moment < (follow_up.started(subject) if start is None else as_moment(start)):
        detail = "a toxicity cannot occur before treatment began"
        raise InvalidError("invalid_onset", detail, "/occurred_at")


def check_stratum(roster: Roster, stratum: str | None, *, required: bool) -> None:
    strata = roster.expansion.strata if roster.expansion else []
    if stratum in strata or (stratum is None and not (strata and required)):
        return
    detail = f"give one of the expansion's strata: {quoted(strata)}"
    if not strata:
        detail = "only an expansion that lists strata takes a stratum"
    raise InvalidError("unknown_stratum", detail, "/stratum")


def check_followed(roster: Roster, started: int, occurred: datetime | None) -> None:
    """Before "no toxicity" is recorded, in any way."""
    now = roster.ledger.store.now
    if roster.follow_up.is_too_soon(started, min(as_moment(occurred), now) if occurred else now):
        detail = (
            "a reward of 0 means no toxicity in the whole window, which has not ended. Send no "
            "reward while the patient is in follow-up, and take a wrong one back with a correction "
            "of pending: true. If treatment began earlier, give its started_at in a cohort or a "
            "correction"
        )
        raise InvalidError("follow_up_incomplete", detail, "/reward")


def check_same_response(known: float | None, response: float | None) -> None:
    if None not in (known, response) and known != response:
        detail = f"The patient has the response {known:g}. To change it, post a correction."
        raise ConflictError("response_conflict", detail, "/response")


def record_facts(
    roster: Roster,
    subject: Subject,
    response: float | None,
    start: datetime | None,
    author: str,
    reason: str | None = None,
) -> Effect:
    """Record those that are new. Only a correction has a reason."""
    if response is None and start is None:
        return Effect.NONE
    number = subject.number
    before = roster.ledger.progress.sequence
    if start is not None and as_moment(start) != roster.follow_up.starts.get(number):
        roster.record("start", author, subject=number, value=as_moment(start), note=reason)
    if response is not None and response != roster.responses.get(number):
        roster.record("response", author, subject=number, value=int(response), note=reason)
    return Effect.OUTCOMES if roster.ledger.progress.sequence > before else Effect.NONE
