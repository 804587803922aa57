"""Makes the two files beside it: experiments that release 1.1.0 stopped or held, or whose totals
are unusual.

Run it by its path, with a checkout of that release and its `service` folder on PYTHONPATH.
"""

import json
import random
import tempfile
from pathlib import Path

from tests.support.servers import Handle, Threaded, ok
from trackstop.cli import main

CLEAR = {"a": (1000, 100), "b": (1000, 300)}
CLOSE = {"a": (1000, 100), "b": (1000, 105)}
RATES = {"a": 0.1, "b": 0.7, "c": 0.2}


def play(experiment, chance, size=30, metrics=None):
    while not experiment.decision()["stop"]:
        rows = [
            {"assignment_id": each["id"], "reward": chance.random() < RATES[each["arm"]]}
            | ({"metrics": metrics(each["arm"])} if metrics else {})
            for each in experiment.ask_many(size)
        ]
        experiment.tell_many(rows)


def stopped(server, chance):
    api = server.api
    ok(api.create(id="confident").put("all", CLEAR))
    ok(api.create(id="budget", max_observations=2000).put("all", CLOSE))
    ok((manual := api.create(id="manual")).put("all", CLOSE))
    ok(manual.post("stop", {"serve": "a"}))
    withdrawn = api.create(id="withdrawn")
    for totals in (CLEAR, CLOSE):
        ok(withdrawn.put("all", totals))
    ok(api.create(id="uneven").put("all", {"a": (1000, 100), "b": (3000, 900)}))
    play(api.create(RATES, id="assigned"), chance)
    play(api.create(RATES, id="method-1", method=1), chance)
    play(api.create(RATES, id="betting", stopping={"rule": "betting"}), chance)
    play(api.create(RATES, id="top", goal={"kind": "top", "count": 2, "epsilon": 0.2}), chance)
    play(
        api.create(RATES, id="control", goal={"kind": "control", "control": "a", "epsilon": 0.3}),
        chance,
    )
    play(
        api.create(
            RATES, id="tree", goal={"kind": "move", "tree": {"l": {"1": "a", "2": "c"}, "r": "b"}}
        ),
        chance,
    )
    guarded = api.create(RATES, id="guarded", metrics=[{"name": "kept", "margin": 0.3}])
    play(guarded, chance, metrics=lambda arm: {"kept": int(arm != "c")})
    play(
        api.create(RATES, id="trial", goal={"kind": "dose", "target": 0.3}, max_observations=12),
        chance,
        3,
    )
    space = {"x": {"low": 0, "high": 1, "step": 0.5}}
    search = api.create((), id="space", space=space, goal={"epsilon": 0.1})
    while not search.decision()["stop"]:
        rows = [
            {
                "assignment_id": each["id"],
                "reward": chance.random() < 0.1 + 0.8 * each["point"]["x"],
            }
            for each in search.ask_many(30)
        ]
        search.tell_many(rows)


def summaries(api, chance):
    paired = api.create(
        id="covariate", reward={"family": "numeric"}, covariate={"low": 0, "high": 1}
    )
    units = {arm: [] for arm in "ab"}
    for key in ("monday", "monday", "tuesday"):
        arms = []
        for arm, pairs in units.items():
            if key == "tuesday":
                pairs.clear()
            for _ in range(200):
                x = chance.randrange(5) / 4
                pairs.append((x, int(chance.random() < 0.1 + 0.6 * x)))
            covariate = {
                "sum": sum(x for x, _ in pairs),
                "sum_squares": sum(x * x for x, _ in pairs),
                "sum_products": sum(x * y for x, y in pairs),
            }
            total = sum(y for _, y in pairs)
            arms.append(
                {
                    "arm": arm,
                    "count": len(pairs),
                    "sum": total,
                    "sum_squares": total,
                    "covariate": covariate,
                }
            )
        ok(api.put(f"{paired.path}/summaries/{key}", json={"arms": arms}))
    rounded = api.create(id="rounded", metrics=[{"name": "kept"}])
    arms = [
        {
            "arm": arm,
            "count": 1_000_003,
            "mean": mean,
            "metrics": {"kept": {"count": 90_001, "mean": 0.5}},
        }
        for arm, mean in (("a", 0.1), ("b", 0.11))
    ]
    ok(api.put(f"{rounded.path}/summaries/all", json={"arms": arms}))


