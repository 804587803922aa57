"""Keeping count of what was posted for a unit and did not count, or not in full.

The sender gets an error, but whoever reads the decision does not see it. `methods/losses.py` says
when these counts matter.
"""

from collections.abc import Iterable, Iterator

from trackstop.design.model import Design
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.losses import MOST_REFUSED
from trackstop.experiments.records.series import REWARD, families_of
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.outcomes import NewCorrection, NewObservation


class Losses:
    """Those of one request."""

    def __init__(self, experiment: Experiment) -> None:
        self._design, self._sending = experiment.design, experiment.progress.sending
        self._controls = experiment.progress.controls
        self.repeats: list[float] = []
        """The amounts of second events, which a design with one reward cannot count."""
        self.too_late: list[tuple[NewObservation, Subject]] = []
        self.refused: list[tuple[NewObservation, Subject]] = []
        """For any other cause."""

    def note(self) -> Effect:
        sending = self._sending
        sending.repeats += len(self.repeats)
        sending.repeated_amount += sum(map(abs, self.repeats))
        for item, subject in self.too_late:
            self._note_too_late(item, subject)
        for item, subject in self.refused:
            self._note_refused(item, subject)
        if self.too_late or self.refused:
            return Effect.OUTCOMES
        return Effect.STATE if self.repeats else Effect.NONE

    def note_stored(self, posts: Iterable[tuple[NewObservation, Subject | None, int]]) -> None:
        sending, families = self._sending, families_of(self._design)
        for item, subject, arm in posts:
            for series, value in _by_series(self._design, item):
                sending.note_value(series, arm, subject.number if subject else None)
                if value > families[series].support[1]:
                    sending.note_clipped(series)

    def _note_too_late(self, item: NewObservation, subject: Subject) -> None:
        """A late conversion is outside the question. A late refund or complaint is not."""
        sending, families, arm = self._sending, families_of(self._design), subject.arm
        sending.too_late[arm] = sending.too_late.get(arm, 0) + 1
        for series, value in _by_series(self._design, item):
            if series > REWARD or value < 0 <= families[REWARD].support[0]:
                units = sending.missed_by.setdefault(series, {})
                if value and subject.number not in units:
                    sending.add_missed(series, arm, value)
                    if len(units) < MOST_REFUSED:
                        units[subject.number] = arm, value

    def _note_refused(self, item: NewObservation, subject: Subject) -> None:
        design, families = self._design, families_of(self._design)
        standing, disabled = dict(_by_series(design, subject)), self._controls.disabled
        # Those of disabled arms hold nothing back, so they must leave room for the others.
        room = MOST_REFUSED * (2 if disabled and subject.arm not in disabled else 1)
        for series, value in _by_series(design, item):
            stands, clamped = standing.get(series, 0), families[series].clamped
            would_be = value if design.aggregate == "once" else stands + value
            units = self._sending.refused.setdefault(series, {})
            if (change := abs(clamped(would_be) - clamped(stands))) and len(units) < room:
                units[subject.number] = subject.arm, change


def note_correction(
    experiment: Experiment, subject: Subject, arm: int, asked: NewCorrection
) -> None:
    sending = experiment.progress.sending
    for series, _ in _by_series(experiment.design, asked):
        sending.note_value(series, arm, subject.number if subject.assignment else None)
    for series in families_of(experiment.design) if asked.void else ():
        sending.forget_loss(series, subject.number)


def _by_series(
    design: Design, source: NewObservation | NewCorrection | Subject
) -> Iterator[tuple[int, float]]:
    if source.reward is not None:
        yield REWARD, float(source.reward)
    if source.metrics:
        for series, metric in enumerate(design.metrics, 1):
            if metric.name in source.metrics:
                yield series, float(source.metrics[metric.name])
