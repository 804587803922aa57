"""What a large import or export costs: the server's peak memory, and the delay of other asks.

It starts its own servers on SQLite, and reads their memory from /proc, so it needs Linux.
"""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measure import table
from tests.support.servers import Process
from trackstop.client import Client, Experiment

# Asks are spaced out, so that they measure the server and do not saturate it.
PAUSE_SECONDS = 0.01
IDLE_SECONDS = 2


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    idle: list[float]
    busy: list[float]


def peak_megabytes(pid: int) -> float:
    """The high-water marks of a process and of the descendants that it has now."""
    parents, peaks = {}, {}
    for status in (each / "status" for each in Path("/proc").glob("[0-9]*")):
        with suppress(OSError):
            fields = dict(line.split(":", 1) for line in status.read_text().splitlines())
            parents[int(fields["Pid"])] = int(fields["PPid"])
            peaks[int(fields["Pid"])] = int(fields.get("VmHWM", "0").split()[0])
    family = (
        each for each, parent in parents.items() if pid in (each, parent, parents.get(parent))
    )
    return sum(peaks[each] for each in family) / 1024


def measure(server: Process, client: Client, work: Callable[[], object]) -> Cost:
    """Idle asks come before and after, so that a change in the machine's load shows in both."""
    other, peak = client.create(["a", "b"]), 0.0

    def asks(job: Callable[[], object]) -> list[float]:
        nonlocal peak
        latencies = []
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(job)
            while not running.done():
                started = time.perf_counter()
                other.assign()
                latencies.append(1000 * (time.perf_counter() - started))
                if len(latencies) % 5 == 0:
                    peak = max(peak, peak_megabytes(server.process.pid))
                time.sleep(PAUSE_SECONDS)
            running.result()
        return latencies

    idle = asks(partial(time.sleep, IDLE_SECONDS))
    started = time.perf_counter()
    busy = asks(work)
    seconds = time.perf_counter() - started
    idle += asks(partial(time.sleep, IDLE_SECONDS))
    return Cost(seconds, peak, idle, busy)


@contextmanager
def serving(database: Path, env: dict | None = None) -> Iterator[tuple[Process, Client]]:
    """A fresh process, since a high-water mark never falls."""
    with (
        Process(str(database), "--log-level", "warning", env=env) as server,
        Client(server.url) as client,
    ):
        yield server, client


def revenue(client: Client) -> Experiment:
    return client.create(["a", "b"], reward={"family": "gaussian"})


def importing(folder: Path, rows: int) -> Cost:
    """Rewards that seldom repeat, so that no cache spares the reader any work."""
    chance, path = random.Random(0), folder / "rows.csv"
    with path.open("w") as file:
        file.write("user,arm,reward\n")
        file.writelines(f"u{n},{'ab'[n % 2]},{chance.gauss(50, 9):.4f}\n" for n in range(rows))
    with serving(folder / "imports.db") as (server, client):
        experiment = revenue(client)
        cost = measure(server, client, partial(experiment.import_file, path))
        assert sum(arm.observations for arm in experiment.status().arms) == rows
    return cost


def exporting(folder: Path, rows: int) -> Cost:
    with serving(folder / "exports.db") as (_, client):
        experiment = revenue(client)
        for done in range(0, rows, 10_000):
            experiment.observe_batch([{"arm": "a", "reward": 1.5}] * min(rows - done, 10_000))
    with serving(folder / "exports.db") as (server, client):
        export = partial(client.experiment(experiment.id).export, folder / "export.csv")
        return measure(server, client, export)


def cpu_seconds(pid: int) -> float:
    """Of a process and of its children that have ended."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def reading(
    database: Path, file: Path, family: str, source: Path | None, **options: str
) -> tuple[float, float]:
    """An import's processor seconds, which other load disturbs least, and peak megabytes."""
    env, peak = source and {"PYTHONPATH": str(source)}, 0.0
    with serving(database, env=env) as (server, client), ThreadPoolExecutor(1) as pool:
        experiment, pid = client.create(["a", "b"], reward={"family": family}), server.process.pid
        before = cpu_seconds(pid)
        running = pool.submit(experiment.import_file, file, **options)
        while not running.done():
            peak = max(peak, peak_megabytes(pid))
            time.sleep(2 * PAUSE_SECONDS)
        running.result()
        return cpu_seconds(pid) - before, peak


def against_release(folder: Path, rows: int, source: Path) -> Iterator[list[str]]:
    """Files with a `unit` column, read by this code and by another release's."""
    chance, file = random.Random(0), folder / "units.csv"
    draws = {
        "bernoulli": lambda: int(chance.random() < 0.1),
        "gaussian": lambda: f"{chance.gauss(50, 9):.4f}",
    }
    for family, draw in draws.items():
        with file.open("w") as text:
            text.write("unit,arm,reward\n")
            text.writelines(f"u{n},{'ab'[n % 2]},{draw()}\n" for n in range(rows))
        base = reading(folder / "other.db", file, family, source)
        for name, options in (("checked for repeats", {}), ("`repeats=max`", {"repeats": "max"})):
            cost = reading(folder / "this.db", file, family, None, **options)
            yield [f"{family.title()}, {name}", *map(against, cost, base)]


def against(value: float, base: float) -> str:
    return f"{value:.1f} / {base:.1f} = {value / base:.2f}"


def row(name: str, small: Cost, large: Cost) -> list[str]:
    delays = [against(*(np.percentile(x, p) for x in (large.busy, large.idle))) for p in (50, 99)]
    return [name, f"{large.seconds:.1f}", against(large.megabytes, small.megabytes), *delays]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="(default: a million)")
    parser.add_argument(
        "--against", type=Path, metavar="SERVICE", help="compare with another release's service/"
    )
    options = parser.parse_args()
    if options.against:
        with tempfile.TemporaryDirectory() as folder:
            found = against_release(Path(folder), options.rows, options.against.resolve())
            table([f"{options.rows:,} rows", "Processor seconds", "Peak MB"], found)
        return
    sizes = options.rows // 10, options.rows

    def rows(folder: Path) -> Iterator[list[str]]:
        yield row("Import", *(importing(folder, size) for size in sizes))
        yield row("Export", *(exporting(folder, size) for size in sizes))

    header = [f"{options.rows:,} rows", "Seconds", f"Peak MB, against {sizes[0]:,} rows"]
    with tempfile.TemporaryDirectory() as folder:
        table([*header, "Median ask in ms, against idle", "99th percentile"], rows(Path(folder)))


if __name__ == "__main__":
    main()
