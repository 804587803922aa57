"""A look at a tree: weigh the leader's proof, and check the assumptions before it is believed."""

from dataclasses import replace

import numpy as np

from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.evidence.checking import check, is_due
from trackstop.kinds.comparison.evidence.memory import Memory
from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.kinds.tree.search.weighing import Weighed, weigh_proof
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.numerics.arrays import Array, quiet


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
    due = is_due(data, memory) | weighed.confident | weighed.proof.settles_more_than(proof, game)
    if not due.any():
        return weighed, memory

    claims = weighed.scales.pairs.all_claims(np.flatnonzero(due))
    doubts, check_at, stale = check(design, data, memory, due, claims, proof.bests >= game.level)
    if stale.any():
        weighed = weigh(proof.without(stale), doubts)
    return weighed, replace(memory, doubts=doubts, check_at=check_at)
