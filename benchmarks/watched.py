"""Simulated runs whose tables can be read on the way, as a caller would read an experiment."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from trackstop.kinds.comparison.simulation.engine import run_to_the_end
from trackstop.kinds.comparison.simulation.runs import Runs
from trackstop.simulation.results import Endings
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic
from trackstop.stats.data.table import Table

FIRST_READ = 100


def watch(
    case: Scenario,
    runs: int,
    seed: int,
    traffic: Traffic | None = None,
    read: Callable[[int, Table], None] | None = None,
    growth: float = 2.0,
) -> tuple[Endings, list[Table]]:
    """How the runs ended, and each one's last table. `read` is given a run's number and its table
    each time that its observations have grown by the factor `growth`."""
    states: list[Runs] = []
    due = FIRST_READ * growth ** np.random.default_rng(seed).random(runs)

    class Watched(Runs):
        def advance(self, spent: np.ndarray) -> None:
            states[:] = [self]
            super().advance(spent)
            for run, seen in zip(self.ids, self.observations, strict=True) if read else ():
                if seen >= due[run]:
                    due[run] = seen * growth
                    read(run, table_of(self, run))

    random = np.random.default_rng([seed, 1])
    endings = run_to_the_end(
        Watched, case.design, case, runs, random, traffic or Traffic(), lambda *_: None
    )
    return endings, [table_of(states[0], run) for run in range(runs)]


def table_of(state: Runs, run: int) -> Table:
    """The simulator has no clock, so each round is given a millisecond of its own."""
    table = state.table_of(np.array([run]))
    times = np.arange(table.rounds.source.size).repeat(2).reshape(1, -1, 2) / 1000
    return replace(table, rounds=replace(table.rounds, times=times))
