"""Looking up and correcting records, and the routes of callers who split traffic themselves."""

from typing import Annotated

from fastapi import Path, Query, Response

from trackstop.api import etags
from trackstop.api.call import ThisCall
from trackstop.api.route import EXPERIMENT, Id, needs, router
from trackstop.experiments.commands.manage import OpenRound
from trackstop.experiments.commands.records.correct import Correct
from trackstop.experiments.commands.records.summarize import Summarize
from trackstop.experiments.queries import experiments, records
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.outcomes import NewCorrection, Summary
from trackstop.experiments.schemas.replies import (
    Allocation,
    AssignmentRecord,
    Corrected,
    Decided,
    ObservationRecord,
    Page,
)
from trackstop.experiments.schemas.requests import RoundRequest
from trackstop.kinds.trial.commands.corrections import CorrectPatientFacts

routes = router("Records")
LONGEST_KEY = 256
_READ = needs("read", etag=True)

Key = Annotated[
    str, Path(description="A day, or any name for these totals.", examples=["2026-03-02"])
]
Records = Annotated[records.RecordFilter, Query()]


@routes.get(f"{EXPERIMENT}/assignments", response_model=Page[AssignmentRecord], openapi_extra=_READ)
async def list_assignments(
    call: ThisCall, id: Id, query: Annotated[records.AssignmentFilter, Query()]
) -> Response:
    """Look up assignments, oldest first. This enrols nobody."""
    await call.service.poll(id)
    return call.conditional(await call.read_json(records.assignments, id, query))


@routes.get(
    f"{EXPERIMENT}/observations", response_model=Page[ObservationRecord], openapi_extra=_READ
)
async def list_observations(call: ThisCall, id: Id, query: Records) -> Response:
    """Look up observations, in the order in which their units were enrolled."""
    await call.service.poll(id)
    return call.conditional(await call.read_json(records.observations, id, query))


@routes.post(
    f"{EXPERIMENT}/corrections",
    status_code=201,
    response_model=Corrected,
    openapi_extra=needs("admin", idempotent=True),
)
async def correct(call: ThisCall, id: Id, body: NewCorrection) -> Response:
    """Change an outcome, record the arm actually given, or void a record or an import.

    The earlier value is kept. The guarantee survives only corrections that restore the true
    value, or that are made without regard to the outcome.
    """
    command = CorrectPatientFacts if body.is_about_a_patient else Correct
    return await call.write(command(id, body), body)


@routes.put(
    f"{EXPERIMENT}/summaries/{{key:path}}",
    response_model=Decided,
    openapi_extra=needs("write", creates=True),
)
async def put_summary(call: ThisCall, id: Id, key: Key, body: Summary) -> Response:
    """Put totals under a key. Different keys add up, and a PUT replaces its whole key.

    **Count only units whose outcome is final**, or say `"final": false`. Totals that include open
    conversion windows favour the arm that converts fastest, even when it is the worse one. Final
    totals that only grow are new data; any other change is treated as a correction.
    """
    if not 0 < len(key) <= LONGEST_KEY or "\0" in key:
        raise InvalidError("invalid_request", f"1 to {LONGEST_KEY} characters, and no NUL", "/key")
    return await call.write(Summarize(id, key, body, etags.only_if_absent(call.request.headers)))


@routes.get(f"{EXPERIMENT}/allocation", response_model=Allocation, openapi_extra=_READ)
async def read_allocation(
    call: ThisCall, id: Id, query: Annotated[experiments.RoundFilter, Query()]
) -> Response:
    """The weights by which to split a round's traffic.

    After the stop, and unless a `round` is named, the arm that is served has all the weight.
    """
    await call.service.poll(id)
    found, is_outdated = await call.read_any_size(experiments.allocation, id, query)
    if is_outdated:
        # A round opens only once somebody wants its weights. Totals from a caller who never does
        # must then fit the equal split, which is a sharper check than a mixture of our weights.
        await call.service.write(OpenRound(id, only_if_due=True))
        found, _ = await call.read_any_size(experiments.allocation, id, query)
    return call.conditional(found)


@routes.post(
    f"{EXPERIMENT}/rounds",
    status_code=201,
    response_model=Allocation,
    openapi_extra=needs("write", idempotent=True),
)
async def open_round(call: ThisCall, id: Id, body: RoundRequest | None = None) -> Response:
    """Open the next round, with weights from the outcomes so far."""
    return await call.write(OpenRound(id), body)
