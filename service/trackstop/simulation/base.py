"""What every method provides for planning and simulation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

from trackstop.design.model import Design
from trackstop.simulation.results import Endings, Plan
from trackstop.simulation.scenario import Scenario, World
from trackstop.simulation.traffic import Traffic
from trackstop.stats.numerics.arrays import Array

LOOK_WORK = 1000

Listener: TypeAlias = Callable[[int, int], None]
"""Hears, after each look, of the runs that have ended and of those still going."""


class Simulator(ABC):
    """One design's method, run against supposed means instead of callers."""

    def __init__(self, design: Design) -> None:
        self.design = design

    def check(self, traffic: Traffic) -> None:  # noqa: B027
        """Raise ValueError, with the reason, if such traffic cannot be simulated."""

    def check_plan(self) -> None:  # noqa: B027
        """Raise ValueError, with the reason, if the design has no plan."""

    def rules(self) -> Plan | None:
        """What can be planned with no true means."""
        return None

    @abstractmethod
    def plan(self, scenario: Scenario) -> Plan: ...

    @abstractmethod
    def likely_work(self, scenario: Scenario, runs: int, traffic: Traffic) -> float:
        """What `run` will cost, in the units of `look_work`."""

    def look_work(self, running: int) -> int:
        """A look at one run costs one unit for each arm or claim, and has a fixed cost besides."""
        return LOOK_WORK + running * self.slots

    @property
    def slots(self) -> int:
        arms = len(self.design.arms)
        return max(arms, self.design.goal.multiplicity(arms)) * self.series

    @property
    def series(self) -> int:
        """How many numbers are drawn for each unit."""
        return 1 + len(self.design.guardrails) + (self.design.covariate is not None)

    @abstractmethod
    def run(
        self, world: World, runs: int, seed: int, traffic: Traffic, progress: Listener
    ) -> Endings: ...

    @abstractmethod
    def decided(self, endings: Endings) -> Array:
        """The runs that ended with an answer."""

    def wrong(self, scenario: Scenario, endings: Endings) -> Array:
        """The runs whose answer is wrong."""
        return scenario.wrong(endings.answer)

    def further_figures(self, endings: Endings, world: World) -> dict[str, Any]:
        """The fields of `Characteristics` that only this method has, or judges in its own way."""
        return {}
