"""The experiments that are asked and told, and the traffic that makes and finishes them.

A frozen database finds its traffic here by each experiment's id, so never remove or rename one.
"""

from itertools import filterfalse

from tests.support.servers import ok

RATES = {"a": 0.1, "b": 0.45, "c": 0.9}
# With the arm that a phase or an amendment adds.
ALL_RATES = RATES | {"added": 0.25}
STRATA = ["lung", "skin"]
DOSE = {"kind": "dose", "target": 0.4}
BOUNDED = {"family": "bounded", "low": 0, "high": 1}
TRIAL = {"goal": DOSE, "max_observations": 30}
SPACE = {"arms": (), "space": {"x": {"low": 0, "high": 1, "step": 0.5}}, "goal": {"epsilon": 0.1}}
KINDS = {
    "best": {},
    "known-sd": {"reward": {"family": "gaussian", "sd": 0.5}, "sampling": {"rule": "top_two"}},
    "unknown-sd": {"reward": {"family": "gaussian"}, "expected_effect": 0.4},
    "poisson": {
        "reward": {"family": "poisson"},
        "stopping": {"rule": "intervals"},
        "sampling": {"rule": "lucb"},
    },
    "exponential": {"reward": {"family": "exponential"}, "sampling": {"rule": "greedy"}},
    "epsilon": {"reward": BOUNDED, "goal": {"epsilon": 0.05}},
    "top": {"goal": {"kind": "top", "count": 2}, "sampling": {"rule": "uniform"}},
    "control": {"goal": {"kind": "control", "control": "b"}},
    "racing": {"sampling": {"rule": "racing"}, "stopping": {"threshold": "informational"}},
    "window": {"window": {"seconds": 3600}, "min_seconds": 5000},
    "betting": {"stopping": {"rule": "betting"}},
    "manual": {
        "stopping": {"rule": "betting"},
        "reward": BOUNDED,
        "rounds": "manual",
        "metrics": [{"name": "kept"}],
    },
    "dose": {"goal": DOSE, "sampling": {"rule": "tracking"}},
    "boin": TRIAL,
    "numeric": {"reward": {"family": "numeric"}, "min_observations": 1200, "totals": "separate"},
    "refunds": {
        "reward": BOUNDED,
        "window": {"seconds": 3600, "aggregate": "sum"},
        "min_seconds": 0,
    },
    "guardrail": {"metrics": [{"name": "kept", "direction": "maximize", "margin": 0.3}]},
    "covariate": {"stopping": {"rule": "betting"}, "covariate": {"low": 0, "high": 1}},
    "fixed-budget": {"stopping": {"rule": "group_sequential"}, "max_observations": 3000},
    "steered": {"on_stop": "if_confident", "min_seconds": 5000},
    "tree": {"goal": {"kind": "move", "tree": {"left": {"1": "a", "2": "b"}, "right": "c"}}},
    "space": SPACE,
    "space-proven": SPACE | {"model": {"length_scale": 1, "amplitude": 1, "norm_bound": 3}},
    "tite_boin": TRIAL | {"sampling": {"rule": "tite_boin", "window_days": 0.04}},
    "crm": TRIAL | {"sampling": {"rule": "crm"}},
    "tite_crm": TRIAL | {"sampling": {"rule": "tite_crm", "window_days": 0.04, "cohort_size": 3}},
    "three_plus_three": TRIAL | {"sampling": {"rule": "three_plus_three"}},
    "boin12": TRIAL | {"sampling": {"rule": "boin12"}},
    # From release 2.0.0 on.
    "thompson": {"sampling": {"rule": "thompson"}, "max_observations": 300},
    "segments": {
        "reward": BOUNDED,
        "segments": ["device"],
        "metrics": [{"name": "orders"}, {"name": "basket", "ratio": ["reward", "orders"]}],
    },
    "answered": {},
    "phased": {},
    "space-failed": SPACE,
    "cautious": TRIAL
    | {
        "arms": [{"name": name, "amount": 10 * level} for level, name in enumerate(RATES, 1)],
        "sampling": {"rule": "boin", "cut": "eliminated", "min_evaluable": 3}
        | {"window_days": 0.04, "sentinel_days": 0.01},
    },
    "backfill": TRIAL | {"sampling": {"rule": "boin", "backfill": {"cap": 12}}},
    "amended": TRIAL | {"sampling": {"rule": "crm"}},
    "expansion": TRIAL,
}


def right_answers(experiment):
    """A trial this small may select any safe dose."""
    if is_trial(experiment):
        return {"a", "added", "b"}
    if experiment.id.startswith("space"):
        return {"x=1"}
    return {{"dose": "b", "tree": "right"}.get(experiment.id, "c")}


def is_trial(experiment):
    return KINDS[experiment.id].items() >= TRIAL.items()


def ask_of(experiment, unit):
    return {"unit": unit} | ({"stratum": STRATA[0]} if experiment.id == "expansion" else {})


def enrol(experiment, count, chance):
    """A trial takes as many as it has room for."""
    if is_trial(experiment):
        count = experiment.read()["trial"]["places"]
    if experiment.id == "expansion":
        bodies = ({"stratum": chance.choice(STRATA)} for _ in range(min(count, 4)))
        return [ok(experiment.post("assignments", body)) for body in bodies]
    body = {"count": count}
    if experiment.id == "covariate":
        body["covariates"] = [number % 2 for number in range(count)]
    if experiment.id == "segments":
        body = {"units": newcomers(count, chance), "attributes": devices(count, chance)}
    return ok(experiment.post("assignments/batch", body))["assignments"] if count else []


def newcomers(count, chance):
    return [f"{chance.getrandbits(40):010x}" for _ in range(count)]


def devices(count, chance):
    return [{"device": each} for each in chance.choices(["phone", "laptop"], k=count)]


def outcome(kind, assignment, chance):
    rate = 0.1 + 0.8 * assignment["point"]["x"] if "space" in kind else ALL_RATES[assignment["arm"]]
    body = {"assignment_id": assignment["id"]}
    if kind == "exponential":
        return body | {"reward": chance.expovariate(1 / rate)}
    if kind.endswith("-sd"):
        return body | {"reward": chance.gauss(rate, 0.5)}
    if kind == "guardrail":
        body["metrics"] = {"kept": int(chance.random() < 0.8)}
    if kind == "refunds":
        body["id"] = f"order-{assignment['id']}"
    if kind == "segments":
        body["metrics"] = {"orders": 1}
    if kind in ("boin12", "backfill", "expansion"):
        body["response"] = 1
    return body | {"reward": int(chance.random() < rate)}


def answer(experiment, assignments, chance):
    batch = [outcome(experiment.id, each, chance) for each in assignments if each["id"]]
    if batch:
        experiment.tell_many(batch)


def play(server, asked, chance):
    """Answer each experiment's assignments: a trial's after follow-up, the others' at once."""
    for experiment in filterfalse(is_trial, asked):
        answer(experiment, asked[experiment], chance)
    server.advance(4000)
    for experiment in filter(is_trial, asked):
        answer(experiment, asked[experiment], chance)
