"""Fills a database part of the way with every kind of experiment and record.

`test_releases.py` fails until every column holds something, so a new table or column needs its
lines here.
"""

import random
from contextlib import closing

from tests.promises import site, warehouse
from tests.promises.kinds import KINDS, RATES, STRATA, answer, ask_of, enrol, play
from tests.support.servers import ok, wait_for
from tests.support.stream import HOUR
from tests.support.teams import bearer, team
from tests.support.webhooks import STOPS, settled, subscribe
from trackstop.experiments.schemas.clock import as_datetime

KEPT = {"Idempotency-Key": "kept"}
# One transaction removes fewer rows than this, so a deletion or an archiving is left half done.
MANY_UNITS = 520


def fill(server, receiver):
    """Gives the secrets that a later release needs in order to go on."""
    chance, api = random.Random(1), server.api
    key = ok(api.post("/v1/keys", json={"name": "frozen", "role": "admin"}))["secret"]
    api.headers.update(bearer(key))
    with team(server, "shop", "site") as shopkeeper:
        page = {"name": "page", "role": "site", "prefix": "site"}
        site_key = ok(shopkeeper.post("/v1/keys", json=page))["secret"]
        for name, design in site.DESIGNS.items():
            create(api, name, design)
        shop = site.Shop(server, site_key, chance)
        with closing(shop.api):
            closed = shop.visit(20)
            server.advance(2.5 * HOUR)
            # At the end, only the guardrail's window is open for these.
            shop.visit(20)
            kinds = asked_and_told(server, chance)
            warehouse.count(server, create(api, "warehouse", warehouse.DESIGN), key, 24)
            open_now = shop.visit(10)
            shop.make_a_mess(closed, 2.5 * HOUR + 4000, open_now)
            ok(shopkeeper.post("/v1/exclusions", json={"units": closed[-1:], "reason": "A bot."}))
            secrets = stopped_with_webhooks(server, receiver)
            for name in (*site.DESIGNS, *kinds):
                ok(api.get(f"/v1/experiments/{name}"))
            # Nothing reads these, so they wait in an inbox and for a look.
            shop.visit(6)
            answer(kinds["numeric"], [kinds["numeric"].ask()], chance)
    return {"key": key, "site_key": site_key, "webhook_secrets": secrets}


def create(api, name, design):
    labels = {"id": name, "name": f"Frozen {name}", "description": "Ünïcode"}
    return api.create(delta=1e-3, **labels, **{"arms": RATES} | design)


def asked_and_told(server, chance):
    kinds = {name: create(server.api, name, design) for name, design in KINDS.items()}
    start_trials(kinds)
    asked = {experiment: enrol(experiment, 24, chance) for experiment in kinds.values()}
    failed = {"assignment_id": asked[kinds["space-failed"]].pop()["id"], "failed": True}
    ok(kinds["space-failed"].post("observations", failed))
    play(server, asked, chance)
    for experiment, assignments in asked.items():
        experiment.correct(assignment_id=assignments[0]["id"], reward=int(len(assignments) > 1))
    first = {experiment.id: assignments[0]["id"] for experiment, assignments in asked.items()}
    kinds["guardrail"].correct(assignment_id=first["guardrail"], metrics={"kept": 0})
    kinds["top"].correct(assignment_id=first["top"], void=True)
    kinds["amended"].correct(assignment_id=first["amended"], evaluable=False)
    add_records(server, kinds, chance)
    steer(kinds, chance)
    for experiment in kinds.values():
        ok(experiment.post("assignments", ask_of(experiment, "waiting"), headers=KEPT), 201)
    return kinds


def start_trials(kinds):
    cohort = {"arm": "a", "patients": [{"reward": 0, "response": 1}] * 3, "note": "As planned."}
    ok(kinds["backfill"].post("cohorts", cohort))
    expansion = kinds["expansion"]
    ok(expansion.post("imports", content=b"arm,reward\na,0\na,0\na,0\nb,0\nb,1\nb,0\n"))
    ok(expansion.post("stop", {"selected": "b", "note": "The committee's dose."}))
    stage = {"kind": "expansion", "arms": ["a", "b"], "patients": 12, "strata": STRATA}
    ok(expansion.post("stages", stage | {"toxicity_stop": 0.6, "reason": "Compare two doses."}))


