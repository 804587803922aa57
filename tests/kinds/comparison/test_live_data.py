"""Honest mistakes must not end confident, and sound uses must not be held."""

import numpy as np
import pytest

from benchmarks.misuse.shop import BETTING, last, put, put_means, revenue, serve
from benchmarks.misuse.sound import RATINGS, rating
from tests.support.servers import ok, problem

NUMERIC, GAUSSIAN = {"family": "numeric"}, {"family": "gaussian"}
RAMP = {
    "mon": {"a": (90_000, 2700), "b": (10_000, 300)},
    "tue": dict.fromkeys("ab", (50_000, 2000)),
}


def label(decision):
    codes = [each["code"] for each in decision["warnings"] if each["code"] != "leaders_tied"]
    return decision["confident"], decision["held"], decision["guarantee"], codes


def decide(experiment, key, totals, **body):
    return ok(experiment.put(key, totals, **body))["decision"]


def accept(experiment, *codes):
    return experiment.api.patch(experiment.path, json={"accept": codes})


@pytest.mark.parametrize(
    ("design", "body", "code"),
    [
        ({}, {}, "baseline_moved"),
        (BETTING | {"rounds": "manual"}, {"round": 1}, "sample_ratio_mismatch"),
    ],
)
def test_a_ramp_crowns_nobody_and_a_real_gain_still_wins(api, design, body, code):
    experiment = api.create(**design)
    for key, totals in RAMP.items():
        decision = decide(experiment, key, totals, **body)
    assert label(decision) == (False, False, "asymptotic", [code])
    difference = experiment.column("difference")[1]
    assert difference["low"] < 0 < difference["high"]
    assert difference["estimate"] == pytest.approx(0, abs=1e-5)
    decision = decide(experiment, "wed", {"a": (50_000, 2500), "b": (50_000, 2000)}, **body)
    assert (*label(decision), decision["recommendation"]) == (
        True,
        False,
        "asymptotic",
        [code],
        "a",
    )
    assert "approximation" in decision["summary"]


def test_a_ramp_is_seen_in_a_growing_key_also_after_a_correction_and_after_merges(api):
    experiment, totals = api.create(), np.zeros((2, 2), dtype=int)
    for day in range(90):
        totals += np.array(list(RAMP["mon" if day < 45 else "tue"].values())) // 50
        decide(experiment, "all", dict(zip("ab", totals.tolist(), strict=True)))
    decision = decide(experiment, "all", dict(zip("ab", (totals - 1).tolist(), strict=True)))
    assert (*label(decision), decision["risk"]) == (
        False,
        False,
        "asymptotic",
        ["baseline_moved"],
        1,
    )


def test_method_1_keeps_its_test_and_gets_the_honest_label(api):
    experiment = api.create(method=1)
    for key, totals in RAMP.items():
        decision = decide(experiment, key, totals)
    assert (*label(decision), decision["risk"]) == (
        True,
        False,
        "heuristic",
        ["baseline_moved"],
        None,
    )
    assert "%" not in decision["summary"]


def test_betting_on_a_wrong_split_is_judged_by_the_split_that_occurred(api):
    experiment = api.create(**BETTING)
    decision = decide(experiment, "k", {"a": (49_000, 5096), "b": (51_000, 5100)}, round=1)
    assert label(decision) == (False, False, "asymptotic", ["sample_ratio_mismatch"])
    assert decision["risk"] > 0.5


@pytest.mark.parametrize(("method", "guarantee"), [(1, "heuristic"), (2, "asymptotic")])
def test_voids_in_one_arm_take_the_proof_of_betting_away(api, method, guarantee):
    experiment = api.create(method=method, **BETTING)
    asked = experiment.ask_many(2000)
    ids = {arm: [each["id"] for each in asked if each["arm"] == arm] for arm in "ab"}
    for identifier in ids["a"][:40]:
        experiment.correct(assignment_id=identifier, void=True)
    posts = [
        {"assignment_id": each, "reward": int(position < rate * len(kept))}
        for kept, rate in ((ids["a"][40:], 0.132), (ids["b"], 0.1))
        for position, each in enumerate(kept)
    ]
    decision = experiment.tell_many(posts)["decision"]
    assert label(decision)[2:] == (guarantee, ["sample_ratio_mismatch"])
    assert method == 1 or not decision["confident"]
    assert "voided assignments (“a”)" in experiment.warnings()["sample_ratio_mismatch"]


