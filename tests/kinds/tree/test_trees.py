"""A tree through the API: the main loop, what is refused, and the guards for live data."""

import json
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from benchmarks.trees.shapes import game
from tests.support.records import assert_verified
from tests.support.servers import Handle, Threaded, ok, problem
from trackstop.kinds.comparison.snapshot import NAME
from trackstop.storage.database import Database
from trackstop.storage.rows import MemoryRow

TREE = {"a": {"1": "a1", "2": "a2"}, "b": {"1": "b1", "2": "b2"}}
ARMS = ["a1", "a2", "b1", "b2"]
RATES = {"a1": 0.6, "a2": 0.7, "b1": 0.95, "b2": 0.3}


def create(api, tree=TREE, arms=ARMS, goal=(), **design):
    return api.create(arms, goal={"kind": "move", "tree": tree, **dict(goal)}, **design)


def totals(count, rates=RATES):
    return {arm: (count, round(count * rate)) for arm, rate in rates.items()}


def decide(experiment, key, figures, **body):
    return ok(experiment.put(key, figures, **body))["decision"]


def play(experiment, rates, random, batch=20):
    asked = experiment.ask_many(batch)
    told = [
        {"assignment_id": each["id"], "reward": int(random.random() < rates[each["arm"]])}
        for each in asked
    ]
    return [each["arm"] for each in asked], experiment.tell_many(told)["decision"]


def test_a_search_ends_with_the_move_its_line_and_every_value(api):
    experiment, random = create(api), np.random.default_rng(0)
    empty = experiment.read()
    assert (empty["decision"]["recommendation"], empty["decision"]["line"]) == (None, None)
    assert [(move["name"], move["value"]) for move in empty["moves"]] == [("a", None), ("b", None)]
    while not (decision := play(experiment, RATES, random)[1])["stop"]:
        assert decision["statistic"] < decision["threshold"]
        assert decision["risk"] > 0.05
    assert (decision["confident"], decision["guarantee"]) == (True, "proven")
    assert decision["recommendation"] == decision["line"][0] == "a"
    assert decision["statistic"] >= decision["threshold"]
    assert decision["risk"] <= 0.05
    assert decision["summary"].startswith("Choose “a”: no other move has a better worst case")

    status = experiment.read()
    means = {arm["name"]: arm["mean"] for arm in status["arms"]}
    for move, truth in zip(status["moves"], (0.6, 0.3), strict=True):
        assert move["value"] == min(means[arm] for arm in TREE[move["name"]].values())
        assert move["value"] == means["".join(move["line"])]
        assert move["low"] < truth < move["high"]
    assert [move["settled"] for move in status["moves"]] == [False, True]
    assert sum(move["observations"] for move in status["moves"]) == decision["observations"]
    problem(experiment.post("assignments"), 409, "not_enrolling")
    last = json.loads(experiment.get("export", format="jsonl").text.splitlines()[-1])
    assert (last["recommendation"], last["detail"]["line"]) == ("a", decision["line"])


def test_minimizing_turns_both_players_round(api):
    experiment = create(api, goal={"direction": "minimize"})
    decision = decide(experiment, "all", totals(1000))
    assert (decision["confident"], decision["line"]) == (True, ["a", "2"])
    for move, value in zip(experiment.read()["moves"], (0.7, 0.95), strict=True):
        assert move["low"] < move["value"] == value < move["high"]


def test_nobody_is_served_without_being_enrolled(api):
    experiment = create(api, max_observations=3)
    experiment.pause()
    problem(experiment.post("assignments"), 409, "not_enrolling")
    experiment.pause(False)
    problem(experiment.post("assignments/batch", {"count": 4}), 409, "too_few_places")
    asked = experiment.ask_many(3)
    problem(experiment.post("assignments"), 409, "not_enrolling")
    decision = experiment.tell_many([{"assignment_id": a["id"], "reward": 0} for a in asked])
    assert (decision["decision"]["reason"], decision["decision"]["confident"]) == ("budget", False)


@pytest.mark.parametrize(
    "change", [{"serve": "a1"}, {"disabled": ["b1"]}, {"coverage": 0.5}, {"overrides": {"u": "a1"}}]
)
def test_the_controls_of_live_traffic_are_refused(api, change):
    problem(api.patch(create(api).path, json=change), 422, "cannot_control")


