"""A file that holds several periods counts as those periods would under separate keys."""

from datetime import date, timedelta

import numpy as np
import pytest

from tests.support.histories import TRIAL
from tests.support.records import assert_verified
from tests.support.servers import ok, problem

RAMP = [((9000, 450), (1000, 45)), ((1000, 150), (9000, 1260))]
REVERSAL = [((20000, 2000), (20000, 2790)), ((19000, 2280), (19000, 1910))]
RUNNING = [((1000 * n, 100 * n), (1000 * n, 108 * n)) for n in range(1, 15)]
CLEAN = [((5010, 500), (4990, 640)), ((4950, 505), (5050, 630)), ((5030, 490), (4900, 650))]
VERDICT = ("stop", "confident", "held", "recommendation", "guarantee", "observations")


def day(number):
    return (date(2026, 12, 1) + timedelta(number)).isoformat()


def rows_of(days):
    for number, arms in enumerate(days):
        for arm, (count, total) in zip("ab", arms, strict=True):
            yield day(number), arm, total, count


def totals(days):
    """The newest day comes first, so that only the dates give the order."""
    rows = [",".join(map(str, row)) for row in rows_of(days)]
    return "\n".join(["date,arm,reward,count", *rows[::-1]])


def singles(days):
    rows = (
        f"{when}T09:30:00Z,{arm},{reward}\n" * times
        for when, arm, total, count in rows_of(days)
        for reward, times in ((1, total), (0, count - total))
    )
    return "seen,arm,reward\n" + "".join(rows)


def upload(experiment, text, status=201, **query):
    return ok(experiment.post("imports", content=text, params=query), status)


@pytest.mark.parametrize(
    ("days", "warning"),
    [(RAMP, "sample_ratio_mismatch"), (REVERSAL, "effect_changed"), (RUNNING, "running_totals")],
)
def test_dates_show_a_mistake_that_the_pooled_file_hides(api, days, warning):
    assert upload(api.create(), totals(days), period_column="none")["decision"]["confident"]
    experiment = api.create()
    imported = upload(experiment, totals(days))
    assert imported["periods"] == [day(number) for number in range(len(days))]
    assert not imported["decision"]["confident"]
    assert warning in experiment.warnings()


@pytest.mark.parametrize("undated", [",a,0,1", ",a,200,2000\nunknown,b,200,2000"])
def test_rows_with_no_date_do_not_hide_a_ramp(api, undated):
    experiment = api.create()
    imported = upload(experiment, f"{totals(RAMP)}\n{undated}")
    assert imported["periods"] == [day(0), day(1)]
    assert not imported["decision"]["confident"]
    assert experiment.decision()["observations"] == imported["accepted"]


def test_dates_that_only_the_buyers_have_cut_no_periods(api):
    rows = (f"{day(n % 3)},{'ab'[n % 2]},1\n" for n in range(600))
    imported = upload(api.create(), "when,arm,reward\n" + "".join(rows) + ",a,0\n,b,0\n" * 200)
    assert (imported["periods"], imported["unread_columns"]) == ([], ["when"])


@pytest.mark.parametrize("write", [totals, singles])
@pytest.mark.parametrize("period_column", [None, "none"])
def test_a_file_with_no_ids_that_is_saved_again_gives_no_winner(api, write, period_column):
    experiment, text = api.create(), write([((500, 50), (510, 69)), ((520, 51), (490, 66))])
    query = {"period_column": period_column} if period_column else {}
    for ending in ("\n", "\r\n", "\r"):
        assert not upload(experiment, text.replace("\n", ending), **query)["decision"]["stop"]
    assert "running_totals" in experiment.warnings()


def test_a_dated_file_decides_as_its_days_do_under_keys(api):
    by_file, by_keys = api.create(), api.create()
    upload(by_file, totals(RAMP))
    for number, arms in enumerate(RAMP):
        ok(by_keys.put(day(number), dict(zip("ab", arms, strict=True))))
    one, other = by_file.decision(), by_keys.decision()
    assert [one[name] for name in VERDICT] == [other[name] for name in VERDICT]
    assert [*by_file.warnings()] == [*by_keys.warnings()]


def test_a_ramp_of_single_outcomes_is_caught(api):
    experiment = api.create()
    days = [((900, 45), (100, 4)), ((100, 40), (900, 350))]
    assert not upload(experiment, singles(days))["decision"]["confident"]
    assert "sample_ratio_mismatch" in experiment.warnings()


