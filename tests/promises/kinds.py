"""Every kind of experiment, and the traffic that a frozen database is made and finished with."""

from itertools import filterfalse

from tests.support.servers import ok

RATES = {"a": 0.1, "b": 0.45, "c": 0.9}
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
    "window": {"window": {"seconds": 3600}},
    "betting": {"stopping": {"rule": "betting"}},
    "manual": {"stopping": {"rule": "betting"}, "reward": BOUNDED, "rounds": "manual"},
    "dose": {"goal": DOSE, "sampling": {"rule": "tracking"}},
    "boin": TRIAL,
    "numeric": {"reward": {"family": "numeric"}},
    "refunds": {"reward": BOUNDED, "window": {"seconds": 3600, "aggregate": "sum"}},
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
}

# Where the answer is not "c". A trial this small may select either safe dose.
ANSWERS = {"dose": "b", "tree": "right", "space": "x=1", "space-proven": "x=1"}


def is_trial(experiment):
    return KINDS[experiment.id].items() >= TRIAL.items()


def enrol(experiment, count):
    """A trial takes as many as it has room for."""
    if is_trial(experiment):
        count = experiment.read()["trial"]["places"]
    body = {"count": count}
    if experiment.id == "covariate":
        body["covariates"] = [number % 2 for number in range(count)]
    return ok(experiment.post("assignments/batch", body))["assignments"] if count else []


def outcome(kind, assignment, chance):
    rate = 0.1 + 0.8 * assignment["point"]["x"] if "space" in kind else RATES[assignment["arm"]]
    body = {"assignment_id": assignment["id"]}
    if kind == "exponential":
        return body | {"reward": chance.expovariate(1 / rate)}
    if kind.endswith("-sd"):
        return body | {"reward": chance.gauss(rate, 0.5)}
    if kind == "guardrail":
        body["metrics"] = {"kept": int(chance.random() < 0.8)}
    if kind == "refunds":
        body["id"] = f"order-{assignment['id']}"
    if kind == "boin12":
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
