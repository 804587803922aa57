"""The routes that only a dose trial has."""

from typing import Annotated

from fastapi import Query, Response

from trackstop.api.call import ThisCall
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.experiments.queries.experiments import ask, ask_for_json
from trackstop.experiments.schemas.replies import Decided, ExperimentStatus
from trackstop.kinds.trial.commands.cohorts import CloseOpenCohort, RecordCohort
from trackstop.kinds.trial.commands.committee import AmendDoses, StartStage
from trackstop.kinds.trial.queries import ListPathways, ListPatients
from trackstop.kinds.trial.schemas import (
    CloseCohort,
    CohortRecorded,
    NewAmendment,
    NewCohort,
    NewStage,
    PathwayDepth,
    Pathways,
    Patients,
)

routes = router("Dose trials")
_READ, _WRITE = needs("read", etag=True), needs("write", idempotent=True)
_ADMIN = needs("admin", idempotent=True)


@routes.post(
    f"{EXPERIMENT}/cohorts",
    status_code=201,
    response_model=CohortRecorded,
    responses={200: {"description": "All of it was recorded already."}},
    openapi_extra=_WRITE,
)
async def record_cohort(call: ThisCall, id: Id, body: NewCohort) -> Response:
    """Record one whole cohort, of any size, at the dose that was given.

    It is recorded whatever the rules called for, and a departure gets a warning. The trial goes on
    from this dose, unless the cohort is a backfill. Patients at the dose of a part-filled cohort
    join that one.
    """
    return await call.write(RecordCohort(id, body), body)


@routes.post(f"{EXPERIMENT}/cohorts/close", response_model=Decided, openapi_extra=_WRITE)
async def close_cohort(call: ThisCall, id: Id, body: CloseCohort | None = None) -> Response:
    """End the open cohort at its present size, so that the next decision rests on it."""
    return await call.write(CloseOpenCohort(id, body.note if body else None), body)


@routes.post(
    f"{EXPERIMENT}/amendments",
    status_code=201,
    response_model=ExperimentStatus,
    openapi_extra=_ADMIN,
)
async def amend_doses(call: ThisCall, id: Id, body: NewAmendment) -> Response:
    """Add a dose or close one, on the record. Earlier decisions are judged by the earlier doses."""
    return await call.write(AmendDoses(id, body), body)


@routes.post(
    f"{EXPERIMENT}/stages", status_code=201, response_model=ExperimentStatus, openapi_extra=_ADMIN
)
async def start_stage(call: ThisCall, id: Id, body: NewStage) -> Response:
    """After a trial has ended, start an expansion: at one dose, or randomised among several."""
    return await call.write(StartStage(id, body), body)


@routes.get(f"{EXPERIMENT}/patients", response_model=Patients, openapi_extra=_READ)
async def list_patients(call: ThisCall, id: Id) -> Response:
    """Every patient, with their dose, outcome, follow-up and corrections."""
    return call.conditional(await call.read_json(ask, id, ListPatients()))


@routes.get(f"{EXPERIMENT}/pathways", response_model=Pathways, openapi_extra=_READ)
async def list_pathways(
    call: ThisCall, id: Id, query: Annotated[PathwayDepth, Query()]
) -> Response:
    """The next dose after each possible result of the coming cohorts.

    The first step finishes everyone who is awaited or may be enrolled now. Each patient is taken
    to complete follow-up before the next decision.
    """
    return call.conditional(await call.read_heavy(ask_for_json, id, ListPathways(query.cohorts)))
