"""Creating, reading, changing and deleting experiments."""

import logging
from typing import Annotated

from fastapi import Query, Response
from pydantic import ValidationError
from pydantic_core import from_json

from trackstop.api import etags
from trackstop.api.call import Call, ThisCall, written
from trackstop.api.problems import invalid
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.experiments.archive.job import Archive
from trackstop.experiments.commands.lifecycle import Create, Delete
from trackstop.experiments.commands.manage import Change, Reopen, StopByHand
from trackstop.experiments.commands.precondition import check_revision
from trackstop.experiments.queries import experiments
from trackstop.experiments.queries.clone import request_like
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.faults import hasty
from trackstop.experiments.schemas.history import History
from trackstop.experiments.schemas.replies import Decision, ExperimentStatus, ListedExperiment, Page
from trackstop.experiments.schemas.requests import (
    ArchiveRequest,
    CloneRequest,
    Deletion,
    ExperimentChange,
    NewExperiment,
    ReopenRequest,
    StopRequest,
)
from trackstop.kinds.trial.commands.budget import AmendBudget
from trackstop.kinds.trial.commands.committee import StopOnDose

routes = router("Experiments")
log = logging.getLogger(__name__)


@routes.post(
    "/v1/experiments",
    status_code=201,
    response_model=ExperimentStatus,
    responses={200: {"description": "It exists already, with the design that was sent."}},
    openapi_extra=needs("admin", idempotent=True, scopes_itself=True),
)
async def create_experiment(call: ThisCall, body: NewExperiment) -> Response:
    """Create an experiment. The same `id` again is 200 if the design matches, and 409 if not."""
    return await _created(call, Create(body, call.idempotency(body)))


@routes.post(
    f"{EXPERIMENT}/clone",
    status_code=201,
    response_model=ExperimentStatus,
    responses={200: {"description": "It exists already, with the same design."}},
    openapi_extra=needs("admin", idempotent=True),
)
async def clone_experiment(call: ThisCall, id: Id, body: CloneRequest | None = None) -> Response:
    """A new experiment from this design, with the fields sent replaced. No data or controls are
    copied."""
    if (expected := etags.revisions(call.request.headers)) is not None:
        check_revision(expected, (await call.service.poll(id)).revision)
    fields = await call.service.read(request_like, id, body.model_dump() if body else {})
    try:
        new = hasty(NewExperiment).validate_python(fields)
    except ValidationError as error:
        raise invalid(NewExperiment, error, fields) from None
    if new.id == id:
        raise InvalidError("invalid_request", "a clone needs an id of its own", "/id")
    return await _created(call, Create(new, call.idempotency(body), id, call.author))


async def _created(call: Call, job: Create) -> Response:
    job.prefix = call.caller.prefix
    call.caller.check_covers(job.new.id or job.prefix, "/id")
    reply = await call.service.write(job)
    response = written(reply)
    path = EXPERIMENT.format(id=job.new.id or from_json(reply.body)["id"])
    response.headers["Location"] = call.context.root_path + path
    return response


@routes.get(
    "/v1/experiments",
    response_model=Page[ListedExperiment],
    openapi_extra=needs("read", etag=True, scopes_itself=True),
)
async def list_experiments(
    call: ThisCall, query: Annotated[experiments.ExperimentFilter, Query()]
) -> Response:
    """The experiments with their decisions, newest first."""
    await call.service.look_at_all(call.caller.prefix)
    return call.conditional(await call.read_json(experiments.experiments, query))


@routes.get(EXPERIMENT, response_model=ExperimentStatus, openapi_extra=needs("read", etag=True))
async def read_experiment(call: ThisCall, id: Id) -> Response:
    """The design, the decision, and each arm's totals and interval."""
    if unchanged := call.unchanged(etags.of_experiment((await call.service.poll(id)).revision)):
        return unchanged
    revision, body = await call.read_any_size(experiments.experiment, id)
    return call.conditional(body, etags.of_experiment(revision))


@routes.patch(EXPERIMENT, response_model=ExperimentStatus, openapi_extra=needs("admin"))
async def change_experiment(call: ThisCall, id: Id, body: ExperimentChange) -> Response:
    """Rename, pause, answer or accept warnings, or steer the traffic. Of the rest of the design,
    only a dose trial's budget can change."""
    if "max_observations" in body.model_fields_set:
        return await call.write(AmendBudget(id, body))
    return await call.write(Change(id, body))


@routes.delete(EXPERIMENT, status_code=204, openapi_extra=needs("admin"))
async def delete_experiment(
    call: ThisCall, id: Id, query: Annotated[Deletion, Query()]
) -> Response:
    """Delete the experiment and all its records, for good. Its id can then be used afresh."""
    await call.service.write(Delete(id, etags.revisions(call.request.headers)))
    reason = query.note or "no reason given"
    log.info("the experiment %s was deleted by %s: %s", id, call.author, reason)
    return Response(status_code=204)


@routes.post(
    f"{EXPERIMENT}/stop", response_model=Decision, openapi_extra=needs("admin", idempotent=True)
)
async def stop_experiment(call: ThisCall, id: Id, body: StopRequest | None = None) -> Response:
    """Stop now, with the current leader and no guarantee. An earlier stop stands."""
    asked = body or StopRequest()
    if asked.selected is not None:
        return await call.write(StopOnDose(id, asked), body)
    return await call.write(StopByHand(id, asked.note, asked.serve), body)


@routes.post(
    f"{EXPERIMENT}/reopen", response_model=Decision, openapi_extra=needs("admin", idempotent=True)
)
async def reopen_experiment(call: ThisCall, id: Id, body: ReopenRequest) -> Response:
    """Resume after a stop that was withdrawn or made by hand. The data so far still count."""
    return await call.write(Reopen(id, body.note), body)


@routes.post(f"{EXPERIMENT}/archive", response_model=ExperimentStatus, openapi_extra=needs("admin"))
async def archive_experiment(
    call: ThisCall, id: Id, body: ArchiveRequest | None = None
) -> Response:
    """Drop a stopped experiment's units, for good. Its design, totals, decision and timeline stay.

    It is safe to repeat, and works on a full disk. No outcome can be added afterwards.
    """
    # The inbox is emptied first, and a large table's look is waited for.
    is_archived = Decision.model_validate_json((await call.service.poll(id)).decision).archived
    # A retry's If-Match is stale because of its own first attempt, and nothing is left to guard.
    expected = None if is_archived else etags.revisions(call.request.headers)
    job = Archive(id, call.author, body.note if body else None, expected)
    return written(await call.service.write(job))


@routes.get(f"{EXPERIMENT}/history", response_model=History, openapi_extra=needs("read", etag=True))
async def read_history(call: ThisCall, id: Id) -> Response:
    """Checkpoints at each 5% of growth, at corrections and at the stop; a trial's every look."""
    await call.service.poll(id)
    return call.conditional(await call.read_json(experiments.history, id))
