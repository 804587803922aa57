"""What a worker process does: it reads one piece of work after another, and writes the answers."""

import contextlib
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Generator
from typing import IO, NamedTuple

from trackstop.experiments.schemas.errors import RequestError
from trackstop.storage.errors import StorageError

LENGTH_BYTES = 8
# A process that has grown by more than this many bytes ends, which gives the memory back.
MOST_GROWTH = 128 * 2**20


class Outcome(NamedTuple):
    """The last message of each job. Before it come the pieces, if the work is a generator."""

    result: object
    failure: Exception | None
    has_grown: bool


def framed(value: object) -> bytes:
    content = pickle.dumps(value)
    return len(content).to_bytes(LENGTH_BYTES) + content


def serve(source: IO[bytes], sink: IO[bytes]) -> None:
    """Returns when the server has closed the connection."""

    def send(message: object) -> None:
        sink.write(framed(message))
        sink.flush()

    limit = _peak_memory() + MOST_GROWTH
    with contextlib.suppress(ConnectionError):
        send("ready")
        while length := int.from_bytes(source.read(LENGTH_BYTES)):
            result: object = None
            failure: Exception | None = None
            try:
                answer = pickle.loads(source.read(length))()
                if isinstance(answer, Generator):
                    with contextlib.closing(answer):
                        for piece in answer:
                            send(piece)
                else:
                    result = answer
            except (RequestError, StorageError) as error:
                failure = error
            except Exception:
                failure = RuntimeError(f"work failed in another process:\n{traceback.format_exc()}")
            send(Outcome(result, failure, _peak_memory() > limit))


def give_way() -> None:
    """Let the server's own threads have a processor first."""
    if hasattr(os, "nice"):
        os.nice(5)


def main() -> None:
    give_way()
    # Ctrl-C reaches the whole process group, and the server decides when this one ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    serve(sys.stdin.buffer, sys.stdout.buffer)


def _peak_memory() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
