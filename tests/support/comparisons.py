"""The ways in which a shop talks to a comparison, and what tests read of its decision."""

import hashlib
from itertools import count

import numpy as np
import pytest

from tests.support.servers import Api, ok
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.kinds.comparison.table import table_for_look

BETTING = {"stopping": {"rule": "betting"}}
NUMERIC, GAUSSIAN = {"family": "numeric"}, {"family": "gaussian"}
MONEY = {"family": "bounded", "low": 0, "high": 100}
REFUND = {"name": "refund", "direction": "minimize", "margin": 0.03}
WINDOW = {"seconds": 60}
DAY = 86_400


@pytest.fixture(autouse=True)
def fixed_ids(request, monkeypatch):
    """An experiment's id salts its draws, so a test that imports this gets the same every time."""
    create, numbers, test = Api.create, count(), request.node.name.replace("postgresql", "sqlite")

    def create_with_id(api, *arms, **design):
        digest = hashlib.blake2b(f"{test}:{next(numbers)}".encode(), digest_size=5).hexdigest()
        return create(api, *arms, **{"id": f"t{digest}"} | design)

    monkeypatch.setattr(Api, "create", create_with_id)


def decide(experiment, key, totals, **body):
    """Put a summary from {arm: (count, sum[, sum_squares])}, and give the decision."""
    return ok(experiment.put(key, totals, **body))["decision"]


def put_arms(experiment, key, arms, **body):
    path = f"{experiment.path}/summaries/{key}"
    return ok(experiment.api.put(path, json={"arms": arms} | body))["decision"]


def put_rewards(experiment, key, rewards, **body):
    """From {arm: array of rewards}."""
    totals = {arm: (len(x), float(x.sum()), float(x @ x)) for arm, x in rewards.items()}
    return decide(experiment, key, totals, **body)


def put_means(experiment, key, means, **body):
    """From {arm: (count, mean[, variance])}."""
    fields = ("arm", "count", "mean", "variance")
    arms = [dict(zip(fields, (arm, *row), strict=False)) for arm, row in means.items()]
    return put_arms(experiment, key, arms, **body)


def put_refunds(experiment, key, totals, **body):
    """From {arm: (count, conversions, refunds)}."""
    arms = [
        {"arm": arm, "count": size, "sum": total, "metrics": {"refund": {"sum": refunds}}}
        for arm, (size, total, refunds) in totals.items()
    ]
    return put_arms(experiment, key, arms, **body)


def upload(experiment, text, **options):
    return ok(experiment.api.post(f"{experiment.path}/imports", content=text, params=options), 201)


def enrol(experiment, size, arms="ab"):
    """The ids of so many new assignments, arm by arm."""
    asked = experiment.ask_many(size)
    return [[each["id"] for each in asked if each["arm"] == arm] for arm in arms]


def post(experiment, ids, **values):
    """Whatever is refused is skipped, as by a sender who does not read the answer."""
    rows = [{"assignment_id": each} | values for each in ids]
    ok(experiment.post("observations/batch", {"observations": rows, "on_error": "skip"}))


def convert(experiment, ids, rate):
    """Answer these assignments, with this share of ones spread evenly among them."""
    rewards = np.diff(np.floor(np.arange(len(ids) + 1) * rate)).tolist()
    both = zip(ids, rewards, strict=True)
    experiment.tell_many([{"assignment_id": each, "reward": reward} for each, reward in both])


def serve(experiment, outcome, steps, size, by="assignment_id"):
    """Ask in batches, and post each outcome when it is due, until the stop or the last step.

    `outcome(arm, step)` gives a reward and its delay in steps, or None for one that is never
    posted. It gives the decision after each step.
    """
    due, decisions = {}, []
    for step in range(steps):
        for asked in experiment.ask_many(size):
            if asked["id"] and (found := outcome(asked["arm"], step)):
                name = asked["id"] if by == "assignment_id" else asked["arm"]
                due.setdefault(step + found[1], []).append({by: name, "reward": found[0]})
        experiment.tell_many(due.pop(step, []))
        decisions.append(experiment.decision())
        if decisions[-1]["stop"]:
            break
    return decisions


def coins(rates, seed=0):
    """An `outcome` for `serve`: conversions at these rates, posted at once."""
    random = np.random.default_rng(seed)
    return lambda arm, _: (int(random.random() < rates[arm]), 0)


def revenue(random, visitors, rate, basket):
    return (random.random(visitors) < rate) * np.float64(basket)


def codes(decision):
    return [each["code"] for each in decision["warnings"] if each["code"] != "leaders_tied"]


def label(decision):
    return decision["confident"], decision["held"], decision["guarantee"], codes(decision)


def winner(decision):
    """The recommendation and its guarantee, or None unless the stop is confident."""
    return (decision["recommendation"], decision["guarantee"]) if decision["confident"] else None


def assert_held(experiment, code):
    decision = experiment.decision()
    assert (decision["stop"], decision["held"], decision["guarantee"]) == (False, True, "none")
    assert code in codes(decision)


def assumes(decision, words):
    return any(words in sentence for sentence in decision["assumes"])


def fixes(experiment, code):
    """The `PATCH` bodies that a warning offers."""
    (warning,) = (each for each in experiment.decision()["warnings"] if each["code"] == code)
    return [each["patch"] for each in warning["fixes"]]


def answer(experiment, code, field):
    """Send the one fix of this warning that sets this field, and give the decision."""
    (patch,) = (each for each in fixes(experiment, code) if field in each)
    return experiment.change(**patch)["decision"]


def of_metric(experiment, metric, field):
    return [each[metric][field] for each in experiment.column("metrics")]


def reloaded(server, experiment):
    """The experiment's design text and its table, read afresh from the database."""

    def read(store):
        loaded = Experiment.load(store, store.queries.heads([experiment.id])[experiment.id].key)
        return loaded.design_text, table_for_look(loaded.ledger)

    return server.run(server.service.read(read))
