"""Metrics and guardrails, through every way in which outcomes arrive."""

import pytest

from tests.support.records import assert_verified
from tests.support.servers import Handle, Threaded, ok, problem

REFUND = {"name": "refund", "direction": "minimize", "margin": 0.03}
SPEND = {"name": "spend", "reward": {"family": "numeric"}}


def put(experiment, key, totals, **body):
    """From {arm: (count, conversions, refunds)}."""
    arms = [
        {"arm": arm, "count": count, "sum": total, "metrics": {"refund": {"sum": refunds}}}
        for arm, (count, total, refunds) in totals.items()
    ]
    path = f"{experiment.path}/summaries/{key}"
    return ok(experiment.api.put(path, json={"arms": arms} | body))["decision"]


def of(experiment, metric, field):
    return [each[metric][field] for each in experiment.column("metrics")]


def test_a_metric_counts_once_with_the_reward_or_apart_from_it(server):
    experiment = server.api.create(metrics=[REFUND, SPEND])
    asked = experiment.ask("u")

    def post(**body):
        return experiment.post("observations", {"unit": "u"} | body)

    assert ok(post(metrics={"spend": 12.5}, id="early"), 201)["id"] == "early"
    assert (of(experiment, "spend", "mean"), experiment.column("pending")) == ([12.5, None], [1, 0])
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
    assert of(experiment, "spend", "mean") == [12.5, 3]
    experiment.correct(observation_id="early", metrics={"spend": 2})
    experiment.correct(observation_id=alone["id"], void=True)
    experiment.correct(assignment_id=asked["id"], arm="b")
    assert (of(experiment, "spend", "mean"), of(experiment, "refund", "mean")) == (
        [None, 2],
        [None, 1],
    )
    assert (of(experiment, "spend", "status"), of(experiment, "refund", "status")) == (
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
    experiment.ask("u"), experiment.ask("v")
    values = [{"spend": 5, "refund": 1}, {"spend": 2.5, "refund": 1, "wait": 9}]
    experiment.tell_many([{"unit": "u", "id": n, "metrics": each} for n, each in enumerate(values)])
    assert of(experiment, "spend", "observations") == [0, 0]
    server.advance(70)
    means = [of(experiment, name, "mean") for name in ("refund", "spend", "wait")]
    assert means == [[1, 0], [7.5, 0], [9, None]]
    assert_verified(server.database)


@pytest.mark.parametrize(
    ("metric", "mean"),
    [
        ({"name": "latency"}, 300),
        ({"name": "time_on_site", "default_reward": 0}, 600),
        ({"name": "score", "default_reward": None}, 300),
        ({"name": "time", "adds_up": True}, 600),
        ({"name": "spend", "adds_up": False}, 300),
    ],
)
def test_a_units_measurements_are_not_added_up_as_its_orders_are(server, metric, mean):
    window, name = {"seconds": 60, "aggregate": "sum"}, metric["name"]
    experiment = server.api.create(metrics=[SPEND | metric], window=window)
    experiment.ask("u")
    views = [{"unit": "u", "id": n, "metrics": {name: 100 * n}} for n in (3, 2, 1)]
    experiment.tell_many(views[:2])
    with Threaded(server.database) as replica:
        replica.offset = server.offset
        Handle(replica.api, experiment.id).tell_many(views[2:])
    server.advance(70)
    assert of(experiment, name, "mean")[0] == mean
    assert_verified(server.database)


def test_the_cure_for_missing_latencies_is_not_to_post_zeros(server):
    latency = SPEND | {"name": "latency", "direction": "minimize", "margin": 50}
    experiment = server.api.create(metrics=[latency], window={"seconds": 60})
    experiment.tell_many(
        [
            {"assignment_id": each["id"], "reward": n % 5 == 0, "metrics": {"latency": 200 + n % 7}}
            for n, each in enumerate(experiment.ask_many(2000))
            if each["arm"] == "a" or n % 3 == 0
        ]
    )
    server.advance(70)
    assert "Post no zeros" in experiment.warnings()["unequal_response"]


@pytest.mark.parametrize("stopping", ["chernoff", "betting"])
def test_the_arms_beaten_by_a_harmful_leader_come_back_and_the_safe_one_wins(server, stopping):
    experiment = server.api.create("abc", metrics=[REFUND], stopping={"rule": stopping})
    number = {"round": 1}
    decision = put(
        experiment, 1, {"a": (600, 60, 30), "b": (600, 120, 31), "c": (600, 240, 42)}, **number
    )
    assert (decision["stop"], decision["recommendation"], decision["risk"]) == (False, "c", 1)
    assert decision["statistic"] < decision["threshold"]
    assert "not yet shown to be safe on “refund”" in decision["summary"]
    assert {each["arm"] for each in experiment.ask_many(100)} == {"a", "c"}
    with Threaded(server.database) as replica:
        other = Handle(replica.api, experiment.id)
        decision = put(
            other, 2, {"a": (400, 40, 20), "b": (400, 80, 20), "c": (400, 160, 99)}, **number
        )
    assert (decision["stop"], decision["recommendation"]) == (False, "b")
    assert of(experiment, "refund", "status") == ["safe", "open", "harmful"]
    assert experiment.column("eliminated") == [False, False, True]
    assert {each["arm"] for each in experiment.ask_many(100)} == {"a", "b"}
    totals = {"a": (3000, 300, 150), "b": (3000, 600, 150), "c": (3000, 1200, 500)}
    decision = put(experiment, 3, totals, **number)
    assert (decision["confident"], decision["recommendation"]) == (True, "b")
    assert "ruled out “c”" in decision["summary"]
    assert of(experiment, "refund", "difference")[2]["low"] > 0
    assert put(experiment, 3, totals | {"b": (3000, 600, 330)}, **number)["withdrawn"]
    assert_verified(server.database)


def test_if_every_treatment_does_harm_the_reference_is_the_answer(api):
    for goal in ({"kind": "best"}, {"kind": "control", "control": "a"}):
        experiment = api.create(metrics=[REFUND], goal=goal)
        decision = put(experiment, 1, {"a": (900, 90, 20), "b": (900, 400, 120)})
        assert (decision["confident"], decision["recommendation"]) == (True, "a")
        assert (decision["guarantee"], decision["selected"] or []) == ("proven", [])
        assert experiment.column("weight") == [1, 0]


def test_a_guardrail_with_only_its_ones_posted_holds_the_stop(api):
    experiment = api.create(metrics=[REFUND])
    rows = [
        {"assignment_id": each["id"], "reward": number % (9 if each["arm"] == "a" else 3) == 0}
        | ({"metrics": {"refund": 1}} if number % 5 == 0 else {})
        for number, each in enumerate(experiment.ask_many(6000))
    ]
    decision = experiment.tell_many(rows)["decision"]
    assert (decision["stop"], decision["held"], decision["guarantee"]) == (False, True, "none")
    assert "for the metric “refund”" in decision["summary"]


def test_a_guardrail_that_is_never_sent_is_a_warning(api):
    experiment = api.create(metrics=[REFUND])
    assert not ok(experiment.put("k", {"a": (900, 90), "b": (900, 400)}))["decision"]["stop"]
    assert "“refund”" in experiment.warnings()["metric_never_posted"]


def test_refunds_that_grow_under_a_final_key_are_not_final(api):
    experiment = api.create(metrics=[REFUND])
    put(experiment, "k", {"a": (100, 9, 1), "b": (100, 9, 1)})
    assert put(experiment, "k", {"a": (100, 9, 1), "b": (100, 9, 4)})["held"]


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ({"metrics": [{"name": "Refund rate", "margin": 0.01}]}, "direction"),
        ({"metrics": [REFUND | {"margin": 2}]}, "own units"),
        ({"metrics": [REFUND, REFUND]}, "differ"),
        ({"goal": {"kind": "top", "count": 2}}, "best or control"),
        ({"sampling": {"rule": "lucb"}}, "tracking"),
        ({"stopping": {"threshold": "heuristic"}}, "mixture"),
        ({"method": 1}, "method 1"),
    ],
)
def test_a_guardrail_that_could_not_be_kept_is_refused(api, design, cause):
    body = {"arms": [*"abc"], "metrics": [REFUND]} | design
    assert cause in problem(api.post("/v1/experiments", json=body), 422)["detail"]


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
    assert (of(experiment, "refund", "mean"), of(experiment, "spend", "mean")) == ([0, 1], [5, 7.5])
    ok(upload(rows), 200)
    problem(upload(rows, metric="refund"), 409, "imported_differently")
    assert "metric=refund" in problem(upload(rows, reward_column="refund"), 422)["detail"]
    experiment.correct(observation_id=whole["id"], void=True)
    alone, listed = ok(upload(rows, metric="refund"), 201), ok(experiment.get("imports"))["items"]
    assert (alone["accepted"], listed[-1]["accepted"], listed[-1]["arms"]) == (3, 3, alone["arms"])
    assert (experiment.column("observations"), of(experiment, "refund", "observations")) == (
        [0, 0],
        [2, 1],
    )
    totals = "arm,reward,count,sum_squares,spend{}\na,4,10,4,30{}\n"
    assert "squared" in problem(upload(totals.format("", "")), 422)["detail"]
    ok(upload(totals.format(",spend_sum_squares", ",200")), 201)
    assert of(experiment, "spend", "mean") == [3, None]
    assert_verified(server.database)


