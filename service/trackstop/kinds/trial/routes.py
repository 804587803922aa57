"""The routes that only a dose trial has."""

from typing import Annotated

from fastapi import Query, Response

from trackstop.api.call import ThisCall
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.experiments.queries.experiments import ask
from trackstop.experiments.schemas.replies import Decided
from trackstop.kinds.trial.commands.cohorts import CloseOpenCohort, RecordCohort
from trackstop.kinds.trial.queries import ListPathways, ListPatients
from trackstop.kinds.trial.schemas import CloseCohort, NewCohort, PathwayDepth, Pathways, Patients

routes = router("Dose trials")
_READ, _WRITE = needs("read", etag=True), needs("write", idempotent=True)


@routes.post(
    f"{EXPERIMENT}/cohorts",
    status_code=201,
    response_model=Decided,
    responses={200: {"description": "All of it was recorded already."}},
    openapi_extra=_WRITE,
)
async def record_cohort(call: ThisCall, id: Id, body: NewCohort) -> Response:
    """Record one whole cohort, of any size, at the dose that was given.

    It is recorded whatever the rules called for, and a departure gets a warning. The trial goes on
    from this dose, unless the cohort is a backfill.
    """
    return await call.write(RecordCohort(id, body), body)


@routes.post(f"{EXPERIMENT}/cohorts/close", response_model=Decided, openapi_extra=_WRITE)
async def close_cohort(call: ThisCall, id: Id, body: CloseCohort | None = None) -> Response:
    """End the open cohort at its present size, so that the next decision rests on it."""
    return await call.write(CloseOpenCohort(id, body.note if body else None), body)


@routes.get(f"{EXPERIMENT}/patients", response_model=Patients, openapi_extra=_READ)
async def list_patients(call: ThisCall, id: Id) -> Response:
    """Every patient, with their dose, outcome, follow-up and corrections."""
    return call.conditional(await call.service.read(ask, id, ListPatients()))


@routes.get(f"{EXPERIMENT}/pathways", response_model=Pathways, openapi_extra=_READ)
async def list_pathways(
    call: ThisCall, id: Id, query: Annotated[PathwayDepth, Query()]
) -> Response:
    """The next dose after each possible result of the coming cohorts.

    The first step finishes everyone who is awaited or may be enrolled now. Each patient is taken
    to complete follow-up before the next decision.
    """
    return call.conditional(await call.service.read(ask, id, ListPathways(query.cohorts)))
