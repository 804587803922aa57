"""Rows with the wrong types, gaps and copies. None may count wrongly."""

import pytest

from tests.support.warehouse import HOUR, START, ledger_of
from tests.support.warehouse_tables import ALL, SPENDS, replaced

pytestmark = pytest.mark.slow


def test_units_that_often_see_both_arms_raise_the_services_own_warning(tables):
    experiment = tables.create()
    tables.day(0, a=(10, 1), b=(10, 1))
    tables.exposures += [row | {"arm": "b", "at": row["at"] + HOUR} for row in tables.exposures[:5]]
    tables.sync(*ALL)
    assert tables.totals() == [(10, 10), (10, 10)]
    assert "5 of 20 units" in experiment.warnings()["units_change_arms"]


def test_the_largest_event_counts_if_the_design_says_so(tables):
    tables.create(**SPENDS, window={"seconds": 3600, "aggregate": "max"})
    tables.day(0, a=(2, 1), b=(2, 1))
    tables.buy(0, tables.exposures[0]["at"], 30)
    tables.events *= 2
    tables.sync(*ALL)
    assert tables.totals() == [(2, 40), (2, 20)]


def test_a_sticky_exposure_is_no_draw(tables):
    tables.create()
    tables.day(0, a=(10, 1), b=(10, 1))
    tables.sync(*ALL, exposures="SELECT *, NULLIF(unit < 3, FALSE) AS sticky FROM ({})")
    assert tables.totals() == [(7, 7), (10, 10)]


def test_a_covariate_that_comes_with_the_exposures_is_cut_to_its_range(tables):
    experiment = tables.create(covariate={"low": 0, "high": 2.5})
    tables.day(0, a=(4, 1), b=(4, 0))
    gaps = "SELECT *, NULLIF(unit, 0) AS covariate FROM ({})"
    assert "is null for some units" in tables.refused(*ALL, exposures=gaps)
    tables.sync(*ALL, exposures="SELECT *, unit AS covariate FROM ({})")
    joints = [each.joint() for each in ledger_of(tables.server, experiment).moments()]
    assert [(each.covariate.total, each.products) for each in joints] == [(5.5, 5.5), (10, 0)]


def test_times_need_a_zone(tables):
    tables.create(window={"seconds": 600})
    tables.day(0, a=(10, 1), b=(10, 1))
    local = {"events": replaced("at", "timezone('America/New_York', \"at\")")}
    assert "has no time zone in --events" in tables.refused(*ALL, **local)
    both = local | {"exposures": replaced("at", '"at"::TIMESTAMP')}
    assert "two different zones" in tables.refused(*ALL, **both)
    assert "would change nothing" in tables.refused(*ALL, "--timezone", "America/New_York")
    assert "such as Europe/Berlin" in tables.refused(*ALL, "--timezone", "EST", **local)
    tables.sync(*ALL, "--timezone", "America/New_York", **local)
    assert tables.totals() == [(10, 10), (10, 10)]
    for other in ('"at"::DATE', '"at"::TEXT', 'epoch_ms("at")'):
        assert "must be a timestamp" in tables.refused(*ALL, events=replaced("at", other))


def test_ids_of_different_types_match_and_floats_are_refused(tables):
    tables.create()
    tables.day(0, a=(10, 1), b=(10, 1))
    tables.sync(*ALL, events=replaced("unit", "unit::TEXT"))
    assert tables.totals() == [(10, 10), (10, 10)]
    assert "of type DOUBLE" in tables.refused(*ALL, events=replaced("unit", "unit::DOUBLE"))


@pytest.mark.parametrize(
    "other",
    ["upper({0})", "{0} || chr(13)", "' ' || {0}", "replace({0}, '-', '')"],
)
def test_one_arms_ids_in_another_spelling_lose_no_events(tables, other):
    tables.create(**SPENDS)
    tables.day(0, a=(10, 1), b=(10, 1))
    plain = "('id-' || unit)"
    queries = {
        "exposures": replaced("unit", plain),
        "events": replaced("unit", f"IF(unit < 14, {plain}, {other.format(plain)})"),
    }
    assert "for 6 units, some rows have an id that differs" in tables.refused(*ALL, **queries)
    tables.sync(*ALL, "--spelling", "ignore", **queries)
    assert tables.totals() == [(10, 100), (10, 100)]


def test_random_ids_in_mixed_case_raise_no_question(tables):
    tables.create()
    tables.day(0, a=(1000, 1), b=(1000, 0))
    ids = replaced("unit", "translate(to_base64(unhex(md5(unit::TEXT)))[:21], '+/', '-_')")
    tables.sync(*ALL, exposures=ids, events=ids)
    assert tables.totals() == [(1000, 1000), (1000, 0)]


@pytest.mark.parametrize("starts", ["'x', 'X'", "'1-2', '12-'"])
def test_ids_that_are_spelt_alike_can_be_different_units(tables, starts):
    tables.create()
    tables.day(0, a=(10, 1), b=(10, 0))
    ids = replaced("unit", f"IF(unit < 10, {starts}) || unit % 10")
    queries = {"exposures": ids, "events": ids}
    assert "for 10 units" in tables.refused(*ALL, **queries)
    tables.sync(*ALL, "--spelling", "exact", **queries)
    assert tables.totals() == [(10, 10), (10, 0)]


