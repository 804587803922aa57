"""Two server processes on one database, with the same requests raced at both."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from tests.conftest import empty_database
from tests.support.crowd import ENDLESS
from tests.support.databases import KINDS
from tests.support.histories import TRIAL
from tests.support.records import assert_verified, contents, stored
from tests.support.servers import Handle, Process, ok, problem, wait_for
from trackstop.experiments.commands.closing import STEP
from trackstop.storage.rows import AssignmentRow, CheckpointRow


class Replicas:
    def __init__(self, database, servers, pool):
        self.database, self.servers, self._pool = database, servers, pool

    def create(self, *arms, **design):
        """The same new experiment, as each replica serves it."""
        created = self.servers[0].api.create(*arms, **design)
        return [Handle(server.api, created.id) for server in self.servers]

    def race(self, send, targets, each=2):
        together = threading.Barrier(len(targets) * each)

        def run(target):
            together.wait(60)
            return send(target)

        return list(self._pool.map(run, targets * each))

    def post(self, experiment, route, body=None, each=2, **options):
        return self.race(lambda at: at.post(route, body, **options), experiment, each)


@pytest.fixture(scope="module", params=KINDS)
def started(request, tmp_path_factory):
    with ExitStack() as stack:
        database = stack.enter_context(empty_database(request, tmp_path_factory.mktemp("replicas")))
        pool = stack.enter_context(ThreadPoolExecutor(8))
        replicas = [Process(database, "--accept-sqlite-risk") for _ in range(2)]
        servers = list(pool.map(stack.enter_context, replicas))
        yield Replicas(database, servers, pool)


@pytest.fixture
def replicas(started):
    yield started
    assert_verified(started.database)


def statuses(responses):
    return Counter(response.status_code for response in responses)


def test_replicas_that_start_together_migrate_once_and_create_an_id_once(replicas):
    assert sum(server.log().count("migrated the schema") for server in replicas.servers) == 1
    for number in range(5):
        body = {"id": f"raced-{number}", "arms": ["a", "b"]}
        answers = replicas.race(
            lambda server, body=body: server.api.post("/v1/experiments", json=body),
            replicas.servers,
        )
        assert statuses(answers) == {201: 1, 200: 3}
        assert len({answer.json()["design"]["seed"] for answer in answers}) == 1


def test_a_visitor_who_asks_at_both_at_once_has_one_assignment_and_one_reward(replicas):
    experiment = replicas.create(**ENDLESS)
    for visitor in map(str, range(15)):
        asked = replicas.post(experiment, "assignments", {"unit": visitor})
        assert statuses(asked) == {201: 1, 200: 3}
        assert len({answer.text for answer in asked}) == 1
        told = replicas.race(
            lambda at, unit=visitor: at.post(
                "observations", {"unit": unit, "reward": experiment.index(at)}
            ),
            experiment,
        )
        assert statuses(told) == {201: 1, 200: 1, 409: 2}
    assert [at.decision()["observations"] for at in experiment] == [15, 15]


def test_a_key_raced_at_both_makes_one_assignment(replicas):
    experiment = replicas.create()
    for key in map(str, range(15)):
        asked = replicas.post(experiment, "assignments", headers={"Idempotency-Key": key})
        assert len({ok(answer, 201)["id"] for answer in asked}) == 1
    assert len(stored(replicas.database, experiment[0].id, AssignmentRow)) == 15


def test_there_is_one_decision_and_it_never_changes(replicas):
    experiment, final = replicas.create(), set()

    def feed(at):
        for number in range(60):
            arm = "ab"[number % 2]
            # Once the stop is seen the evidence is reversed, which must not move the answer.
            decision = at.feed(**{arm: [int((arm == "b") != bool(final))]})
            if decision["stop"]:
                fields = ("recommendation", "observations", "statistic", "reason")
                final.add(tuple(decision[field] for field in fields))

    replicas.race(feed, experiment)
    assert [(answer[0], answer[-1]) for answer in final] == [("b", "confident")]
    assert experiment[0].decision() == experiment[1].decision()
    checkpoints = stored(replicas.database, experiment[0].id, CheckpointRow)
    assert [row.event for row in checkpoints].count("stop") == 1


def test_two_timekeepers_close_each_window_once(replicas):
    count, window = STEP + 500, {"seconds": 0.2, "grace_seconds": 0, "default_reward": 3}
    experiment = replicas.create(window=window, **ENDLESS)
    replicas.post(experiment, "assignments/batch", {"count": count}, each=1)
    wait_for(lambda: experiment[0].decision()["pending"] == 0)
    for at in experiment:
        assert (sum(at.column("observations")), at.column("mean")) == (2 * count, [3, 3])


def test_a_budget_is_never_over_enrolled(replicas):
    experiment = replicas.create(max_observations=25)
    answers = replicas.post(experiment, "assignments/batch", {"count": 4}, each=4)
    served = [each["id"] for answer in answers for each in ok(answer)["assignments"]]
    assert served.count(None) == 32 - 25


def test_a_trial_never_enrols_beyond_its_cohort_or_its_budget(replicas):
    experiment, chance = (
        replicas.create("1234", **TRIAL | {"max_observations": 14}),
        random.Random(3),
    )
    for places in (3, 3, 3, 3, 2):
        answers = replicas.post(experiment, "assignments", each=4)
        assert statuses(answers) == {201: places, 409: 8 - places}
        cohort = [answer.json() for answer in answers if answer.is_success]
        assert len({patient["arm"] for patient in cohort}) == 1
        for patient in cohort:
            chance.choice(experiment).tell(patient, 0)
    for refused in replicas.post(experiment, "assignments"):
        problem(refused, 409, "not_enrolling")
    assert experiment[1].decision()["observations"] == 14


def test_a_replica_forgets_an_experiment_that_the_other_has_replaced(replicas):
    first, second = replicas.create()
    second.feed(a=[1, 1])
    assert first.api.delete(first.path).status_code == 204
    first.api.create("xy", id=first.id)
    assert second.feed(x=[0])["observations"] == 1


def test_a_deletion_raced_with_writes_leaves_no_row_behind(replicas):
    batch = {"observations": [{"arm": "a", "reward": 1}] * 50}
    bystander = replicas.create(**ENDLESS)[0]
    bystander.tell(bystander.ask(), 1)
    for _ in range(10):
        here, there = replicas.create(**ENDLESS)
        here.tell(here.ask(), 1)
        sends = [
            partial(here.api.delete, here.path),
            partial(there.post, "assignments/batch", {"count": 50}),
            partial(there.post, "observations/batch", batch),
        ]
        answers = statuses(replicas.race(lambda send: send(), sends))
        assert answers[204] == 1
        assert set(answers) <= {201, 204, 404}
    tables = contents(replicas.database)
    keys = {row.key for row in tables.pop("experiments")}
    for name, rows in tables.items():
        assert {row.experiment for row in rows} <= keys, name
    assert len(stored(replicas.database, bystander.id, AssignmentRow)) == 1
