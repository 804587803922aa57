"""Enrolling the units that an SDK assigned. Only a draw that the server can repeat counts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from trackstop.experiments.experiment.draws import drawn_arm
from trackstop.experiments.experiment.enrolment import Ask
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.switches import note_switches
from trackstop.experiments.experiment.timeouts import CLOCK_SKEW, lifetime
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.aside import Aside
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.subjects import Wanted
from trackstop.experiments.schemas.clock import SECOND
from trackstop.experiments.schemas.stream import Fate
from trackstop.experiments.stream.gathering import gather
from trackstop.experiments.stream.people import People
from trackstop.storage.traffic import closing


class Exposure(NamedTuple):
    """What a message says. The order of the fields is the inbox's format."""

    at: int
    received_at: int
    ids: Sequence[str]
    """The ids that may have been hashed."""
    arm: str
    round: int
    sticky: bool
    attributes: dict[str, Any]


def drawn_unit(experiment: Experiment, exposure: Exposure) -> str | Fate:
    """The id whose hash gives the exposure's arm in its round, or else why it is no true draw."""
    design, round_number = experiment.design, exposure.round
    if not design.is_fed:
        return Fate.NOT_FED
    if exposure.arm not in design.positions:
        return Fate.UNKNOWN_ARM
    if exposure.sticky:
        return Fate.STICKY
    if (opened := experiment.ledger.round(round_number)) is None:
        return Fate.UNKNOWN_ROUND
    if exposure.at < opened.row.at - CLOCK_SKEW:
        return Fate.BEFORE_ITS_ROUND
    # The SDK has judged the audience. An exposure need not repeat the attributes that it used.
    audience, attributes = design.audience, exposure.attributes
    if audience and audience.attributes <= attributes.keys() and not audience.matches(attributes):
        return Fate.OUTSIDE_AUDIENCE
    if not experiment.progress.controls.overrides.keys().isdisjoint(exposure.ids):
        return Fate.OVERRIDDEN
    for unit in exposure.ids:
        if drawn_arm(experiment, round_number, unit) == design.positions[exposure.arm]:
            return unit
    return Fate.NOT_DRAWN


def enrol(experiment: Experiment, exposures: Sequence[Exposure], others: Sequence[int]) -> Effect:
    """The result does not depend on the order in which a unit's exposures come.

    `others` has the keys of the other phases whose units it must leave alone.
    """
    if not (exposures and experiment.design.is_fed):
        return Effect.NONE
    effect = _note_returns(experiment, exposures)
    draws = [each for each in exposures if not each.sticky]
    if experiment.progress.stop and not experiment.progress.phase.is_over:
        return effect
    return max(effect, _enrol(experiment, draws, others))


def _note_returns(experiment: Experiment, exposures: Sequence[Exposure]) -> Effect:
    """A unit that comes back while an admin serves another arm is shown that one."""
    if not (experiment.progress.controls.used or experiment.progress.stop):
        return Effect.NONE
    ids = {unit for exposure in exposures for unit in exposure.ids}
    experiment.store.subjects.fetch(Wanted(units={(experiment.key, unit) for unit in ids}))
    return Effect(note_switches(experiment, ((unit, True) for unit in sorted(ids))))


def _enrol(experiment: Experiment, exposures: Sequence[Exposure], others: Sequence[int]) -> Effect:
    store, key, ids = experiment.store, experiment.key, {n for e in exposures for n in e.ids}
    people = People(store, key, experiment.row.id, ids)
    enrolled, room = people.enrolled, experiment.kind.places()
    elsewhere = people.enrolled_in(others)
    fresh: dict[str, tuple[Ask, Exposure]] = {}
    known: list[tuple[str, Exposure]] = []
    linked: list[tuple[str, Exposure]] = []
    for exposure in sorted(exposures, key=lambda each: each[:2]):
        if not isinstance(unit := drawn_unit(experiment, exposure), str):
            continue
        place = exposure.at, experiment.progress.sequence + 1 + len(fresh)
        if unit in enrolled:
            known.append((unit, exposure))
        elif first := people.repeated(unit, place):
            linked.append((first, exposure))
        elif (room is None or len(fresh) < room) and not people.is_among(elsewhere, unit, place[0]):
            ask = Ask(unit, attributes=exposure.attributes, at=exposure.at)
            ask.is_excluded = people.is_excluded(unit)
            fresh[unit], enrolled[unit] = (ask, exposure), place
    experiment.enrolment.record(
        [(ask, experiment.design.positions[seen.arm], seen.round) for ask, seen in fresh.values()]
    )
    placed = [_placed(experiment, ask.subject, seen) for ask, seen in fresh.values()]
    store.subjects.fetch(Wanted(units={(key, unit) for unit, _ in (*known, *linked)}))
    effect = Effect.NONE
    for is_own_id, seen_again in ((True, known), (False, linked)):
        for unit, exposure in seen_again:
            subject = store.subjects.by_unit(key, unit)
            assert subject is not None
            effect = max(effect, _note_crossing(experiment, subject, exposure, is_own_id))
            if is_own_id and _is_earlier(experiment, subject, exposure):
                placed.append(_restated(experiment, subject, exposure))
    overdue = [each for each in placed if not _is_open(experiment, each)]
    effect = max(effect, gather(experiment, overdue, final=True))
    return max(effect, Effect.OUTCOMES if overdue else Effect(bool(placed)))


def _placed(experiment: Experiment, subject: Subject | None, exposure: Exposure) -> Subject:
    """Note an exposure that came after its window had ended, so that its events get a grace."""
    assert subject is not None
    if exposure.received_at > exposure.at + experiment.design.window_of(0).seconds * SECOND:
        experiment.set_aside(
            subject, replace(subject.aside or Aside(), arrived=exposure.received_at)
        )
    return subject


def _note_crossing(
    experiment: Experiment, subject: Subject, exposure: Exposure, is_own_id: bool
) -> Effect:
    """For another exposure of an enrolled person, which may show another arm."""
    design, before = experiment.design, subject.aside or Aside()
    if design.positions[exposure.arm] == subject.arm:
        return Effect.NONE
    aside = before.after_crossing(design, abs(exposure.at - subject.origin.at))
    if aside == before:
        return Effect.NONE
    experiment.set_aside(subject, aside)
    experiment.progress.crossed += is_own_id and not before.crossed_in
    return Effect.STATE if _is_open(experiment, subject) else Effect.OUTCOMES


def _is_earlier(experiment: Experiment, subject: Subject, exposure: Exposure) -> bool:
    """Whether the exposure should take the place of the unit's own, which has not counted yet."""
    may_change = subject.correction is None and _is_open(experiment, subject)
    return may_change and exposure.at < subject.origin.at


def _restated(experiment: Experiment, subject: Subject, exposure: Exposure) -> Subject:
    old, ledger, progress = subject.assignment, experiment.ledger, experiment.progress
    assert old is not None
    arm = experiment.design.positions[exposure.arm]
    segments = ledger.segments_for(exposure.attributes)
    new = old._replace(at=exposure.at, arm=arm, round=exposure.round, segments=segments)
    ledger.book(subject, -1)
    closing.restate(ledger.store.transaction, old, new)
    subject.assignment, subject.arm = new, arm
    ledger.book(subject, 1)
    progress.wake_by(new.at + (lifetime(experiment.design) or 0))
    return _placed(experiment, subject, exposure)


def _is_open(experiment: Experiment, subject: Subject) -> bool:
    return (subject.origin.at, subject.number) > experiment.progress.closed
