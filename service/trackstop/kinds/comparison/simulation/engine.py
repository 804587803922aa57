"""The traffic of a simulation: visitors arrive, are assigned, and have their outcomes later."""

from collections import deque
from typing import NamedTuple

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.simulation.early import EarlyRewards, by_promptness
from trackstop.kinds.comparison.simulation.runs import Runs
from trackstop.kinds.comparison.simulation.sides import drawn_for
from trackstop.kinds.comparison.simulation.sums import Batch
from trackstop.simulation.base import Listener
from trackstop.simulation.results import Endings
from trackstop.simulation.scenario import World
from trackstop.simulation.traffic import Traffic
from trackstop.stats.data.dataset import PILOT_SIZE
from trackstop.stats.numerics.arrays import Array, quiet


class Waiting(NamedTuple):
    """Outcomes that count once the clock has reached a visitor."""

    until: int
    batch: Batch
    prompt: bool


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
    delays = np.array(traffic.delays or [0] * len(design.arms))
    if design.window:
        # Every unit counts when its window closes, which must be late enough for the slowest arm.
        delays[:] = delays.max()
        if any(traffic.early_shares):
            state.early = EarlyRewards(design.window, runs, len(design.arms))
    early, shares = state.early, np.array(traffic.early_shares)
    queues: dict[int, deque[Waiting]] = {int(delay): deque() for delay in set(delays)}
    budget, drift, clock = design.max_observations or traffic.horizon, traffic.drift, 0
    while len(state.ids):
        ids, enrolled = state.ids, state.enrolled[state.ids]
        if enrolled.min() < budget:
            steps = _steps(design, state, traffic, budget, in_step=bool(drift or delays.any()))
            drawn = state.assign(steps, random)
            cells = np.flatnonzero(drawn > 0)
            (rows, arms), counts = np.divmod(cells, len(design.arms)), drawn.take(cells)
            batch = Batch(ids[rows], arms, state.round[ids[rows]], counts, 0, 0)
            shift, clock = drift.shift(clock) if drift else 0, clock + int(steps[0])
            parts = by_promptness(batch, shares, random) if early else [(batch, False)]
            for units, prompt in parts:
                batch = drawn_for(design, world, random, units, shift)
                if early:
                    early.open(batch, prompt=prompt)
                for delay, queue in queues.items():
                    own = batch if len(queues) == 1 else batch[delays[batch.arm] == delay]
                    queue.append(Waiting(clock + delay, own, prompt))
        else:
            clock = min(queue[0].until for queue in queues.values() if queue)
        for queue in queues.values():
            while queue and queue[0].until <= clock:
                _, batch, prompt = queue.popleft()
                state.observe(batch)
                if early:
                    early.close(batch, prompt=prompt)
        state.advance((state.enrolled[ids] >= budget) & (not any(queues.values())))
        progress(runs - len(state.ids), len(state.ids))
    return state.endings


def _steps(design: Design, state: Runs, traffic: Traffic, budget: int, *, in_step: bool) -> Array:
    """Each run's next visitors. Under drift or delay all runs share one clock, and keep `in_step`.
    Otherwise each goes straight on to its next look."""
    enrolled = state.enrolled[state.ids]
    steps = np.maximum((traffic.growth * enrolled).astype(np.int64), 1)
    if traffic.batch_size:
        steps[:] = traffic.batch_size
    elif in_step or not (free := state.undisturbed()).any():
        steps = np.maximum(steps, len(design.arms) // 8)
    else:
        steps = np.maximum(steps, free.astype(np.int64))
    if design.reward.needs_pilot:
        steps = np.where(enrolled < PILOT_SIZE, np.minimum(steps, PILOT_SIZE - enrolled), steps)
    if traffic.drift:
        steps = np.minimum(steps, traffic.drift.lasts(int(enrolled[0])))
    return np.minimum(steps, budget - enrolled)
