"""What an experiment with very many arms costs its own callers and its neighbours."""

import itertools
import multiprocessing
import random
import time
from functools import partial

from benchmarks.service.rig import Caller, Speed, show, timed, trackstop

MANY_ARMS = 5000
REWARDS = 300
TURN = 25
TOP, OF = 300, 630
ASKS_A_SECOND = 50
_chance = random.Random(1)


def wide(new_database, options):
    """A reward at 5,000 arms against one at five, and a neighbour's asks beside heavy work."""
    with trackstop(new_database()) as server:
        port, caller = server.port, Caller(server.port)
        prefixes = {count: with_history(caller, count) for count in (5, MANY_ARMS)}
        compare_rewards(caller, prefixes)
        top = caller.create(arms=OF, goal={"kind": "top", "count": TOP}, delta=1e-6)
        ask = partial(caller.post, caller.create(), "assignments")
        seconds = max(2 * options.seconds, 2)
        show("A neighbour's ask, idle", idle := Speed.of(paced(ask, seconds)))
        heavy_work = {
            f"Beside rewards at {MANY_ARMS:,} arms": partial(rewards, port, prefixes[MANY_ARMS]),
            f"Beside summaries for top {TOP} of {OF}": partial(summaries, port, top),
        }
        for name, work in heavy_work.items():
            speed, slowest, done = beside(work, ask, seconds)
            note = f"p99 × {speed.p99 / idle.p99:.1f}, slowest {slowest:.0f} ms, beside {done:,}"
            show(name, speed, note)


def rate(position, arms):
    """Rates fall from 0.9 to 0.1 across the arms, and the best two tie so that nothing stops.

    With equal rates no stop is near, and a look at the evidence can end early.
    """
    return 0.9 - 0.8 * max(position - 1, 0) / (arms - 2)


def outcome(assignment, arms):
    position = int(assignment["arm"].partition("-")[2])
    return {
        "assignment_id": assignment["id"],
        "reward": int(_chance.random() < rate(position, arms)),
    }


def with_history(caller, arms):
    """An experiment in which each arm has had twenty rewards."""
    prefix = caller.create(arms=arms)
    items = [
        {"arm": f"0-{position}", "reward": int(_chance.random() < rate(position, arms))}
        for _ in range(20)
        for position in range(arms)
    ]
    for start in range(0, len(items), 10_000):
        caller.post(prefix, "observations/batch", {"observations": items[start : start + 10_000]})
    return prefix


def compare_rewards(caller, prefixes):
    """The two take turns, so that they meet the same noise. The ratio is of the mean times."""
    times = {count: [] for count in prefixes}
    for _ in range(REWARDS // TURN):
        for count, prefix in prefixes.items():
            for each in caller.post(prefix, "assignments/batch", {"count": TURN})["assignments"]:
                times[count].append(
                    timed(caller.post, prefix, "observations", outcome(each, count))
                )
    few, many = map(Speed.of, times.values())
    show("A reward at 5 arms", few)
    show(f"A reward at {MANY_ARMS:,} arms", many, f"cost × {few.rate / many.rate:.1f}")


def rewards(port, prefix):
    """Takes one step for each assignment that is asked for and answered."""
    caller = Caller(port)
    while True:
        assignment = caller.post(prefix, "assignments")
        yield caller.post(prefix, "observations", outcome(assignment, MANY_ARMS))


def summaries(port, prefix):
    """Takes one step for each version of a summary, whose totals grow by a tenth of the first."""
    caller, chance = Caller(port), random.Random(1)
    rates = [chance.uniform(0.05, 0.15) for _ in range(OF)]
    for count in itertools.count(1000, 100):
        arms = [
            {"arm": f"0-{arm}", "count": count, "sum": round(count * rate)}
            for arm, rate in enumerate(rates)
        ]
        yield caller.send("PUT", f"/v1/experiments/{prefix}0/summaries/all", {"arms": arms})


def beside(work, ask, seconds):
    """Ask while another process does the work with no pause, and count the work's steps."""
    processes = multiprocessing.get_context("fork")
    finish, done = processes.Event(), processes.Value("i", 0)

    def keep_working():
        for _ in work():
            done.value += 1
            if finish.is_set():
                return

    other = processes.Process(target=keep_working)
    other.start()
    try:
        times = paced(ask, seconds)
    finally:
        finish.set()
        other.join()
    assert other.exitcode == 0
    return Speed.of(times), 1000 * max(times), done.value


def paced(ask, seconds):
    """The times of asks that fall due at a steady rate.

    Each is timed from when it was due. Otherwise a stall would delay one ask only, and would not
    show in the 99th percentile. Those still waiting at the end count with their wait so far.
    """
    started, times = time.perf_counter(), []
    for number in range(seconds * ASKS_A_SECOND):
        due = started + number / ASKS_A_SECOND
        if (early := due - time.perf_counter()) > 0:
            time.sleep(early)
            due = time.perf_counter()
        if time.perf_counter() < started + seconds + 1:
            ask()
        times.append(time.perf_counter() - due)
    return times