@pytest.mark.parametrize(
    "reward", [{"family": "poisson"}, {"family": "exponential"}, GAUSSIAN | {"sd": 1}], ids=str
)
@pytest.mark.parametrize(("mean", "stops"), [(1.02, False), (1.1, True)])
def test_too_much_variance_is_allowed_for(api, reward, mean, stops):
    means = {"a": (100_000, 1, 12), "b": (100_000, mean, 12)}
    decision = put_means(api.create(reward=reward), "k", means)
    assert label(decision) == (stops, False, "asymptotic", ["excess_variance"])


def test_too_much_variance_shows_in_the_scatter_of_totals_without_squares(api):
    experiment, random = (
        api.create(reward={"family": "poisson"}, min_observations=10**6),
        np.random.default_rng(1),
    )
    for day in range(20):
        sums = random.negative_binomial(5000 / 11, 1 / 12, 2).tolist()
        decide(experiment, day, {"a": (5000, sums[0]), "b": (5000, sums[1])})
    assert "excess_variance" in experiment.warnings()


@pytest.mark.parametrize(
    ("count", "means", "held"),
    [
        (2_000_003, (0.0005, 0.0004), True),
        (2_000_000, (0.0005, 0.0004), True),
        (100_003, (0.05, 0.04), True),
        (100_000, (0.05, 0.04), False),
        (2_000_003, (0.0009, 0.0004), False),
    ],
)
def test_means_too_rounded_to_compare_are_held_until_the_sums_come(api, count, means, held):
    experiment = api.create()
    decision = put_means(experiment, "k", {"a": (count, means[0]), "b": (count, means[1])})
    assert (decision["held"], decision["confident"]) == (held, not held)
    if held:
        assert "sum in place of mean" in decision["summary"]
        sums = {
            "a": (count, round(count * sum(means) / 2) + 1),
            "b": (count, round(count * sum(means) / 2)),
        }
        assert label(decide(experiment, "k", sums)) == (False, False, "proven", [])


def only_conversions(api, **design):
    experiment = api.create(goal={"epsilon": 0.005}, **design)
    experiment.ask_many(10_000), experiment.ask_many(10_000)
    return experiment, decide(experiment, "k", {"a": (2500, 2500), "b": (5000, 5000)})


def test_only_conversions_hold_the_stop_until_an_admin_accepts(api):
    experiment, decision = only_conversions(api)
    assert (*label(decision), decision["risk"]) == (False, True, "none", ["only_conversions"], None)
    assert "window" in decision["summary"]
    problem(accept(experiment, "no_such_warning"), 422)
    changed = ok(accept(experiment, "only_conversions"))
    assert changed["accept"] == ["only_conversions"]
    assert label(changed["decision"]) == (True, False, "heuristic", ["only_conversions"])
    assert [each["event"] for each in ok(experiment.get("history"))["items"]][-2:] == [
        "accept",
        "stop",
    ]


def test_a_design_can_accept_a_warning_and_keeps_its_proof_without_it(api):
    assert label(only_conversions(api, accept=["only_conversions"])[1])[:3] == (
        True,
        False,
        "heuristic",
    )
    clean = api.create(accept=["only_conversions"])
    assert label(decide(clean, "k", {"a": (900, 90), "b": (900, 180)})) == (
        True,
        False,
        "proven",
        [],
    )


def test_a_budget_ends_a_held_experiment(api):
    experiment = api.create(goal={"epsilon": 0.005}, max_observations=7000)
    decision = decide(experiment, "k", {"a": (2500, 2500), "b": (5000, 5000)})
    assert (decision["reason"], decision["held"]) == ("budget", False)


@pytest.mark.parametrize("by", ["assignment_id", "arm"])
def test_only_purchases_are_held(api, by):
    random = np.random.default_rng(0)

    def outcome(arm, step):
        rate, basket = {"a": (0.08, 70), "b": (0.15, 50)}[arm]
        return (basket, 0) if random.random() < rate else None

    experiment = api.create(reward={"family": "bounded", "low": 0, "high": 200})
    decision = last(serve(experiment, outcome, 12, 400, by))
    assert label(decision) == (False, True, "none", ["unequal_response"])
    assert experiment.column("eliminated") == [False, False]


def test_a_slower_arm_is_compared_only_where_both_have_answered(api):
    random = np.random.default_rng(0)

    def outcome(arm, day):
        converts = random.random() < {"a": 0.1, "b": 0.13}[arm]
        return (1, {"a": 0, "b": 2}[arm]) if converts else (0, 3)

    decision = last(serve(api.create(), outcome, 20, 800))
    assert (decision["confident"], decision["recommendation"]) == (True, "b")


def test_ratings_that_most_never_give_stop_with_their_proof(api):
    random = np.random.default_rng(0)
    seen = list(serve(api.create(reward=RATINGS), lambda arm, _: rating(random, arm), 60, 200))
    assert not any(each["held"] for each in seen)
    assert label(seen[-1]) == (True, False, "proven", [])
    assert "of units with an outcome" in seen[-1]["summary"]


