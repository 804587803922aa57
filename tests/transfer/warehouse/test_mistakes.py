"""Honest mistakes in a warehouse. None may count wrongly, or give a confident wrong answer."""

import json
import random
from datetime import datetime

import pyarrow as pa
import pytest

from tests.support.records import assert_verified
from tests.support.servers import Handle, Threaded, ok
from tests.support.warehouse import DAY, HOUR, MINUTE, START, TICK, ledger_of, save, sync
from trackstop.cli.sync.sources import Source
from trackstop.experiments.schemas.clock import as_datetime

pytestmark = pytest.mark.slow

TIME = pa.timestamp("us", "UTC")
EXPOSURES = {"unit": pa.int64(), "arm": pa.string(), "at": TIME, "round": pa.int32()}
EVENTS = {"unit": pa.int64(), "name": pa.string(), "at": TIME, "amount": pa.float64()}
BUYS = {"reward": {"family": "bernoulli", "event": "Buy"}}
SPENDS = {"reward": {"family": "bounded", "low": 0, "high": 100, "event": "Buy", "value": "amount"}}
ALL = "--as-of", "now"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Threaded(str(tmp_path_factory.mktemp("server") / "t.db")) as running:
        yield running
        assert_verified(running.database)


class Test:
    """One experiment and its two tables, which a test may change between syncs."""

    __test__ = False

    def __init__(self, server, folder, capsys):
        self.server, self.folder, self.capsys = server, folder, capsys
        self.exposures, self.events, self.chance = [], [], random.Random(2)

    def create(self, **design):
        self.experiment = self.server.api.create(**BUYS | design)
        return self.experiment

    def day(self, number, *, delays=(MINUTE, MINUTE), **arms):
        """Each arm is given as its number of units and its rate."""
        for (arm, (units, rate)), delay in zip(arms.items(), delays, strict=False):
            for _ in range(units):
                unit, at = len(self.exposures), START + (number + self.chance.random()) * DAY
                self.exposures.append({"unit": unit, "arm": arm, "at": at})
                if self.chance.random() < rate:
                    self.buy(unit, at + delay)

    def buy(self, unit, at, amount=10.0, name="Buy"):
        self.events.append({"unit": unit, "name": name, "at": at, "amount": amount})

    def run(self, *flags, exposures="{}", events="{}"):
        first = save(self.folder / "exposures.parquet", self.exposures, EXPOSURES)
        second = save(self.folder / "events.parquet", self.events, EVENTS)
        queries = exposures.format(first), events.format(second)
        return sync(self.server, self.experiment, *queries, *flags), self.capsys.readouterr()

    def sync(self, *flags, **queries):
        status, printed = self.run(*flags, **queries)
        assert status == 0, printed.err
        return printed.out

    def refused(self, *flags, **queries):
        before = self.experiment.exported()
        status, printed = self.run(*flags, **queries)
        assert status == 1, printed.out
        assert self.experiment.exported() == before
        return printed.err

    def totals(self):
        return [*zip(*map(self.experiment.column, ("observations", "sum")), strict=True)]


@pytest.fixture
def test(server, tmp_path, capsys):
    return Test(server, tmp_path, capsys)


def replaced(column, sql):
    return f'SELECT * REPLACE ({sql} AS "{column}") FROM ({{}})'


def test_a_finished_test_is_decided_in_one_sync_and_names_its_own_period(test):
    experiment = test.create()
    for day in range(8):
        test.day(day, a=(500, 0.1), b=(500, 0.2))
    test.sync(*ALL)
    decision = experiment.decision()
    assert (decision["confident"], decision["recommendation"]) == (True, "b")
    assert (decision["guarantee"], decision["warnings"]) == ("asymptotic", [])
    assert "2024" in decision["summary"]
    assert any("The warehouse's times" in each for each in decision["assumes"])


