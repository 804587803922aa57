"""Metrics and guardrails, through every way in which outcomes arrive."""

import pytest

from tests.support.comparisons import (
    GAUSSIAN,
    NUMERIC,
    REFUND,
    WINDOW,
    enrol,
    of_metric,
    put_arms,
    put_refunds,
    reloaded,
    winner,
)
from tests.support.records import assert_verified
from tests.support.servers import Handle, Threaded, ok, problem
from trackstop.experiments.records.designs import stored_design
from trackstop.kinds.comparison.look import judges_of

SPEND = {"name": "spend", "reward": {"family": "numeric"}, "default_reward": 0}


def first_unit_of(experiment, arm):
    """An assignment of a new unit to this arm. Those that went elsewhere first are voided."""
    for number in range(60):
        if (asked := experiment.ask(f"{arm}{number}"))["arm"] == arm:
            return asked
        experiment.correct(assignment_id=asked["id"], void=True)
    raise AssertionError("the arm is never drawn")


def test_a_metric_counts_once_with_the_reward_or_apart_from_it(server):
    experiment = server.api.create(metrics=[REFUND, SPEND])
    asked = first_unit_of(experiment, "a")

    def post(**body):
        return experiment.post("observations", {"unit": asked["unit"]} | body)

    assert ok(post(metrics={"spend": 12.5}, id="early"), 201)["id"] == "early"
    assert (of_metric(experiment, "spend", "mean"), experiment.column("pending")) == (
        [12.5, None],
        [1, 0],
    )
    ok(post(reward=1, metrics={"spend": 12.5}), 201)
    ok(post(reward=1, metrics={"refund": True}), 201)
    for again in ({"metrics": {"refund": 1}}, {"metrics": {"spend": 12.5}, "id": "early"}):
        assert ok(post(**again), 200)["duplicate"]
    problem(post(metrics={"refund": 0}), 409, "metric_conflict")
    problem(post(metrics={"refunds": 0}), 422, "unknown_metric")
    assert problem(post(metrics={"refund": 2}), 422)["errors"][0]["pointer"] == "/metrics/refund"
    assert problem(post(metrics={}), 422)["errors"][0]["pointer"] == "/reward"
    alone = ok(experiment.post("observations", {"arm": "b", "metrics": {"spend": 3}}), 201)
    assert (experiment.column("observations"), experiment.column("pending")) == ([1, 0], [0, 0])
    assert of_metric(experiment, "spend", "mean") == [12.5, 3]
    experiment.correct(observation_id="early", metrics={"spend": 2})
    experiment.correct(observation_id=alone["id"], void=True)
    experiment.correct(assignment_id=asked["id"], arm="b")
    assert (of_metric(experiment, "spend", "mean"), of_metric(experiment, "refund", "mean")) == (
        [None, 2],
        [None, 1],
    )
    assert (
        of_metric(experiment, "spend", "status"),
        of_metric(experiment, "refund", "status"),
    ) == (
        [None, None],
        ["safe", "open"],
    )
    rows = [(r["arm"], r["metrics"]) for r in experiment.exported() if r["record"] == "metrics"]
    assert rows == [("b", {"refund": 1, "spend": 2})]
    assert_verified(server.database)


def test_a_window_adds_up_each_metric_and_fills_in_its_default(server):
    latency = {"name": "wait", "reward": {"family": "numeric"}, "default_reward": None}
    window = {"seconds": 60, "aggregate": "sum"}
    experiment = server.api.create(metrics=[REFUND, SPEND, latency], window=window)
    unit, _ = (first_unit_of(experiment, arm)["unit"] for arm in "ab")
    values = [{"spend": 5, "refund": 1}, {"spend": 2.5, "refund": 1, "wait": 9}]
    experiment.tell_many(
        [{"unit": unit, "id": n, "metrics": each} for n, each in enumerate(values)]
    )
    assert of_metric(experiment, "spend", "observations") == [0, 0]
    server.advance(70)
    means = [of_metric(experiment, name, "mean") for name in ("refund", "spend", "wait")]
    assert means == [[1, 0], [7.5, 0], [9, None]]
    assert_verified(server.database)


@pytest.mark.parametrize(
    ("metric", "mean"),
    [
        ({"name": "latency", "default_reward": None}, 300),
        ({"name": "time_on_site"}, 600),
        ({"name": "score", "default_reward": None}, 300),
        ({"name": "time", "default_reward": None, "adds_up": True}, 600),
        ({"name": "spend", "adds_up": False}, 300),
    ],
)
def test_a_units_measurements_are_not_added_up_as_its_orders_are(server, metric, mean):
    window, name = {"seconds": 60, "aggregate": "sum"}, metric["name"]
    experiment = server.api.create(metrics=[SPEND | metric], window=window)
    unit = first_unit_of(experiment, "a")["unit"]
    views = [{"unit": unit, "id": n, "metrics": {name: 100 * n}} for n in (3, 2, 1)]
    experiment.tell_many(views[:2])
    with Threaded(server.database) as replica:
        replica.offset = server.offset
        Handle(replica.api, experiment.id).tell_many(views[2:])
    server.advance(70)
    assert of_metric(experiment, name, "mean")[0] == mean
    assert_verified(server.database)


