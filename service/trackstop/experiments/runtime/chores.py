"""Work that a process repeats for as long as it serves."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from trackstop.experiments.schemas.errors import BusyError
from trackstop.storage.database import UnavailableError

log = logging.getLogger(__name__)


async def repeat(chore: Callable[[], Awaitable[None]], seconds: float, trouble: str) -> None:
    """Do the chore every so many seconds, for ever. Failures in a row are logged only once."""
    failing = False
    while True:
        try:
            await chore()
            failing = False
        except Exception as error:
            if not failing:
                report(trouble, error)
            failing = True
        await asyncio.sleep(seconds)


def report(trouble: str, error: Exception) -> None:
    expected = isinstance(error, UnavailableError | BusyError)
    log.warning("%s for now: %s", trouble, error, exc_info=None if expected else error)