def test_one_day_synced_a_week_apart_is_not_a_week_of_units(test):
    experiment = test.create()
    test.day(0, a=(2000, 0.1), b=(2000, 0.3))
    test.sync(*ALL)
    test.server.advance(8 * 86_400)
    test.day(0, a=(2000, 0.1), b=(2000, 0.3))
    test.sync(*ALL)
    assert not experiment.decision()["stop"]


def test_running_again_replaces_and_late_rows_are_picked_up_in_place(test):
    experiment = test.create()
    for day in (0, 2):
        test.day(day, a=(10, 0), b=(10, 0))
    test.buy(0, test.exposures[0]["at"])
    test.sync(*ALL)
    before = experiment.exported()
    assert "nothing has changed" in test.sync(*ALL)
    assert experiment.exported() == before

    test.buy(10, test.exposures[10]["at"] + HOUR)
    test.day(1, a=(5, 0), b=(5, 0))
    assert "1 new or grown, and 2 corrected" in test.sync(*ALL)
    assert test.totals() == [(25, 1), (25, 1)]
    periods = ledger_of(test.server, experiment).cells.periods.values()
    days = ["2024-03-30", "2024-03-31", "2024-04-01"]
    assert [each.key for each in periods] == [f"warehouse {day}" for day in days]

    # An earlier exposure of a unit arrives, for the other arm.
    test.exposures.append({"unit": 20, "arm": "b", "at": START + DAY + HOUR})
    assert "Seen in two arms: 1 unit (2.0%)" in test.sync(*ALL)
    assert test.totals() == [(24, 1), (26, 1)]


def test_units_that_often_see_both_arms_raise_the_services_own_warning(test):
    experiment = test.create()
    test.day(0, a=(10, 1), b=(10, 1))
    test.exposures += [row | {"arm": "b", "at": row["at"] + HOUR} for row in test.exposures[:5]]
    test.sync(*ALL)
    assert test.totals() == [(10, 10), (10, 10)]
    assert "5 of 20 units" in experiment.warnings()["units_change_arms"]


def test_the_largest_event_counts_if_the_design_says_so(test):
    test.create(**SPENDS, window={"seconds": 3600, "aggregate": "max"})
    test.day(0, a=(2, 1), b=(2, 1))
    test.buy(0, test.exposures[0]["at"], 30)
    test.events *= 2
    test.sync(*ALL)
    assert test.totals() == [(2, 40), (2, 20)]


def test_a_sticky_exposure_is_no_draw(test):
    test.create()
    test.day(0, a=(10, 1), b=(10, 1))
    test.sync(*ALL, exposures="SELECT *, NULLIF(unit < 3, FALSE) AS sticky FROM ({})")
    assert test.totals() == [(7, 7), (10, 10)]


def test_a_covariate_that_comes_with_the_exposures_is_cut_to_its_range(test):
    experiment = test.create(covariate={"low": 0, "high": 2.5})
    test.day(0, a=(4, 1), b=(4, 0))
    gaps = "SELECT *, NULLIF(unit, 0) AS covariate FROM ({})"
    assert "is null for some units" in test.refused(*ALL, exposures=gaps)
    test.sync(*ALL, exposures="SELECT *, unit AS covariate FROM ({})")
    joints = [each.joint() for each in ledger_of(test.server, experiment).moments()]
    assert [(each.covariate.total, each.products) for each in joints] == [(5.5, 5.5), (10, 0)]


def test_weights_that_are_followed_with_no_round_column_cut_the_day(test):
    experiment = test.create(rounds="manual")
    opened = datetime.fromisoformat(ok(experiment.post("rounds"))["opened_at"])
    for unit, at in enumerate([opened - TICK, opened - TICK, opened, opened]):
        test.exposures.append({"unit": unit, "arm": "ab"[unit % 2], "at": at})
    test.server.advance(2 * 86_400)
    assert "4 units in 2 periods" in test.sync(*ALL)


