"""Syncing again, as the tables grow, shrink or fail."""

import pytest

from tests.support.servers import Handle, ok
from tests.support.warehouse import DAY, HOUR, START, ledger_of
from tests.support.warehouse_tables import ALL, replaced
from trackstop.cli.sync.sources import Source
from trackstop.experiments.schemas.clock import as_datetime

pytestmark = pytest.mark.slow


def test_running_again_replaces_and_late_rows_are_picked_up_in_place(tables):
    experiment = tables.create()
    for day in (0, 2):
        tables.day(day, a=(10, 0), b=(10, 0))
    tables.buy(0, tables.exposures[0]["at"])
    tables.sync(*ALL)
    before = experiment.exported()
    assert "nothing has changed" in tables.sync(*ALL)
    assert experiment.exported() == before

    tables.buy(10, tables.exposures[10]["at"] + HOUR)
    tables.day(1, a=(5, 0), b=(5, 0))
    assert "0 new or grown, and 3 corrected" in tables.sync(*ALL)
    assert tables.totals() == [(25, 1), (25, 1)]
    periods = ledger_of(tables.server, experiment).cells.periods.values()
    days = ["2024-03-30", "2024-03-31", "2024-04-01"]
    assert [each.key for each in periods if each.key] == [f"warehouse {day}" for day in days]

    # An earlier exposure of a unit arrives, for the other arm.
    tables.exposures.append({"unit": 20, "arm": "b", "at": START + DAY + HOUR})
    assert "Seen in two arms: 1 unit (2.0%)" in tables.sync(*ALL)
    assert tables.totals() == [(24, 1), (26, 1)]


def test_a_period_that_vanishes_no_longer_counts(tables):
    experiment = tables.create()
    for day in range(3):
        tables.day(day, a=(10, 1), b=(10, 1))
    tables.sync(*ALL)
    del tables.exposures[40:]
    assert "20 units fewer" in tables.sync(*ALL)
    assert tables.totals() == [(20, 20), (20, 20)]
    assert ledger_of(tables.server, experiment).span() < 2 * 86_400
    counted = [row for row in experiment.exported() if row["counted"]]
    assert sum(row["count"] for row in counted) == 40


@pytest.mark.parametrize("table", ["exposures", "events"])
def test_a_table_that_has_dropped_its_old_rows_is_refused(tables, table):
    tables.create()
    for day in range(3):
        tables.day(day, a=(10, 0.5), b=(10, 0.5))
    tables.sync(*ALL)
    recent = {table: "FROM ({}) WHERE \"at\" >= '2024-03-31'"}
    assert "--new-start" in tables.refused(*ALL, **recent)
    assert "corrected" in tables.sync(*ALL, "--new-start", **recent)
    assert "nothing has changed" in tables.sync(*ALL, **recent)


def test_an_empty_table_changes_nothing(tables):
    tables.create()
    tables.day(0, a=(10, 0.5), b=(10, 0.5))
    tables.sync(*ALL)
    assert "gave no rows" in tables.refused(*ALL, exposures="{} LIMIT 0")
    assert "are gone" in tables.refused(*ALL, events="{} LIMIT 0")
    assert "no row whose name is 'Buy'" in tables.refused(events=replaced("name", "'Sell'"))


def test_the_winner_can_be_shipped_while_the_sync_goes_on(tables):
    experiment = tables.create(min_seconds=0)
    tables.day(0, a=(2000, 0.1), b=(2000, 0.2))
    tables.sync(*ALL)
    tables.day((tables.server.clock() / 1e6 - START.timestamp()) / 86_400 + 0.01, b=(1000, 0.2))
    tables.buy(2001, tables.exposures[2001]["at"])
    tables.server.advance(3 * 86_400)
    assert "Left out 1,000 units first exposed after the stop" in tables.sync(*ALL)
    assert experiment.decision()["confident"]


def test_late_rows_that_overturn_the_answer_withdraw_it(tables):
    experiment = tables.create(min_seconds=0)
    tables.day(0, a=(2000, 0.1), b=(2000, 0.2))
    tables.sync(*ALL)
    for row in tables.exposures[:300]:
        tables.buy(row["unit"], row["at"])
    tables.sync(*ALL)
    assert experiment.decision()["withdrawn"]


def test_a_dip_from_new_units_is_not_blamed_on_a_late_row(tables):
    def day(number, first, second):
        tables.day(number, a=(first, 1), b=(second, 1))
        tables.day(number, a=(2000 - first, 0), b=(2000 - second, 0))

    experiment = tables.create(min_seconds=0)
    day(0, 200, 300)
    tables.sync(*ALL)
    assert experiment.decision()["confident"]
    tables.buy(3999, tables.exposures[3999]["at"])
    day(1, 285, 255)
    assert "1 new or grown, and 1 corrected" in tables.sync(*ALL)
    assert experiment.decision()["confident"]
    afresh = tables.create(min_seconds=0)
    tables.sync(*ALL)
    assert not afresh.decision()["confident"]


@pytest.mark.parametrize("redraw", [False, True])
def test_a_unit_counts_in_the_phase_that_drew_it(tables, redraw):
    experiment = tables.create()
    tables.day(0, a=(10, 0), b=(10, 0))
    tables.sync(*ALL)
    ok(experiment.post("phases", {"add_arms": ["c"], "redraw": redraw}))
    now = as_datetime(tables.server.clock())
    tables.exposures += [{"unit": unit, "arm": "c", "at": now + HOUR} for unit in (0, 20, 21)]
    tables.server.advance(2 * 86_400)
    tables.sync(*ALL)
    assert tables.totals() == [(0, 0), (0, 0), (3 if redraw else 2, 0)]

    tables.experiment = Handle(tables.server.api, ok(experiment.get("phases"))["items"][0]["id"])
    tables.buy(0, tables.exposures[0]["at"])
    tables.sync(*ALL)
    assert tables.totals() == [(10, 1), (10, 0)]


def test_an_interrupted_run_changes_nothing(tables, monkeypatch):
    experiment = tables.create()
    tables.day(0, a=(10, 1), b=(10, 1))
    tables.sync(*ALL)
    tables.day(1, a=(10, 1), b=(10, 1))
    failing = replaced("arm", "IF(unit < 39, arm, error('the disk is gone'))")
    assert "the disk is gone" in tables.refused(*ALL, exposures=failing)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Source, "rows", interrupt)
    assert tables.run(*ALL)[0] == 130
    assert experiment.decision()["observations"] == 20


def test_units_that_the_service_counts_are_not_counted_again(tables):
    experiment = tables.create()
    tables.day(0, a=(10, 1), b=(10, 1))
    asked = experiment.ask("0")
    assert "would count them again" in tables.refused(*ALL)
    experiment.correct(assignment_id=asked["id"], void=True)
    tables.sync(*ALL)
    assert ok(tables.server.api.delete(f"{experiment.path}/warehouse"))["observations"] == 0
    assert tables.totals() == [(0, 0), (0, 0)]


def test_totals_that_were_also_put_by_hand_must_pass_counted_once(tables):
    experiment = tables.create(min_seconds=0)
    for day in range(2):
        tables.day(day, a=(1000, 0.1), b=(1000, 0.135))
    tables.sync(*ALL)
    assert not experiment.decision()["stop"]
    ok(experiment.put("by-hand", dict(zip("ab", tables.totals(), strict=True))))
    assert experiment.decision()["held"]
    assert "running_totals" in experiment.warnings()
