"""Experiments of every kind and in every state, whose reports the tests read."""

from tests.support import spaces
from tests.support.histories import TRIAL
from tests.support.servers import ok

CRASHES = {"name": "crashes", "direction": "minimize", "margin": 0.01}
TREE = {"left": {"1": "l1", "2": "l2"}, "right": {"1": "r1", "2": "r2"}}


def put(experiment, key="week", **arms):
    """Each arm's visitors, its conversions, and then the sum of each metric."""
    names = [each["name"] for each in experiment.read()["design"]["metrics"]]
    rows = [
        {"arm": arm, "count": count, "sum": total}
        | {"metrics": {n: {"count": count, "sum": s} for n, s in zip(names, sums, strict=True)}}
        for arm, (count, total, *sums) in arms.items()
    ]
    ok(experiment.api.put(f"{experiment.path}/summaries/{key}", json={"arms": rows}))
    return experiment


def decided(api, **design):
    experiment = api.create(["blue", "green", "red"], metrics=[CRASHES], **design)
    return put(
        experiment, blue=(20000, 2000, 200), green=(20000, 2300, 200), red=(20000, 1950, 210)
    )


def running(api):
    return put(api.create(["blue", "green"]), blue=(1000, 100), green=(1000, 125))


def held(api):
    return put(api.create(["blue", "green"]), blue=(20000, 2000), green=(15000, 2400))


def vetoed(api):
    experiment = api.create(["blue", "green"], metrics=[CRASHES])
    return put(experiment, blue=(20000, 2000, 200), green=(20000, 2600, 900))


def withdrawn(api):
    experiment = put(api.create(["blue", "green"]), blue=(20000, 2000), green=(20000, 2600))
    return put(experiment, blue=(20000, 2000), green=(20000, 2060))


def stopped(api):
    ok((experiment := running(api)).post("stop", {"serve": "green"}))
    return experiment


def tree(api):
    experiment = api.create(["l1", "l2", "r1", "r2"], goal={"kind": "move", "tree": TREE})
    return put(experiment, l1=(900, 600), l2=(900, 700), r1=(900, 300), r2=(900, 800))


def space(api):
    experiment = spaces.create(api, spaces.LINE | {"layout": {"choices": ["grid", "list"]}})
    rows = spaces.everywhere(repeats=4)
    for number, row in enumerate(rows):
        row["point"] = row["point"] | {"layout": ("grid", "list")[number % 2]}
        row["reward"] *= 1 - number % 2 / 3
    experiment.tell_many(rows)
    return experiment


def trial(api):
    experiment = api.create(["10 mg", "20 mg", "40 mg", "80 mg"], **TRIAL)
    for number in range(10):
        for place, asked in enumerate(experiment.ask_many(3)):
            experiment.tell(asked, int(place == 2 and number > 1))
    return experiment