def test_a_period_that_vanishes_no_longer_counts(test):
    experiment = test.create()
    for day in range(3):
        test.day(day, a=(10, 1), b=(10, 1))
    test.sync(*ALL)
    del test.exposures[40:]
    assert "20 units fewer" in test.sync(*ALL)
    assert test.totals() == [(20, 20), (20, 20)]
    assert ledger_of(test.server, experiment).span() < 2 * 86_400
    counted = [row for row in experiment.exported() if row["counted"]]
    assert sum(row["count"] for row in counted) == 40


@pytest.mark.parametrize("table", ["exposures", "events"])
def test_a_table_that_has_dropped_its_old_rows_is_refused(test, table):
    test.create()
    for day in range(3):
        test.day(day, a=(10, 0.5), b=(10, 0.5))
    test.sync(*ALL)
    recent = {table: "FROM ({}) WHERE \"at\" >= '2024-03-31'"}
    assert "--new-start" in test.refused(*ALL, **recent)
    assert "corrected" in test.sync(*ALL, "--new-start", **recent)
    assert "nothing has changed" in test.sync(*ALL, **recent)


def test_an_empty_table_changes_nothing(test):
    test.create()
    test.day(0, a=(10, 0.5), b=(10, 0.5))
    test.sync(*ALL)
    assert "gave no rows" in test.refused(*ALL, exposures="{} LIMIT 0")
    assert "are gone" in test.refused(*ALL, events="{} LIMIT 0")
    assert "no row whose name is 'Buy'" in test.refused(events=replaced("name", "'buy'"))


def test_events_that_are_loaded_late_do_not_favour_the_faster_arm(test):
    """The worse arm converts at once, and the better one after 20 hours."""
    experiment = test.create(min_seconds=0)
    test.day(0, a=(3000, 0.1), b=(3000, 0.2), delays=(MINUTE, 20 * HOUR))
    loaded = {"events": "FROM ({}) WHERE \"at\" < '2024-03-31'"}
    assert "Left out 6,000 units whose window is still open" in test.sync(**loaded)
    assert experiment.decision()["observations"] == 0
    trusting = json.loads(test.sync(*ALL, "--dry-run", "--json", **loaded))
    faster, slower = trusting["totals"]["periods"][0]["arms"]
    assert faster["sum"] > 2 * slower["sum"]
    test.buy(-1, START + 3 * DAY)
    test.sync()
    assert experiment.decision()["confident"]
    assert experiment.decision()["recommendation"] == "b"


def test_a_guardrail_whose_events_are_loaded_late_is_not_called_safe(test):
    refund = {"name": "refund", "reward": {"family": "bernoulli", "event": "Refund"}}
    experiment = test.create(
        min_seconds=0, metrics=[refund | {"direction": "minimize", "margin": 0.03}]
    )
    for day in range(3):
        test.day(day, a=(2000, 0.1), b=(2000, 0.2))
    test.buy(-1, START + 5 * DAY)
    for unit in (0, 2000):
        test.buy(unit, test.exposures[unit]["at"], name="Refund")
    test.sync()
    assert experiment.decision()["observations"] == 12_000
    assert not experiment.decision()["confident"]
    assert experiment.read()["arms"][1]["metrics"]["refund"]["observations"] == 0
    test.buy(-1, START + 5 * DAY, name="Refund")
    test.sync()
    assert experiment.decision()["confident"]


def test_an_event_dated_in_the_future_does_not_close_windows(test):
    test.create()
    test.day(0, a=(10, 1), b=(10, 1))
    test.buy(-1, datetime.fromisoformat("2099-01-01T00:00Z"))
    assert "Left out 20 units whose window is still open" in test.sync()


