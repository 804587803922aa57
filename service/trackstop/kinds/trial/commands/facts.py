"""What a trial records of a patient beside the toxicity: the response, and the start."""

from datetime import datetime

from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import SECOND, as_moment
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.kinds.trial.running.roster import Roster

# A start may seem to lie this far ahead, because clocks differ.
CLOCK_SKEW = 300 * SECOND


def check_facts(roster: Roster, response: float | None, start: datetime | None) -> None:
    if response is None and start is None:
        return
    protocol = roster.protocol
    if response is not None and not protocol.weighs_response:
        detail = f"{protocol.title} does not weigh a response, so it records none"
        raise InvalidError("response_not_used", detail, "/response")
    if response not in (None, 0, 1):
        raise InvalidError("invalid_response", "a response is 0 or 1", "/response")
    if start is not None and as_moment(start) > roster.ledger.store.now + CLOCK_SKEW:
        raise InvalidError("starts_in_future", "started_at lies in the future", "/started_at")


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
    if start is not None and as_moment(start) != roster.starts.get(number):
        roster.record("start", author, subject=number, value=as_moment(start), note=reason)
    if response is not None and response != roster.responses.get(number):
        roster.record("response", author, subject=number, value=int(response), note=reason)
    return Effect.OUTCOMES if roster.ledger.progress.sequence > before else Effect.NONE
