"""Plans and simulations for the service. A simulation runs in a process of its own."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Self

from pydantic import Field, model_validator

from trackstop.design.arms import MOST_ARMS
from trackstop.experiments.runtime.workers import in_subprocess
from trackstop.experiments.schemas.errors import BusyError, InvalidError
from trackstop.experiments.schemas.requests import example
from trackstop.planning.characteristics import Simulation, characteristics
from trackstop.planning.simulators import simulator_for
from trackstop.simulation.results import Characteristics, Plan
from trackstop.simulation.scenario import Scenario
from trackstop.stats.values import Number

# Work is counted, not timed, so the same request is always accepted or always refused.
MOST_WORK = 400_000_000
MOST_WAITING = 4

_EXAMPLE = {"design": {"arms": ["blue", "green", "red"]}, "means": [0.1, 0.14, 0.11]}


class PlanRequest(Scenario):
    model_config = example(_EXAMPLE)

    means: tuple[Number, ...] = Field((), max_length=MOST_ARMS)
    """Each arm's true mean, in the order of the arms. BOIN's decision table needs none."""

    @model_validator(mode="after")
    def _has_means(self) -> Self:
        simulator_for(self.design).check_plan()
        if not self.means and simulator_for(self.design).rules() is None:
            raise ValueError("means are required, one for each arm")
        return self

    def plan(self) -> Plan:
        simulator = simulator_for(self.design)
        rules = None if self.means else simulator.rules()
        return rules or simulator.plan(self)


class SimulationRequest(Simulation):
    model_config = example(_EXAMPLE | {"runs": 200, "seed": 1})


class Planner:
    def __init__(self) -> None:
        self._planning, self._simulating = ThreadPoolExecutor(1, "plan"), asyncio.Semaphore(1)
        self._waiting = 0

    async def plan(self, request: PlanRequest) -> Plan:
        return await asyncio.wrap_future(self._planning.submit(request.plan))

    async def simulate(self, simulation: Simulation) -> Characteristics:
        """Cancelling gives up its place, and ends its process."""
        likely_work = simulator_for(simulation.design).likely_work
        work = self._planning.submit(likely_work, simulation, simulation.runs, simulation.traffic)
        if await asyncio.wrap_future(work) > MOST_WORK:
            raise _too_much_work()
        if self._waiting >= MOST_WAITING:
            detail = f"{MOST_WAITING} simulations are running or waiting. Retry shortly."
            raise BusyError("simulator_busy", detail)
        self._waiting += 1
        try:
            async with self._simulating:
                return await in_subprocess(partial(_within_the_limit, simulation))
        finally:
            self._waiting -= 1


def _too_much_work() -> InvalidError:
    return InvalidError(
        "simulation_too_large",
        f"This simulation needs more than the limit of {MOST_WORK:,} units of work (about runs × "
        "arms × looks). Lower runs, raise batch_size, set max_observations, or use the command "
        "trackstop simulate, which has no limit on work.",
        "/runs",
    )


def _within_the_limit(simulation: Simulation) -> Characteristics:
    work, simulator = 0, simulator_for(simulation.design)

    def count(ended: int, running: int) -> None:
        nonlocal work
        work += simulator.look_work(running)
        if work > MOST_WORK:
            raise _too_much_work()

    return characteristics(simulation, count)
