import numpy as np
import pytest

from benchmarks.misuse.shop import last, serve
from tests.support.servers import ok, problem

RATES = {"a": 0.5, "b": 0.35, "c": 0.3, "d": 0.2}


@pytest.mark.parametrize("seed", range(6))
def test_a_correction_that_changes_nothing_or_helps_withdraws_nothing(api, seed):
    experiment, random = api.create(RATES), np.random.default_rng(seed)
    stop = last(serve(experiment, lambda arm, _: (int(random.random() < RATES[arm]), 0), 200, 40))
    assert stop["confident"]
    records = ok(experiment.get("observations"))["items"]
    loss = next(each for each in records if (each["arm"], each["reward"]) == ("a", 0))
    for reward in (0, 1):
        assert experiment.correct(observation_id=loss["id"], reward=reward)["decision"] == stop


def test_a_withdrawn_stop_can_be_reopened_and_stop_again(api):
    experiment, note = api.create(), {"note": "The totals were doubled."}
    problem(experiment.post("reopen", note), 409, "cannot_reopen")
    ok(experiment.put("k", {"a": (2000, 200), "b": (2000, 280)}))
    problem(experiment.post("reopen", note), 409, "cannot_reopen")
    decision = ok(experiment.put("k", {"a": (1000, 100), "b": (1000, 120)}))["decision"]
    assert (decision["withdrawn"], decision["guarantee"]) == (True, "none")
    assert decision["summary"].startswith("Withdrawn")
    problem(experiment.post("reopen", {}), 422)
    decision = ok(experiment.post("reopen", note))
    assert (decision["state"], decision["withdrawn"], decision["warnings"]) == (
        "running",
        False,
        [],
    )
    assert experiment.ask()["id"]
    decision = ok(experiment.put("more", {"a": (5000, 700), "b": (5000, 500)}))["decision"]
    assert (decision["confident"], decision["recommendation"]) == (True, "a")
    (event,) = [
        each for each in ok(experiment.get("history"))["items"] if each["event"] == "reopen"
    ]
    assert (event["author"], event["note"]) == ("anonymous", note["note"])


def test_a_stop_by_hand_can_be_reopened(api):
    experiment = api.create()
    ok(experiment.post("stop"))
    assert not ok(experiment.post("reopen", {"note": "Too soon."}))["stop"]


@pytest.mark.parametrize(
    ("goal", "sums", "said"),
    [
        (
            {"kind": "control", "control": "a"},
            (100, 200, 201),
            "The control “a” is beaten by “b” and “c”, after 3,000 observations, with at most a 5% "
            "chance of error; “c” has the best mean, but was not tested against the other",
        ),
        (
            {"kind": "top", "count": 2},
            (100, 200, 201),
            "Choose “b” and “c”: no other arm beats one",
        ),
        ({"epsilon": 0.001}, (100, 100, 90), "Keep going: “a” shares the lead"),
        ({"epsilon": 0.1}, (100, 100, 90), "it is level with another arm"),
        ({"kind": "top", "count": 2}, (120, 100, 100), "the last of the top 2 places is shared"),
    ],
)
def test_the_sentence_says_only_what_was_tested(api, goal, sums, said):
    totals = {arm: (1000, total) for arm, total in zip("abc", sums, strict=True)}
    assert said in ok(api.create("abc", goal=goal).put("k", totals))["decision"]["summary"]


def test_the_sentence_does_not_deny_an_outcome_that_waits(api):
    experiment = api.create(stopping={"rule": "betting"})
    summary = experiment.tell(experiment.ask_many(2)[1], 1)["decision"]["summary"]
    assert summary == "Keep going: the outcomes so far wait for those of earlier assignments."


@pytest.mark.parametrize("goal", [{}, {"kind": "top", "count": 2}], ids=str)
def test_every_arm_is_compared_with_the_fallback(api, goal):
    experiment = api.create("abc", goal=goal, fallback_arm="b")
    ok(experiment.put("k", {"a": (9000, 1080), "b": (9000, 900), "c": (9000, 890)}))
    first, fallback, _ = experiment.read()["arms"]
    assert (fallback["difference"], fallback["lift"]) == (None, None)
    assert first["difference"]["estimate"] == pytest.approx(0.02)
    assert 0 < first["lift"]["low"] < 0.2 < first["lift"]["high"]
