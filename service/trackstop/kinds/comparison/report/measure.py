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
    """A share of the reference's mean says nothing unless that mean is above 0."""
    compared = [arm for arm in rivals if best_estimate(arm.difference) is not None]
    if (reference.mean or 0) > 0 and all(best_estimate(arm.lift) is not None for arm in compared):
        return Measure("Lift", as_lift)
    return Measure("Difference", as_difference(design.reward))


def best_estimate(found: Range | None) -> float | None:
    if found is None:
        return None
    return found.estimate if found.adjusted is None else found.adjusted
