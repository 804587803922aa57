"""What `trackstop sync` costs beyond its bare query, and how that grows with the rows.

Each timing is of a whole process, from its start. The bare one connects, runs the query that
`--print-sql` gives, and fetches its rows. It reads their memory as Linux reports it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.measure import table
from tests.support.servers import Process
from tests.support.spark import Spark
from trackstop.client import Client

DESIGN = {
    "reward": {"family": "bounded", "low": 0, "high": 500, "event": "Order", "value": "revenue"},
    "metrics": [
        {"name": "orders", "reward": {"family": "poisson", "event": "Order"}},
        {"name": "refund", "reward": {"family": "bernoulli", "event": "Refund"}},
        {"name": "basket", "ratio": ["reward", "orders"]},
    ],
    "segments": ["device"],
}
# Four exposures in five are a unit's first, over four weeks. There is an event for every fifth.
EXPOSURES = """
    SELECT unit, ['a', 'b'][1 + (hash(unit, 1) % 2)::INT] AS arm,
        to_timestamp(1.7e9 + hash(unit, 2) % 2419200 + (i >= {units})::INT * 7200) AS "at",
        ['phone', 'desk', 'tablet'][1 + (hash(unit, 3) % 3)::INT] AS device
    FROM (SELECT range AS i, range % {units} AS unit FROM range({rows}))"""
EVENTS = """
    SELECT unit, IF(i % 10 = 0, 'Refund', 'Order') AS name, i AS event_id,
        to_timestamp(1.7e9 + hash(unit, 2) % 2419200 + hash(i, 5) % 200000 - 100000) AS "at",
        (hash(i, 6) % 20000) / 100 AS revenue
    FROM (SELECT range AS i, (hash(range, 4) % {units})::BIGINT AS unit FROM range({rows} // 5))"""
BARE = {
    "duckdb": "import duckdb; rows = duckdb.connect().execute(sql).fetchall()",
    "spark": "from pyspark.sql.connect.session import SparkSession as S; "
    "rows = S.builder.remote(sys.argv[2]).create().sql(sql).collect()",
}
# DuckDB works inside the command's process. To weigh the command's own memory, this runs it with
# the engine in a child, whose memory is not counted.
APART = """
import multiprocessing, resource, sys
from trackstop.cli import main
from trackstop.cli.sync.sources import Source
def fetch(sql):
    import duckdb
    return duckdb.connect().execute(sql).fetchall()
with multiprocessing.get_context("fork").Pool(1) as pool:
    Source.rows = lambda _, sql: pool.apply(fetch, (sql,))
    assert main(sys.argv[1:]) == 0
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def run(spark: Spark | None, *arguments: str) -> Cost:
    """Its CPU time includes the cluster's."""
    cluster = spark.cpu_seconds if spark else float
    started, before = time.perf_counter(), cluster()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    cpu = usage.ru_utime + usage.ru_stime + cluster() - before
    return Cost(time.perf_counter() - started, cpu, usage.ru_maxrss / 1024)


def printed(*arguments: str) -> str:
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, check=True
    ).stdout.decode()


def measure(
    args: argparse.Namespace, url: str, spark: Spark | None, folder: Path, rows: int
) -> list[Cost]:
    """The bare query's median cost, and the sync's. Each sync fills a new experiment."""
    source = spark.url if spark else "duckdb:///:memory:"
    flags = ["--url", url, "--source", source]
    for name, query in (("exposures", EXPOSURES), ("events", EVENTS)):
        path, query = folder / f"{name}.parquet", query.format(rows=rows, units=rows * 4 // 5)
        printed("-c", "import duckdb, sys; duckdb.sql(sys.argv[1])", f"COPY ({query}) TO '{path}'")
        table_name = f"'{path}'" if spark is None else f"parquet.`{path}`"
        flags += [f"--{name}", f"SELECT * FROM {table_name}"]
    with Client(url) as client:

        def sync() -> list[str]:
            return ["sync", client.create(["a", "b"], **DESIGN).id, *flags]

        (folder / "query.sql").write_text(printed("-m", "trackstop", *sync(), "--print-sql"))
        script = f"import sys; sql = open(sys.argv[1]).read(); {BARE[args.engine]}; assert rows"
        bare = "-c", script, str(folder / "query.sql"), source
        if spark:
            # The cluster's first run of a query pays for compiling it.
            run(spark, *bare)
        pairs = [
            (run(spark, *bare), run(spark, "-m", "trackstop", *sync())) for _ in range(args.repeats)
        ]
        alone, whole = (
            Cost(*map(median, zip(*side, strict=True))) for side in zip(*pairs, strict=True)
        )
        if spark is None:
            whole = whole._replace(megabytes=int(printed("-c", APART, *sync()).split()[-1]) / 1024)
    return [alone, whole]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--engine", choices=BARE, default="duckdb")
    parser.add_argument("--rows", type=int, default=20_000_000, help="exposures in the larger run")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each, of which the median")
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Process(str(folder / "t.db"), stdout=subprocess.DEVNULL))
        spark = stack.enter_context(Spark(brief=False)) if args.engine == "spark" else None
        sizes = args.rows // 10, args.rows
        costs = [measure(args, server.url, spark, folder, rows) for rows in sizes]

    def shown(cost: Cost) -> str:
        return f"{cost.seconds:.1f} s, {cost.cpu:.1f} s CPU"

    def ratio(above: Cost, below: Cost) -> str:
        return f"{above.seconds / below.seconds:.2f}, {above.cpu / below.cpu:.2f} CPU"

    print(f"{args.engine} {version('pyspark' if spark else 'duckdb')}")
    header = "Exposures", "Bare query", "sync", "Ratio", "Bare process", "sync's own memory"
    lines = (
        [f"{rows:,}", shown(bare), shown(sync), ratio(sync, bare)]
        + [f"{each.megabytes:,.0f} MB" for each in (bare, sync)]
        for rows, (bare, sync) in zip(sizes, costs, strict=True)
    )
    table(header, lines)
    print(f"Ten times the rows, in times the sync's cost: {ratio(costs[1][1], costs[0][1])}")


if __name__ == "__main__":
    main()
