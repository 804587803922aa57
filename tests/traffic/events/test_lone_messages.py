"""Browsers send one message a request, and those must cost little more than a batch."""

import json

import pytest

from tests.support.stream import UNTIL_CLOSED, totals
from trackstop.experiments.commands.base import Reply
from trackstop.experiments.records.store import Store
from trackstop.experiments.runtime.writer import Writer
from trackstop.experiments.stream.intake import Mail, send
from trackstop.storage.database import StorageError
from trackstop.storage.traffic import inbox, people
from trackstop.traffic.events.parsing import Reader
from trackstop.traffic.events.storing import StoreMessages


def writer_of(stream):
    return Writer(stream.server.service.database, stream.server.clock)


def request(stream, *messages, scope=""):
    return StoreMessages([*map(Reader(scope, stream.server.clock()).read, messages)])


def test_waiting_requests_share_one_transaction_and_a_retry_among_them_counts_once(stream):
    experiment, opened = stream.create(), []
    sent = [stream.exposure(experiment, f"u{n}") for n in range(20)] + [stream.event("u0")]

    def clock():
        """Each transaction reads it once."""
        opened.append(stream.server.clock())
        return opened[-1]

    writer = Writer(stream.server.service.database, clock)
    replies = writer.write([request(stream, each) for each in sent * 2])
    assert ([*map(type, replies)], len(opened)) == ([Reply] * 42, 1)
    assert len(stream.listed()) == 21
    stream.server.advance(UNTIL_CLOSED)
    assert totals(experiment) == (20, 1)


def test_requests_that_share_a_transaction_keep_to_their_own_scopes(stream):
    europe, america = stream.create(id="eu-a"), stream.create(id="us-a")
    writer_of(stream).write(
        [
            request(stream, stream.exposure(europe, "ann"), scope="eu-"),
            request(stream, stream.exposure(america, "bob"), scope="eu-"),
            request(stream, stream.exposure(america, "cy"), scope="us-"),
            *(request(stream, stream.login("ann", "a1"), scope=each) for each in ("eu-", "us-")),
        ]
    )
    assert [each.decision()["pending"] for each in (europe, america)] == [1, 1]
    with stream.server.service.database.read() as queries:
        assert sorted(row.scope for row in people.links_of(queries, ["ann"], 9)) == ["eu-", "us-"]


def test_a_request_that_the_database_refuses_fails_alone(stream):
    requests = [request(stream, stream.event(unit)) for unit in ("ann", "bob", "cy")]
    message = Reader("", stream.server.clock()).read(stream.event("dee"))
    requests.insert(1, StoreMessages([message._replace(row=message.row._replace(type=None))]))
    replies = writer_of(stream).write(requests)
    assert [*map(type, replies)] == [Reply, StorageError, Reply, Reply]
    assert len(stream.listed()) == 3


@pytest.mark.parametrize(
    ("sizes", "taken"), [([1] * 60, 50), ([60], 50), ([1, 1, 120], 52), ([3, 4], 7)]
)
def test_a_step_takes_about_as_many_items_however_they_came(stream, sizes, taken):
    name = stream.create().id
    # One transaction sends the mail and takes it, so the server never sees it.
    with stream.server.service.database.write() as transaction:
        key = inbox.keys_of(transaction, [name])[name]
        for moment, size in enumerate(sizes):
            send(Store(transaction, moment), key, Mail.LATE, ["ann"] * size)
        transaction.flush()
        first, rest = (inbox.take(transaction, key, items) for items in (50, 1000))
    counts = [sum(len(json.loads(row.content)) for row in rows) for rows in (first, rest)]
    assert counts == [taken, sum(sizes) - taken]
