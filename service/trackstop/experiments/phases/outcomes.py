"""Outcomes for an experiment that has earlier phases. Each counts in the one that it belongs to."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from trackstop.experiments.commands.records.admission import Admission
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.subject import Post
from trackstop.experiments.schemas.clock import as_moment
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.outcomes import NewObservation


@dataclass
class ObserveInPhases(Observe):
    def admission(self, experiment: Experiment) -> Admission:
        return _Sorting(experiment)


class _Sorting(Admission):
    """A batch may span phases, and is still checked as a whole before any of it is recorded."""

    def __init__(self, current: Experiment) -> None:
        super().__init__(current)
        self._newest_first = [current, *reversed(current.earlier)]
        self._earlier: dict[Experiment, Admission] = {}
        self._named: dict[str, Experiment] = {}

    def check(self, item: NewObservation) -> None:
        phase = self._phase_of(item)
        if phase is self._experiment:
            super().check(item)
        elif fitted := _fitted(item, phase, self._experiment):
            if phase not in self._earlier:
                self._earlier[phase] = Admission(phase)
                self._earlier[phase].repeated = self.repeated
            self._earlier[phase].check(fitted)
        if item.id is not None:
            self._named[item.id] = phase

    def keep_refused(self) -> Effect:
        for phase, admission in self._earlier.items():
            phase.receive(admission.keep_refused())
        return super().keep_refused()

    def record(self) -> tuple[list[Post], Effect]:
        stored = []
        while self._earlier:
            phase, admission = self._earlier.popitem()
            posts, effect = admission.record()
            phase.receive(effect)
            stored += posts
        posts, effect = super().record()
        return stored + posts, effect

    def _phase_of(self, item: NewObservation) -> Experiment:
        possible = [each for each in self._newest_first if self._began(item, each) is not None]
        if possible and item.id is not None and (holder := self._holder_of(item.id)):
            if holder not in possible:
                detail = f"The observation {item.id!r} was stored with other values, in phase "
                detail += f"{holder.progress.phase.number}."
                raise ConflictError("observation_conflict", detail, "/id")
            return holder
        return self._at_the_time(item, possible) if possible else self._experiment

    def _at_the_time(self, item: NewObservation, possible: Sequence[Experiment]) -> Experiment:
        """A unit that was drawn again is in several phases, and so is an arm."""
        if item.occurred_at is None:
            return possible[0]
        moment = as_moment(item.occurred_at)
        begun = (each for each in possible if (self._began(item, each) or 0) <= moment)
        return next(begun, possible[-1])

    def _began(self, item: NewObservation, phase: Experiment) -> int | None:
        """From when an outcome like this one belongs to the phase; None if none does."""
        if item.arm is not None:
            started_at = phase.progress.phase.started_at or 0
            return started_at if item.arm in phase.design.positions else None
        subject = self._subjects.by_assignment(phase.key, item.assignment_id or "")
        subject = subject or self._subjects.by_unit(phase.key, item.unit or "")
        return subject.origin.at if subject else None

    def _holder_of(self, name: str) -> Experiment | None:
        """An observation's id counts once in the whole experiment."""
        holders = (p for p in self._newest_first if self._subjects.by_observation(p.key, name))
        return self._named.get(name) or next(holders, None)


def _fitted(item: NewObservation, phase: Experiment, current: Experiment) -> NewObservation | None:
    """Without the values that only the present design has a place for; None if none is left.

    A caller sends what the present design asks for, and cannot know which units came before it.
    """
    reward = None if _suits_only(current, phase, item.reward, {}) else item.reward
    metrics = {
        name: value
        for name, value in (item.metrics or {}).items()
        if not _suits_only(current, phase, None, {name: value})
    }
    if reward is None and not metrics and not item.failed:
        return None
    return item.model_copy(update={"reward": reward, "metrics": metrics or None})


def _suits_only(
    current: Experiment, phase: Experiment, reward: float | None, metrics: dict[str, float]
) -> bool:
    return not _suits(phase, reward, metrics) and _suits(current, reward, metrics)


def _suits(phase: Experiment, reward: float | None, metrics: dict[str, float]) -> bool:
    adds_up, streamed = phase.design.aggregate != "once", phase.design.adding.streamed
    if not streamed.isdisjoint(metrics if reward is None else [None]):
        return False
    with suppress(InvalidError):
        if reward is not None:
            phase.check_reward(reward, event=adds_up)
        phase.check_metrics(metrics, event=adds_up)
        return True
    return False