def test_a_sum_that_grows_with_no_new_units_is_held_until_it_is_called_to_date(api):
    experiment, grown = api.create(), {"a": (100_000, 3000), "b": (100_000, 3400)}
    decide(experiment, "k", dict.fromkeys("ab", (100_000, 3000)))
    assert label(decide(experiment, "k", grown)) == (False, True, "none", ["outcomes_not_final"])
    assert label(decide(experiment, "k", grown, final=False)) == (False, False, "asymptotic", [])
    assert not decide(experiment, "k", grown, final=False)["stop"]
    stale = grown | {"b": (100_000, 3410)}
    assert not decide(experiment, "k", stale, final=False)["stop"]
    decision = decide(experiment, "k", {"a": (100_000, 3030), "b": (100_000, 3420)}, final=False)
    assert label(decision) == (True, False, "asymptotic", [])
    assert "to date" in decision["summary"]


def test_one_odd_snapshot_decides_nothing(api):
    experiment = api.create()
    for day, extra in enumerate((0, 400, 0, 0), 1):
        totals = {"a": (30_000 * day, 900 * day), "b": (30_000 * day, 900 * day + extra)}
        assert not decide(experiment, "k", totals, final=False)["stop"]


def test_one_fall_of_a_final_sum_is_a_correction_and_a_second_is_a_habit(api):
    experiment = api.create()
    held = [
        decide(experiment, "k", {"a": (1000, 100), "b": (1000, total)})["held"]
        for total in (104, 102, 100)
    ]
    assert held == [False, False, True]
    decide(experiment, "k", dict.fromkeys("ab", (0, 0)))
    assert not decide(experiment, "k", dict.fromkeys("ab", (1000, 100)))["held"]


@pytest.mark.parametrize(("reward", "codes"), [(GAUSSIAN, ["skewed_rewards"]), (NUMERIC, [])])
def test_revenue_waits_for_its_rare_orders_and_then_stops_as_asymptotic(api, reward, codes):
    experiment, random = api.create(reward=reward), np.random.default_rng(0)
    early = decide(experiment, "early", {"a": (1000, 1000, 10_000), "b": (1000, 0, 0)})
    assert label(early) == (False, False, "asymptotic", codes)
    later = {"a": revenue(random, 10**6, 0.1, 10), "b": revenue(random, 10**6, 0.005, 220)}
    decision = put(experiment, "later", later)
    assert (*label(decision), decision["recommendation"]) == (True, False, "asymptotic", codes, "b")
    lift = experiment.column("lift")[1]
    assert 0 < lift["low"] < 0.1 < lift["high"]


def test_an_arm_that_never_sells_loses_in_the_end(api):
    totals = {"a": (20_000, 20_000, 200_000), "b": (20_000, 0, 0)}
    assert decide(api.create(reward=NUMERIC), "k", totals)["confident"]


@pytest.mark.parametrize("reward", [{}, NUMERIC], ids=str)
def test_one_arms_data_and_then_the_others_stop_as_if_they_came_together(api, reward):
    apart, rewards = api.create(reward=reward), {"a": [1] + [0] * 9, "b": [1, 1] + [0] * 8}
    for arm in "ab":
        for _ in range(10):
            decision = apart.feed(**{arm: rewards[arm] * 10})
    assert (decision["confident"], decision["recommendation"], decision["warnings"]) == (
        True,
        "b",
        [],
    )


def test_arms_that_never_share_a_key_are_held_once_the_baseline_moves(api):
    experiment = api.create(min_observations=200_000)
    for day, totals in RAMP.items():
        for arm in "ab":
            decision = decide(experiment, f"{day}-{arm}", {arm: totals[arm]})
    assert label(decision) == (False, True, "none", ["baseline_moved", "arms_never_together"])


def test_a_tiny_sample_with_a_declared_sd_stops_as_under_method_1(api):
    old, new = (
        api.create(reward=GAUSSIAN | {"sd": 1}, method=method).feed(a=[0.3, -1.9], b=[4.2, 5.1])
        for method in (1, 2)
    )
    assert old == new
    assert label(new) == (True, False, "proven", [])


def test_a_correction_leaves_the_warnings_that_still_hold(api):
    random = np.random.default_rng(0)
    experiment = api.create(reward=GAUSSIAN, min_observations=10**6)
    for level in (0, 5):
        experiment.feed(**{arm: (level + random.lognormal(0, 1.5, 400)).tolist() for arm in "ab"})
    experiment.tell_many([{"arm": "a", "reward": 1, "id": "x"}])
    decision = experiment.correct(observation_id="x", reward=2)["decision"]
    assert label(decision)[3] == ["baseline_moved", "skewed_rewards"]


