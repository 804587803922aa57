"""Events that do not reach the units' windows, and rows that are not what they seem."""

from datetime import datetime

import pytest

from tests.support.servers import ok
from tests.support.warehouse import DAY, HOUR, MINUTE, START, TICK
from tests.support.warehouse_tables import ALL, SPENDS, replaced
from trackstop.experiments.schemas.clock import as_datetime

pytestmark = pytest.mark.slow

REFUND = {"name": "refund", "reward": {"event": "Refund"}, "direction": "minimize", "margin": 0.03}


@pytest.mark.parametrize(("kind", "zone"), [("TIMESTAMPTZ", "UTC"), ("TIMESTAMP", "Asia/Tokyo")])
def test_dates_that_are_cast_to_timestamps_do_not_favour_the_slower_arm(tables, kind, zone):
    experiment = tables.create(min_seconds=0)
    for day in (0, 1):
        tables.day(day, a=(1000, 0.2), b=(1000, 0.2), delays=(MINUTE, 10 * HOUR))
    dated, flags = replaced("at", f'"at"::DATE::{kind}'), (*ALL, "--timezone", zone)
    assert "to their date too" in tables.refused(*ALL, events=replaced("at", '"at"::DATE'))
    assert "every 'Buy' of --events is at the start of its day" in tables.refused(
        *flags, events=dated
    )
    tables.sync(*flags, exposures=dated, events=dated)
    assert sum(total for _, total in tables.totals()) == len(tables.events)
    assert not experiment.decision()["stop"]


@pytest.mark.parametrize(
    "cut",
    [
        """date_trunc('minute', "at")""",
        """date_trunc('hour', "at")""",
        """timezone('Europe/Berlin', timezone('Europe/Berlin', "at")::DATE::TIMESTAMP)""",
    ],
)
def test_times_that_are_cut_short_do_not_favour_the_slower_arm(tables, cut):
    tables.create()
    tables.day(0, a=(300, 1), b=(300, 1), delays=(TICK, 10 * HOUR))
    coarse = replaced("at", cut)
    assert "would be taken to come before it" in tables.refused(*ALL, events=coarse)
    tables.sync(*ALL, exposures=coarse, events=coarse)
    assert tables.totals() == [(300, 300), (300, 300)]


@pytest.mark.parametrize(
    "wrong",
    ['"at" - INTERVAL 2 HOUR', """IF(unit % 2 = 0, "at", "at"::DATE::TIMESTAMPTZ)"""],
    ids=["in another zone", "some are dates"],
)
def test_events_that_are_dated_too_early_do_not_favour_the_slower_arm(tables, wrong):
    experiment = tables.create(min_seconds=0)
    tables.day(0, a=(2000, 0.4), b=(2000, 0.4), delays=(MINUTE, 20 * HOUR))
    for row in tables.events[::2]:
        row["at"] += 3 * HOUR
    events = replaced("at", wrong)
    assert "in the day before their first exposure" in tables.refused(*ALL, events=events)
    tables.sync(*ALL, "--trust-times", events=events)
    assert experiment.decision()["confident"]


def test_events_before_the_exposures_are_no_fault_where_the_split_and_their_rate_change(tables):
    tables.create(min_seconds=0)
    tables.day(0, a=(1800, 0.1), b=(200, 0.3))
    tables.day(1, a=(200, 0.1), b=(1800, 0.3))
    for row in tables.exposures[:2000:2] + tables.exposures[2000::20]:
        tables.buy(row["unit"], row["at"] - 5 * MINUTE)
    assert "Counted 4,000 units" in tables.sync(*ALL)


def test_events_that_truly_happen_at_midnight_can_be_counted(tables):
    tables.create()
    tables.day(0, a=(50, 0), b=(50, 0))
    for row in tables.exposures:
        tables.buy(row["unit"], START + row["unit"] % 2 * DAY)
    assert "--trust-times" in tables.refused(*ALL)
    tables.sync(*ALL, "--trust-times")
    assert tables.totals() == [(50, 25), (50, 25)]


@pytest.mark.parametrize("rate", [0, 0.001])
def test_an_arm_that_is_truly_bad_has_no_gap(tables, rate):
    tables.create()
    for day in range(6):
        tables.day(day, a=(500, 0.2), b=(500, rate))
    assert "Counted 6,000 units" in tables.sync(*ALL)


@pytest.mark.parametrize("loaded", [(2, 3), (0, 3)])
def test_days_whose_events_are_missing_do_not_make_a_guardrail_safe(tables, loaded):
    tables.create(min_seconds=0, metrics=[REFUND])
    for day in range(4):
        tables.day(day, a=(500, 0.1), b=(500, 0.3))
    for row in tables.exposures[::10]:
        if row["unit"] // 1000 in loaded:
            tables.buy(row["unit"], row["at"], name="Refund")
    message = tables.refused(*ALL)
    assert "none of the 2,000 units of 2024-03-3" in message
    assert "'Refund' that counts, though 200 of the other 2,000 have" in message
    assert "Counted 4,000 units" in tables.sync(*ALL, "--allow-gaps")