@pytest.mark.parametrize("stopping", ["chernoff", "betting"])
def test_the_arms_beaten_by_a_harmful_leader_come_back_and_the_safe_one_wins(server, stopping):
    experiment = server.api.create("abc", metrics=[REFUND], stopping={"rule": stopping})
    number = {"round": 1}
    decision = put_refunds(
        experiment, 1, {"a": (600, 60, 30), "b": (600, 120, 31), "c": (600, 240, 42)}, **number
    )
    assert (decision["stop"], decision["recommendation"], decision["risk"]) == (False, "c", 1)
    assert decision["statistic"] < decision["threshold"]
    assert "not yet shown to be safe on “refund”" in decision["summary"]
    assert {each["arm"] for each in experiment.ask_many(100)} == {"a", "c"}
    with Threaded(server.database) as replica:
        other = Handle(replica.api, experiment.id)
        decision = put_refunds(
            other, 2, {"a": (400, 40, 20), "b": (400, 80, 20), "c": (400, 160, 99)}, **number
        )
    assert (decision["stop"], decision["recommendation"]) == (False, "b")
    assert of_metric(experiment, "refund", "status") == ["safe", "open", "harmful"]
    assert experiment.column("eliminated") == [False, False, True]
    assert {each["arm"] for each in experiment.ask_many(100)} == {"a", "b"}
    totals = {"a": (3000, 300, 150), "b": (3000, 600, 150), "c": (3000, 1200, 500)}
    decision = put_refunds(experiment, 3, totals, **number)
    assert (decision["confident"], decision["recommendation"]) == (True, "b")
    assert "ruled out “c”" in decision["summary"]
    assert of_metric(experiment, "refund", "difference")[2]["low"] > 0
    assert put_refunds(experiment, 3, totals | {"b": (3000, 600, 330)}, **number)["withdrawn"]
    assert_verified(server.database)


def test_if_every_treatment_does_harm_the_reference_is_the_answer(api):
    for goal in ({"kind": "best"}, {"kind": "control", "control": "a"}):
        experiment = api.create(metrics=[REFUND], goal=goal)
        decision = put_refunds(experiment, 1, {"a": (900, 90, 20), "b": (900, 400, 120)})
        assert (decision["confident"], decision["recommendation"]) == (True, "a")
        assert (decision["guarantee"], decision["selected"] or []) == ("proven", [])
        assert experiment.column("weight") == [1, 0]


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ({"metrics": [{"name": "Refund rate", "margin": 0.01}]}, "direction"),
        ({"metrics": [REFUND | {"margin": 2}]}, "own units"),
        ({"metrics": [REFUND, REFUND]}, "differ"),
        ({"goal": {"kind": "top", "count": 2}}, "best or control"),
        ({"sampling": {"rule": "lucb"}}, "tracking"),
        ({"stopping": {"threshold": "heuristic"}}, "mixture"),
    ],
)
def test_a_guardrail_that_could_not_be_kept_is_refused(api, design, cause):
    body = {"arms": [*"abc"], "metrics": [REFUND]} | design
    assert cause in problem(api.post("/v1/experiments", json=body), 422)["detail"]


@pytest.mark.slow
def test_a_plan_and_a_simulation_price_a_guardrail(api):
    plain = {"design": {"arms": [*"abc"]}, "means": [0.1, 0.2, 0.4]}
    guarded = plain | {"design": {"arms": [*"abc"], "metrics": [REFUND]}}
    assert "true means" in problem(api.post("/v1/plans", json=guarded), 422)["detail"]
    guarded["metrics"] = {"refund": [0.05, 0.05, 0.15]}
    without, planned = (
        ok(api.post("/v1/plans", json=each))["expected_observations"] for each in (plain, guarded)
    )
    found = ok(api.post("/v1/simulations", json=guarded | {"runs": 60, "batch_size": 100}))
    assert (found["selection"][1] > 0.9, found["error_rate"] <= 0.05) == (True, True)
    assert planned > 4 * without
    assert found["mean_observations"] == pytest.approx(planned, rel=0.3)


def test_a_file_brings_the_metrics_that_its_columns_name_and_each_counts_once(server):
    experiment = server.api.create(metrics=[REFUND, SPEND])

    def upload(text, **options):
        return experiment.api.post(f"{experiment.path}/imports", content=text, params=options)

    rows = "arm,reward,Refund,spend\na,1,0,5\na,0,0,\nb,1,1,7.5\n"
    whole = ok(upload(rows), 201)
    assert (of_metric(experiment, "refund", "mean"), of_metric(experiment, "spend", "mean")) == (
        [0, 1],
        [5, 7.5],
    )
    ok(upload(rows), 200)
    problem(upload(rows, metric="refund"), 409, "imported_differently")
    assert "metric=refund" in problem(upload(rows, reward_column="refund"), 422)["detail"]
    experiment.correct(observation_id=whole["id"], void=True)
    alone, listed = ok(upload(rows, metric="refund"), 201), ok(experiment.get("imports"))["items"]
    assert (alone["accepted"], listed[-1]["accepted"], listed[-1]["arms"]) == (3, 3, alone["arms"])
    assert (experiment.column("observations"), of_metric(experiment, "refund", "observations")) == (
        [0, 0],
        [2, 1],
    )
    totals = "arm,reward,count,sum_squares,spend{}\na,4,10,4,30{}\n"
    assert "squared" in problem(upload(totals.format("", "")), 422)["detail"]
    ok(upload(totals.format(",spend_sum_squares", ",200")), 201)
    assert of_metric(experiment, "spend", "mean") == [3, None]
    assert_verified(server.database)


