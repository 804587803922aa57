"""Which arm someone is served, and whether they may be enrolled."""

import hashlib
from collections.abc import Mapping
from typing import Any

from trackstop.design.model import Design
from trackstop.experiments.ledger.progress import Controls, Progress
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.replies import Assignment, Decision
from trackstop.stats.numerics.arrays import Array

# What a missing id turns into on its way through JavaScript, Python, SQL and spreadsheets.
PLACEHOLDERS = frozenset(
    {"", "undefined", "null", "none", "nil", "nan", "n/a", "[object object]"}
    | {"00000000-0000-0000-0000-000000000000"}
)
# Weights this close are level. Equal ones differ a little once they are shared out in buckets.
LEVEL_WEIGHTS = 0.01


def coverage_of(design: Design, controls: Controls) -> float:
    return design.coverage if controls.coverage is None else controls.coverage


def is_covered(design: Design, controls: Controls, unit: str) -> bool:
    """Each unit has one place between 0 and 1, so a wider share keeps everyone who was in."""
    place = hashlib.blake2b(f"{design.seed}:{unit}".encode(), digest_size=8).digest()
    return int.from_bytes(place) < coverage_of(design, controls) * 2**64


def is_in_audience(design: Design, attributes: Mapping[str, Any] | None) -> bool:
    return design.audience is None or design.audience.matches(attributes or {})


def may_go_on(progress: Progress) -> bool:
    """Whether it is running, or has stopped in a way that can be reopened."""
    if progress.phase.is_over or progress.archived:
        return False
    stop = progress.stop
    return stop is None or stop.withdrawn or stop.reason == "manual"


def in_place_of(design: Design, controls: Controls, arm: int) -> int:
    """What a unit that has this arm is shown."""
    return design.positions[design.fallback_arm] if arm in controls.disabled else arm


def imposed(
    design: Design, controls: Controls, subject: Subject | None, unit: str | None
) -> int | None:
    """The arm that an admin's settings give this unit, whatever its assignment."""
    if controls.serve is not None:
        return controls.serve
    override = controls.overrides.get(unit or "")
    own = subject.arm if override is None and subject else override
    return design.positions[design.fallback_arm] if own in controls.disabled else override


def leader_is_served_early(design: Design, decision: Decision) -> bool:
    """A rule that earns serves its leader from the moment when the budget has no place left.

    The stop comes a whole window later, and the fallback arm may be the worst one.
    """
    budget, enrolled = design.max_observations, decision.observations + decision.pending
    is_full = budget is not None and enrolled >= budget
    return design.sampling.earns and decision.state == "running" and is_full


def _leader(design: Design, decision: Decision, weights: Array | None) -> str | None:
    """The recommendation rests on closed windows alone, and there may be few of them or none. So
    while most are open, the leader is the arm that the weights favour, since they saw those too."""
    if weights is not None and not decision.stop and decision.pending > decision.observations:
        first, *level = (weights > weights.max() - LEVEL_WEIGHTS).nonzero()[0]
        if not level:
            return design.names[int(first)]
    return decision.recommendation


def served_arm(
    design: Design,
    controls: Controls,
    decision: Decision,
    in_audience: bool = True,
    weights: Array | None = None,
) -> str | None:
    """What someone who is not enrolled gets. Nobody gets a dose or a playout that way.

    A winner goes only to the audience, since it was tested on nobody else. `weights` are the open
    round's, and matter only while the leader is served early.
    """
    if not design.goal.serves_outsiders:
        return None
    if controls.serve is not None:
        return design.names[controls.serve]
    trusted = {
        "recommendation": decision.stop or leader_is_served_early(design, decision),
        "if_confident": decision.confident or decision.reason == "converged",
        "fallback": False,
    }[design.on_stop]
    wins = trusted and in_audience and not decision.withdrawn
    return (wins and _leader(design, decision, weights)) or design.fallback_arm


def sole_weights(design: Design, controls: Controls, decision: Decision) -> dict[str, float] | None:
    """The weights while all traffic goes to one arm, or else None."""
    if not decision.stop and controls.serve is None:
        return None
    served = served_arm(design, controls, decision)
    return {name: float(name == served) for name in design.names}


def assignment_for(
    design: Design,
    controls: Controls,
    decision: Decision,
    subject: Subject | None,
    unit: str | None,
    in_audience: bool,
    weights: Array | None,
) -> Assignment:
    """A unit that is served another arm than its own is told of no assignment."""
    arm = imposed(design, controls, subject, unit)
    if subject and arm in (None, subject.arm) and unit not in controls.overrides:
        return of_subject(design, decision, subject)
    if arm is None:
        arm = design.positions[served_arm(design, controls, decision, in_audience, weights) or ""]
    served = design.arms[arm]
    return Assignment(
        id=None,
        arm=served.name,
        payload=served.payload,
        point=design.point(served.name),
        unit=unit,
        state=decision.state,
        round=None,
    )


def of_subject(design: Design, decision: Decision, subject: Subject) -> Assignment:
    arm = design.arms[subject.arm]
    return Assignment(
        id=subject.assignment_id,
        arm=arm.name,
        payload=arm.payload,
        point=design.point(arm.name),
        unit=subject.unit,
        state=decision.state,
        round=subject.origin.round,
    )