@pytest.mark.parametrize("lost", [(1,), (2, 3)], ids=["failed", "lagging"])
def test_days_on_which_one_arm_has_no_events_do_not_make_it_lose(tables, lost):
    tables.create(min_seconds=0)
    for day in range(4):
        tables.day(day, a=(500, 0.2), b=(500, 0 if day in lost else 0.2))
    assert "in the arm 'b' has any 'Buy' that counts" in tables.refused(*ALL)


def test_one_arm_whose_events_have_only_a_date_does_not_lose(tables):
    tables.create(min_seconds=0)
    tables.day(0, a=(300, 0.5), b=(300, 0.5), delays=(HOUR, HOUR))
    dated = replaced("at", 'IF(unit < 300, "at", "at"::DATE::TIMESTAMPTZ)')
    assert "in the arm 'b', every 'Buy'" in tables.refused(*ALL, events=dated)


def test_a_rare_event_is_no_gap_and_the_report_says_what_its_guardrail_waits_for(tables):
    tables.create(metrics=[REFUND])
    for day in range(4):
        tables.day(day, a=(100, 0.5), b=(100, 0.5))
    tables.buy(-1, START + 9 * DAY)
    for row in tables.exposures[:3]:
        tables.buy(row["unit"], row["at"], name="Refund")
    assert "The metric “refund” waits for 800 units" in tables.sync()
    assert "waits for" not in tables.sync(*ALL)


@pytest.mark.parametrize("days", ["1", "366"])
def test_a_backfill_that_looks_like_growth_is_a_correction(tables, days):
    """At first some of one arm's events are missing, and so are some units of both arms."""
    experiment = tables.create(min_seconds=0)
    tables.day(0, a=(200, 1), b=(320, 1))
    tables.day(0, a=(1800, 0), b=(1680, 0))
    tables.sync(*ALL, "--days", days)
    assert experiment.decision()["confident"]
    for row in tables.exposures[520:585]:
        tables.buy(row["unit"], row["at"])
    tables.day(0, a=(100, 0.15), b=(100, 0.15))
    assert "0 new or grown, and 1 corrected" in tables.sync(*ALL, "--days", days)
    assert experiment.decision()["withdrawn"]


def test_later_units_of_the_same_period_are_growth(tables):
    tables.create(**SPENDS)
    tables.day(0, a=(100, 0), b=(100, 0))
    for row in tables.exposures[::3]:
        tables.buy(row["unit"], row["at"], row["unit"] / 7)
    tables.sync("--as-of", (START + 1.5 * DAY).isoformat())
    assert "1 new or grown, and 0 corrected" in tables.sync(*ALL)


def test_a_round_did_not_draw_the_units_that_came_before_it(tables):
    experiment = tables.create(min_seconds=0)
    tables.day(0, a=(2000, 0.1), b=(2000, 0.2))
    assert "had not yet opened" in tables.sync(*ALL, exposures="SELECT *, 1 AS round FROM ({})")
    decision = experiment.decision()
    assert (decision["confident"], decision["guarantee"]) == (True, "asymptotic")


def test_exposures_whose_round_is_null_are_cut_where_the_weights_changed(tables):
    experiment = tables.create(rounds="manual")
    opened = datetime.fromisoformat(ok(experiment.post("rounds"))["opened_at"])
    for unit, at in enumerate([opened - TICK, opened - TICK, opened, opened]):
        tables.exposures.append({"unit": unit, "arm": "ab"[unit % 2], "at": at, "round": None})
    tables.server.advance(2 * 86_400)
    assert "4 units in 2 periods" in tables.sync(*ALL)


@pytest.mark.parametrize("later", [0 * HOUR, HOUR])
def test_a_test_that_is_decided_at_once_still_warns_of_units_in_two_arms(tables, later):
    experiment = tables.create(min_seconds=0)
    tables.day(0, a=(2000, 0.1), b=(2000, 0.2))
    for row in tables.exposures[::10]:
        tables.exposures.append(row | {"arm": "ab"[row["arm"] == "a"], "at": row["at"] + later})
    tables.sync(*ALL)
    assert experiment.decision()["stop"]
    assert "400 of" in experiment.warnings()["units_change_arms"]


def test_shipping_the_winner_puts_nobody_in_two_arms(tables):
    tables.create(min_seconds=0)
    tables.day(0, a=(2000, 0.1), b=(2000, 0.2))
    tables.sync(*ALL)
    shipped = {"arm": "b", "at": as_datetime(tables.server.clock()) + HOUR}
    tables.exposures += [row | shipped for row in tables.exposures]
    tables.server.advance(86_400)
    assert "two arms" not in tables.sync(*ALL)


def test_a_new_start_is_kept_although_it_changes_no_total(tables):
    tables.create()
    tables.day(0, a=(10, 0), b=(10, 0))
    tables.buy(-1, START - HOUR)
    tables.buy(-2, START + 3.5 * DAY)
    tables.sync()
    del tables.events[0]
    tables.sync("--new-start")
    tables.day(1, a=(10, 0), b=(10, 0))
    assert "Counted 40 units" in tables.sync(*ALL)


@pytest.mark.parametrize("end", ["; -- all of them", ";;\n/* é */", " WHERE arm <> '; -- '"])
def test_a_query_may_end_in_a_semicolon_and_a_comment(tables, end):
    tables.create()
    tables.day(0, a=(10, 1), b=(10, 1))
    assert "Counted 20 units" in tables.sync(*ALL, exposures="/* ü */ {}" + end)
