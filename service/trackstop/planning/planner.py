"""Plans and simulations as the service takes them. Each is one job for the scheduler."""

from typing import Self

from pydantic import Field, model_validator

from trackstop.design.arms import MOST_ARMS
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.requests import example
from trackstop.planning.characteristics import Simulation, characteristics
from trackstop.planning.simulators import simulator_for
from trackstop.simulation.results import Characteristics, Plan
from trackstop.simulation.scenario import Scenario
from trackstop.stats.values import Number

# Work is counted, not timed, so the same request is always accepted or always refused.
MOST_WORK = 400_000_000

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

    def within_the_limit(self) -> Characteristics:
        work, simulator = 0, simulator_for(self.design)
        if simulator.likely_work(self, self.runs, self.traffic) > MOST_WORK:
            raise _too_much_work()

        def count(ended: int, running: int) -> None:
            nonlocal work
            work += simulator.look_work(running)
            if work > MOST_WORK:
                raise _too_much_work()

        return characteristics(self, count)


def _too_much_work() -> InvalidError:
    return InvalidError(
        "simulation_too_large",
        f"This simulation needs more than the limit of {MOST_WORK:,} units of work (about runs × "
        "arms × looks). Lower runs, raise batch_size, set max_observations, or use the command "
        "trackstop simulate, which has no limit on work.",
        "/runs",
    )
