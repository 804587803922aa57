"""Planning and simulating a design against supposed means. Each method has one line here."""

from trackstop.design.model import Design
from trackstop.kinds.comparison.simulation.simulator import SequentialSimulator
from trackstop.kinds.space.simulation.simulator import SpaceSimulator
from trackstop.kinds.tree.simulation.simulator import TreeSimulator
from trackstop.kinds.trial.simulation.simulator import EscalationSimulator
from trackstop.simulation.base import Listener, Simulator
from trackstop.simulation.results import Endings, Plan
from trackstop.simulation.scenario import Scenario, World
from trackstop.simulation.traffic import Traffic
from trackstop.stats.question.rules import MethodName

_SIMULATORS: dict[MethodName, type[Simulator]] = {
    "sequential": SequentialSimulator,
    "escalation": EscalationSimulator,
    "space": SpaceSimulator,
    "tree": TreeSimulator,
}


def simulator_for(design: Design) -> Simulator:
    return _SIMULATORS[design.run_by](design)


def plan(scenario: Scenario) -> Plan:
    return simulator_for(scenario.design).plan(scenario)


def simulate(
    design: Design,
    world: World,
    runs: int,
    seed: int,
    traffic: Traffic | None = None,
    progress: Listener = lambda ended, running: None,
) -> Endings:
    return simulator_for(design).run(world, runs, seed, traffic or Traffic(), progress)
