"""Concurrent clients that retry as the documentation says, and remember what they were told."""

import http.client
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx

from tests.support.records import assert_verified, stored
from tests.support.servers import Api, ok, wait_for
from trackstop.experiments.records.subject import assignment_id
from trackstop.storage.rows import AssignmentRow, ObservationRow

# It never stops, and any number is a reward, so each reward can be told from every other.
ENDLESS = {"reward": {"family": "gaussian", "sd": 1e6}, "min_observations": 10**9}
MOST_CYCLES = 20_000
MOST_TRIES = 2000


def send_ask(stack, experiment):
    """Send a request that the server has read once this returns, and leave its answer unread."""
    url = experiment.api.base_url
    connection = stack.enter_context(closing(http.client.HTTPConnection(url.host, url.port, 60)))
    connection.request("GET", "/healthz")
    connection.getresponse().read()
    connection.request("POST", f"{experiment.path}/assignments")
    # The second is answered in a later turn of the event loop than the one that read the request.
    for _ in range(2):
        ok(experiment.api.get("/healthz"))
    return connection


class Crowd:
    """Each client asks, answers, and posts a reward by arm, which only its key makes unique."""

    def __init__(self, url, experiment, clients):
        self._url, self._experiment, self._clients = url, experiment, clients
        self._numbers, self._done = itertools.count(), threading.Event()
        self.assignments, self.rewards, self.failures = [], [], []

    def __enter__(self):
        self._pool = ThreadPoolExecutor(self._clients)
        self._running = [self._pool.submit(self._client) for _ in range(self._clients)]
        return self

    def __exit__(self, *error):
        self.finish()

    def finish(self):
        self._done.set()
        self._pool.shutdown()
        for client in self._running:
            client.result()

    def wait_for_more(self, cycles):
        wanted = len(self.assignments) + cycles
        wait_for(lambda: len(self.assignments) >= wanted or any(c.done() for c in self._running))

    def assert_stored_exactly(self, database):
        """All that was acknowledged is there, once, and nothing else is."""
        assignments = stored(database, self._experiment.id, AssignmentRow)
        found = [(assignment_id(row), "ab"[row.arm]) for row in assignments]
        assert sorted(found) == sorted(self.assignments)
        observations = stored(database, self._experiment.id, ObservationRow)
        assert sorted((row.reward, "ab"[row.arm]) for row in observations) == sorted(self.rewards)
        assert_verified(database)

    def _client(self):
        with Api(self._url) as api:
            while not self._done.is_set() and (number := next(self._numbers)) < MOST_CYCLES:
                asked = self._post(api, "assignments", None, f"ask-{number}")
                self._post(api, "observations", {"assignment_id": asked["id"], "reward": number})
                self._post(api, "observations", {"arm": "a", "reward": number + 0.5}, f"{number}")
                self.rewards += [(number, asked["arm"]), (number + 0.5, "a")]
                self.assignments.append((asked["id"], asked["arm"]))

    def _post(self, api, route, body, key=None):
        headers = {"Idempotency-Key": key} if key else {}
        for _ in range(MOST_TRIES):
            try:
                response = api.post(f"{self._experiment.path}/{route}", json=body, headers=headers)
            except httpx.TransportError as error:
                self.failures.append(type(error).__name__)
            else:
                if response.status_code != 503:
                    return ok(response)
                self.failures.append(response.json()["code"])
            time.sleep(0.05)
        raise AssertionError(f"gave up after {self.failures[-1]}")
