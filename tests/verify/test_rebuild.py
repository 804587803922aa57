"""What the next migration gets when it leaves every table to be rebuilt."""

import shutil
from contextlib import closing

import pytest

from tests.support.records import assert_verified, execute
from tests.support.sdk import visitors
from tests.support.servers import Timeless, ok
from tests.support.stream import HOUR, UNTIL_CLOSED, Stream, totals
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.store import Store
from trackstop.storage.database import Database
from trackstop.storage.scan import scan_experiments
from trackstop.verify.rebuild import rebuild


def tables(url):
    with closing(Database(url, read_only=True)) as database, database.snapshot() as queries:
        found = {}
        for row in scan_experiments(queries):
            cells = Experiment.load(Store(queries, 0), row.key).ledger.cells
            periods = [each._replace(saved=0) for each in cells.periods.values()]
            sums = {at: (c.moments, c.centre) for at, c in cells.cells.items() if c.moments}
            found[row.id] = periods, sums
        return found


def assert_rebuilt_alike(url):
    before = tables(url)
    execute(url, "UPDATE states SET saved_at = NULL")
    with closing(Database(url)) as database, database.write() as transaction:
        rebuild(transaction)
        assert not transaction.unbuilt()
    assert tables(url) == before
    assert_verified(url)


@pytest.mark.slow
def test_every_kind_of_history_keeps_its_periods_and_sums(saved, tmp_path):
    assert_rebuilt_alike(shutil.copy(saved, tmp_path))


@pytest.mark.slow
def test_a_late_exposure_still_finds_its_round_and_an_archived_table_stays(database):
    with Timeless(database) as server:
        stream = Stream(server)
        fed, archived = stream.create(rounds="manual"), server.api.create()
        late = stream.exposure(fed, "late")
        for name in ("second", "third"):
            fed.post("rounds")
            stream.site.fetch()
            stream.send(*map(stream.event, stream.expose(fed, *visitors(5, name))))
            server.advance(HOUR)
        server.advance(UNTIL_CLOSED)
        fed.decision()
        archived.tell(archived.ask(), 1)
        ok(archived.post("stop", {}))
        ok(archived.post("archive", {}))
    assert_rebuilt_alike(database)
    with Timeless(database) as server:
        server.advance(2 * UNTIL_CLOSED)
        Stream(server).send(late)
        fed.api = archived.api = server.api
        assert (totals(fed), totals(archived)) == ((11, 10), (1, 1))
    assert_verified(database)
