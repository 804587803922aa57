"""Starting a comparison afresh under the same id, and listing its phases."""

from fastapi import Response

from trackstop.api import etags
from trackstop.api.call import ThisCall, written
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.experiments.phases.queries import phases
from trackstop.experiments.phases.schemas import NewPhase, Phases
from trackstop.experiments.phases.start import StartPhase
from trackstop.experiments.schemas.replies import ExperimentStatus

routes = router("Experiments")


@routes.post(
    f"{EXPERIMENT}/phases",
    status_code=201,
    response_model=ExperimentStatus,
    openapi_extra=needs("admin", idempotent=True),
)
async def start_phase(call: ThisCall, id: Id, body: NewPhase) -> Response:
    """Start the comparison afresh under the same id, with more arms or a mended design.

    The new phase has its own `delta`, and no earlier outcome counts in it. Units keep their arms,
    and their late outcomes and corrections go to the phase that enrolled them.
    """
    # A large table's look runs outside the writer, and the phase should end on the latest one.
    await call.service.poll(id)
    expected = etags.revisions(call.request.headers)
    job = StartPhase(id, body, call.author, call.idempotency(body), expected)
    return written(await call.service.write(job))


@routes.get(f"{EXPERIMENT}/phases", response_model=Phases, openapi_extra=needs("read", etag=True))
async def list_phases(call: ThisCall, id: Id) -> Response:
    """Each phase with its decision, and the id under which every other read gives that phase."""
    await call.service.poll(id)
    return call.conditional(await call.read_json(phases, id))
