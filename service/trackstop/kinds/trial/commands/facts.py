"""What a trial records of a patient beside the toxicity: the response, and the start."""

from collections.abc import Callable
from datetime import datetime

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.methods import trial_of
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import SECOND, as_moment
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.outcomes import NewObservation

# A start may seem to lie this far ahead, because clocks differ.
CLOCK_SKEW = 300 * SECOND


def check_facts(experiment: Experiment, response: float | None, start: datetime | None) -> None:
    if response is None and start is None:
        return
    protocol = trial_of(experiment.method).roster.protocol
    if response is not None and not protocol.weighs_response:
        detail = f"{protocol.title} does not weigh a response, so it records none"
        raise InvalidError("response_not_used", detail, "/response")
    if response not in (None, 0, 1):
        raise InvalidError("invalid_response", "a response is 0 or 1", "/response")
    if start is not None and as_moment(start) > experiment.store.now + CLOCK_SKEW:
        raise InvalidError("starts_in_future", "started_at lies in the future", "/started_at")


def check_same_response(known: float | None, response: float | None) -> None:
    if None not in (known, response) and known != response:
        detail = f"The patient has the response {known:g}. To change it, post a correction."
        raise ConflictError("response_conflict", detail, "/response")


def record_facts(
    experiment: Experiment,
    subject: Subject,
    response: float | None,
    start: datetime | None,
    author: str,
    reason: str | None = None,
) -> Effect:
    """Record those that are new. Only a correction has a reason."""
    if response is None and start is None:
        return Effect.NONE
    roster, number = trial_of(experiment.method).roster, subject.number
    before = experiment.progress.sequence
    if start is not None and as_moment(start) != roster.starts.get(number):
        roster.record("start", author, subject=number, value=as_moment(start), note=reason)
    if response is not None and response != roster.responses.get(number):
        roster.record("response", author, subject=number, value=int(response), note=reason)
    return Effect.OUTCOMES if experiment.progress.sequence > before else Effect.NONE


class Responses:
    """Those that come with observations. A response may follow its toxicity by weeks."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._checked: dict[int, tuple[Subject, float]] = {}

    def check(self, item: NewObservation, admit: Callable[[NewObservation], None]) -> None:
        """The reward is admitted only with its response, and the response only with its reward."""
        if item.response is None:
            return admit(item)
        experiment = self._experiment
        check_facts(experiment, item.response, None)
        subjects, key = experiment.store.subjects, experiment.key
        subject = subjects.by_unit(key, item.unit or "")
        subject = subject or subjects.by_assignment(key, item.assignment_id or "")
        if subject is None:
            detail = "a response needs the patient's unit or assignment_id; or post a cohort"
            raise InvalidError("assignment_required", detail, "/response")
        known = trial_of(experiment.method).roster.responses.get(subject.number)
        check_same_response(self._checked.get(subject.number, (subject, known))[1], item.response)
        admit(item)
        self._checked[subject.number] = subject, item.response
        return None

    def record(self, author: str) -> Effect:
        effects = [
            record_facts(self._experiment, subject, response, None, author)
            for subject, response in self._checked.values()
        ]
        return max(effects, default=Effect.NONE)
