"""A small space, and the loop that searches it."""

import numpy as np

from tests.support.servers import ok
from trackstop.storage.database import Database
from trackstop.verify.compare import verify

LINE = {"x": {"low": 0, "high": 10, "step": 0.5}}
PROVEN = {"length_scale": 0.3, "amplitude": 1, "norm_bound": 2}
MIXED = {
    "price": {"low": 5, "high": 50, "step": 0.5},
    "rate": {"low": 1e-4, "high": 1, "log": True},
    "layout": {"choices": ["grid", "list"]},
}


def hill(point):
    """Within 0.1 of its top from x = 6.5 to 7.5."""
    return float(np.exp(-(((point["x"] - 7) / 2.5) ** 2)))


def create(api, space=LINE, **design):
    usual = {"reward": {"family": "gaussian", "sd": 0.1}, "goal": {"epsilon": 0.1}}
    return api.create(arms=(), space=space, **usual | design)


def search(experiment, function=hill, sd=0.1, batch=8, rounds=40):
    """Ask and tell in batches until the stop. Gives the last decision."""
    random = np.random.default_rng(0)
    for _ in range(rounds):
        asked = experiment.ask_many(batch)
        rewards = [
            {"assignment_id": each["id"], "reward": function(each["point"]) + sd * random.normal()}
            for each in asked
        ]
        if (decision := experiment.tell_many(rewards)["decision"])["stop"]:
            break
    return decision


def everywhere(function=hill, repeats=3, sd=0.1, seed=0):
    """Observations by point, all over `LINE`."""
    random = np.random.default_rng(seed)
    points = [{"x": step / 2} for step in range(21)] * repeats
    return [{"point": each, "reward": function(each) + sd * random.normal()} for each in points]


def upload(experiment, text, **options):
    return experiment.api.post(f"{experiment.path}/imports", params=options, content=text)


def codes(decision):
    return [warning["code"] for warning in decision["warnings"]]


def answer(experiment, code, field):
    """Send the fix of this warning that sets this field. Gives the decision."""
    [warning] = [each for each in experiment.decision()["warnings"] if each["code"] == code]
    [patch] = [fix["patch"] for fix in warning["fixes"] if field in fix["patch"]]
    return ok(experiment.api.patch(experiment.path, json=patch))["decision"]


def differences(server, experiment):
    database = Database(server.database)
    try:
        [found] = [each for each in verify(database) if each.experiment_id == experiment.id]
    finally:
        database.close()
    return found.differences