def test_min_seconds_and_a_window_delay_the_stop(server):
    early = create(server.api, min_seconds=3600)
    assert not decide(early, "all", totals(1000))["stop"]
    windowed = create(server.api, window={"seconds": 60})
    asked = windowed.ask_many(200)
    windowed.tell_many([{"assignment_id": a["id"], "reward": a["arm"] != "b2"} for a in asked])
    assert windowed.decision()["observations"] == 0
    server.advance(3601)
    assert not early.decision()["stop"]
    for decision in (decide(early, "all", totals(1100)), windowed.decision()):
        assert (decision["confident"], decision["recommendation"]) == (True, "a")


def test_a_worker_that_never_answers_stalls_nothing(api):
    experiment, random = create(api), np.random.default_rng(1)
    experiment.ask_many(4)
    assert any(play(experiment, RATES, random)[1]["confident"] for _ in range(40))


def test_remaining_and_the_tie_warning(api):
    close = RATES | {"b2": 0.55}
    experiment = create(api)
    remaining = decide(experiment, "1", totals(500, close))["remaining"]
    assert 1500 < remaining < 8000
    tied = create(api)
    decide(tied, "1", totals(5000, RATES | {"b2": 0.6}))
    assert "“a1” and “b2” look tied" in tied.warnings()["leaders_tied"]
    assert decide(create(api, goal={"epsilon": 0.05}), "1", totals(5000, close))["confident"]


def test_min_observations_holds_the_stop_back(api):
    experiment = create(api, min_observations=5000, totals="separate")
    assert not decide(experiment, "1", totals(1000))["stop"]
    assert len(experiment.ask_many(8)) == 8
    assert decide(experiment, "2", totals(250))["confident"]


def test_a_round_favours_the_leaves_that_decide(api):
    experiment = create(api, rounds="manual")
    decide(experiment, "1", totals(500, RATES | {"b2": 0.57}))
    weights = ok(experiment.post("rounds"))["weights"]
    assert sum(weights.values()) == pytest.approx(1)
    assert min(weights["a1"], weights["b2"]) > 0.3 > weights["b1"] > 0


