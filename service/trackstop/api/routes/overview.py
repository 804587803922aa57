"""What the dashboard reads beyond the experiments themselves."""

from typing import Annotated

from fastapi import Query, Response

from trackstop.api.call import ThisCall
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.experiments.queries.overview import Overview, OverviewFilter, overview
from trackstop.experiments.queries.paging import Paging
from trackstop.experiments.queries.timeline import TimelineEvent, timeline
from trackstop.experiments.schemas.replies import Page

routes = router("Experiments")


@routes.get(
    "/v1/overview",
    response_model=Overview,
    openapi_extra=needs("read", etag=True, scopes_itself=True),
)
async def read_overview(call: ThisCall, query: Annotated[OverviewFilter, Query()]) -> Response:
    """The experiments, those that need action first, with a count of each status.

    The cursor is a position in an order that can change between two pages. To visit each
    experiment exactly once, use `/v1/experiments`.
    """
    await call.service.look_at_all(call.caller.prefix)
    return call.conditional(await call.read_json(overview, query))


@routes.get(
    f"{EXPERIMENT}/timeline",
    response_model=Page[TimelineEvent],
    openapi_extra=needs("read", etag=True),
)
async def read_timeline(call: ThisCall, id: Id, query: Annotated[Paging, Query()]) -> Response:
    """Every change, import, summary and correction, newest first, with its author and reason."""
    await call.service.poll(id)
    return call.conditional(await call.read_json(timeline, id, query))
