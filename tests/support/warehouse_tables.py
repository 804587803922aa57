"""Small tables of exposures and events, for tests that change them between syncs."""

import random

import pyarrow as pa

from tests.support.warehouse import DAY, MINUTE, START, save, sync

TIME = pa.timestamp("us", "UTC")
EXPOSURES = {"unit": pa.int64(), "arm": pa.string(), "at": TIME, "round": pa.int32()}
EVENTS = {"unit": pa.int64(), "name": pa.string(), "at": TIME, "amount": pa.float64()}
BUYS = {"reward": {"family": "bernoulli", "event": "Buy"}}
SPENDS = {"reward": {"family": "bounded", "low": 0, "high": 100, "event": "Buy", "value": "amount"}}
ALL = "--as-of", "now"


class Tables:
    """One experiment and its two tables, which a test may change between syncs."""

    def __init__(self, server, folder, capsys):
        self.server, self.folder, self.capsys = server, folder, capsys
        self.exposures, self.events, self.chance = [], [], random.Random(2)

    def create(self, **design):
        self.experiment = self.server.api.create(**BUYS | design)
        return self.experiment

    @property
    def today(self):
        """The number of the day that begins at the server's present time."""
        return (self.server.clock() / 1e6 - START.timestamp()) / 86_400

    def day(self, number, *, delays=(MINUTE, MINUTE), **arms):
        """Each arm is given as its number of units and its rate."""
        for (arm, (units, rate)), delay in zip(arms.items(), delays, strict=False):
            for _ in range(units):
                unit, at = len(self.exposures), START + (number + self.chance.random()) * DAY
                self.exposures.append({"unit": unit, "arm": arm, "at": at})
                if self.chance.random() < rate:
                    self.buy(unit, at + delay)

    def buy(self, unit, at, amount=10.0, name="Buy"):
        self.events.append({"unit": unit, "name": name, "at": at, "amount": amount})

    def run(self, *flags, exposures="{}", events="{}"):
        first = save(self.folder / "exposures.parquet", self.exposures, EXPOSURES)
        second = save(self.folder / "events.parquet", self.events, EVENTS)
        queries = exposures.format(first), events.format(second)
        return sync(self.server, self.experiment, *queries, *flags), self.capsys.readouterr()

    def sync(self, *flags, **queries):
        status, printed = self.run(*flags, **queries)
        assert status == 0, printed.err
        return printed.out

    def refused(self, *flags, **queries):
        before = self.experiment.exported()
        status, printed = self.run(*flags, **queries)
        assert status == 1, printed.out
        assert self.experiment.exported() == before
        return printed.err

    def totals(self):
        return [*zip(*map(self.experiment.column, ("observations", "sum")), strict=True)]


def replaced(column, sql):
    return f'SELECT * REPLACE ({sql} AS "{column}") FROM ({{}})'
