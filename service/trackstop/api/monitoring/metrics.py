"""Prometheus metrics. Labels are route templates and status codes, never users' text."""

import os
from pathlib import Path

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)

REQUESTS = Counter("trackstop_requests", "Requests answered.", ["method", "route", "status"])
LATENCY = Histogram(
    "trackstop_request_duration_seconds",
    "Time from a request's arrival to the end of its answer.",
    ["method", "route"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30),
)
QUEUED = Gauge(
    "trackstop_write_queue_records", "Records waiting for the writer.", multiprocess_mode="livesum"
)
HEAVY = Gauge(
    "trackstop_heavy_jobs", "Jobs that the scheduler runs or holds.", multiprocess_mode="livesum"
)


def exposition() -> bytes:
    """The metrics as text. With several workers, each figure is the sum over all of them."""
    folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
    if folder is None:
        return generate_latest(REGISTRY)
    _forget_dead_workers(Path(folder))
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)


def _forget_dead_workers(folder: Path) -> None:
    """A dead worker's counts stand, but its queue is gone. uvicorn has no hook for its exit."""
    # On Windows, any signal ends the process that it is sent to.
    for file in folder.glob("gauge_livesum_*.db") if os.name == "posix" else ():
        try:
            os.kill(int(file.stem.rpartition("_")[2]), 0)
        except (ProcessLookupError, PermissionError):
            file.unlink(missing_ok=True)
