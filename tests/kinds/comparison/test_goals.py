import random

import pytest

from tests.support.servers import ok


def test_control_reports_each_treatments_difference_and_lift(api):
    experiment = api.create(
        ["old", "new", "dud"], goal={"kind": "control", "control": "old", "epsilon": 0.02}
    )
    totals = {"old": (20_000, 2000), "new": (20_000, 2600), "dud": (20_000, 1990)}
    decision = ok(experiment.put("k", totals))["decision"]
    assert (decision["confident"], decision["selected"], decision["recommendation"]) == (
        True,
        ["new"],
        "new",
    )
    old, new, dud = experiment.read()["arms"]
    assert old["difference"] is old["lift"] is None
    assert (new["difference"]["estimate"], new["lift"]["estimate"]) == pytest.approx((0.03, 0.3))
    assert 0.015 < new["difference"]["low"] < 0.03 < new["difference"]["high"] < 0.045
    assert 0.1 < new["lift"]["low"] < 0.3 < new["lift"]["high"] < 0.55
    assert dud["difference"]["low"] < 0 < dud["difference"]["high"]
    assert (dud["eliminated"], new["eliminated"]) == (True, False)
    assert 0.09 < old["low"] < 0.1 < old["high"] < 0.11


def test_a_lift_of_conversions_is_never_below_losing_them_all(api):
    experiment = api.create(goal={"kind": "control", "control": "a"})
    ok(experiment.put("k", {"a": (133, 13), "b": (32, 4)}, split={"a": 0.8, "b": 0.2}))
    assert experiment.column("lift")[1]["low"] == -1


def test_the_control_is_recommended_when_nothing_beats_it(api):
    experiment = api.create(goal={"kind": "control", "control": "b"})
    decision = experiment.feed(a=[0] * 30, b=[1] * 30)
    assert (decision["confident"], decision["selected"], decision["recommendation"]) == (
        True,
        [],
        "b",
    )


def test_a_tie_is_warned_of_and_epsilon_ends_it(api):
    tie = {"a": (50_000, 5000), "b": (50_000, 5010)}
    endless, tolerant = api.create(), api.create(goal={"epsilon": 0.01})
    assert not ok(endless.put("k", tie))["decision"]["stop"]
    assert "epsilon" in endless.warnings()["leaders_tied"]
    assert "by more than 0.01" in ok(tolerant.put("k", tie))["decision"]["summary"]


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gaussian", "known sd", "bounded"])
def test_the_unit_and_origin_of_the_rewards_change_nothing(api, family):
    def run(scale, shift):
        reward = {
            "gaussian": {"family": "gaussian"},
            "known sd": {"family": "gaussian", "sd": 2 * scale},
            "bounded": {"family": "bounded", "low": shift, "high": shift + 10 * scale},
        }[family]
        hints = {"expected_effect": scale, "baseline": shift + 4 * scale}
        experiment = api.create("abc", id="same", reward=reward, **hints)
        chance, arms = random.Random(9), []
        while (asked := experiment.ask_many(20))[0]["id"]:
            arms += [each["arm"] for each in asked]
            values = [chance.uniform(0, 6) + "abc".index(each["arm"]) for each in asked]
            experiment.tell_many(
                [
                    {"assignment_id": each["id"], "reward": shift + scale * value}
                    for each, value in zip(asked, values, strict=True)
                ]
            )
        recommendation = experiment.decision()["recommendation"]
        assert api.delete(experiment.path).is_success
        return arms, recommendation

    assert run(1, 0) == run(100, 0) == run(1, 1e6)


def test_a_dose_goal_with_a_sampling_rule_is_proven_and_says_that_it_protects_nobody(api):
    experiment = api.create(
        "abc", goal={"kind": "dose", "target": 0.3}, sampling={"rule": "tracking"}
    )
    assert list(experiment.warnings()) == ["no_patient_protection"]
    decision = ok(experiment.put("k", {"a": (900, 90), "b": (900, 280), "c": (900, 540)}))[
        "decision"
    ]
    assert (decision["confident"], decision["recommendation"], decision["guarantee"]) == (
        True,
        "b",
        "proven",
    )
    assert experiment.post("assignments").status_code == 409
