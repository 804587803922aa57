"""What a request costs the writer as the tree grows. No HTTP is counted."""

import json
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.trees.shapes import game
from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.lifecycle import Create
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.runtime.writer import Writer
from trackstop.experiments.schemas.clock import system_clock
from trackstop.experiments.schemas.outcomes import NewObservation
from trackstop.experiments.schemas.requests import NewExperiment
from trackstop.server import tune_collector
from trackstop.storage.database import Database
from trackstop.storage.schema import migrate

SHAPES = ((2, 5), (10, 10, 10), (100, 100), (10, 10, 10, 10))
CYCLES = 1500
PLAYOUTS_A_LEAF = 4


def request_costs(shape: tuple[int, ...]) -> tuple[float, float]:
    """The mean CPU seconds of an ask and of a reward, one to a transaction in mid-search."""
    random = np.random.default_rng(0)
    tree, means = game(0.3 + 0.4 * random.random(shape))
    goal = {"kind": "move", "tree": tree}
    design = NewExperiment(id="tree", arms=list(means), goal=goal, delta=1e-30)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Database(str(Path(folder) / "trees.db"))) as database,
    ):
        migrate(database)
        writer, spent = Writer(database, system_clock), np.zeros(2)

        def write(command, kind: int):
            started = time.process_time()
            [reply] = writer.write([command])
            spent[kind] += time.process_time() - started
            if isinstance(reply, Exception):
                raise reply
            return json.loads(reply.body)

        def cycle(count: int) -> None:
            asked = write(Assign("tree", (None,) * count, batch=True), 0)["assignments"]
            wins = (int(random.random() < means[each["arm"]]) for each in asked)
            told = [
                NewObservation(assignment_id=each["id"], reward=win)
                for each, win in zip(asked, wins, strict=True)
            ]
            write(Observe("tree", told), 1)

        write(Create(design), 0)
        for _ in range(PLAYOUTS_A_LEAF):
            cycle(max(len(means), 100))
        tune_collector()
        spent[:] = 0
        for _ in range(CYCLES):
            cycle(1)
    return spent[0] / CYCLES, spent[1] / CYCLES


def rows():
    first = None
    for shape in SHAPES:
        ask, tell = request_costs(shape)
        first, leaves = first or (ask, tell), int(np.prod(shape))
        yield (
            " × ".join(map(str, shape)),
            f"{leaves:,}",
            f"{1000 * ask:.2f} ({ask / first[0]:.1f}×)",
            f"{1000 * tell:.2f} ({tell / first[1]:.1f}×)",
        )
