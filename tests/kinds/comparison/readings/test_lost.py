"""Outcomes by arm that were refused have no unit to show them missing, and still hold the stop."""

import json
from contextlib import closing

import pytest

from tests.support.comparisons import MONEY, answer, assert_held, codes, fixes, winner
from tests.support.records import assert_verified, contents
from tests.support.servers import Threaded, ok
from trackstop.storage.database import Database
from trackstop.verify.rebuild import rebuild

RESENT = {"resent": True}


def orders(arm, reward, count, ids=None):
    names = ({"id": f"{ids}-{number}"} if ids else {} for number in range(count))
    return [{"arm": arm, "reward": reward} | name for name in names]


def send(experiment, rows):
    """As a sender does who never reads which rows were refused."""
    body = {"observations": rows, "on_error": "skip"}
    return ok(experiment.post("observations/batch", body))["decision"]


def small_orders():
    """Without its large orders, “b” earns a third of what “a” does."""
    return orders("a", 40, 150) + orders("a", 0, 850) + orders("b", 40, 50) + orders("b", 0, 900)


def test_with_nothing_refused_the_small_orders_crown_an_arm(api):
    assert winner(send(api.create(reward=MONEY), small_orders())) == ("a", "proven")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("large", "code"),
    [(400, "outcomes_refused"), ("1,200.00", "missing_outcomes"), (None, "missing_outcomes")],
)
def test_refused_large_orders_hold_the_stop_until_they_are_said_to_be_resent(server, large, code):
    experiment = server.api.create(reward=MONEY)
    send(experiment, small_orders() + orders("b", large, 50))
    assert_held(experiment, code)
    assert (RESENT in fixes(experiment, code), experiment.column("observations")) == (
        True,
        [1000, 950],
    )
    assert_verified(server.database)
    assert winner(answer(experiment, code, "resent")) == ("a", "proven")
    assert_verified(server.database)


@pytest.mark.slow
@pytest.mark.parametrize("together", [False, True])
def test_posts_that_are_refused_before_any_has_counted_hold_it_too(server, together):
    experiment, large = server.api.create(reward=MONEY), orders("b", 400, 20)
    for body in [{"observations": large}] if together else large:
        assert experiment.post("observations" + "/batch" * together, body).status_code == 422
    experiment.ask()
    assert_verified(server.database)
    send(experiment, small_orders())
    assert_held(experiment, "outcomes_refused")
    assert_verified(server.database)


@pytest.mark.slow
def test_an_id_counts_once_and_is_cleared_by_sending_it_again(server):
    experiment = server.api.create(reward=MONEY)
    send(experiment, small_orders() + orders("b", 400, 50, "order"))
    cells = contents(server.database)["cells"]
    send(experiment, orders("b", 400, 50, "order"))
    assert [row.content for row in contents(server.database)["cells"]] == [
        row.content for row in cells
    ]
    send(experiment, orders("b", 4, 50, "order"))
    decision = experiment.decision()
    assert (winner(decision), codes(decision)) == (("a", "proven"), [])
    assert_verified(server.database)


@pytest.mark.slow
def test_an_answer_does_not_cover_later_refusals(server):
    experiment = server.api.create(reward=MONEY)
    send(experiment, orders("b", 400, 50))
    experiment.change(**RESENT)
    send(experiment, small_orders() + orders("b", 400, 50))
    assert_held(experiment, "outcomes_refused")
    assert_verified(server.database)


def test_a_refused_metric_takes_its_reward_with_it(api):
    experiment = api.create(reward=MONEY, metrics=[{"name": "items", "reward": MONEY}])
    bulk = [row | {"metrics": {"items": 500}} for row in orders("b", 100, 50)]
    send(experiment, small_orders() + bulk)
    assert_held(experiment, "outcomes_refused")


def test_a_few_refusals_hold_nothing_and_many_late_ones_withdraw_the_stop(api):
    experiment = api.create(reward=MONEY)
    decision = send(experiment, small_orders() + orders("b", 120, 2) + orders("b", "n/a", 2))
    assert (winner(decision), codes(decision)) == (("a", "proven"), [])
    send(experiment, orders("b", 400, 50))
    assert experiment.decision()["withdrawn"]
    assert winner(experiment.change(**RESENT)["decision"]) == ("a", "proven")


def test_a_stop_at_the_budget_is_judged_again(api):
    experiment = api.create(reward=MONEY, max_observations=1950)
    assert send(experiment, small_orders() + orders("b", 400, 50))["reason"] == "budget"
    assert winner(experiment.change(**RESENT)["decision"]) == ("a", "proven")


def test_a_stray_post_changes_nothing_where_outcomes_name_their_assignments(api):
    experiment = api.create()
    experiment.tell(experiment.ask(), 1)
    before = experiment.get("decision").headers["etag"]
    assert experiment.post("observations", {"arm": "a", "reward": 2}).status_code == 422
    assert experiment.get("decision").headers["etag"] == before


@pytest.mark.slow
def test_a_rebuilt_table_keeps_the_refusals(database):
    with Threaded(database) as server:
        experiment = server.api.create(reward=MONEY)
        send(experiment, orders("b", 400, 25))
        for _ in range(25):
            send(experiment, orders("a", 0, 5) + orders("b", 0, 4) + orders("b", None, 1))
    with closing(Database(database)) as opened, opened.write() as migration:
        migration.connection.exec_driver_sql("UPDATE states SET saved_at = NULL")
        rebuild(migration)
    assert_verified(database)
    cells = [json.loads(row.content)["moments"] for row in contents(database)["cells"]]
    assert [sum(each.get(name, 0) for each in cells) for name in ("unread", "0.refused.count")] == [
        25,
        25,
    ]
