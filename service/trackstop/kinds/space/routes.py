"""Reading the model of a space."""

from typing import Annotated

from fastapi import Query, Response

from trackstop.api.call import ThisCall
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.experiments.queries import experiments
from trackstop.kinds.space.requests import ReadSurface
from trackstop.kinds.space.surrogate.surface import Axes, Surface

routes = router("Spaces")


@routes.get(f"{EXPERIMENT}/surface", response_model=Surface, openapi_extra=needs("read", etag=True))
async def read_surface(call: ThisCall, id: Id, query: Annotated[Axes, Query()]) -> Response:
    """The model's mean and band along one or two parameters, through the recommended point."""
    revision, work = await call.service.read(experiments.ask, id, ReadSurface(query))
    tag = f"s{revision:x}"
    return call.unchanged(tag) or call.conditional(await call.compute(work), tag)
