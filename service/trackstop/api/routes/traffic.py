"""The main loop: ask, observe, and read the decision."""

from collections.abc import Sequence
from typing import Any

from fastapi import Response

from trackstop.api import etags
from trackstop.api.call import ThisCall
from trackstop.api.fast_route import FastRoute
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.schemas.outcomes import NewObservation, ObservationBatch
from trackstop.experiments.schemas.replies import (
    Assignment,
    AssignmentBatch,
    Decision,
    Observed,
    ObservedBatch,
)
from trackstop.experiments.schemas.requests import AssignmentBatchRequest, AssignmentRequest
from trackstop.kinds.trial.commands.asks import AssignOutsideCohorts

routes = router("Main loop", FastRoute)
_WRITE: dict[str, Any] = {
    "status_code": 201,
    "response_description": "Recorded and committed.",
    "responses": {200: {"description": "Nothing new was recorded."}},
    "openapi_extra": needs("write", idempotent=True),
}


@routes.post(f"{EXPERIMENT}/assignments", response_model=Assignment, **_WRITE)
async def assign(call: ThisCall, id: Id, body: AssignmentRequest | None = None) -> Response:
    """Ask which arm to serve. A `unit` keeps its arm.

    While the experiment is paused or fully enrolled, newcomers get the fallback arm and a null
    `id`. Once it has stopped, everyone gets the recommendation. A dose experiment or a tree answers
    409 instead, and so does a BOIN trial while outcomes are awaited.
    """
    if body and (body.backfill or body.stratum):
        return await call.write(
            AssignOutsideCohorts(id, [body.unit], False, body.backfill, body.stratum), body
        )
    if body is None:
        return await call.write(Assign(id, [None]))
    ask = Assign(id, [body.unit], covariates=[body.covariate], attributes=[body.attributes])
    return await call.write(ask, body)


@routes.post(f"{EXPERIMENT}/observations", response_model=Observed, **_WRITE)
async def observe(call: ThisCall, id: Id, body: NewObservation) -> Response:
    """Post a reward. The same one again counts nothing, and a different one is 409.

    With `window.aggregate`, post each order or refund with its own `id`.
    """
    return await call.write(Observe(id, [body]), body)


@routes.get(
    f"{EXPERIMENT}/decision", response_model=Decision, openapi_extra=needs("read", etag=True)
)
async def read_decision(call: ThisCall, id: Id) -> Response:
    """Whether to stop, and what to choose. Poll it as often as you like: looking costs no error."""
    head = await call.service.poll(id)
    return call.conditional(head.decision, etags.of_decision(head.revision))


@routes.post(f"{EXPERIMENT}/assignments/batch", response_model=AssignmentBatch, **_WRITE)
async def assign_batch(call: ThisCall, id: Id, body: AssignmentBatchRequest) -> Response:
    """Ask for many assignments at once. Those beyond the budget are served but not enrolled."""
    units: Sequence[str | None] = body.units or (None,) * (body.count or 0)
    if body.backfill or body.stratum:
        return await call.write(
            AssignOutsideCohorts(id, units, True, body.backfill, body.stratum), body
        )
    covariates, attributes = body.covariates or (), body.attributes or ()
    return await call.write(Assign(id, units, True, covariates, attributes=attributes), body)


@routes.post(f"{EXPERIMENT}/observations/batch", response_model=ObservedBatch, **_WRITE)
async def observe_batch(call: ThisCall, id: Id, body: ObservationBatch) -> Response:
    """Post many rewards at once. One bad item refuses them all, unless `on_error` is `skip`."""
    return await call.write(
        Observe(id, body.observations, batch=True, skip=body.on_error == "skip"), body
    )
