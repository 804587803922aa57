"""Late loads, ramps and the period that was tested. None may give a confident wrong answer."""

import json
from datetime import datetime

import pytest

from tests.support.servers import ok
from tests.support.warehouse import DAY, HOUR, MINUTE, START, TICK
from tests.support.warehouse_tables import ALL

pytestmark = pytest.mark.slow


def test_a_finished_test_is_decided_in_one_sync_and_names_its_own_period(tables):
    experiment = tables.create()
    for day in range(8):
        tables.day(day, a=(500, 0.1), b=(500, 0.2))
    tables.sync(*ALL)
    decision = experiment.decision()
    assert (decision["confident"], decision["recommendation"]) == (True, "b")
    assert (decision["guarantee"], decision["warnings"]) == ("asymptotic", [])
    assert "2024" in decision["summary"]
    assert any("The warehouse's times" in each for each in decision["assumes"])


def test_one_day_synced_a_week_apart_is_not_a_week_of_units(tables):
    experiment = tables.create()
    tables.day(0, a=(2000, 0.1), b=(2000, 0.3))
    tables.sync(*ALL)
    tables.server.advance(8 * 86_400)
    tables.day(0, a=(2000, 0.1), b=(2000, 0.3))
    tables.sync(*ALL)
    assert not experiment.decision()["stop"]


def test_a_few_exposures_with_old_times_do_not_make_one_day_a_week(tables):
    experiment = tables.create()
    for day in (-2000, *range(-10, 0)):
        tables.day(day, a=(1, 0), b=(1, 0))
    tables.day(0, a=(2000, 0.1), b=(2000, 0.3))
    assert "Counted 4,022 units" in tables.sync(*ALL)
    assert not experiment.decision()["stop"]
    assert "nothing has changed" in tables.sync(*ALL)
    tables.day(8, a=(200, 0.1), b=(200, 0.3))
    assert "1 new or grown, and 0 corrected" in tables.sync(*ALL)
    assert experiment.decision()["confident"]
    assert "from 2024-03-30" in experiment.decision()["summary"]


def test_weights_that_are_followed_with_no_round_column_cut_the_day(tables):
    experiment = tables.create(rounds="manual")
    opened = datetime.fromisoformat(ok(experiment.post("rounds"))["opened_at"])
    for unit, at in enumerate([opened - TICK, opened - TICK, opened, opened]):
        tables.exposures.append({"unit": unit, "arm": "ab"[unit % 2], "at": at})
    tables.server.advance(2 * 86_400)
    assert "4 units in 2 periods" in tables.sync(*ALL)


def test_events_that_are_loaded_late_do_not_favour_the_faster_arm(tables):
    """The worse arm converts at once, and the better one after 20 hours."""
    experiment = tables.create(min_seconds=0)
    tables.day(0, a=(3000, 0.1), b=(3000, 0.2), delays=(MINUTE, 20 * HOUR))
    loaded = {"events": "FROM ({}) WHERE \"at\" < '2024-03-31'"}
    assert "Left out 6,000 units whose window is still open" in tables.sync(**loaded)
    assert experiment.decision()["observations"] == 0
    trusting = json.loads(tables.sync(*ALL, "--dry-run", "--json", **loaded))
    faster, slower = trusting["totals"]["periods"][0]["arms"]
    assert faster["sum"] > 2 * slower["sum"]
    tables.buy(-1, START + 3 * DAY)
    tables.sync()
    assert experiment.decision()["confident"]
    assert experiment.decision()["recommendation"] == "b"


def test_a_guardrail_whose_events_are_loaded_late_is_not_called_safe(tables):
    refund = {"name": "refund", "reward": {"family": "bernoulli", "event": "Refund"}}
    experiment = tables.create(
        min_seconds=0, metrics=[refund | {"direction": "minimize", "margin": 0.03}]
    )
    for day in range(3):
        tables.day(day, a=(2000, 0.1), b=(2000, 0.2))
    tables.buy(-1, START + 5 * DAY)
    for unit in (0, 2000):
        tables.buy(unit, tables.exposures[unit]["at"], name="Refund")
    tables.sync()
    assert experiment.decision()["observations"] == 12_000
    assert not experiment.decision()["confident"]
    assert experiment.read()["arms"][1]["metrics"]["refund"]["observations"] == 0
    tables.buy(-1, START + 5 * DAY, name="Refund")
    tables.sync()
    assert experiment.decision()["confident"]


def test_an_event_dated_in_the_future_does_not_close_windows(tables):
    tables.create()
    tables.day(0, a=(10, 1), b=(10, 1))
    tables.buy(-1, datetime.fromisoformat("2099-01-01T00:00Z"))
    assert "Left out 20 units whose window is still open" in tables.sync()


def test_a_ramp_is_held_until_its_splits_are_given_and_then_fools_nobody(tables):
    """The arms are equal. The baseline triples just as `b` goes from a tenth to half, at noon."""
    experiment = tables.create(min_seconds=0)
    tables.day(-0.5, a=(5400, 0.1), b=(600, 0.1))
    tables.day(0.5, a=(3000, 0.3), b=(3000, 0.3))
    assert "do not fit the intended split" in tables.sync(*ALL)
    assert not experiment.decision()["confident"]
    ramp = "--split", "2024-03-01T00:00Z", "a=9,b=1", "--split", "2024-03-30T12:00Z", "a=1,b=1"
    assert "in 4 periods" in tables.sync(*ALL, *ramp)
    assert not experiment.decision()["confident"]
    assert "sample_ratio_mismatch" not in experiment.warnings()


def test_an_arm_that_is_missing_for_a_day_fails_the_split(tables):
    experiment = tables.create(min_seconds=0)
    tables.day(0, a=(2000, 0.3))
    tables.day(1, b=(2000, 0.1))
    tables.sync(*ALL)
    assert not experiment.decision()["confident"]
    assert "warehouse 2024-03-30" in experiment.warnings()["sample_ratio_mismatch"]


def test_growing_traffic_is_not_taken_for_running_totals(tables):
    experiment = tables.create()
    for day in range(8):
        tables.day(day, a=(150 * (day + 1), 0.1), b=(150 * (day + 1), 0.14))
    tables.sync(*ALL)
    assert experiment.decision()["confident"]
    assert experiment.warnings() == {}


def test_exposures_that_name_their_round_keep_the_proof(tables):
    experiment = tables.create(min_seconds=0)
    tables.day(tables.today, a=(2000, 0.1), b=(2000, 0.2))
    tables.server.advance(3 * 86_400)
    unopened = {"exposures": "SELECT *, 7 AS round FROM ({})"}
    assert "round 7 has not been opened" in tables.refused(*ALL, **unopened)
    tables.sync(*ALL, exposures="SELECT *, '1' AS round FROM ({})")
    assert (experiment.decision()["confident"], experiment.decision()["guarantee"]) == (
        True,
        "proven",
    )
