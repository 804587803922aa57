import random
from collections import Counter

import pytest

from tests.support.records import assert_verified
from tests.support.servers import Handle, Timeless, ok, problem


def run(experiment, rates, steps, chance):
    arms = []
    for _ in range(steps):
        assignment = experiment.ask()
        if assignment["id"] is None:
            break
        arms.append(assignment["arm"])
        experiment.tell(assignment, chance.random() < rates[assignment["arm"]])
    return arms


@pytest.mark.parametrize(
    "design",
    [{}, {"reward": {"family": "gaussian"}}, {"stopping": {"rule": "betting"}}],
    ids=["plain", "pilot", "betting"],
)
def test_rewards_that_are_booked_together_give_the_totals_that_the_records_do(server, design):
    experiment = server.api.create(min_observations=10**6, **design)
    asked = experiment.ask_many(70)
    server.advance(86_401)
    for _ in range(3):
        asked += experiment.ask_many(70)
    for first in (1, 0):
        rows = [{"assignment_id": e["id"], "reward": n % 3 % 2} for n, e in enumerate(asked)]
        decision = experiment.tell_many(rows[first::2])["decision"]
        assert (decision["observations"], decision["pending"]) == (280 - 140 * first, 105 * first)
        assert_verified(server.database)


def test_the_loop_ends_with_the_best_arm_and_serves_it_to_everyone(api):
    experiment = api.create([{"name": "a"}, {"name": "b", "payload": {"x": [1]}}, "c"], id="loop")
    early = next(unit for unit in "tuvwxyz" if experiment.ask(unit)["arm"] != "b")
    arms = run(experiment, {"a": 0.1, "b": 0.8, "c": 0.3}, 500, random.Random(1))
    decision = experiment.decision()
    assert (decision["reason"], decision["recommendation"]) == ("confident", "b")
    assert decision["statistic"] >= decision["threshold"]
    assert decision["risk"] <= 0.05
    assert (decision["guarantee"], decision["observations"]) == ("proven", len(arms))
    served = ok(experiment.post("assignments", {"unit": early}), 200)
    assert (served["id"], served["arm"], served["payload"]) == (None, "b", {"x": [1]})
    assert experiment.column("eliminated") == [True, False, True]
    history = ok(experiment.get("history"))["items"]
    looks = [item["observations"] for item in history if item["event"] in ("look", "stop")]
    assert (looks[0], len(looks) > 3, looks) == (1, True, sorted(set(looks)))
    assert (history[-1]["event"], history[-1]["observations"]) == ("stop", len(arms))


@pytest.mark.parametrize(
    "design", [{}, {"sampling": {"rule": "top_two"}}, {"stopping": {"rule": "betting"}}], ids=str
)
@pytest.mark.slow
def test_a_restart_changes_neither_the_arms_nor_the_decision(database, design):
    rates, restarted = {"a": 0.2, "b": 0.75, "c": 0.35}, random.Random(2)
    with Timeless(database) as server:
        whole = server.api.create(rates, id="cut", seed=7, **design)
        expected = run(whole, rates, 1000, random.Random(2)), whole.decision()
        server.api.delete(whole.path)
        arms = run(
            server.api.create(rates, id="cut", seed=7, **design),
            rates,
            len(expected[0]) * 2 // 3,
            restarted,
        )
    with Timeless(database) as server:
        experiment = Handle(server.api, "cut")
        arms += run(experiment, rates, 1000, restarted)
        assert (arms, experiment.decision()) == expected
    assert expected[1]["confident"]


@pytest.mark.parametrize("rule", ["tracking", "greedy", "top_two", "lucb", "racing", "uniform"])
def test_asks_with_no_reward_yet_are_spread_evenly(api, rule):
    experiment = api.create("abcd", id=f"spread-{rule}", sampling={"rule": rule})
    asked = [experiment.ask() for _ in range(20)] + experiment.ask_many(80)
    counts = Counter(each["arm"] for each in asked)
    assert experiment.column("pending") == [counts[arm] for arm in "abcd"]
    assert ok(experiment.get("allocation"))["weights"] == pytest.approx(dict.fromkeys("abcd", 0.25))
    slack = 0 if rule in ("racing", "uniform") else 14
    assert all(abs(counts[arm] - 25) <= slack for arm in "abcd")


