"""Kill two replicas at random moments, and check that nothing is lost or counted twice.

Meanwhile callers ask, post, send events and start phases, and windows close every few seconds.
"""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.kills.replicas import Balancer, Replica
from benchmarks.kills.traffic import WINDOW, Asked, Fed
from tests.support.postgres import Postgres, find_binaries
from tests.support.records import differences
from tests.support.servers import wait_for
from trackstop.storage.database import Database
from trackstop.storage.schema import migrate

CALLERS = 4
# Each pair of experiments lives through this many kills, which keeps their phases few.
KILLS_FOR_A_PAIR = 25


def run(database, kills, log):
    """The lines of a summary, and the faults that were found."""
    with closing(Database(database)) as empty:
        migrate(empty)
    replicas = [Replica(database, log) for _ in range(2)]
    with ExitStack() as stack:
        for replica in replicas:
            replica.start()
            stack.callback(replica.kill)
        balancer, experiments = Balancer(replicas), []
        _kill_under_traffic(replicas, balancer, experiments, kills)
        time.sleep(WINDOW["seconds"] + WINDOW["grace_seconds"])
        for experiment in experiments:
            wait_for(lambda each=experiment: not _open_windows(each))
        faults = [fault for experiment in experiments for fault in experiment.faults()]
    sent = {name for each in experiments if isinstance(each, Fed) for name in each.messages}
    with closing(Database(database)) as stored, stored.connect() as connection:
        messages = connection.exec_driver_sql("SELECT id FROM messages").scalars().all()
    if sorted(messages) != sorted(sent):
        faults.append(f"{len(sent):,} messages were acknowledged, and {len(messages):,} are stored")
    entries = map(json.loads, Path(log).read_text().splitlines())
    faults += [f"a replica logged {each}" for each in entries if each["level"] == "error"]
    return _summary(kills, experiments, sent, balancer), faults + differences(database)


def _kill_under_traffic(replicas, balancer, experiments, kills):
    """While a replica starts, the callers finish their steps and begin no others."""
    done, go = threading.Event(), threading.Event()

    def call(place):
        while go.wait() and not done.is_set():
            experiments[-1 - place % 2].step()

    def add_pair():
        number = len(experiments) // 2
        experiments.extend([Asked(balancer, f"asked-{number}"), Fed(balancer, f"fed-{number}")])

    add_pair()
    with ThreadPoolExecutor(CALLERS + 1) as pool, ExitStack() as stack:
        stack.callback(go.set)
        stack.callback(done.set)
        callers = [pool.submit(call, place) for place in range(CALLERS)]
        for number in range(1, kills + 1):
            for replica in replicas:
                replica.wait_until_ready()
            go.set()
            time.sleep(random.uniform(0.02, 0.2))
            victims, phase = random.sample(replicas, 1 + (random.random() < 0.1)), None
            if random.random() < 0.4:
                # A phase starts in a few milliseconds, which a kill would seldom meet unaimed.
                phase = pool.submit(random.choice(experiments[-2:]).start_phase, victims[0])
                time.sleep(random.expovariate(1 / 0.08))
            for victim in victims:
                victim.kill()
            go.clear()
            for victim in victims:
                victim.start()
            for each in (phase, *(caller for caller in callers if caller.done())):
                each and each.result()
            if number % KILLS_FOR_A_PAIR == 0 and number < kills:
                add_pair()
    for caller in callers:
        caller.result()


def _open_windows(experiment):
    return sum(arm["pending"] for status in experiment.statuses() for arm in status["arms"])


def _summary(kills, experiments, messages, balancer):
    units = [unit for each in experiments for unit in each.units.values()]
    amounts, in_time = (sum(len(getattr(u, part)) for u in units) for part in ("sent", "in_time"))
    phases = sum(each.phases_begun - 1 for each in experiments)
    cut_off = ", ".join(f"{count} {route}" for route, count in balancer.cut_off.most_common())
    return [
        f"{kills} kills, over {len(units):,} units, {amounts:,} amounts, "
        f"{len(messages):,} messages and {phases} new phases.",
        f"Requests that a kill cut off: {cut_off}.",
        f"Acknowledged so late that they need not count: {amounts - in_time:,} amounts.",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="(default: 200)")
    kills = parser.parse_args().kills
    with Postgres(find_binaries()) as postgres, tempfile.TemporaryDirectory() as folder:
        summary, faults = run(postgres.url, kills, f"{folder}/log")
    print(*summary, *faults[:20], f"Lost, doubled or different: {len(faults)}.", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