@pytest.mark.parametrize("family", ["numeric", "gaussian"])
def test_amounts_that_nobody_has_shown_yet_make_no_arm_safe(api, family):
    amount = REFUND | {"reward": {"family": family}, "margin": 0.5}
    experiment = api.create(metrics=[amount])
    for size, status in ((2, "open"), (500, "open"), (2600, "safe")):
        rows = [
            {"arm": arm, "reward": number % 2, "metrics": {"refund": 0}}
            for number in range(size)
            for arm in "ab"
        ]
        experiment.tell_many(rows)
        assert of_metric(experiment, "refund", "status") == ["safe", status]


def test_a_harmful_arm_loses_its_weight_even_in_a_manual_round(api):
    experiment = api.create("abc", metrics=[REFUND], stopping={"rule": "betting"}, rounds="manual")
    put_refunds(
        experiment, 1, {"a": (600, 60, 30), "b": (600, 61, 31), "c": (600, 62, 140)}, round=1
    )
    assert {each["arm"] for each in experiment.ask_many(100)} == {"a", "b"}


@pytest.mark.parametrize("name", ["page_load_time", "pageLoadTime", "downloads"])
def test_a_metrics_name_sets_nothing_and_a_window_needs_its_default_stated(server, name):
    metric = {"name": name, "reward": {"family": "numeric"}}
    body = {"arms": ["a", "b"], "metrics": [metric], "window": WINDOW}
    assert "default_reward" in problem(server.api.post("/v1/experiments", json=body), 422)["detail"]
    for default in (None, 0):
        experiment = server.api.create(
            metrics=[metric | {"default_reward": default}], window=WINDOW
        )
        a, _ = enrol(experiment, 40)
        experiment.tell_many([{"assignment_id": a[0], "metrics": {name: 300}}])
        server.advance(70)
        mean = of_metric(experiment, name, "mean")[0]
        assert mean == pytest.approx(300 if default is None else 300 / len(a))
        assert ok(experiment.post("clone"))["design"]["metrics"][0]["default_reward"] == default


def test_a_guardrail_takes_no_scale_from_the_rewards_pilot(server):
    delay = {"name": "delay", "reward": GAUSSIAN, "direction": "minimize", "margin": 1}
    experiment = server.api.create(reward=GAUSSIAN, metrics=[delay])
    experiment.tell_many(
        [{"arm": "ab"[n % 2], "reward": n, "metrics": {"delay": n}} for n in range(20)]
    )
    text, table = reloaded(server, experiment)
    judges = judges_of(stored_design(text), table)
    assert [judge.scales.data.pilot is None for judge in judges] == [False, True]


def test_a_numeric_guardrail_does_not_wait_for_an_arm_that_lost_early(api):
    latency = {"name": "wait", "reward": NUMERIC, "direction": "minimize", "margin": 0.5}
    experiment = api.create("abc", metrics=[latency], totals="separate")

    def put(key, size, rates):
        wait = {"wait": {"sum": size, "sum_squares": 2 * size}}
        arms = [
            {"arm": arm, "count": size, "sum": round(rate * size), "metrics": wait}
            for arm, rate in rates.items()
        ]
        return put_arms(experiment, key, arms)

    early = put("first", 600, {"a": 0.3, "b": 0.45, "c": 0.02})
    assert (early["stop"], early["risk"]) == (False, None)
    assert "1,000 observations of each arm" in early["summary"]
    decision = put("second", 500, {"a": 0.3, "b": 0.45})
    assert winner(decision) == ("b", "asymptotic")
    assert decision["risk"] <= 0.05
    assert of_metric(experiment, "wait", "status") == ["safe", "safe", "open"]


@pytest.mark.parametrize("others", [{}, {"c": (6000, 100, 120)}], ids=["alone", "among others"])
def test_the_risk_covers_the_harm_for_which_a_better_arm_was_passed_over(api, others):
    """The refunds of “b” only just rule it out, and every other claim is beyond doubt."""
    experiment = api.create(["a", "b", *others], metrics=[REFUND | {"margin": 0.02}])
    totals = {"a": (6000, 600, 120), "b": (6000, 1200, 190)} | others
    decision = put_refunds(experiment, "all", totals)
    assert winner(decision) == ("a", "proven")
    assert 0.001 < decision["risk"] < 0.05
