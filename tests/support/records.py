"""Looking into a database, past the server."""

from contextlib import closing, contextmanager

from sqlalchemy import select

from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.store import Store
from trackstop.storage.database import Database
from trackstop.storage.tables import metadata
from trackstop.verify.compare import verify


def differences(url):
    with closing(Database(str(url), read_only=True)) as database:
        results = list(verify(database))
    assert results, "there was nothing to verify"
    return [f"{each.experiment_id}: {found}" for each in results for found in each.differences]


def assert_verified(url):
    found = differences(url)
    assert not found, "\n".join(found)


def dump(database):
    """Every row of every table."""
    with database.snapshot() as queries:
        return {
            name: queries.connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in metadata.tables.items()
        }


def all_text(database):
    """A row's own text would leave out the middle of long values."""
    return str([tuple(row) for rows in dump(database).values() for row in rows])


def contents(url):
    with closing(Database(str(url), read_only=True)) as database:
        return dump(database)


def stored(url, experiment_id, kind):
    with closing(Database(url, read_only=True)) as database, database.snapshot() as queries:
        return queries.rows(kind, queries.heads([experiment_id])[experiment_id].key)


def exact_totals(server, experiment):
    """The count, sum and sum of squares of each arm that has outcomes, with every digit."""
    with server.service.database.snapshot() as queries:
        tallies = load(Store(queries, server.clock()), experiment.id).ledger.tallies
    return {arm: tally for arm, tally in enumerate(tallies) if tally.size}


def execute(url, *statements):
    with closing(Database(str(url))) as database, database.write() as transaction:
        for statement in statements:
            transaction.connection.exec_driver_sql(statement)


@contextmanager
def locked(url, experiment_id):
    """Hold the lock that a write to this experiment needs, as a slow replica would."""
    with closing(Database(url)) as database, database.write() as transaction:
        assert transaction.lock(experiment_id)
        yield
