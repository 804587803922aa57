"""Exclusions, as one transaction of the writer sees them."""

from tests.support.stream import UNTIL_CLOSED, totals
from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.manage import Tick
from trackstop.experiments.records.store import Store
from trackstop.experiments.runtime.writer import Writer
from trackstop.storage.traffic import inbox, people
from trackstop.teams.principal import Principal
from trackstop.traffic.events.parsing import Reader
from trackstop.traffic.events.storing import Exclude, StoreMessages


def writer_of(stream):
    return Writer(stream.server.service.database, stream.server.clock)


def test_the_asks_of_a_transaction_share_one_query_and_keep_to_its_scope(stream, monkeypatch):
    names, writer, queried = ("eu-a", "eu-b", "us-a"), writer_of(stream), []
    experiments = [stream.create(id=name) for name in names]
    look_up = people.excluded
    writer.write([Exclude(["bot"], "It crawls.", Principal("eu", "admin", "eu-"))])
    writer.write([*map(Tick, names)])

    def excluded(queries, units):
        queried.extend([sorted(units)] if "ann" in units else [])
        return look_up(queries, units)

    monkeypatch.setattr(people, "excluded", excluded)
    writer.write([Assign(name, ["ann", "bot"], batch=True) for name in names])
    assert queried == [["ann", "bot"]]
    assert [each.decision()["pending"] for each in experiments] == [1, 1, 2]


def test_a_first_exclusion_that_is_committed_amid_a_transaction_is_not_lost(stream, monkeypatch):
    """Another replica may commit it between the reading of two inboxes."""
    experiments, server, taken = [stream.create(), stream.create()], stream.server, []
    reader, take = Reader("", server.clock()), inbox.take
    batch = [reader.read(stream.exposure(each, "bot")) for each in experiments]

    def take_after_the_exclusion(transaction, key, limit):
        taken.append(key)
        if len(taken) == 2:
            exclusion = Exclude(["bot"], "It crawls.", Principal("ops", "admin"))
            exclusion.run(Store(transaction, server.clock()))
        return take(transaction, key, limit)

    monkeypatch.setattr(inbox, "take", take_after_the_exclusion)
    writer = writer_of(stream)
    writer.write([StoreMessages(batch)])
    writer.write([Tick(each.id) for each in experiments])
    assert [each.decision()["pending"] for each in experiments] == [0, 0]
    server.advance(UNTIL_CLOSED)
    assert [*map(totals, experiments)] == [(0, 0), (0, 0)]