@pytest.mark.parametrize(
    ("write", "sizes"),
    [(totals, (10, 6)), (totals, (4, 10, 7)), (totals, (2, 10, 9, 5)), (singles, (7, 10))],
)
def test_partial_days_raise_no_question(api, write, sizes):
    """No single day has the evidence, so a reading that kept only one would hold the stop."""
    unit = 1200 // sum(sizes)
    days = [((unit * n, unit * n // 10), (unit * n, unit * n * 17 // 100)) for n in sizes]
    imported = upload(api.create(), write(days))
    assert len(imported["periods"]) == len(sizes)
    assert imported["decision"]["confident"]
    assert imported["decision"]["warnings"] == []


def test_sparse_days_join_their_neighbours(api):
    random = np.random.default_rng(1)
    counts = random.poisson([5.4, 0.6], (300, 2))
    days = np.stack([counts, random.binomial(counts, [0.1, 0.4])], axis=-1).tolist()
    imported = upload(api.create(), totals(days), split="a=9,b=1")
    assert 10 < len(imported["periods"]) <= 18
    assert imported["decision"]["confident"]
    assert imported["decision"]["warnings"] == []


def test_the_number_of_periods_is_bounded(api):
    counts = np.random.default_rng(1).poisson(100, (800, 2))
    days = np.stack([counts, counts // 10], axis=-1).tolist()
    imported = upload(api.create(), totals(days), 200, dry_run=True)
    assert len(imported["periods"]) == 366
    running = totals([((100 * n, n), (100 * n, n)) for n in range(1, 800)])
    assert "running totals" in problem(api.create().post("imports", content=running), 422)["detail"]


def test_a_dated_import_is_repeated_exported_and_voided_as_one(server):
    experiment, text = server.api.create(), totals(CLEAN)
    imported = upload(experiment, text)
    assert upload(experiment, text, 200)["accepted"] == 0
    again = experiment.post("imports", content=text, params={"period_column": "none"})
    problem(again, 409, "imported_differently")
    assert len(ok(experiment.get("imports"))["items"]) == 1
    assert_verified(server.database)
    rows = [each for each in experiment.exported() if each["record"] == "import"]
    assert [each["detail"]["period"] for each in rows] == [day(n // 2) for n in range(6)]
    copy = upload(server.api.create(), experiment.get("export").content)
    assert (copy["arms"], copy["periods"]) == (imported["arms"], [])
    experiment.correct(observation_id=imported["id"], void=True)
    assert [arm["observations"] for arm in ok(experiment.api.get(experiment.path))["arms"]] == [
        0,
        0,
    ]
    assert not experiment.decision()["confident"]
    assert_verified(server.database)
    assert upload(experiment, text, period_column="none")["periods"] == []
    assert upload(experiment, text, 200)["periods"] == []
    assert_verified(server.database)


def test_metrics_shapes_and_cut_values_are_kept_by_period(server):
    capped = {"family": "bounded", "low": 0, "high": 5, "clip": True}
    experiment = server.api.create(
        reward={"family": "gaussian", "sd": 1}, metrics=[{"name": "wait", "reward": capped}]
    )
    rows = (f"{day(n // 120)},{'ab'[n % 2]},{n % 7 / 4},{n % 9}\n" for n in range(360))
    imported = upload(experiment, "day,arm,reward,wait\n" + "".join(rows))
    assert len(imported["periods"]) == 3
    rows = [each for each in experiment.exported() if each["record"] == "import"]
    assert [each["metrics"]["wait"]["count"] for each in rows] == [60] * 6
    assert_verified(server.database)


@pytest.mark.parametrize(
    ("name", "cells", "periods"),
    [
        ("when", ("2026-12-02 23:59:59+01:00", "2026/12/1"), [day(0), day(1)]),
        ("when", ("02.12.2026", "01.12.2026"), [day(0), day(1)]),
        ("when", ("12/2/26 9:00 AM", "12/1/26 9:00 PM"), [day(0), day(1)]),
        ("when", ("1/1/2027", "12/31/2026"), [day(30), day(31)]),
        ("when", ("2 Dec 2026", '"December 1, 2026"'), [day(0), day(1)]),
        ("event_date", ("20261202", "20261201"), [day(0), day(1)]),
        ("timestamp", ("1796169600000", "1796083200000"), [day(0), day(1)]),
        ("date", ("46358", "46357.75"), [day(0), day(1)]),
        ("time", ("46358", "46357"), []),
        ("day", ("10", "9"), ["9", "10"]),
        ("store", ("10", "9"), []),
        ("last_seen", (day(1), day(0)), []),
        ("date", (day(0), day(1), ""), [day(0), day(1)]),
    ],
)
def test_days_are_found_by_their_values_or_their_name(api, name, cells, periods):
    rows = (f"{cell},{arm},10,100\n" for cell in cells for arm in "ab")
    text = f"{name},arm,reward,count\n" + "".join(rows)
    imported = upload(api.create(), text, 200, dry_run=True, each_row="sum")
    assert imported["periods"] == periods
    assert (name in imported["unread_columns"]) == (not periods)


def test_a_named_column_must_exist_and_date_every_row(api):
    experiment, text = api.create(), totals(CLEAN).replace("date", "last_seen")
    assert len(upload(api.create(), text, period_column="last_seen")["periods"]) == 3
    for column, content in (("day", text), ("last_seen", text + "\nsoon,a,1,10")):
        refused = experiment.post("imports", content=content, params={"period_column": column})
        assert problem(refused, 422)["question"]["options"][0]["name"] == "period_column"
    trial = api.create(**TRIAL).post("imports", content=text, params={"period_column": "date"})
    assert "dose trial" in problem(trial, 422)["detail"]


def test_a_repeated_unit_belongs_to_its_first_day(api):
    rows = [f"{day(n // 100)},u{n},{'ab'[n % 2]},0\n" for n in range(200)]
    later = [f"{day(5)},u{n},{'ab'[n % 2]},1\n" for n in range(100)]
    text = "date,unit,arm,reward\n" + "".join(later + rows)
    assert upload(api.create(), text, repeats="max")["periods"] == [day(0), day(1)]


def test_a_column_for_each_arm_is_cut_by_day_too(api):
    rows = (f"{day(n // 50)},{n % 2},{1 if n % 33 == 0 else ''}\n" for n in range(100))
    imported = upload(api.create(), "date,a,b\n" + "".join(rows), empty="zero")
    assert (imported["accepted"], imported["periods"]) == (200, [day(0), day(1)])