def test_an_assignment_takes_one_reward(api):
    experiment = api.create()
    body = {"assignment_id": experiment.ask_for("a")["id"], "reward": 1}
    first = ok(experiment.post("observations", body), 201)
    again = ok(experiment.post("observations", body | {"reward": True}), 200)
    assert again == first | {"duplicate": True}
    conflict = problem(experiment.post("observations", body | {"reward": 0}), 409)
    assert "correction" in conflict["detail"]
    assert experiment.column("observations") == [1, 0]


def test_an_observations_own_id_counts_once(api):
    experiment = api.create()
    body = {"arm": "a", "reward": 1, "id": "order/1"}
    assert ok(experiment.post("observations", body), 201)["id"] == "order/1"
    assert ok(experiment.post("observations", body), 200)["id"] == "order/1"
    for change in ({"reward": 0}, {"arm": "b"}):
        problem(experiment.post("observations", body | change), 409, "observation_conflict")
    assert experiment.column("observations") == [1, 0]


def test_a_batch_counts_its_duplicates_and_is_all_or_nothing(api):
    experiment = api.create(sampling={"rule": "uniform"})
    one, two = ({"assignment_id": each["id"], "reward": 1} for each in experiment.ask_many(2))
    named = {"arm": "b", "reward": 0, "id": "x"}
    for bad, status in (({"arm": "zz", "reward": 1}, 422), (one | {"reward": 0}, 409)):
        refused = problem(
            experiment.post("observations/batch", {"observations": [one, bad]}), status
        )
        assert refused["errors"][0]["pointer"].startswith("/observations/1/")
    assert experiment.column("observations") == [0, 0]
    answer = experiment.tell_many([one, one, two, named, named])
    assert (answer["accepted"], answer["duplicates"]) == (3, 2)
    assert experiment.tell_many([one, two, named])["duplicates"] == 3
    assert experiment.column("observations") == [1, 2]


def test_rewards_by_arm_lower_pending_and_use_up_no_assignment(api):
    experiment = api.create(sampling={"rule": "uniform"})
    asked = experiment.ask_many(4)
    experiment.feed(a=[1, 0, 1])
    assert experiment.column("pending") == [0, 2]
    for assignment in asked:
        experiment.tell(assignment, 0)
    assert experiment.column("observations") == [5, 2]
    assert experiment.column("pending") == [0, 0]


def test_an_unanswered_assignment_frees_its_place_after_a_day_and_still_takes_its_reward(server):
    experiment = server.api.create(max_observations=2)
    first, _ = experiment.ask_many(2)
    assert experiment.ask()["id"] is None
    server.advance(86_401)
    assert experiment.decision()["pending"] == 0
    assert experiment.ask()["id"] is not None
    assert experiment.tell(first, 1)["decision"]["observations"] == 1
    assert experiment.decision()["pending"] == 1


def test_the_budget_ends_enrolment_and_stops_once_it_has_counted(api):
    experiment = api.create(max_observations=3, fallback_arm="b")
    asked = experiment.ask_many(5)
    assert [(each["id"], each["arm"]) for each in asked[3:]] == [(None, "b")] * 2
    assert experiment.tell(asked[4], 1)["stored"] is False
    stops = [experiment.tell(each, 1)["decision"]["reason"] for each in asked[:3]]
    assert stops == [None, None, "budget"]
    assert experiment.decision()["confident"] is False


def test_a_batch_that_crosses_the_budget_is_stored_whole_and_confidence_outranks_it(api):
    decision = api.create(max_observations=10).feed(a=[0] * 40, b=[1] * 40)
    assert (decision["reason"], decision["observations"]) == ("confident", 80)


