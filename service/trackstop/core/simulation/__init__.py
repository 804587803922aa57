"""Planning and simulating a design against supposed means. Each method has one line here."""

from trackstop.core.design.model import Design
from trackstop.core.question.rules import MethodName
from trackstop.core.simulation.base import Listener, Simulator
from trackstop.core.simulation.escalation.simulator import EscalationSimulator
from trackstop.core.simulation.results import Endings, Plan
from trackstop.core.simulation.scenario import Scenario, World
from trackstop.core.simulation.sequential.simulator import RandomizedSimulator, SequentialSimulator
from trackstop.core.simulation.space.simulator import SpaceSimulator
from trackstop.core.simulation.traffic import Traffic
from trackstop.core.simulation.tree.simulator import TreeSimulator

_SIMULATORS: dict[MethodName, type[Simulator]] = {
    "sequential": SequentialSimulator,
    "randomized": RandomizedSimulator,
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
