"""A look at a tree: weigh the leader's proof, and check the assumptions before it is believed."""

from dataclasses import replace

import numpy as np

from trackstop.core.checks.conditions import Conditions
from trackstop.core.checks.diagnostics import diagnose
from trackstop.core.data.dataset import Dataset
from trackstop.core.data.doubts import any_of
from trackstop.core.inference.look import CHECK_GROWTH, PASSING
from trackstop.core.inference.memory import Memory
from trackstop.core.numerics.arrays import Array, quiet, row_sums
from trackstop.core.tree_search.game import Game, Proof
from trackstop.core.tree_search.weighing import Weighed, weigh_proof


@quiet
def look_at_tree(
    game: Game,
    data: Dataset,
    proof: Proof,
    memory: Memory,
    *,
    detailed: bool = True,
    steered: bool = True,
) -> tuple[Weighed, Memory]:
    """Of the memory, a tree uses only the doubts and when they are next checked.

    As in any look, no certificate is given before the diagnostics have seen the same data.
    Unless the playouts are `steered` by the search, it tries the strongest proof, not the cheapest.
    """
    design = game.design

    def weigh(proof: Proof, doubts: Array) -> Weighed:
        conditions = Conditions.of(design, doubts, data.accepted)
        return weigh_proof(game, data, proof, conditions, detailed=detailed, steered=steered)

    weighed = weigh(proof, memory.doubts)
    observations = row_sums(data.totals.counts)[:, 0]
    due = weighed.proof.settles_more_than(proof, game) | weighed.confident
    due |= (observations >= memory.check_at) | any_of(memory.doubts, PASSING)
    if not due.any():
        return weighed, memory

    runs, doubts = np.flatnonzero(due), memory.doubts.copy()
    claims = weighed.scales.pairs.all_claims(runs)
    doubts[runs] = diagnose(design, data, runs, claims, memory.doubts[runs])
    if not design.tests_in_blocks:
        # Such a design keeps its certificates, and so the doubts under which they were given.
        doubts |= memory.doubts * (proof.bests >= game.level).any(axis=1)
    elif (changed := doubts != memory.doubts).any():
        weighed = weigh(proof.without(changed), doubts)
    check_at = np.where(due, observations * CHECK_GROWTH, memory.check_at)
    return weighed, replace(memory, doubts=doubts, check_at=check_at)
