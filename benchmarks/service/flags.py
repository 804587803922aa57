"""An unchanged flags document against the empty route. Needs Linux, wrk and PostgreSQL.

python -m benchmarks.service.flags
"""

import argparse
import re
import subprocess
import tempfile
from contextlib import ExitStack

from benchmarks.service.rig import Caller, empty_route, timed, trackstop
from tests.support.databases import KINDS, scratch_postgresql
from tests.support.postgres import Postgres, find_binaries


def rate(url, seconds, *headers):
    """Requests a second from 64 connections."""
    command = ["wrk", "-t1", "-c64", f"-d{seconds}s", url, *(f"-H{each}" for each in headers)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "Non-2xx" not in printed, printed
    return float(re.search(r"Requests/sec:\s*(\S+)", printed)[1])


def measure(database, options):
    with trackstop(database) as server, empty_route() as port:
        caller = Caller(server.port)
        prefix = caller.create(options.experiments, reward={"event": "Order Completed"})
        key = caller.send("POST", "/v1/keys", {"name": "page", "role": "site"})["secret"]
        path, empty = f"/api/features/{key}", f"http://127.0.0.1:{port}/"
        server.api.get(path)
        caller.send("PATCH", f"/v1/experiments/{prefix}0", {"coverage": 0.5})
        rebuilding = timed(server.api.head, path)
        whole = server.api.get(path)
        assert len(whole.json()["features"]) == options.experiments
        held = {"If-None-Match": whole.headers["etag"]}
        assert server.api.get(path, headers=held).status_code == 304
        ratios, before = [], rate(empty, options.seconds)
        for _ in range(options.repeats):
            own = rate(
                server.url + path, options.seconds, f"If-None-Match: {whole.headers['etag']}"
            )
            after = rate(empty, options.seconds)
            ratios.append(2 * own / (before + after))
            before = after
    ratios.sort()
    return (
        f"{ratios[len(ratios) // 2]:.2f} of the empty route ({ratios[0]:.2f} to {ratios[-1]:.2f}); "
        f"{len(whole.content) / 1000:.0f} kB, or {whole.num_bytes_downloaded / 1000:.0f} kB "
        f"compressed; the first read after a change took {rebuilding * 1000:.0f} ms"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--experiments", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=2, help="the length of each load")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for kind in options.databases:
        with ExitStack() as stack:
            if kind == "postgresql":
                postgres = stack.enter_context(Postgres(find_binaries()))
                database = stack.enter_context(scratch_postgresql(postgres.url))
            else:
                database = f"{stack.enter_context(tempfile.TemporaryDirectory())}/bench.db"
            print(f"{kind}: {measure(database, options)}", flush=True)


if __name__ == "__main__":
    main()