def test_times_need_a_zone(test):
    test.create(window={"seconds": 600})
    test.day(0, a=(10, 1), b=(10, 1))
    local = {"events": replaced("at", "timezone('America/New_York', \"at\")")}
    assert "has no time zone in --events" in test.refused(*ALL, **local)
    both = local | {"exposures": replaced("at", '"at"::TIMESTAMP')}
    assert "two different zones" in test.refused(*ALL, **both)
    assert "would change nothing" in test.refused(*ALL, "--timezone", "America/New_York")
    assert "such as Europe/Berlin" in test.refused(*ALL, "--timezone", "EST", **local)
    test.sync(*ALL, "--timezone", "America/New_York", **local)
    assert test.totals() == [(10, 10), (10, 10)]
    for other in ('"at"::DATE', '"at"::TEXT', 'epoch_ms("at")'):
        assert "must be a timestamp" in test.refused(*ALL, events=replaced("at", other))


def test_ids_of_different_types_match_and_floats_are_refused(test):
    test.create()
    test.day(0, a=(10, 1), b=(10, 1))
    test.sync(*ALL, events=replaced("unit", "unit::TEXT"))
    assert test.totals() == [(10, 10), (10, 10)]
    assert "of type DOUBLE" in test.refused(*ALL, events=replaced("unit", "unit::DOUBLE"))


def test_ids_that_match_nothing_do_not_show_the_arms_to_be_level(test):
    experiment = test.create(min_seconds=0, goal={"kind": "best", "epsilon": 0.05})
    test.day(0, a=(3000, 0.1), b=(3000, 0.3))
    test.sync(*ALL, events=replaced("unit", "'user-' || unit"))
    assert not experiment.decision()["confident"]
    assert "reward_never_posted" in experiment.warnings()


def test_rows_with_no_unit_arm_or_time_are_left_out_and_reported(test):
    test.create()
    test.day(0, a=(10, 0), b=(10, 0))
    row = {"unit": 99, "arm": "a", "at": START}
    gaps = {"unit": None}, {"unit": None}, {"arm": None}, {"at": None}, {"at": START.replace(1970)}
    test.exposures += [row | gap for gap in gaps]
    test.exposures += [row | {"unit": 98}, row | {"unit": 98, "arm": "b"}]
    test.buy(None, START + HOUR)
    printed = test.sync(*ALL)
    assert "Left out 5 exposures with no unit, arm or time" in printed
    assert "Left out 1 event with no unit or time" in printed
    assert "Left out 1 unit first exposed to two arms at the same instant" in printed
    assert test.totals() == [(10, 0), (10, 0)]


def test_an_arm_under_another_name_is_refused(test):
    test.create()
    test.day(0, a=(10, 1), B=(10, 1))
    assert "has the arm 'B'" in test.refused(*ALL)


def test_rows_that_a_join_has_multiplied_are_asked_about(test):
    test.create(**SPENDS)
    test.day(0, a=(10, 1), b=(10, 1))
    test.events += test.events[10:]
    assert "10 rows with the same unit, name, time and value" in test.refused(*ALL)
    test.sync(*ALL, "--repeats", "separate")
    assert test.totals() == [(10, 100), (10, 200)]
    test.sync(*ALL, "--repeats", "once")
    assert test.totals() == [(10, 100), (10, 100)]
    with_ids = {"events": "SELECT *, unit AS event_id FROM ({})"}
    assert "nothing has changed" in test.sync(*ALL, **with_ids)
    test.buy(0, test.exposures[0]["at"] + HOUR, amount=20)
    assert "one event_id have different values" in test.refused(*ALL, **with_ids)
    some_ids = {"events": "SELECT *, CASE WHEN unit >= 15 THEN unit END AS event_id FROM ({})"}
    test.sync(*ALL, "--repeats", "separate", **some_ids)
    assert test.totals() == [(10, 120), (10, 150)]


def test_amounts_that_are_no_numbers_add_nothing(test):
    test.create(**SPENDS)
    test.day(0, a=(3, 0), b=(3, 1))
    for unit, amount in enumerate([float("nan"), float("inf"), 1e300]):
        test.buy(unit, test.exposures[unit]["at"], amount)
    test.sync(*ALL)
    assert test.totals() == [(3, 0), (3, 30)]
    assert "must be a whole number" in test.refused(*ALL, events=replaced("amount", "'1,5'"))


