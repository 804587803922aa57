"""The service's speed, as ratios within one run. Needs Linux, wrk and PostgreSQL."""

import argparse
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from benchmarks.service.designs import GUARDRAILS, varied
from benchmarks.service.events import events, stream_history
from benchmarks.service.isolation import isolation, replicas
from benchmarks.service.profile import writer_profiles
from benchmarks.service.rig import (
    Caller,
    Speed,
    compare,
    cycle,
    empty_route,
    load,
    resident_megabytes,
    reward,
    show,
    timed,
    trackstop,
)
from benchmarks.service.wide import wide
from tests.support.databases import KINDS, scratch_postgresql
from tests.support.postgres import Postgres, find_binaries

BATCH = 10_000
CYCLES = 500
TURN = 25
WINDOW = 45


def batch(caller, prefix, size):
    """A body that answers `size` new assignments."""
    asked = caller.post(prefix, "assignments/batch", {"count": size})["assignments"]
    items = [{"assignment_id": each["id"], "reward": reward()} for each in asked]
    return json.dumps({"observations": items}).encode()


def batch_by_arm(caller, prefix, size):
    items = [{"arm": f"0-{number % 5}", "reward": reward()} for number in range(size)]
    return json.dumps({"observations": items}).encode()


def fill(caller, prefix, observations):
    for _ in range(0, observations, BATCH):
        caller.post(prefix, "observations/batch", batch(caller, prefix, min(observations, BATCH)))


def ask_and_observe(server, seconds, mode="loop", experiments=1, **design):
    caller = Caller(server.port)
    prefix = caller.create(experiments, **design)
    speed = load(server.port, seconds, mode, prefix, experiments)
    decisions = [
        caller.send("GET", f"/v1/experiments/{prefix}{number}/decision")
        for number in range(experiments)
    ]
    assert not any(each["stop"] for each in decisions)
    assert sum(each["observations"] for each in decisions) > 0.4 * speed.rate * seconds
    return speed


def batches(body, server, seconds):
    prefix = (caller := Caller(server.port)).create()
    bodies = [body(caller, prefix, BATCH) for _ in range(5)]
    times = [timed(caller.post, prefix, "observations/batch", each) for each in bodies]
    return Speed.of(times, BATCH)


def polls(server, seconds):
    return load(server.port, seconds, "poll", Caller(server.port).create())


def loops(new_database, options):
    """Ask and observe, on one experiment and on a hundred with different designs."""
    hundred = partial(ask_and_observe, mode="varied", experiments=100, vary=varied)
    figures = {
        "Ask and observe, one experiment": ask_and_observe,
        "Ask and observe, 100 different experiments": hundred,
    }
    against_the_empty_route(figures, new_database, options)


def throughput(new_database, options):
    guarded = partial(ask_and_observe, mode="guarded", metrics=GUARDRAILS)
    figures = {
        "Ask and observe, three guardrails": guarded,
        "Unchanged decision": polls,
        "Observations in batches, by arm": partial(batches, batch_by_arm),
        "Observations in batches, by assignment": partial(batches, batch),
    }
    against_the_empty_route(figures, new_database, options)


