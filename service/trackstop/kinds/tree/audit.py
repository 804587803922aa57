"""Checks a tree's stored decision against its table and its proof.

The leading move and its line follow from the table alone. A leaf may have been certified on the
data of an earlier look, which are not kept, so the certificates are taken as they were stored.
"""

from collections.abc import Iterator

import numpy as np

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.progress import Finding
from trackstop.experiments.records.designs import stored_design
from trackstop.kinds.comparison.audit import decision_differences, finding_differences, last_seen
from trackstop.kinds.comparison.evidence.judge import Judge
from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.kinds.tree.search.strategies import move_values
from trackstop.stats.numerics.arrays import quiet
from trackstop.storage.rows import StateRow


@quiet
def differences(experiment: Experiment, proof: Proof, state: StateRow) -> list[str]:
    """What is wrong with the stored decision. The table has been checked against the records."""
    return [*decision_differences(experiment, state), *_against_table(experiment, proof)]


def _against_table(experiment: Experiment, proof: Proof) -> Iterator[str]:
    finding, stop, seen = (
        experiment.progress.finding,
        experiment.progress.stop,
        last_seen(experiment),
    )
    if seen is None or not seen[1].measures[0].totals.counts.any():
        return
    game, table = Game(stored_design(seen[0])), seen[1]
    judge, leader = Judge(game.design, table, table.measures[0]), int(proof.leader[0])
    values = move_values(game, judge.scales.estimates)[0]
    best = leader if values[leader] == values.max() else int(values.argmax())
    again = Finding(best, line=game.tree.lines(game.scores(judge.scales.estimates), [best])[0])
    yield from finding_differences(finding, again, ("recommendation", "line"))
    least = proof.against_moves(game).min()
    is_proven = bool(
        best == leader and least >= game.level and (judge.scales.enough & ~judge.barred)[0]
    )
    if is_proven != (stop is not None and stop.reason == "confident"):
        yield "the stored decision and its proof differ on whether the stop is confident"
    if stop is None:
        yield from finding_differences(
            finding, Finding(risk=float(min(np.exp(-least), 1))), ["risk"]
        )
