"""Real warehouse totals, put day by day as `numeric` totals to date.

The file is the ASOS Digital Experiments Dataset: for each experiment, treatment and metric, the
cumulative count, mean and variance of the control (`_c`) and of the treatment (`_t`).
"""

import argparse
import csv
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.measure import table
from tests.support.comparisons import put_means
from tests.support.servers import Threaded

FIELDS = [f"{name}_{side}" for side in "ct" for name in ("count", "mean", "variance")]


def read(path: Path) -> dict[tuple[str, str, str], dict[int, list[float]]]:
    """Each day's last complete snapshot."""
    series = defaultdict(dict)
    with path.open(newline="", encoding="utf-8") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: float(row["time_since_start"]))
    for row in rows:
        if all(row[name] for name in FIELDS):
            day = int(float(row["time_since_start"]))
            key = row["metric_id"], row["experiment_id"], row["variant_id"]
            series[key][day] = [float(row[name]) for name in FIELDS]
    return series


def replay(api, days: dict[int, list[float]]) -> dict:
    experiment, stop = api.create("ct", reward={"family": "numeric"}), None
    for day, row in days.items():
        decision = put_means(experiment, "all", {"c": row[:3], "t": row[3:]}, final=False)
        if decision["confident"] and stop is None:
            stop = day
    leader = "t" if row[4] > row[1] else "c"
    return {
        "day": stop,
        "part": stop is not None and stop / max(day, 1),
        "disagrees": stop is not None and decision["recommendation"] != leader,
        "withdrawn": decision["withdrawn"],
        "held": decision["held"],
    }


def median_day(stops: list[dict]) -> str:
    if not stops:
        return ""
    day, part = (statistics.median(run[name] for run in stops) for name in ("day", "part"))
    return f"{day:g} ({part:.0%})"


def rows(api, series):
    for metric in sorted({key[0] for key in series}):
        runs = [replay(api, days) for key, days in series.items() if key[0] == metric]
        stops = [run for run in runs if run["day"] is not None]
        counts = (sum(run[name] for run in runs) for name in ("disagrees", "withdrawn", "held"))
        yield metric, len(runs), len(stops), median_day(stops), *counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    series = read(parser.parse_args().file)
    header = ["Metric", "Tests", "Stops", "Median day (part of the test)"]
    header += ["Sign differs on the last day", "Withdrawn by then", "Held"]
    with tempfile.TemporaryDirectory() as folder, Threaded(f"{folder}/to_date.db") as server:
        table(header, rows(server.api, series))


if __name__ == "__main__":
    main()
