"""Phases that start under traffic, on two replicas, while the servers are being killed."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.crowd import ENDLESS, Crowd
from tests.support.phases import start
from tests.support.records import assert_verified, locked, stored
from tests.support.servers import Handle, Process, Threaded, ok
from trackstop.experiments.records.subject import assignment_id
from trackstop.storage.database import Database
from trackstop.storage.errors import LockedError
from trackstop.storage.rows import AssignmentRow, ObservationRow, RoundRow
from trackstop.storage.transaction import Transaction


def test_nothing_is_lost_doubled_or_counted_in_another_phase(database):
    flag = "--accept-sqlite-risk"
    with Process(database, flag) as first, Process(database, flag) as second:
        experiment = first.api.create(**ENDLESS)
        replicas = [experiment, Handle(second.api, experiment.id)] * 2
        with Crowd(first.url, experiment, 4) as crowd, ThreadPoolExecutor(4) as pool:
            for number in range(3):
                crowd.wait_for_more(10)
                key = {"Idempotency-Key": f"phase-{number}"}
                raced = pool.map(lambda at, key=key: at.post("phases", {}, headers=key), replicas)
                assert {ok(each, 201)["decision"]["phase"] for each in raced} == {number + 2}
            first.kill()
            start(replicas[1], note="While the other replica is down.")
            first.start()
            for _ in range(4):
                crowd.wait_for_more(10)
                start(replicas[1])
        ids = [each["id"] for each in ok(experiment.get("phases"))["items"]]
    assert len(ids) == 9
    assigned, rewards, rounds = [], [], Counter()
    for name in ids:
        own = stored(database, name, AssignmentRow)
        outcomes = stored(database, name, ObservationRow)
        assigned += [(assignment_id(row), "ab"[row.arm]) for row in own]
        rewards += [(row.reward, "ab"[row.arm]) for row in outcomes]
        rounds.update(row.number for row in stored(database, name, RoundRow))
        assert {row.subject for row in outcomes if row.subject != row.sequence} == {
            row.sequence for row in own
        }
    assert (sorted(assigned), sorted(rewards)) == (sorted(crowd.assignments), sorted(crowd.rewards))
    assert rounds == Counter(range(1, len(rounds) + 1))
    assert_verified(database)


def test_a_lock_that_was_taken_just_after_the_id_moved_on_is_taken_again(database, monkeypatch):
    """PostgreSQL reads the id before it waits for the row, so the row may be an ended phase."""
    with Threaded(database) as server:
        start(experiment := server.api.create())
        with closing(Database(database)) as direct, direct.write() as transaction:
            ended = transaction.lock(f"{experiment.id}~1")
        real, stale = Transaction.lock_each, []

        def lock_each(transaction, ids):
            found = real(transaction, ids)
            return found | {experiment.id: stale.pop()} if stale else found

        monkeypatch.setattr(Transaction, "lock_each", lock_each)
        stale.append(ended)
        assert experiment.ask()["round"] == 2
        stale.append(ended)
        with (
            closing(Database(database)) as direct,
            direct.write() as transaction,
            pytest.raises(LockedError),
        ):
            transaction.lock(experiment.id)


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_write_waits_for_an_earlier_phase_that_another_replica_holds(database):
    with Threaded(database) as server, ThreadPoolExecutor(1) as pool:
        experiment, other = server.api.create(), server.api.create()
        asked = experiment.ask()
        start(experiment)
        with locked(database, f"{experiment.id}~1"):
            late = pool.submit(experiment.tell, asked, 1)
            assert other.ask()["id"]
            assert not late.done()
        assert late.result()["stored"]
    assert_verified(database)
