"""Times the steps of the writer, in this process and with no HTTP."""

import json
import random
import time
from collections import Counter
from contextlib import ExitStack, closing
from unittest.mock import patch

from sqlalchemy import Connection

from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.lifecycle import Create
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.runtime.writer import Writer
from trackstop.experiments.schemas.clock import system_clock
from trackstop.experiments.schemas.outcomes import NewObservation
from trackstop.experiments.schemas.requests import NewExperiment
from trackstop.kinds.comparison.kind import Comparison
from trackstop.server import tune_collector
from trackstop.storage.database import Database
from trackstop.storage.schema import migrate

STEPS = (
    ("statements", Connection, "exec_driver_sql"),
    ("commits", Connection, "commit"),
    ("statistics", Comparison, "take_look"),
    ("statistics", Comparison, "open_round"),
    ("all", Writer, "write"),
)


def writer_profiles(url, cycles, batch):
    """For a cycle and for a batch: the milliseconds, and each step's share of them."""
    spent, chance = Counter(), random.Random(1)

    def timing(step, function):
        def timed(*arguments, **options):
            started = time.perf_counter()
            result = function(*arguments, **options)
            spent[step] += time.perf_counter() - started
            return result

        return timed

    def ask(count):
        [reply] = writer.write([Assign("profiled", (None,) * count, batch=True)])
        return [
            NewObservation(assignment_id=each["id"], reward=int(chance.random() < 0.1))
            for each in json.loads(reply.body)["assignments"]
        ]

    def tell(items):
        [reply] = writer.write([Observe("profiled", items, batch=True)])
        assert json.loads(reply.body)["accepted"] == len(items)

    def report(action, inputs):
        spent.clear()
        for each in inputs:
            action(each)
        total = spent.pop("all")
        shares = {step: spent[step] / total for step in sorted(spent)}
        return 1000 * total / len(inputs), shares | {"other Python": 1 - sum(shares.values())}

    with closing(Database(url)) as database, ExitStack() as stack:
        migrate(database)
        for step, owner, name in STEPS:
            stack.enter_context(patch.object(owner, name, timing(step, getattr(owner, name))))
        writer = Writer(database, system_clock)
        writer.write([Create(NewExperiment(id="profiled", arms=list("abcde"), seed=1))])
        tune_collector()
        return {
            "A cycle": report(lambda count: tell(ask(count)), [1] * cycles),
            "A batch by assignment": report(tell, [ask(batch) for _ in range(8)]),
        }