def running(server):
    api = server.api
    jumped = api.create(id="jumped", window={"seconds": 3600})
    server.advance(86_400)
    jumped.ask()
    server.advance(-86_400)
    jumped.ask_many(4)
    by_arm = api.create(id="answered-by-arm")
    by_arm.ask_many(10)
    by_arm.feed(a=[0, 1, 0], b=[1])
    late = api.create(
        id="late",
        window={"seconds": 60},
        metrics=[{"name": "page_load_time", "reward": {"family": "numeric"}}],
    )
    asked = late.ask_many(6)
    server.advance(70)
    body = {"assignment_id": asked[1]["id"], "metrics": {"page_load_time": 7}}
    assert late.post("observations", body).is_error
    late.change(accept=["missed_window", "repeated_events"])


def held(api, chance):
    """Release 1.1.0 kept only a part of what lay behind these warnings."""
    units = [f"u{number}" for number in range(120)]

    def enrol(experiment):
        return ok(experiment.post("assignments/batch", {"units": units}))["assignments"]

    def bought(asked):
        return [
            {"unit": each["unit"], "reward": int(chance.random() < RATES[each["arm"]])}
            for each in asked
        ]

    asked = enrol(switched := api.create(id="units_switched"))
    switched.change(serve="a")
    enrol(switched)
    switched.change(serve=None)
    switched.tell_many(bought(asked))

    amounts = {"family": "bounded", "low": 0, "high": 1, "clip": True}
    asked = enrol(repeated := api.create(id="repeated_events", reward=amounts))
    first = [each for each in asked if each["arm"] == "a"][:10]
    for each in first:
        repeated.tell(each, 0.1, id=f"first-{each['unit']}")
        again = {"unit": each["unit"], "reward": 0.9, "id": f"second-{each['unit']}"}
        assert repeated.post("observations", again).is_error
    repeated.tell_many(bought([each for each in asked if each not in first]))

    enrol(accepted := api.create(id="accepted", accept=["units_switched"], min_seconds=10**6))
    accepted.change(serve="a")
    enrol(accepted)
    accepted.change(serve=None)
    accepted.tell_many([{"unit": unit, "reward": n % 2} for n, unit in enumerate(units)])

    # This one is held because only its conversions are posted.
    enrol(once := api.create(id="repeated_once", reward=amounts))
    once.ask_many(200)
    once.tell_many([{"unit": unit, "reward": 1, "id": unit} for unit in units])
    assert once.post("observations", {"unit": "u0", "reward": 0.9, "id": "second"}).is_error
    assert once.decision()["held"]

    asked = enrol(refused := api.create(id="outcomes_refused", reward=amounts))
    lowered = [each for each in asked if each["arm"] == "b"]
    for each in lowered:
        refused.tell(each, 0.9)
        assert refused.post("observations", {"unit": each["unit"], "reward": 0.1}).is_error
    refused.tell_many([{"unit": e["unit"], "reward": 0.5} for e in asked if e not in lowered])

    in_cents = "arm,reward\n" + "a,90\n" * 20 + "a,0\n" * 180 + "b,20\n" * 80 + "b,0\n" * 120
    ok(api.create(id="mostly_clipped", reward=amounts).post("imports", content=in_cents))

    many = api.create(id="clipped_files", reward=amounts, min_observations=900)
    for _ in range(6):
        rows = {"a,90": (7, 13), "a,0": (85, 95), "b,20": (35, 45), "b,0": (55, 65)}
        lines = (f"{row}\n" * chance.randint(*times) for row, times in rows.items())
        ok(many.post("imports", content="arm,reward\n" + "".join(lines)))

    asked = enrol(other := api.create(id="accepted_another", accept=["late_outcomes"]))
    other.change(serve="a")
    enrol(other)
    other.change(serve=None)
    other.tell_many(bought(asked))


if __name__ == "__main__":
    folder, chance = Path(__file__).parent, random.Random(1)
    with tempfile.TemporaryDirectory() as scratch, Threaded(f"{scratch}/t.db") as server:
        running(server)
        stopped(server, chance)
        summaries(server.api, chance)
        held(server.api, chance)
        listed = ok(server.api.get("/v1/experiments"))["items"]
        read = {each["id"]: ok(server.api.get(f"/v1/experiments/{each['id']}")) for each in listed}
        kept = {
            name: {part: each[part] for part in ("decision", "arms", "serve")}
            for name, each in read.items()
        }
        (folder / "database.sqlite").unlink(missing_ok=True)
        main(["backup", str(folder / "database.sqlite"), "--database", server.database])
        covariates = [row for row in Handle(server.api, "covariate").exported() if row["counted"]]
        frozen = {"clock": server.clock(), "experiments": kept, "covariates": covariates}
        text = json.dumps(frozen, ensure_ascii=False)
        (folder / "experiments.json").write_text(text + "\n")
