"""How a report sets an arm against the reference: by its lift where there is one."""

from typing import NamedTuple, Protocol

from trackstop.design.model import Design
from trackstop.experiments.schemas.replies import ArmStatus, Range
from trackstop.report.figures import Writing, as_difference, as_lift


class Compared(Protocol):
    difference: Range | None
    lift: Range | None


class Measure(NamedTuple):
    name: str
    write: Writing

    @property
    def is_lift(self) -> bool:
        return self.name == "Lift"

    def of(self, arm: Compared) -> Range | None:
        return arm.lift if self.is_lift else arm.difference


def measure_for(design: Design, reference: ArmStatus, rivals: list[ArmStatus]) -> Measure:
    """A share of the reference's mean says nothing unless that mean is clearly above 0. While it
    may be 0, a lift has no upper bound although its difference has one."""
    compared = [arm for arm in rivals if best_estimate(arm.difference) is not None]
    if (reference.mean or 0) > 0 and all(map(_has_lift, compared)):
        return Measure("Lift", as_lift)
    return Measure("Difference", as_difference(design.reward))


def _has_lift(arm: ArmStatus) -> bool:
    lift, difference = arm.lift, arm.difference
    if lift is None or difference is None or best_estimate(lift) is None:
        return False
    return lift.high is not None or difference.high is None


def best_estimate(found: Range | None) -> float | None:
    if found is None:
        return None
    return found.estimate if found.adjusted is None else found.adjusted
