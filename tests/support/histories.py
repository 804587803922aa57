"""Experiments that between them hold every kind of record, in every state."""

from tests.support.servers import ok, problem
from tests.support.stream import REFUND, REVENUE, Stream

BETTING = {"rule": "betting"}
WINDOW = {"seconds": 3600, "default_reward": 0}
TRIAL = {"goal": {"kind": "dose", "target": 0.3}, "max_observations": 30}
DAY = 86_400


def populate(server):
    """It moves the clock of this `Threaded` server forward by a few days."""
    for build in (_plain, _spread, _windowed, _betting, _rounds, _trial, _stopped, _shop, _space):
        build(server)
    _fed(server)
    # The last key that was given out then belongs to no experiment.
    server.api.delete(server.api.create().path).raise_for_status()


def upload(experiment, text, **options):
    query = {"arm_column": "arm", "reward_column": "reward"}
    path, content = f"{experiment.path}/imports", f"arm,reward\n{text}"
    return experiment.api.post(path, params=query, content=content, **options)


def _plain(server):
    experiment = server.api.create(["a", "b", "é/\"'"], id="plain", name="Ünïcode 🙂")
    late, _ = experiment.ask_many(2)
    server.advance(DAY + 1)
    experiment.tell(late, 1)
    answered, moved, voided, rewritten, *_ = experiment.ask_many(9)
    experiment.tell(answered, 1, id="order-1")
    experiment.correct(assignment_id=moved["id"], arm="a" if moved["arm"] == "b" else "b")
    experiment.tell(moved, 1)
    experiment.correct(assignment_id=voided["id"], void=True)
    experiment.tell(rewritten, 0)
    experiment.correct(assignment_id=rewritten["id"], void=True)
    experiment.correct(assignment_id=rewritten["id"], reward=1, arm="a")
    experiment.feed(a=[0, 1], b=[1])
    for totals in ({"a": (10, 4), "b": (12, 5)}, {"a": (8, 3)}):
        ok(experiment.put("monday", totals))
    for text in ("a,1\nb,0\n", "a,1\nb,0\n", "b,1\n"):
        experiment.correct(observation_id=ok(upload(experiment, text), 201)["id"], void=True)
    ok(upload(experiment, "a,1\nb,0\n"), 201)
    ok(experiment.post("assignments", {"unit": "ann"}, headers={"Idempotency-Key": "once"}))


def _spread(server):
    experiment = server.api.create(id="spread", reward={"family": "gaussian"})
    experiment.feed(a=[0.1, 0.2, -3.5, 1e9 + 0.25], b=[1 / 3, 2.5e-7, 1e-300])
    for count in (7, 3):
        arms = [{"arm": "a", "count": count, "mean": 0.3, "variance": 1.7}]
        ok(server.api.put(f"{experiment.path}/summaries/all", json={"arms": arms}))


def _windowed(server):
    for name, design in (("windowed-betting", {"stopping": BETTING}), ("windowed", {})):
        experiment = server.api.create(id=name, window=WINDOW, **design)
        converted, silent, voided, forgotten = experiment.ask_many(4)
        experiment.tell(converted, 1)
        experiment.correct(assignment_id=voided["id"], void=True)
        server.advance(2 * WINDOW["seconds"])
        experiment.correct(assignment_id=silent["id"], reward=1)
        too_late = {"assignment_id": forgotten["id"], "reward": 1}
        problem(experiment.post("observations", too_late), 409, "window_closed")
        experiment.tell(experiment.ask_many(2)[0], 1)


def _betting(server):
    experiment = server.api.create(id="betting", stopping=BETTING, rounds="manual")
    asked = experiment.ask_many(3)
    ok(experiment.post("rounds"))
    asked += experiment.ask_many(5)
    for position in (0, 2, 3, 5, 7):
        experiment.tell(asked[position], position % 2)
    experiment.correct(assignment_id=asked[1]["id"], void=True)
    experiment.correct(assignment_id=asked[2]["id"], reward=1)


def _rounds(server):
    experiment = server.api.create(id="rounds", stopping=BETTING, rounds="manual")
    ok(experiment.put("first", {"a": (50, 9), "b": (50, 11)}, round=1))
    ok(experiment.post("rounds"))
    for number in (1, 2):
        ok(experiment.put("moved", {"a": (20, 4), "b": (21, 5)}, round=number))


def _trial(server):
    experiment = server.api.create("123", id="trial", **TRIAL)
    mistaken = ok(upload(experiment, "1,0\n1,1\n1,0\n"), 201)
    experiment.correct(observation_id=mistaken["id"], void=True)
    experiment.feed(**{"1": [0, 0, 0]})
    treated, moved, _ = experiment.ask_many(3)
    experiment.tell(treated, 1)
    experiment.correct(assignment_id=moved["id"], arm="1")
    backfill = {"arm": "1", "patients": [{"unit": "P7", "reward": 0}], "backfill": True}
    ok(experiment.post("cohorts", backfill))


def _space(server):
    space = {"x": {"low": 0, "high": 1}, "layout": {"choices": ["grid", 'é, "list"']}}
    experiment = server.api.create((), id="space", space=space, max_observations=9)
    answered, moved, _ = experiment.ask_many(3)
    experiment.tell(answered, 1)
    experiment.correct(assignment_id=moved["id"], point={"x": 0.25, "layout": "grid"}, reward=0)


def _stopped(server):
    experiment = server.api.create(id="stopped")
    late = experiment.ask()
    assert experiment.feed(a=[0] * 40, b=[1] * 40)["confident"]
    experiment.tell(late, 1)


def _shop(server):
    experiment = server.api.create(
        id="shop",
        reward={"family": "bounded", "low": 0, "high": 90},
        stopping=BETTING,
        window={"seconds": 60, "aggregate": "sum"},
        metrics=[{"name": "wait", "reward": {"family": "numeric"}, "default_reward": None}],
        covariate={"low": 0, "high": 9},
    )
    body = {"units": [*"uvw"], "covariates": [1.5, None, 12]}
    ok(experiment.post("assignments/batch", body))
    events = [{"reward": 70, "metrics": {"wait": 2}}, {"reward": -5.5}, {"metrics": {"wait": 1}}]
    experiment.tell_many(
        [
            each | {"unit": unit, "id": f"{unit}{n}"}
            for unit in "uw"
            for n, each in enumerate(events)
        ]
    )
    server.advance(70)


def _fed(server):
    stream = Stream(server)
    refund = {"name": "refund", "reward": {"event": REFUND}, "window": {"seconds": 600}}
    experiment = stream.create(
        id="fed",
        reward=REVENUE,
        window={"seconds": 60, "grace_seconds": 0},
        metrics=[refund],
        layer={"id": "all", "from": 0, "to": 1},
        segments=["device"],
    )
    stream.send(stream.event("ann", ago=DAY, revenue=3))
    stream.expose(experiment, "ann", "bob", "bot", device="phone")
    stream.send(stream.login("bob", "bob@"), stream.event("ann", revenue=9.5), "not a message")
    ok(server.api.post("/v1/exclusions", json={"units": ["bot"], "reason": "It is one."}))
    server.advance(70)
    stream.send(stream.event(None, ago=30, user="bob@", revenue=4), stream.event("ann", REFUND))
    experiment.decision()