def test_an_arm_that_has_lost_its_amounts_does_not_lose(test):
    experiment = test.create(min_seconds=0, **SPENDS)
    test.day(0, a=(4000, 0.3), b=(4000, 0.4))
    lost = {"events": replaced("amount", "IF(unit >= 4000 AND unit % 4 > 0, NULL, 100)")}
    assert "whose amount cannot be read" in test.sync(*ALL, **lost)
    assert experiment.column("sum")[0] > 2 * experiment.column("sum")[1]
    assert experiment.decision()["held"]
    assert "missing_outcomes" in experiment.warnings()


def test_amounts_too_small_for_the_decimals_prove_nothing(test):
    """Every unit has an amount. The better arm's are all rounded down to 0."""
    experiment = test.create(min_seconds=0, reward=SPENDS["reward"] | {"high": 0.00001})
    test.day(0, a=(4000, 1), b=(4000, 1))
    test.sync(*ALL, events=replaced("amount", "IF(unit >= 4000, 4e-7, IF(unit % 4 = 0, 1e-6, 0))"))
    assert not experiment.decision()["confident"]
    assert "rounded_means" in experiment.warnings()


def test_amounts_in_cents_are_asked_about(test):
    experiment = test.create(**SPENDS)
    test.day(0, a=(50, 0.5), b=(50, 0.5))
    test.sync(*ALL, events=replaced("amount", "100 * amount"))
    assert "mostly_clipped" in experiment.warnings()


def test_a_ramp_is_held_until_its_splits_are_given_and_then_fools_nobody(test):
    """The arms are equal. The baseline triples just as `b` goes from a tenth to half, at noon."""
    experiment = test.create(min_seconds=0)
    test.day(-0.5, a=(5400, 0.1), b=(600, 0.1))
    test.day(0.5, a=(3000, 0.3), b=(3000, 0.3))
    assert "do not fit the intended split" in test.sync(*ALL)
    assert not experiment.decision()["confident"]
    ramp = "--split", "2024-03-01T00:00Z", "a=9,b=1", "--split", "2024-03-30T12:00Z", "a=1,b=1"
    assert "in 4 periods" in test.sync(*ALL, *ramp)
    assert not experiment.decision()["confident"]
    assert "sample_ratio_mismatch" not in experiment.warnings()


def test_an_arm_that_is_missing_for_a_day_fails_the_split(test):
    experiment = test.create(min_seconds=0)
    test.day(0, a=(2000, 0.3))
    test.day(1, b=(2000, 0.1))
    test.sync(*ALL)
    assert not experiment.decision()["confident"]
    assert "warehouse 2024-03-30" in experiment.warnings()["sample_ratio_mismatch"]


def test_growing_traffic_is_not_taken_for_running_totals(test):
    experiment = test.create()
    for day in range(8):
        test.day(day, a=(150 * (day + 1), 0.1), b=(150 * (day + 1), 0.14))
    test.sync(*ALL)
    assert experiment.decision()["confident"]
    assert experiment.warnings() == {}


def test_exposures_that_name_their_round_keep_the_proof(test):
    experiment = test.create(min_seconds=0)
    test.day(0, a=(2000, 0.1), b=(2000, 0.2))
    unopened = {"exposures": "SELECT *, 7 AS round FROM ({})"}
    assert "round 7 has not been opened" in test.refused(*ALL, **unopened)
    test.sync(*ALL, exposures="SELECT *, '1' AS round FROM ({})")
    assert (experiment.decision()["confident"], experiment.decision()["guarantee"]) == (
        True,
        "proven",
    )


