"""One JSON object a line, on standard error. Escaping keeps users' text from forging a line.

Every request writes a line. That takes 7 µs of processor time here, 16 µs with structlog and 30 µs
with python-json-logger, beside 67 µs for the rest of the HTTP layer. So `write` is our own, and all
other lines go through `logging` with a formatter that gives them the same form.
"""

import atexit
import json
import logging
import os
import stat
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import lru_cache

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


# What may wait for a reader that has fallen behind. Beyond it, lines are dropped and counted.
MOST_WAITING = 10_000
LAST_WORDS_SECONDS = 2.0
# A pipe keeps a write of this size whole, among those of other workers.
_WHOLE_WRITE = 4096


class _Outlet:
    """A pipe, socket or terminal blocks while nobody reads it, so a thread does the writing."""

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

    def _run(self) -> None:
        while self._waiting.wait():
            self._waiting.clear()
            self._flush()
            # Waking for each line would take the interpreter's lock from the requests.
            time.sleep(0.02)

    def _flush(self) -> None:
        with self._writing:
            while lines := self._lines:
                text = lines.popleft()
                while lines and len(text) + len(lines[0]) <= _WHOLE_WRITE:
                    text += lines.popleft()
                unsent = text.encode()
                with suppress(OSError, ValueError):
                    while unsent:
                        unsent = unsent[os.write(sys.stderr.fileno(), unsent) :]
                if self._dropped and not lines:
                    message = f"{self._dropped} lines were dropped while the log was not being read"
                    lines.append(f"{_line('warning', __name__, message, {})}\n")
                    self._dropped = 0

    def _finish(self) -> None:
        self._waiting.set()
        deadline = time.monotonic() + LAST_WORDS_SECONDS
        while (self._lines or self._writing.locked()) and time.monotonic() < deadline:
            time.sleep(0.005)


_outlet = _Outlet()


def write(level: str, logger: str, message: str, fields: dict[str, object]) -> None:
    _outlet.write(f"{_line(level, logger, message, fields)}\n")


def _line(level: str, logger: str, message: str, fields: dict[str, object]) -> str:
    now = _timestamp(time.time_ns() // 1_000_000)
    line = {"time": now, "level": level, "logger": logger, "message": message, **fields}
    if identifier := request_id.get():
        line["request_id"] = identifier
    return json.dumps(line)


@lru_cache(maxsize=1)
def _timestamp(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, object] = {}
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return _line(record.levelname.lower(), record.name, record.getMessage(), fields)


def configure(level: str) -> None:
    _outlet.open()
    handler = logging.StreamHandler(_outlet)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.getLogger("alembic").setLevel(logging.WARNING)
    logging.captureWarnings(capture=True)
