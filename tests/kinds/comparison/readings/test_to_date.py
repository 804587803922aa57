"""Totals to date must pass on two snapshots in a row. A final key that changes is a correction."""

import pytest

from tests.support.comparisons import (
    DAY,
    NUMERIC,
    REFUND,
    assumes,
    decide,
    label,
    put_refunds,
    winner,
)
from tests.support.servers import ok


def test_totals_to_date_stop_when_two_snapshots_agree(api):
    experiment, grown = api.create(), {"a": (100_000, 3000), "b": (100_000, 3400)}
    decide(experiment, "k", dict.fromkeys("ab", (50_000, 1500)), final=False)
    assert label(decide(experiment, "k", grown, final=False))[:3] == (False, False, "asymptotic")
    assert not decide(experiment, "k", grown, final=False)["stop"]
    half_loaded = grown | {"b": (100_300, 3410)}
    assert not decide(experiment, "k", half_loaded, final=False)["stop"]
    decision = decide(experiment, "k", {"a": (101_000, 3030), "b": (101_000, 3430)}, final=False)
    assert winner(decision) == ("b", "asymptotic")


def test_totals_to_date_that_gain_no_units_say_that_they_wait_to_be_final(api):
    experiment = api.create()
    for extra in (0, 10, 20):
        totals = {"a": (100_000, 3000 + extra), "b": (100_000, 3400 + extra)}
        decision = decide(experiment, "k", totals, final=False)
    assert (decision["stop"], "or to be put as final" in decision["summary"]) == (False, True)
    assert winner(decide(experiment, "k", totals)) == ("b", "proven")


def test_one_odd_snapshot_decides_nothing(api):
    experiment = api.create()
    for day, extra in enumerate((0, 400, 0, 0), 1):
        totals = {"a": (30_000 * day, 900 * day), "b": (30_000 * day, 900 * day + extra)}
        assert not decide(experiment, "k", totals, final=False)["stop"]


def test_the_keys_of_one_load_are_one_snapshot(api):
    experiment = api.create()
    web, app = {"a": (50_000, 5000), "b": (50_000, 4500)}, {"a": (500, 50), "b": (500, 50)}
    for key, totals in (("web", web), ("app", app)):
        assert not ok(experiment.put(key, totals, final=False))["decision"]["stop"]
    later = {"a": (51_000, 5100), "b": (51_000, 4590)}
    assert ok(experiment.put("web", later, final=False))["decision"]["confident"]


@pytest.mark.parametrize(
    ("reward", "first", "later"),
    [
        (NUMERIC, (100_000, 30_000, 300_000), (100_001, 34_000, 340_000)),
        ({"family": "poisson"}, (100_000, 3000), (100_010, 3400)),
        ({"family": "bernoulli"}, (100_000, 3000), (100_000, 3400)),
    ],
)
def test_a_stop_on_a_final_sum_that_grew_is_withdrawn_when_the_other_arm_catches_up(
    api, reward, first, later
):
    experiment = api.create(reward=reward)
    decide(experiment, "k", {"a": first, "b": first})
    decision = decide(experiment, "k", {"a": first, "b": later})
    assert not decision["confident"] or assumes(decision, "do not merely come sooner")
    assert not decide(experiment, "k", {"a": later, "b": later})["confident"]


def test_a_final_key_counts_as_it_was_last_put_however_often_it_changes(api):
    experiment, direct = api.create(metrics=[REFUND]), api.create(metrics=[REFUND])
    for total, refunds in ((134, 1), (132, 4), (130, 9)):
        totals = {"a": (1000, 100, 1), "b": (1000, total, refunds)}
        decision = put_refunds(experiment, "k", totals)
    assert decision == put_refunds(direct, "k", totals)


def test_refunds_still_to_come_do_not_make_an_arm_look_safe(server):
    """Refunds are 10% and 14%, against a margin of 3 points. A fifth come on each of five days."""
    experiment = server.api.create(metrics=[REFUND])
    for day, arrived in enumerate([0.2, 0.6, 1.2, 2, 3, 4, 5], start=1):
        totals = {
            arm: (20_000 * day, orders * day, round(refunds * arrived))
            for arm, orders, refunds in (("a", 5000, 2000), ("b", 7000, 2800))
        }
        decision = put_refunds(experiment, "all", totals, final=False)
        assert not (decision["confident"] and decision["recommendation"] == "b")
        server.advance(DAY)
