"""Runs heavy work in a process of its own, where it cannot hold up the server's threads.

The pools of `concurrent.futures` and anyio start Python without `-P`, so a stray `signal.py` in the
server's working folder is run and breaks them. anyio's also keeps its worker, 70 MB after even a
small simulation. Here the process ends with its work.
"""

import asyncio
import os
import pickle
import sys
from collections.abc import Callable
from typing import TypeVar

from trackstop.app.schemas.errors import RequestError

Result = TypeVar("Result")


async def in_subprocess(work: Callable[[], Result]) -> Result:
    """The result of picklable work, or its error. Cancelling ends the process."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        # Both ends of the pipes are this module. A caller's bytes are never unpickled.
        output, _ = await process.communicate(pickle.dumps(work))
    finally:
        if process.returncode is None:
            process.kill()
            await process.communicate()
    if process.returncode:
        raise RuntimeError(f"a subprocess exited with status {process.returncode}")
    result: Result | RequestError = pickle.loads(output)
    if isinstance(result, RequestError):
        raise result
    return result


def _work_from_stdin() -> None:
    if hasattr(os, "nice"):
        os.nice(5)
    work = pickle.load(sys.stdin.buffer)
    try:
        result = work()
    except RequestError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    _work_from_stdin()
