"""Standard error as a stream that never makes a request wait.

A pipe, socket or terminal blocks its writer while nobody reads it, so a thread writes to those.
The standard QueueListener cannot do this job: it waits for the reader at exit, and it competes with
the requests for the interpreter's lock at every line.
"""

import atexit
import logging
import os
import stat
import sys
import threading
import time
from collections import deque
from contextlib import suppress

log = logging.getLogger(__name__)

# While this many lines wait for a slow reader, further ones are dropped and counted.
MOST_WAITING = 10_000
EXIT_SECONDS = 2.0
# A pipe keeps a write of this size whole, among those of other workers.
_WHOLE_WRITE = 4096


class Outlet:
    def __init__(self) -> None:
        self._lines: deque[str] = deque()
        self._dropped, self._threaded = 0, False
        self._waiting, self._writing = threading.Event(), threading.Lock()

    def open(self) -> None:
        with suppress(OSError, ValueError):
            if not self._threaded and not stat.S_ISREG(os.fstat(sys.stderr.fileno()).st_mode):
                self._threaded = True
                threading.Thread(target=self._run, name="log", daemon=True).start()
                atexit.register(self._finish)

    def write(self, line: str) -> None:
        if not self._threaded:
            # A log that cannot be written must not fail the request.
            with suppress(OSError, ValueError):
                sys.stderr.write(line)
        elif len(self._lines) >= MOST_WAITING:
            self._dropped += 1
        else:
            self._lines.append(line)
            if not self._waiting.is_set():
                self._waiting.set()

    def flush(self) -> None:
        """Lines leave as soon as they can, and a caller must not wait for that."""

    def _run(self) -> None:
        while self._waiting.wait():
            self._waiting.clear()
            self._drain()
            if dropped := self._dropped:
                self._dropped = 0
                log.error("%d lines were dropped while the log was not being read", dropped)
            time.sleep(0.02)

    def _drain(self) -> None:
        with self._writing:
            while lines := self._lines:
                text = lines.popleft()
                while lines and len(text) + len(lines[0]) <= _WHOLE_WRITE:
                    text += lines.popleft()
                unsent = text.encode()
                with suppress(OSError, ValueError):
                    while unsent:
                        unsent = unsent[os.write(sys.stderr.fileno(), unsent) :]

    def _finish(self) -> None:
        self._waiting.set()
        deadline = time.monotonic() + EXIT_SECONDS
        while (self._lines or self._writing.locked()) and time.monotonic() < deadline:
            time.sleep(0.005)