def test_a_guardrail_does_not_pass_on_its_defaults_alone(server):
    experiment = server.api.create(metrics=[REFUND], window={"seconds": 60})
    asked = experiment.ask_many(2000)
    experiment.tell_many(
        [{"assignment_id": e["id"], "reward": 1} for e in asked[:600] if e["arm"] == "b"]
    )
    server.advance(70)
    assert (experiment.decision()["held"], [*experiment.warnings()]) == (
        True,
        ["metric_never_posted"],
    )
    decision = experiment.change(accept=["metric_never_posted"])["decision"]
    assert (decision["confident"], decision["guarantee"]) == (True, "heuristic")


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
        assert of(experiment, "refund", "status") == ["safe", status]


def test_a_held_guardrail_holds_even_the_reference(api):
    experiment = api.create(metrics=[REFUND])
    rows = [
        {"assignment_id": each["id"], "reward": number % (3 if each["arm"] == "a" else 9) == 0}
        | ({"metrics": {"refund": 1}} if number % 5 == 0 else {})
        for number, each in enumerate(experiment.ask_many(1000))
    ]
    decision = experiment.tell_many(rows)["decision"]
    assert (decision["stop"], decision["held"], decision["recommendation"]) == (False, True, "a")


def test_a_harmful_arm_loses_its_weight_even_in_a_manual_round(api):
    experiment = api.create("abc", metrics=[REFUND], stopping={"rule": "betting"}, rounds="manual")
    put(experiment, 1, {"a": (600, 60, 30), "b": (600, 61, 31), "c": (600, 62, 140)}, round=1)
    assert {each["arm"] for each in experiment.ask_many(100)} == {"a", "b"}