def test_nothing_stops_before_the_minimum_or_before_every_arm_is_seen(api):
    patient = api.create(min_observations=100)
    assert not patient.feed(a=[0] * 40, b=[1] * 40)["stop"]
    assert patient.column("eliminated") == [False, False]
    assert patient.feed(a=[0] * 20)["confident"]
    assert not api.create("abc").feed(a=[0] * 40, b=[1] * 40)["stop"]


def test_minimize_recommends_the_lowest_mean(api):
    experiment = api.create(reward={"family": "exponential"}, goal={"direction": "minimize"})
    decision = experiment.feed(a=[9.5] * 30, b=[1.25] * 30)
    assert (decision["confident"], decision["recommendation"]) == (True, "b")


def test_a_decision_is_final_and_warns_when_later_data_contradict_it(api):
    experiment = api.create()
    decision = experiment.feed(a=[0] * 30, b=[1] * 30)
    assert experiment.feed(b=[1]) == decision
    later = experiment.feed(a=[1] * 300, b=[0] * 300)
    assert "no_longer_supported" in experiment.warnings()
    assert (later["withdrawn"], later["guarantee"], later["risk"]) == (True, "none", None)
    assert later["summary"].startswith("Withdrawn")
    assert not later["confident"]
    label = ("confident", "warnings", "withdrawn", "guarantee", "risk", "summary")
    assert later | {name: decision[name] for name in label} == decision
    assert experiment.column("observations") == [330, 331]
    assert ok(experiment.post("stop"))["reason"] == "confident"


@pytest.mark.parametrize(
    ("reward", "first", "second"),
    [
        ({}, [0] * 50, [0] * 50),
        ({}, [0] * 5, [1] * 5),
        ({}, [0, 1] * 20, [1, 0] * 20),
        ({}, [1], []),
        ({"family": "poisson"}, [0] * 20, [0] * 20),
        ({"family": "gaussian"}, [3.5] * 120, [3.5] * 120),
        ({"family": "gaussian"}, [1e15], [-1e15]),
        ({"family": "gaussian", "sd": 1}, [1e9] * 20, [1e9] * 20),
        ({"family": "exponential"}, [2] * 20, [2] * 20),
        ({"family": "bounded", "low": -1, "high": 1}, [-1] * 20, [-1] * 20),
    ],
)
def test_degenerate_data_are_ordinary(api, reward, first, second):
    experiment = api.create(reward=reward, delta=0.001)
    assert experiment.feed(a=first, b=second)["stop"] is False
    assert experiment.ask()["arm"] in "ab"
    assert sum(experiment.column("weight")) == pytest.approx(1)
    assert experiment.column("mean")[0] == sum(first) / len(first)


def test_the_summary_calls_no_arm_the_leader_of_a_tie(api):
    experiment = api.create()
    assert "shares the lead after 20" in experiment.feed(a=[0] * 10, b=[0] * 10)["summary"]
    experiment.feed(b=[1])
    assert "“b” leads after 21" in experiment.decision()["summary"]


@pytest.mark.parametrize(
    ("design", "guarantee"),
    [
        ({"stopping": {"threshold": "informational"}}, "proven"),
        (
            {"stopping": {"threshold": "informational"}, "reward": {"family": "poisson"}},
            "heuristic",
        ),
        ({"stopping": {"threshold": "heuristic"}}, "heuristic"),
    ],
)
def test_the_guarantee_is_truthful_and_only_a_proof_gives_a_risk(api, design, guarantee):
    decision = api.create(**design).feed(a=[0] * 5, b=[1] * 5)
    assert decision["guarantee"] == guarantee
    assert (decision["risk"] is None) == (guarantee == "heuristic")


def test_the_statistic_and_threshold_are_the_textbook_ones(api):
    experiment = api.create(stopping={"threshold": "informational"})
    decision = experiment.feed(a=[0] * 15, b=[1] * 8 + [0] * 7)
    assert decision["statistic"] == pytest.approx(7.033605502835755)
    assert decision["threshold"] == pytest.approx(7.090076835776092)
    assert not decision["stop"]
