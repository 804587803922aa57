"""A jump of the clock that lasts long enough to be believed, and is then undone."""

import pytest

from tests.support.records import assert_verified, stored
from tests.support.servers import Handle, Threaded, ok, problem
from trackstop.experiments.commands import closing
from trackstop.experiments.records.aside import ASIDE
from trackstop.experiments.schemas.clock import SECOND
from trackstop.storage.rows import AsideRow

HOUR, DAY = 3600, 86_400
WINDOWED = {"window": {"seconds": HOUR}, "min_seconds": 0, "sampling": {"rule": "uniform"}}


def counts(experiment):
    decision = experiment.decision()
    return decision["observations"], decision["pending"], sum(experiment.column("sum"))


def conversions(assignments):
    return [{"assignment_id": each["id"], "reward": 1} for each in assignments]


@pytest.fixture
def server(database):
    """Each test has a clock of its own to move."""
    with Threaded(database) as running:
        yield running


def test_windows_open_again_when_a_clock_that_jumped_ahead_comes_back(server, monkeypatch):
    monkeypatch.setattr(closing, "STEP", 3)
    asked_of, idle = (server.api.create(**WINDOWED) for _ in range(2))
    plain = server.api.create()
    early, others, _ = asked_of.ask_many(10), idle.ask_many(10), plain.ask()
    asked_of.tell(early[0], 1)
    server.advance(DAY + 1)
    from_the_future = asked_of.ask()
    assert [counts(each) for each in (asked_of, idle, plain)] == [(10, 1, 1), (10, 0, 0), (0, 0, 0)]
    server.advance(-DAY)
    assert [counts(each) for each in (asked_of, idle, plain)] == [(0, 11, 0), (0, 10, 0), (0, 1, 0)]
    assert_verified(server.database)
    asked_of.tell_many(conversions([early[1], from_the_future, asked_of.ask()]))
    idle.tell_many(conversions(others[:4]))
    server.advance(2 * HOUR)
    assert [counts(each) for each in (asked_of, idle)] == [(11, 1, 3), (10, 0, 4)]
    server.advance(DAY)
    assert counts(asked_of) == (12, 0, 4)
    assert_verified(server.database)


def test_a_reward_is_taken_while_other_windows_are_still_opening_again(server, monkeypatch):
    monkeypatch.setattr(closing, "STEP", 2)
    experiment = server.api.create(**WINDOWED)
    first, *_ = experiment.ask_many(20)
    server.advance(DAY)
    server.offset -= DAY * SECOND
    experiment.tell(first, 1)
    server.advance(2 * HOUR)
    assert counts(experiment) == (20, 0, 1)
    assert_verified(server.database)


def test_a_reward_that_was_refused_during_the_jump_is_kept_aside_until_it_is_sent_again(server):
    experiment = server.api.create(**WINDOWED)
    rows = conversions(experiment.ask_many(2))
    server.advance(DAY)
    for row in rows:
        problem(experiment.post("observations", row), 409, "window_closed")
    server.advance(-DAY)
    experiment.tell_many(rows[:1])
    server.advance(2 * HOUR)
    kept = [
        ASIDE.validate_json(row.content) for row in stored(server.database, experiment.id, AsideRow)
    ]
    assert ([each.amounts(1) for each in kept], counts(experiment)) == ([(None,), (1,)], (2, 0, 1))
    assert_verified(server.database)


def test_a_stop_that_was_made_on_early_zeros_is_withdrawn(server):
    experiment = server.api.create(**WINDOWED)
    asked = experiment.ask_many(800)
    fast, slow = ([each for each in asked if each["arm"] == arm] for arm in "ab")
    experiment.tell_many(conversions(fast[::3] + slow[:2]))
    server.advance(DAY)
    decision = experiment.decision()
    assert (decision["confident"], decision["recommendation"]) == (True, "a")
    server.advance(-DAY)
    decision = experiment.decision()
    assert (decision["confident"], decision["withdrawn"]) == (False, True)
    experiment.tell_many(conversions(slow[2:300]))
    server.advance(2 * HOUR)
    assert experiment.decision()["withdrawn"]
    assert_verified(server.database)
    ok(experiment.post("reopen", {"note": "The clock is right again."}))
    decision = experiment.decision()
    assert (decision["confident"], decision["recommendation"]) == (True, "b")
    assert_verified(server.database)


def test_a_server_that_starts_under_the_right_time_undoes_the_jump(database):
    with Threaded(database) as server:
        asked = server.api.create(id="w", **WINDOWED).ask_many(4)
        server.advance(DAY)
    with Threaded(database) as server:
        server.advance(0)
        experiment = Handle(server.api, "w")
        assert counts(experiment) == (0, 4, 0)
        experiment.tell(asked[0], 1)
    assert_verified(database)


def test_nothing_is_lost_when_the_clock_jumps_back_and_returns(server):
    experiment, idle = (server.api.create(**WINDOWED) for _ in range(2))
    experiment.tell(experiment.ask_many(4)[0], 1)
    idle.tell(idle.ask(), 1)
    server.advance(2 * HOUR)
    before = experiment.ask()
    server.advance(-DAY)
    during = experiment.ask_many(2)
    experiment.tell_many(conversions([before, during[0]]))
    server.advance(2 * HOUR)
    assert counts(experiment) == (2, 5, 1)
    problem(experiment.post("observations", conversions(during)[1]), 409, "window_closed")
    assert_verified(server.database)
    server.advance(DAY)
    assert [counts(each) for each in (experiment, idle)] == [(7, 0, 3), (1, 0, 1)]
    assert_verified(server.database)


def test_a_step_back_that_is_longer_than_the_window_closes_no_new_assignment(server):
    experiment = server.api.create(window={"seconds": 20})
    experiment.ask()
    server.advance(23)
    server.advance(-50)
    experiment.tell(experiment.ask(), 1)
    server.advance(100)
    assert counts(experiment) == (2, 0, 1)
    assert_verified(server.database)