def test_a_ramp_crowns_no_move_and_a_real_gain_is_asymptotic(api):
    experiment = create(api)
    split = {"a1": 10_000, "a2": 10_000, "b1": 90_000, "b2": 90_000}
    decide(experiment, "mon", {arm: (count, count * 3 // 100) for arm, count in split.items()})
    decision = decide(experiment, "tue", dict.fromkeys(ARMS, (50_000, 2000)))
    assert (decision["stop"], decision["guarantee"]) == (False, "asymptotic")
    assert "baseline_moved" in experiment.warnings()
    better = dict.fromkeys(ARMS[:2], (50_000, 2000)) | dict.fromkeys(ARMS[2:], (50_000, 2700))
    decision = decide(experiment, "wed", better)
    assert (decision["confident"], decision["recommendation"]) == (True, "b")
    assert decision["guarantee"] == "asymptotic"


def test_posting_only_wins_holds_the_search(api):
    experiment = create(api, goal={"epsilon": 0.1})
    wins = [{"assignment_id": each["id"], "reward": 1} for each in experiment.ask_many(2000)[:800]]
    decision = experiment.tell_many(wins)["decision"]
    assert (decision["stop"], decision["held"], decision["guarantee"]) == (False, True, "none")
    accepted = ok(api.patch(experiment.path, json={"accept": ["missing_outcomes"]}))["decision"]
    assert (accepted["confident"], accepted["guarantee"]) == (True, "heuristic")


def test_totals_to_date_must_agree_twice(api):
    experiment = create(api)
    assert not decide(experiment, "all", totals(1000), final=False)["stop"]
    decision = decide(experiment, "all", totals(1100), final=False)
    assert (decision["confident"], decision["guarantee"]) == (True, "asymptotic")


def test_a_correction_withdraws_the_move_only_if_it_takes_its_support(api):
    experiment = create(api)
    assert decide(experiment, "all", totals(1000))["confident"]
    assert not decide(experiment, "all", totals(1000, RATES | {"b1": 0.5}))["withdrawn"]
    experiment = create(api)
    assert decide(experiment, "all", totals(1000))["confident"]
    decision = decide(experiment, "all", totals(1000, RATES | {"a2": 0.1}))
    assert (decision["withdrawn"], decision["guarantee"]) == (True, "none")
    assert decision["recommendation"] == "a"
    reopened = ok(experiment.post("reopen", {"note": "a2 was mistyped"}))
    assert (reopened["recommendation"], reopened["withdrawn"]) == ("b", False)


def test_a_thin_leaf_does_not_hide_a_proof_that_the_totals_hold(api):
    figures = {"a1": (4000, 2400), "a2": (4000, 2800), "b1": (2, 0), "b2": (4000, 2160)}
    assert decide(create(api), "all", figures)["confident"]


def test_a_review_rests_on_the_strongest_replies_not_on_the_most_hopeful(api):
    experiment = create(api)
    figures = {"a1": (4000, 2400), "a2": (4000, 2800), "b2": (4000, 2160)}
    assert decide(experiment, "all", figures)["confident"]
    assert not decide(experiment, "late", {"b1": (2, 0), "b2": (800, 500)})["withdrawn"]
    assert decide(experiment, "all", figures | {"b2": (4000, 2260)})["withdrawn"]


def test_a_correction_before_the_stop_forgets_the_certificates(api):
    experiment = create(api, {"a": "a1", "b": "b1", "c": "b2"}, ["a1", "b1", "b2"])
    decide(experiment, "all", totals(1000, {"a1": 0.6, "b1": 0.59, "b2": 0.3}))
    assert [move["settled"] for move in experiment.read()["moves"]] == [False, False, True]
    decide(experiment, "all", {"a1": (1000, 600), "b1": (1000, 590), "b2": (2, 1)})
    assert not any(move["settled"] for move in experiment.read()["moves"])


def test_a_stop_by_hand_is_warned_of_when_the_data_turn(api):
    experiment = create(api)
    decide(experiment, "1", totals(10))
    assert ok(experiment.post("stop"))["recommendation"] == "a"
    decide(experiment, "2", totals(100, RATES | {"a1": 0.1}))
    assert "no_longer_supported" in experiment.warnings()


def nested(depth):
    return "a2" if not depth else {"m": nested(depth - 1)}


WIDE = {str(n): "a1" for n in range(600)}
BAD_TREES = [
    (TREE | {"b": {"1": "b1", "2/3": "b3"}}, "/goal/tree/b/2~13", "'b3' is not one of the arms"),
    (TREE | {"b": "b1"}, "/goal/tree", "lacks “b2”"),
    (TREE | {"c": {"1": {}}}, "/goal/tree/c/1", "has no moves"),
    ({"a": TREE}, "/goal/tree", "at least 2 moves"),
    (TREE | {"c": ["a1"]}, "/goal/tree/c", "an arm's name"),
    (TREE | {"c": None}, "/goal/tree/c", "an arm's name"),
    (TREE | {"c": {"": "a1"}}, "/goal/tree/c", "a move's name"),
    (TREE | {"\0": "a1"}, "/goal/tree", "a move's name"),
    (TREE | {"c": nested(64)}, "/goal/tree/c" + "/m" * 64, "at most 64 moves deep"),
    (TREE | dict.fromkeys(map(str, range(90)), WIDE), "/goal/tree", "at most 50,000 moves"),
    (TREE | {"c": WIDE, "d": {"1": WIDE}}, "/goal/tree", "the limit is 250,000"),
    (["a1", "a2"], "/goal/tree", ""),
]


@pytest.mark.parametrize(("tree", "pointer", "reason"), BAD_TREES, ids=range(len(BAD_TREES)))
def test_a_bad_tree_is_refused_at_its_fault(api, tree, pointer, reason):
    body = {"arms": ARMS, "goal": {"kind": "move", "tree": tree}}
    (error,) = problem(api.post("/v1/experiments", json=body), 422)["errors"]
    assert error["pointer"] == pointer
    assert reason in error["detail"]


def test_the_deepest_tree_is_stored_and_searched(api):
    experiment = create(api, {"a": nested(63), "b": "b1"}, ["a2", "b1"])
    decision = decide(experiment, "all", {"a2": (100, 90), "b1": (100, 10)})
    assert (decision["confident"], len(decision["line"])) == (True, 64)
    assert experiment.read()["design"]["goal"]["tree"]["a"] == nested(63)


@pytest.mark.parametrize(
    ("design", "reason"),
    [
        ({"sampling": {"rule": "lucb"}}, "tree_search or uniform"),
        ({"stopping": {"rule": "betting"}}, "only by the chernoff rule"),
        ({"stopping": {"threshold": "heuristic"}}, "only by the chernoff rule"),
        ({"metrics": [{"name": "clicks"}]}, "takes no metrics"),
        ({"covariate": {"low": 0, "high": 1}}, "takes no covariate"),
        ({"coverage": 0.5}, "takes no coverage"),
        ({"on_stop": "fallback"}, "takes no on_stop"),
        ({"sampling": {"rule": "tree_search"}, "goal": {"kind": "best"}}, "needs a tree"),
    ],
)
def test_a_combination_that_cannot_work_is_refused(api, design, reason):
    body = {"arms": ARMS, "goal": {"kind": "move", "tree": TREE}} | design
    (error,) = problem(api.post("/v1/experiments", json=body), 422)["errors"]
    assert error["pointer"] == f"/{next(iter(design))}"
    assert reason in error["detail"]


def test_uniform_sampling_gives_every_leaf_its_turn(api):
    experiment = create(api, sampling={"rule": "uniform"})
    experiment.feed(a1=[1], a2=[1], b1=[0], b2=[1])
    assert Counter(each["arm"] for each in experiment.ask_many(40)) == dict.fromkeys(ARMS, 10)


def test_a_proof_of_many_pairs_is_stored_in_a_few_bytes_for_each_leaf(tmp_path):
    tree, rates = game([[0.9] * 50, [[0.1] * 50]])
    with Threaded(path := str(tmp_path / "t.db")) as server:
        assert decide(create(server.api, tree, list(rates)), "all", totals(100, rates))["confident"]
    with closing(Database(path)) as database, database.read() as queries:
        stored = sum(len(row.value) for row in queries.rows(MemoryRow, 1) if row.name != NAME)
    assert 0 < stored < 25 * len(rates) <= 50 * 50


@pytest.mark.slow
def test_a_restart_changes_no_draw_and_no_decision(database):
    tree, rates = game(np.random.default_rng(0).random((10, 9, 9)))

    def steps(experiment, seed):
        random = np.random.default_rng(seed)
        return [play(experiment, rates, random, batch) for batch in (1000, 3, 1, 1, 9, 1)]

    with Threaded(database) as server:
        steady, restarted = (create(server.api, tree, list(rates)) for _ in range(2))
        assert steps(steady, 0) == steps(restarted, 0)
        expected = [play(steady, rates, np.random.default_rng(n), 1) for n in range(30)]
    with Threaded(database) as server:
        again = Handle(server.api, restarted.id)
        assert [play(again, rates, np.random.default_rng(n), 1) for n in range(30)] == expected
    assert_verified(database)


def late_workers(experiment, rates, random, posts):
    """Each batch is answered three batches later. Yields every decision."""
    waiting = []
    for _ in range(25):
        waiting.append(experiment.ask_many(50))
        if len(waiting) > 3:
            played = [(each, int(random.random() < rates[each["arm"]])) for each in waiting.pop(0)]
            told = [
                {"assignment_id": each["id"], "reward": reward}
                for each, reward in played
                if posts(each["arm"], reward)
            ]
            decision = experiment.tell_many(told)["decision"]
            yield decision
            if decision["stop"]:
                return


@pytest.mark.slow
def test_workers_that_answer_late_raise_no_warning(api):
    random = np.random.default_rng(3)
    tree = {a: {b: {c: a + b + c for c in "xyz"} for b in "123"} for a in "abc"}
    rates = {a + b + c: random.uniform(0.3, 0.7) for a in "abc" for b in "123" for c in "xyz"}
    experiment = create(api, tree, list(rates), seed=1)
    for decision in late_workers(experiment, rates, random, lambda arm, reward: True):
        assert not {"unequal_response", "late_outcomes"} & {w["code"] for w in decision["warnings"]}


@pytest.mark.slow
def test_workers_that_give_up_on_one_moves_lost_games_are_held(api):
    rates, random = {"a1": 0.3, "a2": 0.3, "b1": 0.45, "b2": 0.45}, np.random.default_rng(0)

    def posts(arm, reward):
        return reward or arm.startswith("b") or random.random() < 0.2

    decisions = list(late_workers(create(api, seed=1), rates, random, posts))
    assert not any(each["confident"] for each in decisions)
    assert decisions[-1]["held"]


def test_a_withdrawn_decision_leaves_no_move_settled(api):
    experiment = create(api)
    assert decide(experiment, "first", totals(400))["confident"]
    assert decide(experiment, "first", totals(400, RATES | {"a1": 0.1}))["withdrawn"]
    assert [move["settled"] for move in experiment.read()["moves"]] == [False, False]


def test_a_budget_that_ends_before_a_reply_was_played_says_so(api):
    figures = {"a1": (500, 400), "b1": (250, 125), "b2": (250, 125)}
    decision = decide(create(api, max_observations=1000), "all", figures)
    assert (decision["reason"], decision["recommendation"]) == ("budget", "a")
    assert decision["summary"].endswith("Its value leaves out 1 arm with no playout.")