def add_records(server, kinds, chance):
    for name in ("best", "manual"):
        totals = {"a": (30, 2, 2), "b": (30, 17, 17), "c": (30, 22, 22)}
        ok(kinds[name].put("day", totals, round=1))
        ok(kinds[name].post("rounds"))
    kinds["manual"].tell_many([{"arm": "c", "reward": 1}, {"arm": "c", "metrics": {"kept": 1}}])
    ok(
        kinds["numeric"].put(
            "day", {"a": (300, 30, 30), "b": (300, 135, 135), "c": (300, 270, 270)}
        )
    )
    ok(kinds["control"].post("imports", content=b"arm,reward\na,0\nc,1\n"))
    # These rewards are their covariates, so that the next round has a slope.
    asked = enumerate(enrol(kinds["covariate"], 40, chance))
    kinds["covariate"].tell_many([{"assignment_id": a["id"], "reward": n % 2} for n, a in asked])
    ok(kinds["covariate"].post("rounds"))
    now = {"occurred_at": as_datetime(server.clock()).isoformat()}
    asked = kinds["refunds"].ask()
    kinds["refunds"].tell(asked, 1, id="order", **now)
    kinds["refunds"].tell(asked, -0.5, id="refund", **now)
    kinds["guardrail"].tell(asked := kinds["guardrail"].ask(), 1)
    apart = {"assignment_id": asked["id"], "metrics": {"kept": 1}}
    ok(kinds["guardrail"].post("observations", apart))
    answer(
        kinds["backfill"], [ok(kinds["backfill"].post("assignments", {"backfill": True}))], chance
    )


def steer(kinds, chance):
    kinds["crm"].change(max_observations=33, note="amended")
    amendment = {"add_dose": {"name": "added", "after": "a"}, "close_dose": "c", "reason": "Safer."}
    ok(kinds["amended"].post("amendments", amendment))
    answer(kinds["steered"], [kinds["steered"].ask("erased")], chance)
    ok(kinds["steered"].api.post("/v1/erasures", json={"unit": "erased"}))
    kinds["steered"].change(overrides={"tester": "a"}, disabled=["b"])

    answered = kinds["answered"]
    ok(
        answered.put(
            "day",
            {"a": (20, 2), "b": (10, 4), "c": (10, 9)},
            split={"a": 0.5, "b": 0.25, "c": 0.25},
        )
    )
    assert answered.post("observations", {"arm": "a", "reward": 7}).is_error
    answered.change(missing="skip", totals="separate", resent=True, accept=["rounded_means"])
    assert answered.post("observations", {"arm": "a", "reward": 7}).is_error
    kinds["epsilon"].change(window={"seconds": HOUR})

    phased = kinds["phased"]
    phased.ask("early")
    ok(phased.post("phases", {"add_arms": ["added"], "note": "One more."}))
    answer(phased, enrol(phased, 12, chance), chance)


def stopped_with_webhooks(server, receiver):
    """One webhook is gone. The other has two secrets, and is throttled while a message waits."""
    api = server.api
    deleted, archived = (create(api, name, {}) for name in ("deleted", "archived"))
    for experiment in (deleted, archived):
        experiment.ask_many(MANY_UNITS)
    assert api.delete(deleted.path).is_success
    gone, throttled = (subscribe(api, receiver.url, prefix="archived", **STOPS) for _ in range(2))
    receiver.statuses, receiver.extra = [410, 204, 429], {"Retry_After": str(HOUR)}
    for hook, state in ((gone, "failed"), (throttled, "delivered")):
        ok(api.post(f"/v1/webhooks/{hook['id']}/test"), 201)
        settled(api, hook, state=state)
    path = f"/v1/webhooks/{throttled['id']}"
    rotated = ok(api.post(f"{path}/rotate", json={}))
    archived.change(missing="skip", totals="separate")
    ok(archived.put("all", {"a": (300, 30), "b": (300, 135), "c": (300, 270)}))
    ok(archived.post("archive"))
    # The events of one change fall due a microsecond apart.
    server.advance(1)
    wait_for(lambda: ok(api.get(path))["health"]["status"] == "throttled")
    return [throttled["secret"], rotated["secret"]]