def test_many_arms_at_constant_rates_raise_no_alarm(api):
    random, experiment = np.random.default_rng(0), api.create([str(n) for n in range(200)])
    rates = random.uniform(0.2, 0.5, 200)
    seen = serve(experiment, lambda arm, _: (int(random.random() < rates[int(arm)]), 0), 40, 200)
    assert not any(each["warnings"] for each in seen)


def test_clip_counts_the_bound_and_keeps_the_posted_value(api):
    experiment = api.create(reward={"family": "bounded", "low": 0, "high": 100, "clip": True})
    experiment.feed(a=[250], b=[-3, 40])
    assert experiment.column("sum") == [100, 40]
    assert [each["reward"] for each in ok(experiment.get("observations"))["items"]] == [250, -3, 40]


@pytest.mark.parametrize(
    "design",
    [
        {"method": 1},
        BETTING,
        {"stopping": {"threshold": "heuristic"}},
        {"stopping": {"rule": "intervals"}},
    ],
)
def test_numeric_is_refused_without_the_second_test(api, design):
    problem(api.post("/v1/experiments", json={"arms": ["a", "b"], "reward": NUMERIC} | design), 422)


def test_a_round_takes_no_fields(api):
    problem(api.create().post("rounds", {"weights": {"a": 0.9, "b": 0.1}}), 422, "invalid_request")


def test_the_keys_of_one_load_are_one_snapshot(api):
    experiment = api.create()
    web, app = {"a": (50_000, 5000), "b": (50_000, 4500)}, {"a": (500, 50), "b": (500, 50)}
    for key, totals in (("web", web), ("app", app)):
        assert not ok(experiment.put(key, totals, final=False))["decision"]["stop"]
    later = {"a": (51_000, 5100), "b": (51_000, 4590)}
    assert ok(experiment.put("web", later, final=False))["decision"]["confident"]


def test_zeros_alone_are_weighed_at_the_rate_that_would_make_the_claim_false(api):
    design = {"goal": {"epsilon": 0.005}, "stopping": {"rule": "group_sequential"}}
    for size, confident in ((200, False), (200_000, True)):
        experiment = api.create(**design, max_observations=2 * size)
        decision = ok(experiment.put("k", {"a": (size, 0), "b": (size, 0)}))["decision"]
        assert decision["confident"] == confident


@pytest.mark.parametrize(
    ("reward", "first", "later", "held"),
    [
        ({"family": "numeric"}, (100_000, 30_000, 300_000), (100_001, 34_000, 340_000), True),
        ({"family": "poisson"}, (100_000, 3000), (100_010, 3400), True),
        ({"family": "bernoulli"}, (100_000, 3000), (100_400, 3400), True),
        ({"family": "bernoulli"}, (100_000, 3000), (100_400, 3030), False),
        ({"family": "bernoulli"}, (10_000, 1005), (10_000, 1006), False),
        ({"family": "numeric"}, (100_000, 30_000, 3e6), (100_001, 30_400, 3.16e6), False),
    ],
)
def test_a_final_sum_may_grow_only_by_what_its_new_units_could_give(
    api, reward, first, later, held
):
    experiment = api.create(reward=reward)
    ok(experiment.put("k", {"a": first, "b": first}))
    assert ok(experiment.put("k", {"a": first, "b": later}))["decision"]["held"] == held


@pytest.mark.parametrize("final", [True, False])
def test_running_totals_under_a_new_key_each_day_are_held_until_the_old_keys_go(api, final):
    experiment = api.create()
    for day in range(1, 15):
        totals = {"a": (1000 * day, 100 * day), "b": (1000 * day, 106 * day)}
        decision = ok(experiment.put(day, totals, final=final))["decision"]
    assert (decision["held"], [*experiment.warnings()]) == (True, ["running_totals"])
    for day in range(1, 14):
        decision = ok(experiment.put(day, {"a": (0, 0), "b": (0, 0)}))["decision"]
        assert not decision["stop"]
    assert (decision["held"], decision["observations"]) == (False, 28_000)


def test_cheap_purchases_posted_alone_crown_nobody(api):
    experiment = api.create(reward={"family": "bounded", "low": 0, "high": 5})
    for _ in range(25):
        asked = {arm: [] for arm in "ab"}
        for each in experiment.ask_many(100):
            asked[each["arm"]].append(each["id"])
        bought = [(name, 4.9) for name in asked["a"][::12]] + [
            (name, 2.9) for name in asked["b"][::7]
        ]
        decision = experiment.tell_many([{"assignment_id": n, "reward": x} for n, x in bought])[
            "decision"
        ]
        assert not decision["stop"]