def test_the_winner_can_be_shipped_while_the_sync_goes_on(test):
    experiment = test.create(min_seconds=0)
    test.day(0, a=(2000, 0.1), b=(2000, 0.2))
    test.sync(*ALL)
    test.day((test.server.clock() / 1e6 - START.timestamp()) / 86_400 + 0.01, b=(1000, 0.2))
    test.buy(2001, test.exposures[2001]["at"])
    test.server.advance(3 * 86_400)
    assert "Left out 1,000 units first exposed after the stop" in test.sync(*ALL)
    assert experiment.decision()["confident"]


def test_late_rows_that_overturn_the_answer_withdraw_it(test):
    experiment = test.create(min_seconds=0)
    test.day(0, a=(2000, 0.1), b=(2000, 0.2))
    test.sync(*ALL)
    for row in test.exposures[:300]:
        test.buy(row["unit"], row["at"])
    test.sync(*ALL)
    assert experiment.decision()["withdrawn"]


def test_a_dip_from_new_units_is_not_blamed_on_a_late_row(test):
    def day(number, first, second):
        test.day(number, a=(first, 1), b=(second, 1))
        test.day(number, a=(2000 - first, 0), b=(2000 - second, 0))

    experiment = test.create(min_seconds=0)
    day(0, 200, 300)
    test.sync(*ALL)
    assert experiment.decision()["confident"]
    test.buy(3999, test.exposures[3999]["at"])
    day(1, 285, 255)
    assert "1 new or grown, and 1 corrected" in test.sync(*ALL)
    assert experiment.decision()["confident"]
    afresh = test.create(min_seconds=0)
    test.sync(*ALL)
    assert not afresh.decision()["confident"]


@pytest.mark.parametrize("redraw", [False, True])
def test_a_unit_counts_in_the_phase_that_drew_it(test, redraw):
    experiment = test.create()
    test.day(0, a=(10, 0), b=(10, 0))
    test.sync(*ALL)
    ok(experiment.post("phases", {"add_arms": ["c"], "redraw": redraw}))
    now = as_datetime(test.server.clock())
    test.exposures += [{"unit": unit, "arm": "c", "at": now + HOUR} for unit in (0, 20, 21)]
    test.server.advance(2 * 86_400)
    test.sync(*ALL)
    assert test.totals() == [(0, 0), (0, 0), (3 if redraw else 2, 0)]

    test.experiment = Handle(test.server.api, ok(experiment.get("phases"))["items"][0]["id"])
    test.buy(0, test.exposures[0]["at"])
    test.sync(*ALL)
    assert test.totals() == [(10, 1), (10, 0)]


def test_an_interrupted_run_changes_nothing(test, monkeypatch):
    experiment = test.create()
    test.day(0, a=(10, 1), b=(10, 1))
    test.sync(*ALL)
    test.day(1, a=(10, 1), b=(10, 1))
    failing = replaced("arm", "IF(unit < 39, arm, error('the disk is gone'))")
    assert "the disk is gone" in test.refused(*ALL, exposures=failing)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Source, "rows", interrupt)
    assert test.run(*ALL)[0] == 130
    assert experiment.decision()["observations"] == 20


def test_units_that_the_service_counts_are_not_counted_again(test):
    experiment = test.create()
    test.day(0, a=(10, 1), b=(10, 1))
    asked = experiment.ask("0")
    assert "would count them again" in test.refused(*ALL)
    experiment.correct(assignment_id=asked["id"], void=True)
    test.sync(*ALL)
    assert ok(test.server.api.delete(f"{experiment.path}/warehouse"))["observations"] == 0
    assert test.totals() == [(0, 0), (0, 0)]


def test_totals_that_were_also_put_by_hand_must_pass_counted_once(test):
    experiment = test.create(min_seconds=0)
    for day in range(2):
        test.day(day, a=(1000, 0.1), b=(1000, 0.135))
    test.sync(*ALL)
    assert not experiment.decision()["stop"]
    ok(experiment.put("by-hand", dict(zip("ab", test.totals(), strict=True))))
    assert experiment.decision()["held"]
    assert "running_totals" in experiment.warnings()
