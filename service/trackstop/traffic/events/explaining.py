"""What became of each message. It is worked out when asked for, by the rules that count it."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.stream import Fate, Use
from trackstop.experiments.stream.exposures import Exposure, drawn_unit
from trackstop.experiments.stream.intake import units_near
from trackstop.experiments.stream.values import EventSeries, Heard, Unread, sources_of
from trackstop.storage.traffic.tables import MessageRow

DETAILS = {
    Fate.ENROLLED: "It enrolled the unit.",
    Fate.COUNTED: "It has counted.",
    Fate.WINDOW_OPEN: "It will count when the unit's window closes.",
    Fate.WAITING: "It is stored, and the experiment has yet to take it in.",
    Fate.UNKNOWN_EXPERIMENT: "The key that sent it reaches no experiment with this id.",
    Fate.NOT_FED: "The experiment's reward is not an event, so it enrols only those who ask.",
    Fate.UNKNOWN_ARM: "Its variation_id is not the name of an arm. Send the variation's key.",
    Fate.UNKNOWN_ROUND: "Its round is not one of the experiment's.",
    Fate.BEFORE_ITS_ROUND: "Its time is earlier than its round. Send sentAt with the timestamp.",
    Fate.OUTSIDE_AUDIENCE: "Its attributes are outside the experiment's audience.",
    Fate.OVERRIDDEN: "The unit has an override, so its arm was not drawn.",
    Fate.NOT_DRAWN: "The unit's hash does not give this arm in this round. Send the attribute that "
    "the SDK hashed as the property id, and do not force variations.",
    Fate.STICKY: "It repeats an earlier draw. A unit is enrolled only by its first exposure.",
    Fate.NOT_ENROLLING: "The experiment had stopped, or had reached max_observations.",
    Fate.ARCHIVED: "The experiment has since been archived, and no longer knows its units.",
    Fate.ALREADY_ENROLLED: "This person was enrolled by an earlier exposure.",
    Fate.EXCLUDED: "The unit is excluded.",
    Fate.VOID: "The unit's assignment is void.",
    Fate.NOT_ENROLLED: "None of its ids, and no id linked to them, has been enrolled.",
    Fate.BEFORE_EXPOSURE: "It happened before the unit's exposure.",
    Fate.AT_EXPOSURE: "Its time is before the unit's exposure, by less than its clock may be slow. "
    "A stop must hold both with it and without it.",
    Fate.OUTSIDE_WINDOW: "It happened, or its ids were linked, after the unit's window had ended.",
    Fate.TOO_LATE: "It came after the grace. A stop must hold both with it and without it.",
    Fate.FILTERED: "Its properties do not meet the condition in where.",
    Fate.UNREADABLE_VALUE: "It has no number that fits in the property that value names, or is in "
    "another currency than the first, so the unit's value is taken as missing.",
}
_COUNTS = (Fate.ENROLLED, Fate.COUNTED, Fate.WINDOW_OPEN)


def use(experiment_id: str, fate: Fate, subject: Subject | None = None, **more: Any) -> Use:
    return Use(
        experiment=experiment_id,
        unit=subject and subject.unit,
        counts=fate in _COUNTS,
        reason=fate,
        detail=DETAILS[fate],
        **more,
    )


def properties_of(row: MessageRow) -> dict[str, Any]:
    """What JSON or Unicode cannot hold is shown as text."""
    found = json.loads(row.properties or "{}", parse_constant=str)
    shown: dict[str, Any] = json.loads(
        json.dumps(found, ensure_ascii=False).encode(errors="replace"), parse_constant=str
    )
    return shown


class Explainer:
    """One experiment's account of the messages that bear some ids."""

    def __init__(self, store: Store, key: int, ids: Collection[str]) -> None:
        self._experiment = experiment = Experiment.load(store, key)
        self._ids, self._earlier = ids, dict[int, Explainer]()
        self._people, subjects = units_near(experiment, ids)
        self._subjects = {subject.unit: subject for subject in subjects}
        self._sources = sources_of(experiment.design, experiment.progress)

    def of_exposure(self, exposure: Exposure, later: Sequence[int] = ()) -> Use:
        """`later` has the keys of the later phases that drew no unit again."""
        experiment, phase = self._experiment, self._experiment.progress.phase
        if archived := experiment.progress.archived:
            is_later = exposure.received_at >= archived.at
            return self._use(Fate.NOT_ENROLLING if is_later else Fate.ARCHIVED, None)
        if phase.earlier and exposure.round <= phase.rounds_before:
            if (key := phase.earlier[-1]) not in self._earlier:
                self._earlier[key] = Explainer(experiment.store, key, self._ids)
            keeping = (*later, experiment.key) if phase.kept else ()
            return self._earlier[key].of_exposure(exposure, keeping)
        unit = drawn_unit(experiment, exposure)
        if isinstance(unit, Fate):
            return self._use(unit, None)
        if (subject := self._subjects.get(unit)) is not None:
            is_first = subject.origin.at == exposure.at
            fate = _left_out(subject) or (Fate.ENROLLED if is_first else Fate.ALREADY_ENROLLED)
            return self._use(fate, subject)
        if earlier := self._people.repeated(unit, (exposure.at, experiment.progress.sequence + 1)):
            return self._use(Fate.ALREADY_ENROLLED, self._subjects[earlier])
        if self._people.is_among(
            self._people.enrolled_in([*phase.kept, *later]), unit, exposure.at
        ):
            return self._use(Fate.ALREADY_ENROLLED, None)
        is_over = (experiment.progress.stop and not phase.is_over) or experiment.kind.places() == 0
        return self._use(Fate.NOT_ENROLLING if is_over else Fate.WAITING, None)

    def of_event(self, row: MessageRow) -> Iterator[Use]:
        found = self._people.owner(row)
        subject = found and self._subjects[found[0]]
        for source in self._sources:
            if source.family.event != row.name:
                continue
            if found and subject:
                fate = _left_out(subject) or self._fate(source, subject, Heard(row, found[1]))
            elif self._people.claimants(row):
                fate = Fate.AT_EXPOSURE
            elif self._subjects.keys().isdisjoint((row.unit, *self._people.reach(row.unit))):
                fate = Fate.NOT_ENROLLED
            else:
                fate = Fate.BEFORE_EXPOSURE
            yield self._use(fate, subject, metric=source.metric)

    def _fate(self, source: EventSeries, subject: Subject, event: Heard) -> Fate:
        start, arrived = subject.origin.at, subject.aside.arrived if subject.aside else None
        if not source.is_in_window(event, start):
            return Fate.OUTSIDE_WINDOW
        if isinstance(amount := source.amount(event.message), Unread):
            return Fate(amount.value)
        if event.received_at > source.deadline(start, arrived):
            return Fate.TOO_LATE
        has_closed = source.series in self._experiment.ledger.closed_series(subject)
        return Fate.COUNTED if has_closed else Fate.WINDOW_OPEN

    def _use(self, fate: Fate, subject: Subject | None, **more: Any) -> Use:
        arm = subject and self._experiment.design.names[subject.arm]
        return use(self._experiment.row.id, fate, subject, arm=arm, **more)


def _left_out(subject: Subject) -> Fate | None:
    if subject.void:
        return Fate.VOID
    return Fate.EXCLUDED if subject.aside and subject.aside.excluded else None
