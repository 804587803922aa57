"""What an SDK must know of an experiment just now, apart from its design."""

from typing import NamedTuple

from trackstop.experiments.experiment.decision import decide
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.serving import (
    coverage_of,
    in_place_of,
    may_go_on,
    served_arm,
)


class Standing(NamedTuple):
    """A feature is built again only when this changes. Each arm is given by its position."""

    round: int
    coverage: float
    """The share of newcomers that is enrolled: 0 while paused or full."""
    shown: tuple[int, ...]
    """For each arm, what the units that have it are shown."""
    overrides: tuple[tuple[str, int], ...]
    forced: int | None
    """The arm that an admin or the stop gives, whatever a unit's own."""
    is_for_everyone: bool
    """Whether `forced` goes beyond the audience too."""
    has_open_windows: bool
    """With `forced`: whether a unit that sees it might still count for another arm."""
    leader: int | None
    """The arm that newcomers get in place of the fallback while a full experiment waits."""


def standing_of(experiment: Experiment) -> Standing:
    design, progress, ledger = experiment.design, experiment.progress, experiment.ledger
    controls, forced = progress.controls, progress.controls.serve
    has_room, leader = experiment.enrolment.room(1) > 0, None
    if forced is None and progress.stop is not None:
        forced = _served(experiment)
    elif forced is None and design.sampling.earns and not has_room:
        leader = _served(experiment)
    shown = tuple(in_place_of(design, controls, arm) for arm in range(len(design.arms)))
    overrides = {} if controls.serve is not None else controls.overrides
    is_waiting = ledger.pending > 0 or bool(design.lingering and progress.due_at)
    may_count = may_go_on(progress) and is_waiting
    return Standing(
        round=ledger.rounds[-1].number,
        coverage=coverage_of(design, controls) if has_room else 0,
        shown=shown,
        overrides=tuple((unit, shown[arm]) for unit, arm in overrides.items()),
        forced=forced,
        is_for_everyone=controls.serve is not None,
        has_open_windows=forced is not None and may_count,
        leader=None if leader == design.positions[design.fallback_arm] else leader,
    )


def _served(experiment: Experiment) -> int:
    design, controls = experiment.design, experiment.progress.controls
    served = served_arm(design, controls, decide(experiment.kind), weights=experiment.open_weights)
    return design.positions[served or ""]
