"""An experiment that `trackstop sync` counts in DuckDB."""

import os
from unittest import mock

from tests.promises.kinds import RATES
from tests.support.sdk import BOUGHT
from tests.support.warehouse import sync

DESIGN = {"reward": BOUGHT, "segments": ["device"], "min_seconds": 0}


def count(server, experiment, key, units):
    """Sync the first units of a table that has one every ten minutes, in each arm by turns."""
    rows = (
        "(SELECT i AS unit, ['a', 'b', 'c'][i % 3 + 1] AS arm, i % 2 AS device,"
        " TIMESTAMPTZ '2024-03-01 00:00:00Z' + INTERVAL (10 * i) MINUTE AS \"at\","
        f" (i // 3 * 7) % 20 < 20 * {list(RATES.values())}[i % 3 + 1] AS bought"
        f" FROM range({units}) AS numbers (i))"
    )
    exposures = f'SELECT unit, arm, device, "at" FROM {rows}'
    events = f"SELECT unit, '{BOUGHT['event']}' AS name, \"at\" FROM {rows} WHERE bought"
    with mock.patch.dict(os.environ, TRACKSTOP_API_KEY=key):
        assert sync(server, experiment, exposures, events, "--as-of", "2024-06-01T00:00Z") == 0
