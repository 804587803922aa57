"""Fits run beside the writer, so they can be late, repeated or lost."""

from contextlib import closing

import pytest

from tests.support.servers import Threaded, wait_for
from tests.support.spaces import LINE, create, differences, everywhere, hill
from trackstop.experiments.commands.deliver import Deliver
from trackstop.experiments.commands.lifecycle import Create, Delete
from trackstop.experiments.commands.records.correct import Correct
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.runtime.writer import Writer
from trackstop.experiments.scheduling.forker import Order
from trackstop.experiments.schemas.clock import system_clock
from trackstop.experiments.schemas.outcomes import NewCorrection, NewObservation
from trackstop.experiments.schemas.replies import Decision
from trackstop.experiments.schemas.requests import NewExperiment
from trackstop.storage.database import Database
from trackstop.storage.schema import migrate

DESIGN = {"space": LINE, "reward": {"family": "gaussian", "sd": 0.1}, "goal": {"epsilon": 0.1}}


class Replica:
    """A writer with no background, so that a test chooses when each fit arrives."""

    def __init__(self, database):
        self.database, self._writer = database, Writer(database, system_clock)

    def write(self, command):
        [reply] = self._writer.write([command])
        assert not isinstance(reply, Exception), reply
        return reply

    def create(self):
        self.write(Create(NewExperiment(id="s", seed=1, **DESIGN)))

    def observe(self, rows):
        return self.write(Observe("s", [NewObservation(**row) for row in rows], batch=True)).work

    def deliver(self, work):
        return self.write(Deliver("s", work.ticket, work.run())).work

    def head(self):
        with self.database.read() as queries:
            return queries.heads(["s"])["s"]

    def decision(self):
        return Decision.model_validate_json(self.head().decision)


@pytest.fixture
def replica(database):
    with closing(Database(database)) as opened:
        migrate(opened)
        replica = Replica(opened)
        replica.create()
        yield replica


def test_a_stop_is_recorded_with_the_data_that_its_fit_saw(replica):
    work = replica.observe(everywhere())
    assert not replica.decision().stop
    replica.observe(everywhere(repeats=1, seed=1))
    review = replica.deliver(work)
    assert (replica.decision().reason, replica.decision().observations) == ("converged", 63)
    assert replica.deliver(review) is None
    assert (replica.decision().withdrawn, replica.decision().observations) == (False, 63)


def test_a_fit_from_before_a_correction_cannot_stop(replica):
    work = replica.observe([*everywhere(), {"point": {"x": 7}, "reward": 1, "id": "last"}])
    replica.write(Correct("s", NewCorrection(observation_id="last", void=True, reason="test run")))
    again = replica.deliver(work)
    assert not replica.decision().stop
    replica.deliver(again)
    assert (replica.decision().reason, replica.decision().observations) == ("converged", 63)


def test_two_replicas_find_the_same_and_the_second_result_is_dropped(replica):
    other = Replica(replica.database)
    first = replica.observe(everywhere(repeats=1)[::3])
    second = other.observe([])
    assert first.run() == second.run()
    other.deliver(second)
    before = replica.head()
    assert replica.deliver(first) is None
    assert replica.head() == before


def test_a_fit_never_reaches_a_later_experiment_with_the_same_id(replica):
    work = replica.observe(everywhere())
    replica.write(Delete("s"))
    replica.create()
    replica.deliver(work)
    assert replica.decision().recommendation is None


def test_a_fit_that_was_lost_with_its_process_is_made_after_a_restart(replica, database):
    replica.observe(everywhere())
    with Threaded(database) as server:
        server.advance(6)
        wait_for(lambda: replica.decision().stop)
    assert hill(replica.decision().point) >= 0.9


def test_a_worker_that_has_died_is_replaced(server):
    experiment = create(server.api)
    experiment.tell_many(everywhere()[:2])
    for worker in list(server.service.scheduler.workers.idle):
        server.loop.call_soon_threadsafe(worker._order, Order.END)
        wait_for(lambda worker=worker: not worker.is_reusable)
    assert experiment.tell_many(everywhere())["decision"]["reason"] == "converged"
    assert differences(server, experiment) == []