@pytest.mark.parametrize("other", ["order completed", "Order Completed ", "order_completed"])
def test_an_event_under_another_spelling_is_refused(tables, other):
    tables.create(reward={"family": "bernoulli", "event": "Order Completed"})
    tables.day(0, a=(10, 1), b=(10, 1))
    names = replaced("name", f"IF(unit < 15, 'Order Completed', '{other}')")
    assert f"has the name {other!r}" in tables.refused(*ALL, events=names)


def test_ids_that_match_nothing_do_not_show_the_arms_to_be_level(tables):
    experiment = tables.create(min_seconds=0, goal={"kind": "best", "epsilon": 0.05})
    tables.day(0, a=(3000, 0.1), b=(3000, 0.3))
    tables.sync(*ALL, events=replaced("unit", "'user-' || unit"))
    assert not experiment.decision()["confident"]
    assert "reward_never_posted" in experiment.warnings()


def test_rows_with_no_unit_arm_or_time_are_left_out_and_reported(tables):
    tables.create()
    tables.day(0, a=(10, 0), b=(10, 0))
    row = {"unit": 99, "arm": "a", "at": START}
    gaps = {"unit": None}, {"unit": None}, {"arm": None}, {"at": None}, {"at": START.replace(1970)}
    tables.exposures += [row | gap for gap in gaps]
    tables.exposures += [row | {"unit": 98}, row | {"unit": 98, "arm": "b"}]
    tables.buy(None, START + HOUR)
    printed = tables.sync(*ALL)
    assert "Left out 5 exposures with no unit, arm or time" in printed
    assert "Left out 1 event with no unit or time" in printed
    assert "Left out 1 unit first exposed to two arms at the same instant" in printed
    assert tables.totals() == [(10, 0), (10, 0)]


def test_an_arm_under_another_name_is_refused(tables):
    tables.create()
    tables.day(0, a=(10, 1), B=(10, 1))
    assert "has the arm 'B'" in tables.refused(*ALL)


def test_rows_that_a_join_has_multiplied_are_asked_about(tables):
    tables.create(**SPENDS)
    tables.day(0, a=(10, 1), b=(10, 1))
    tables.events += tables.events[10:]
    assert "10 rows with the same unit, name, time and value" in tables.refused(*ALL)
    tables.sync(*ALL, "--repeats", "separate")
    assert tables.totals() == [(10, 100), (10, 200)]
    tables.sync(*ALL, "--repeats", "once")
    assert tables.totals() == [(10, 100), (10, 100)]
    with_ids = {"events": "SELECT *, unit AS event_id FROM ({})"}
    assert "nothing has changed" in tables.sync(*ALL, **with_ids)
    tables.buy(0, tables.exposures[0]["at"] + HOUR, amount=20)
    assert "one event_id have different values" in tables.refused(*ALL, **with_ids)
    some_ids = {"events": "SELECT *, CASE WHEN unit >= 15 THEN unit END AS event_id FROM ({})"}
    tables.sync(*ALL, "--repeats", "separate", **some_ids)
    assert tables.totals() == [(10, 120), (10, 150)]


def test_amounts_that_are_no_numbers_add_nothing(tables):
    tables.create(**SPENDS)
    tables.day(0, a=(3, 0), b=(3, 1))
    for unit, amount in enumerate([float("nan"), float("inf"), 1e300]):
        tables.buy(unit, tables.exposures[unit]["at"], amount)
    tables.sync(*ALL)
    assert tables.totals() == [(3, 0), (3, 30)]
    assert "must be a whole number" in tables.refused(*ALL, events=replaced("amount", "'1,5'"))


def test_an_arm_that_has_lost_its_amounts_does_not_lose(tables):
    experiment = tables.create(min_seconds=0, **SPENDS)
    tables.day(0, a=(4000, 0.3), b=(4000, 0.4))
    lost = {"events": replaced("amount", "IF(unit >= 4000 AND unit % 4 > 0, NULL, 100)")}
    assert "whose amount cannot be read" in tables.sync(*ALL, **lost)
    assert experiment.column("sum")[0] > 2 * experiment.column("sum")[1]
    assert experiment.decision()["held"]
    assert "missing_outcomes" in experiment.warnings()


def test_amounts_too_small_for_the_decimals_prove_nothing(tables):
    """Every unit has an amount. The better arm's are all rounded down to 0."""
    experiment = tables.create(min_seconds=0, reward=SPENDS["reward"] | {"high": 0.00001})
    tables.day(0, a=(4000, 1), b=(4000, 1))
    tables.sync(
        *ALL, events=replaced("amount", "IF(unit >= 4000, 4e-7, IF(unit % 4 = 0, 1e-6, 0))")
    )
    assert not experiment.decision()["confident"]
    assert "rounded_means" in experiment.warnings()


def test_an_arm_whose_amounts_have_the_wrong_sign_does_not_lose(tables):
    experiment = tables.create(min_seconds=0, **SPENDS)
    tables.day(0, a=(1000, 0.3), b=(1000, 0.4))
    tables.sync(*ALL, events=replaced("amount", "IF(unit >= 1000 AND unit % 4 > 0, -100, 100)"))
    assert experiment.decision()["held"]
    assert "outcomes_refused" in experiment.warnings()


def test_amounts_in_cents_are_asked_about(tables):
    experiment = tables.create(**SPENDS)
    tables.day(0, a=(50, 0.5), b=(50, 0.5))
    tables.sync(*ALL, events=replaced("amount", "100 * amount"))
    assert "mostly_clipped" in experiment.warnings()
