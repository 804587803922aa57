"""Planning and simulating a design. Neither stores anything."""

from fastapi import Response

from trackstop.api.call import ThisCall, plain
from trackstop.api.route import needs, router
from trackstop.planning.planner import PlanRequest, SimulationRequest
from trackstop.simulation.results import Characteristics, Plan

routes = router("Planning")


@routes.post("/v1/plans", response_model=Plan, openapi_extra=needs("read", scopes_itself=True))
async def plan(call: ThisCall, body: PlanRequest) -> Response:
    """The optimal weights, the lower bound and the likely size; for BOIN, the decision table."""
    return plain(await call.compute(body.plan))


@routes.post(
    "/v1/simulations",
    response_model=Characteristics,
    openapi_extra=needs("admin", scopes_itself=True),
)
async def simulate(call: ThisCall, body: SimulationRequest) -> Response:
    """Run the design many times against supposed means, with the code that serves."""
    return plain(await call.compute(body.within_the_limit))
