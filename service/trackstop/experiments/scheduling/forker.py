"""A process that has imported the package, and that forks the workers.

A worker then starts in milliseconds and shares most of its memory, so ending one costs little. The
server cannot fork them itself, since it has threads. The forker starts when it is first needed. As
the workers' parent it also pauses and ends them, and it ends them all when the server has gone.

`multiprocessing` has such a process too, but it leaves its children running when the server is
killed, and starts Python without `-P`, so that a stray `signal.py` in the working folder breaks it.
"""

import atexit
import contextlib
import gc
import importlib
import itertools
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from enum import IntEnum, auto
from functools import partial

from trackstop.experiments.scheduling import worker_loop

# They are named and not imported, because they lie above this package.
PRELOADED = (
    "trackstop.api.application",
    *(f"trackstop.kinds.{kind}.kind" for kind in ("comparison", "space", "tree", "trial")),
)
# An order, and the number of the worker that it is about.
_MESSAGE = struct.Struct("=BQ")


class Order(IntEnum):
    FORK = auto()
    PAUSE = auto()
    RESUME = auto()
    END = auto()


def command(module: str) -> list[str]:
    """The command line of a new interpreter that calls the module's `main`."""
    return [sys.executable, "-P", "-c", f"from {module} import main; main()"]


def environment() -> dict[str, str]:
    return os.environ | {"OPENBLAS_NUM_THREADS": "1"}


class _Forker:
    """The server's connection to the forker. One serves every application in this process."""

    def __init__(self) -> None:
        self._lock, self._numbers = threading.Lock(), itertools.count()
        self._control: socket.socket | None = None
        self.process: subprocess.Popen[bytes] | None = None

    def fork(self, connection: socket.socket) -> Callable[[Order], None]:
        """Start a worker that serves this connection. It gives the way to send it orders."""
        with self._lock:
            number = next(self._numbers)
            message = [_MESSAGE.pack(Order.FORK, number)]
            try:
                socket.send_fds(self._control or self._start(), message, [connection.fileno()])
            except ConnectionError:
                self.end()
                socket.send_fds(self._start(), message, [connection.fileno()])
        return partial(self._send, number)

    def _send(self, number: int, order: Order) -> None:
        with self._lock:
            try:
                if self._control is not None:
                    self._control.sendall(_MESSAGE.pack(order, number))
            except ConnectionError:
                self.end()

    def _start(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            # In a group of its own, Ctrl-C does not reach it, and one signal ends all its workers.
            self.process = subprocess.Popen(
                command(__name__), stdin=theirs.fileno(), env=environment(), process_group=0
            )
        self._control = ours
        return ours

    def end(self) -> None:
        """End it with all its workers. If it has died, they could no longer be resumed or ended."""
        if self._control is None or self.process is None:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._control.close()
        self._control = None


FORKER = _Forker()
fork = FORKER.fork
atexit.register(FORKER.end)


def main() -> None:
    # A service manager may signal every process at once, and the server finishes its requests.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for module in PRELOADED:
        importlib.import_module(module)
    # The collector would otherwise write to the shared pages, and so copy them into each worker.
    gc.freeze()
    try:
        _follow_orders(socket.socket(fileno=sys.stdin.fileno()))
    except Exception:
        traceback.print_exc()
    finally:
        os.killpg(0, signal.SIGKILL)


def _follow_orders(control: socket.socket) -> None:
    """A worker is reaped only after the order to end it, so no signal can reach another process."""
    signals = {Order.PAUSE: signal.SIGSTOP, Order.RESUME: signal.SIGCONT, Order.END: signal.SIGKILL}
    workers: dict[int, int] = {}
    ending: list[int] = []
    while True:
        ending = [pid for pid in ending if not os.waitpid(pid, os.WNOHANG)[0]]
        if not select.select([control], [], [], 0.05 if ending else None)[0]:
            continue
        message, descriptors, _, _ = socket.recv_fds(control, _MESSAGE.size, 1)
        if not message:
            return
        order, number = _MESSAGE.unpack(message)
        if order == Order.FORK:
            # If the system has no room for a process, the server finds the connection closed.
            with socket.socket(fileno=descriptors[0]) as connection, contextlib.suppress(OSError):
                workers[number] = os.fork() or _be_a_worker(control, connection)
        elif number in workers:
            os.kill(workers[number], signals[order])
            if order == Order.END:
                ending.append(workers.pop(number))


def _be_a_worker(control: socket.socket, connection: socket.socket) -> int:
    """Serve the connection in a newly forked process, and exit. It never returns."""
    try:
        with open(os.devnull) as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), control.fileno())
        worker_loop.give_way()
        worker_loop.serve(connection.makefile("rb"), connection.makefile("wb"))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)
