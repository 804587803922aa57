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


def crowded(api):
    """As much as a comparison's report can be given to show, with the longest names."""
    names = [f"{'A headline that goes on and on ' * 8}{number}" for number in range(20)]
    metrics = [CRASHES | {"name": f"{'guardrail ' * 20}{n}", "margin": 0.05} for n in range(20)]
    attributes = [f"{'attribute ' * 6}{number}" for number in range(5)]
    labels = {"name": "A long name " * 21, "description": "Many more words. " * 500}
    experiment = api.create(names, metrics=metrics, segments=attributes, **labels)
    for redraw in (True, False, False, False):
        ok(experiment.post("phases", {"redraw": redraw}))
    experiment.ask("undefined")

    def totals(rate):
        values = {f"{'value ' * 15}{n}": {"count": 2000, "sum": rate * 20} for n in range(10)}
        crashes = {each["name"]: {"count": 20000, "sum": 200} for each in metrics}
        more = {"segments": dict.fromkeys(attributes, values), "metrics": crashes}
        return {"count": 20000, "sum": rate * 200} | more

    rows = [{"arm": name} | totals(10 + 4 * (name is names[5])) for name in names]
    ok(api.put(f"{experiment.path}/summaries/week", json={"arms": rows}))
    return experiment


def by_device(api):
    """The new arm helps on phones, and does nothing on desktops."""
    experiment = api.create(["blue", "green"], segments=["device"], name="The checkout button")
    rows = [
        {"arm": arm, "count": 40000, "sum": phone + 2400}
        | {"segments": {"device": {k: {"count": 20000, "sum": v} for k, v in sums.items()}}}
        for arm, phone in (("blue", 1600), ("green", 2400))
        for sums in [{"phone": phone, "desktop": 2400}]
    ]
    ok(api.put(f"{experiment.path}/summaries/week", json={"arms": rows}))
    return experiment


def later_phase(api):
    experiment = api.create(
        ["blue", "green", "red"], segments=["device"], window={"seconds": 86400}, min_seconds=0
    )
    ok(experiment.post("phases", {"design": {"arms": ["blue", "green", "teal"]}}))
    rows = [
        {
            "arm": arm,
            "count": 4000,
            "sum": 200 + phone,
            "segments": {"device": {"phone": {"count": 2000, "sum": phone}}},
        }
        for arm, phone in (("blue", 160), ("green", 200), ("teal", 215))
    ]
    ok(api.put(f"{experiment.path}/summaries/week", json={"arms": rows}))
    return experiment