def against_the_empty_route(figures, new_database, options):
    """Each figure is taken between two of the empty route, because a shared machine's speed
    drifts. Of the repeats, the one with the median ratio is shown."""
    with trackstop(new_database()) as server, empty_route() as port:
        empties = [load(port, 1, "empty")]
        for name, measure in figures.items():
            pairs = []
            for _ in range(options.repeats):
                speed = measure(server, options.seconds)
                empties.append(load(port, 1, "empty"))
                pairs.append((speed, (empties[-2].rate + empties[-1].rate) / 2))
            ratios = sorted((speed.rate / empty, speed) for speed, empty in pairs)
            ratio, speed = ratios[len(ratios) // 2]
            show(name, speed, f"{ratio:.2f} ({ratios[0][0]:.2f} to {ratios[-1][0]:.2f})")
        show("Empty FastAPI route", sorted(empties)[len(empties) // 2])


def sequential(new_database, options):
    """The contestants take turns of a few dozen cycles, so that all meet the same noise."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    url = new_database().replace("postgresql://", "postgresql+psycopg://")

    def trial(study):
        asked = study.ask()
        asked.suggest_categorical("arm", list("abcde"))
        study.tell(asked, reward())

    with trackstop(new_database()) as server:
        caller = Caller(server.port)
        actions = {"Sequential cycles over HTTP": partial(cycle, caller, caller.create())}
        for sampler in (optuna.samplers.TPESampler, optuna.samplers.RandomSampler):
            study = optuna.create_study(storage=url, direction="maximize", sampler=sampler(seed=1))
            actions[f"Optuna cycles, {sampler.__name__}"] = partial(trial, study)
        times = {name: [] for name in actions}
        for _ in range(CYCLES // TURN):
            for name, action in actions.items():
                times[name] += [timed(action) for _ in range(TURN)]
    speeds = {name: Speed.of(each) for name, each in times.items()}
    ours = next(iter(speeds.values()))
    for name, speed in speeds.items():
        show(name, speed, f"{ours.rate / speed.rate:.2f}")


def profile(new_database, options):
    """Where the writer's time goes in one cycle, and in one batch by assignment."""
    for name, (milliseconds, shares) in writer_profiles(new_database(), CYCLES, BATCH).items():
        parts = ", ".join(f"{part} {share:.0%}" for part, share in shares.items())
        print(f"{name}: {milliseconds:.1f} ms in the writer; {parts}", flush=True)


def history(new_database, options):
    """Two servers take turns, so that both meet the same noise."""
    with trackstop(new_database()) as small, trackstop(new_database()) as large:
        sides = []
        for server, size in ((small, 1000), (large, 1_000_000)):
            prefix = (caller := Caller(server.port)).create()
            fill(caller, prefix, size)
            # A restart leaves the memory that serving needs, without what the bulk load took.
            server.kill()
            server.start()
            sides.append((size, server, prefix, []))
        callers = [Caller(server.port) for _, server, _, _ in sides]
        for _ in range(CYCLES):
            for caller, (_, _, prefix, times) in zip(callers, sides, strict=True):
                times.append(timed(cycle, caller, prefix))
        for size, server, _, times in sides:
            memory = resident_megabytes(server.process)
            compare(f"Cycles at {size:,} ({memory:.0f} MB)", Speed.of(times), Speed.of(sides[0][3]))


def arms(new_database, options):
    with trackstop(new_database()) as server:
        caller = Caller(server.port)
        sides = {count: (caller.create(arms=count), []) for count in (5, 1000)}
        for prefix, _ in sides.values():
            fill(caller, prefix, 50_000)
        for _ in range(CYCLES):
            for prefix, times in sides.values():
                times.append(timed(caller.post, prefix, "assignments"))
        for count, (_, times) in sides.items():
            compare(f"Asks at {count:,} arms", Speed.of(times), Speed.of(sides[5][1]))


def meanwhile(new_database, options):
    """Asks during a simulation, and while a million windows close after downtime."""
    with trackstop(new_database()) as server, ThreadPoolExecutor(1) as pool:
        prefix = (caller := Caller(server.port)).create()

        def asks_until(done):
            times = []
            while not done():
                times += [timed(caller.post, prefix, "assignments") for _ in range(10)]
            return Speed.of(times)

        idle = Speed.of([timed(caller.post, prefix, "assignments") for _ in range(CYCLES)])
        show("Asks, idle", idle)
        rules = {
            "sampling": {"rule": "racing"},
            "stopping": {"rule": "intervals", "threshold": "heuristic"},
        }
        study = {"design": {"arms": list("abcd"), "delta": 0.1} | rules, "runs": 3000}
        body = study | {"means": [0.5, 0.45, 0.43, 0.4]}
        simulation = pool.submit(Caller(server.port).send, "POST", "/v1/simulations", body)
        compare("Asks during a simulation", asks_until(simulation.done), idle)
        assert simulation.result()["runs"] == 3000

        window = {"seconds": WINDOW, "grace_seconds": 0}
        caller.send("POST", "/v1/experiments", {"id": "due0", "arms": ["a", "b"], "window": window})
        for _ in range(1_000_000 // BATCH):
            caller.post("due", "assignments/batch", {"count": BATCH})

        def pending():
            return caller.send("GET", "/v1/experiments/due0/decision")["pending"]

        due = pending()
        server.kill()
        time.sleep(WINDOW)
        server.start()
        caller, started = Caller(server.port), time.perf_counter()
        speed = asks_until(lambda: not pending())
        compare(
            f"Asks as {due:,} windows close ({time.perf_counter() - started:.0f} s)", speed, idle
        )


def main():
    usual = (loops, throughput, wide, isolation, replicas, profile)
    slow = (events, stream_history, sequential, history, arms, meanwhile)
    parts = {part.__name__: part for part in usual + slow}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts)[: len(usual)])
    parser.add_argument("--databases", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--seconds", type=int, default=4, help="the length of each load")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--events", type=int, default=10**7, help="the long history of events")
    options = parser.parse_args()
    for kind in options.databases:
        with ExitStack() as stack:
            postgres = kind == "postgresql" and stack.enter_context(Postgres(find_binaries()))

            def new_database(postgres=postgres, stack=stack):
                if postgres:
                    return stack.enter_context(scratch_postgresql(postgres.url))
                return f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/bench.db"

            print(f"\n{kind:<44}{'a second':>10}{'p50 ms':>9}{'p99 ms':>9}  ratio")
            for name in options.parts:
                parts[name](new_database, options)


main()
