import re

import pytest

from tests.support.comparisons import (
    BETTING,
    REFUND,
    codes,
    coins,
    decide,
    put_refunds,
    serve,
    upload,
    winner,
)
from tests.support.records import assert_verified
from tests.support.servers import ok, problem

RATES = {"a": 0.5, "b": 0.35, "c": 0.3, "d": 0.2}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_a_correction_that_changes_nothing_or_helps_withdraws_nothing(api, seed):
    experiment = api.create(RATES)
    stop = serve(experiment, coins(RATES, seed), 200, 40)[-1]
    assert winner(stop) == ("a", "proven")
    records = ok(experiment.get("observations"))["items"]
    loss = next(each for each in records if (each["arm"], each["reward"]) == ("a", 0))
    for reward in (0, 1):
        decision = experiment.correct(observation_id=loss["id"], reward=reward)["decision"]
        # The gain, which stands in brackets, follows the corrected data.
        said = {re.sub(r" \(.*\)", "", each["summary"]) for each in (decision, stop)}
        assert (len(said), decision["risk"] <= 0.05) == (1, True)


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
            "The control “a” is beaten by “b” and “c”, after 3,000 observations received at ",
        ),
        (
            {"kind": "control", "control": "a"},
            (100, 200, 201),
            "with at most a 5% chance of error; “c” has the best mean, but was not tested against",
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


def test_the_sentence_does_not_deny_an_outcome_that_came_out_of_order(api):
    experiment = api.create(**BETTING)
    later = experiment.ask_many(2)[1]
    summary = experiment.tell(later, 1)["decision"]["summary"]
    assert summary == f"Keep going: “{later['arm']}” leads after 1 observation."


@pytest.mark.parametrize("goal", [{}, {"kind": "top", "count": 2}], ids=str)
def test_every_arm_is_compared_with_the_fallback(api, goal):
    experiment = api.create("abc", goal=goal, fallback_arm="b")
    ok(experiment.put("k", {"a": (9000, 1080), "b": (9000, 900), "c": (9000, 890)}))
    first, fallback, _ = experiment.read()["arms"]
    assert (fallback["difference"], fallback["lift"]) == (None, None)
    assert first["difference"]["estimate"] == pytest.approx(0.02)
    assert 0 < first["lift"]["low"] < 0.2 < first["lift"]["high"]


def test_a_withdrawn_decision_is_not_confident_and_its_arm_is_no_longer_served(api):
    experiment = api.create()
    assert winner(decide(experiment, "k", {"a": (2000, 200), "b": (2000, 300)})) == ("b", "proven")
    assert experiment.ask()["arm"] == "b"
    decision = decide(experiment, "k", {"a": (2000, 200), "b": (2000, 205)})
    assert (decision["withdrawn"], decision["confident"], decision["risk"]) == (True, False, None)
    assert experiment.ask()["arm"] == "a"


@pytest.mark.parametrize("refunds", [0, 2], ids=["open", "failing"])
def test_a_budget_stop_serves_the_fallback_and_not_a_leader_of_two_in_ten(api, refunds):
    experiment = api.create(max_observations=20, metrics=[REFUND])
    decision = put_refunds(experiment, "k", {"a": (10, 1, 0), "b": (10, 2, refunds)})
    assert (decision["reason"], decision["recommendation"]) == ("budget", "b")
    assert experiment.ask()["arm"] == "a"


def test_the_decision_quotes_the_right_file_once_the_wrong_one_is_voided(server):
    experiment, direct = server.api.create(), server.api.create()
    wrong = upload(experiment, "arm,count,reward\na,50000,5000\nb,50000,7000\n")
    assert experiment.correct(observation_id=wrong["id"], void=True)["decision"]["withdrawn"]
    for each in (experiment, direct):
        upload(each, "arm,count,reward\na,5000,500\nb,5000,620\n")
    decision, expected = experiment.decision(), direct.decision()
    assert (winner(decision), decision["observations"]) == (("b", "proven"), 10_000)
    assert decision["risk"] == pytest.approx(expected["risk"])
    assert_verified(server.database)


def test_disabling_the_only_challenger_proves_nothing(api):
    experiment = api.create()
    decide(experiment, "k", {"a": (1000, 100), "b": (1000, 104)})
    decision = experiment.change(disabled=["b"])["decision"]
    assert (decision["stop"], decision["risk"]) == (False, None)
    assert "too few arms" in decision["summary"]


def test_a_quiet_day_of_the_winner_alone_withdraws_nothing(api):
    experiment = api.create()
    stop = decide(experiment, "test", {"a": (5000, 500), "b": (5000, 620)})
    assert winner(stop) == ("b", "proven")
    assert decide(experiment, "after", {"b": (10_000, 930)}) == stop
    assert experiment.ask()["arm"] == "b"


@pytest.mark.parametrize("goal", [{}, {"kind": "move", "tree": {"a": "a", "b": "b"}}])
@pytest.mark.parametrize(("ones", "found"), [(245, ("b", "proven")), (215, None)])
def test_an_answer_after_a_budget_stop_judges_it_again(server, goal, ones, found):
    experiment = server.api.create(max_observations=8000, goal=goal)
    for key in ("web", "app"):
        decision = decide(experiment, key, {"a": (2000, 200), "b": (2000, ones)})
    assert (decision["reason"], decision["confident"], decision["held"]) == ("budget", False, False)
    assert codes(decision) == ["running_totals"] * bool(found)
    decision = experiment.change(totals="separate")["decision"]
    assert (winner(decision), decision["reason"]) == (found, "confident" if found else "budget")
    assert_verified(server.database)


def test_an_answer_after_a_confident_stop_is_refused(api):
    experiment = api.create()
    decide(experiment, "k", {"a": (2000, 200), "b": (2000, 300)})
    problem(api.patch(experiment.path, json={"totals": "separate"}), 409, "experiment_stopped")
