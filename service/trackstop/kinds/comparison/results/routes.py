"""Results by segment, and results to date."""

import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import Query, Response

from trackstop.api.call import ThisCall
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.experiments.commands.manage import Glance
from trackstop.experiments.queries import experiments
from trackstop.experiments.schemas.errors import BusyError
from trackstop.kinds.comparison.results.query import ReadResults
from trackstop.kinds.comparison.results.schemas import Results, ResultsFilter
from trackstop.storage.database import UnavailableError

routes = router("Experiments")
# Provisional results wait at most this long for the latest events to reach the open windows.
LONGEST_GLANCE_SECONDS = 5


@routes.get(f"{EXPERIMENT}/results", response_model=Results, openapi_extra=needs("read", etag=True))
async def read_results(
    call: ThisCall, id: Id, query: Annotated[ResultsFilter, Query()]
) -> Response:
    """Each arm against the reference, in each segment of one attribute, and whether the effect
    differs between them. The intervals allow for their number and for looking often."""
    await call.service.poll(id)
    if query.provisional:
        with suppress(UnavailableError, BusyError, TimeoutError):
            async with asyncio.timeout(LONGEST_GLANCE_SECONDS):
                await call.service.in_steps(Glance(id))
    return call.conditional(await call.read_heavy(experiments.ask_for_json, id, ReadResults(query)))
