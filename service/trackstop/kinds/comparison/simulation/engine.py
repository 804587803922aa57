"""Many runs of a design at once, through the same looks and allocations that serve."""

from collections import deque

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.simulation.runs import Runs
from trackstop.kinds.comparison.simulation.sides import drawn_for
from trackstop.kinds.comparison.simulation.sums import Batch
from trackstop.simulation.base import Listener
from trackstop.simulation.results import Endings
from trackstop.simulation.scenario import World
from trackstop.simulation.traffic import Traffic
from trackstop.stats.data.dataset import PILOT_SIZE
from trackstop.stats.numerics.arrays import quiet


@quiet
def run_to_the_end(
    kind: type[Runs],
    design: Design,
    world: World,
    runs: int,
    random: np.random.Generator,
    traffic: Traffic,
    progress: Listener,
) -> Endings:
    origin = float(np.trunc(np.clip(0, world.truth.means.min(), world.truth.means.max())))
    state = kind(design, runs, origin)
    endings = Endings.blank(runs, len(design.arms), len(design.choices))
    delays = np.array(traffic.delays or [0] * len(design.arms))
    if design.window or state.counts_in_order:
        # Outcomes count in the order of their assignments, so all wait for the slowest arm.
        delays[:] = delays.max()
    queues: dict[int, deque[tuple[int, Batch]]] = {int(delay): deque() for delay in set(delays)}
    budget, drift, clock = design.max_observations or traffic.horizon, traffic.drift, 0
    while len(state.ids):
        step = traffic.batch_size or max(int(traffic.growth * clock), len(design.arms) // 8, 1)
        if design.reward.needs_pilot and clock < PILOT_SIZE:
            step = min(step, PILOT_SIZE - clock)
        if clock < budget:
            step = min(step, budget - clock, drift.lasts(clock) if drift else step)
            drawn = state.assign(step, clock, random)
            cells = np.flatnonzero(drawn > 0)
            (rows, arms), counts = np.divmod(cells, len(design.arms)), drawn.take(cells)
            batch = Batch(state.ids[rows], arms, state.round[rows], clock, counts, 0, 0)
            batch = drawn_for(design, world, random, batch, drift.shift(clock) if drift else 0)
            for delay, queue in queues.items():
                share = batch if len(queues) == 1 else batch[delays[arms] == delay]
                queue.append((clock + step + delay, share))
            clock += step
        else:
            clock = min(queue[0][0] for queue in queues.values() if queue)
        for queue in queues.values():
            while queue and queue[0][0] <= clock:
                state.observe(queue.popleft()[1])
        confident = state.look()
        if confident.any():
            state.record(endings, confident, "confident")
            state.keep(~confident)
        if clock >= budget and not any(queues.values()):
            everyone = np.ones(len(state.ids), dtype=bool)
            state.record(endings, everyone, "budget" if design.max_observations else None)
            state.keep(~everyone)
        progress(runs - len(state.ids), len(state.ids))
    return endings
