"""The ways in which a simulated shop talks to the service."""

import numpy as np

from tests.support.servers import ok

BETTING = {"stopping": {"rule": "betting"}}


def put(experiment, key, rewards, **body):
    """Totals of {arm: array of rewards}; gives the decision."""
    totals = {arm: (len(x), float(x.sum()), float(x @ x)) for arm, x in rewards.items()}
    return ok(experiment.put(key, totals, **body))["decision"]


def put_conversions(experiment, key, random, traffic, **body):
    """From {arm: (visitors, rate)}."""
    totals = {arm: (n, int(random.binomial(n, rate))) for arm, (n, rate) in traffic.items()}
    return ok(experiment.put(key, totals, **body))["decision"]


def put_means(experiment, key, means, **body):
    """From {arm: (count, mean[, variance])}."""
    fields = ("arm", "count", "mean", "variance")
    arms = [dict(zip(fields, (arm, *row), strict=False)) for arm, row in means.items()]
    path = f"{experiment.path}/summaries/{key}"
    return ok(experiment.api.put(path, json={"arms": arms} | body))["decision"]


def serve(experiment, outcome, steps, size, by="assignment_id"):
    """Ask in batches, and post each outcome when it is due, until the stop or the last step.

    `outcome(arm, step)` gives a reward and its delay in steps, or None for one that is never
    posted. Yields the decision after each step.
    """
    due = {}
    for step in range(steps):
        for asked in experiment.ask_many(size):
            if asked["id"] and (found := outcome(asked["arm"], step)):
                name = asked["id"] if by == "assignment_id" else asked["arm"]
                due.setdefault(step + found[1], []).append({by: name, "reward": found[0]})
        yield (decision := experiment.tell_many(due.pop(step, []))["decision"])
        if decision["stop"]:
            return


def last(decisions):
    """The decision at the stop, or at the end."""
    for decision in decisions:
        if decision["stop"]:
            break
    return decision


def revenue(random, visitors, rate, basket):
    return (random.random(visitors) < rate) * np.float64(basket)
