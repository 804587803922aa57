import json
import random
from contextlib import closing

import pytest

from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.lifecycle import Create
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.runtime.writer import Writer
from trackstop.experiments.schemas.clock import system_clock
from trackstop.experiments.schemas.outcomes import NewObservation
from trackstop.experiments.schemas.requests import NewExperiment
from trackstop.kinds.comparison import kind as method
from trackstop.kinds.comparison import stacking
from trackstop.storage.database import Database
from trackstop.storage.schema import migrate

DESIGNS = [
    {},
    {"goal": {"epsilon": 0.05, "direction": "minimize"}},
    {"goal": {"kind": "control", "control": "b"}, "sampling": {"rule": "racing"}},
    {"reward": {"family": "bounded", "low": 0, "high": 1}, "sampling": {"rule": "top_two"}},
    {"reward": {"family": "poisson"}, "stopping": {"rule": "intervals", "threshold": "heuristic"}},
]
ARMS = ["abcd", "abcd", "bacd", "abcd", "abcdefghijkl", "abcdefghijkl"]


def transcript(folder, design):
    """Every arm and decision of several experiments that share each transaction."""
    chance, seen = random.Random(1), []
    folder.mkdir()
    with closing(Database(str(folder / "t.db"))) as database:
        migrate(database)
        write, ids = Writer(database, system_clock).write, [f"e{n}" for n in range(len(ARMS))]
        for name, arms in zip(ids, ARMS, strict=True):
            write([Create(NewExperiment(id=name, arms=list(arms), seed=1, **design))])
        rates = {(name, arm): chance.random() for name in ids for arm in ARMS[-1]}
        for _ in range(25):
            asks = [Assign(name, [None] * chance.randint(1, 20), batch=True) for name in ids]
            posts = []
            for name, reply in zip(ids, write(asks), strict=True):
                asked = json.loads(reply.body)["assignments"]
                seen.append([each["arm"] for each in asked])
                rewards = [int(chance.random() < rates[name, each["arm"]]) for each in asked]
                items = [
                    NewObservation(assignment_id=each["id"], reward=x)
                    for each, x in zip(asked, rewards, strict=True)
                ]
                posts.append(Observe(name, items, batch=True))
            seen += [json.loads(reply.body) for reply in write(posts)]
    return seen


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_an_experiment_gets_the_same_arms_and_decisions_in_company_as_alone(
    tmp_path, monkeypatch, design
):
    sizes, stacked = [], method.stacked
    monkeypatch.setattr(method, "stacked", lambda runs: sizes.append(len(runs)) or stacked(runs))
    in_company = transcript(tmp_path / "company", design)
    assert max(sizes) >= 3
    monkeypatch.setattr(stacking, "MOST_ARMS", 0)
    assert transcript(tmp_path / "alone", design) == in_company
