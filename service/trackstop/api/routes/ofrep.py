"""OpenFeature's remote evaluation protocol: an experiment is a flag, and an arm its variant."""

from typing import Any, Self

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from trackstop.api.call import JSON, ThisCall, plain
from trackstop.api.fast_route import FastRoute
from trackstop.api.problems import ProblemError
from trackstop.api.route import Id, Route, needs, router
from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.queries.experiments import head_of
from trackstop.experiments.records.designs import with_points
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.errors import unknown_experiment
from trackstop.experiments.schemas.replies import Assignment
from trackstop.experiments.schemas.requests import Unit, check_attributes, example
from trackstop.stats.reply import ReplyBody

_EVALUATION = {
    "key": "checkout",
    "value": "green",
    "variant": "green",
    "reason": "SPLIT",
    "metadata": {"state": "running"},
}
_ERROR_CODES = {
    "unknown_experiment": "FLAG_NOT_FOUND",
    "malformed_json": "PARSE_ERROR",
    "invalid_request": "INVALID_CONTEXT",
    "targeting_key_missing": "TARGETING_KEY_MISSING",
}


class EvaluationContext(BaseModel):
    """Its other fields are the unit's attributes, for a design's `audience` and `segments`."""

    model_config = ConfigDict(extra="allow")

    targeting_key: Unit | None = Field(None, alias="targetingKey", description="The unit.")

    @model_validator(mode="after")
    def _has_few_attributes(self) -> Self:
        check_attributes(self.model_extra or {})
        return self

    @field_validator("targeting_key", mode="before")
    @classmethod
    def _empty_is_missing(cls, key: Any) -> Any:
        """Some SDKs send an empty key until the visitor is known."""
        return None if key == "" else key


class EvaluationRequest(BaseModel):
    model_config = example({"context": {"targetingKey": "visitor-17"}})

    context: EvaluationContext | None = None


class Evaluation(ReplyBody):
    model_config = example(_EVALUATION)

    key: str
    value: JsonValue
    """The arm's payload or, if it has none, its name."""
    variant: str
    """The arm's name."""
    reason: str
    """`SPLIT` when enrolled, `STATIC` once stopped, and `UNKNOWN` for the fallback arm."""
    metadata: dict[str, str]


class Evaluations(ReplyBody):
    model_config = example({"flags": [_EVALUATION]})

    flags: list[Evaluation]


class EvaluationFailure(ReplyBody):
    key: str | None
    error_code: str = Field(alias="errorCode")
    error_details: str = Field(alias="errorDetails")


class FlagRoute(Route):
    def refuse(self, request: Request, problem: ProblemError) -> Response:
        """Providers read an error's code only from a 400 or a 404 in the protocol's own form."""
        if problem.status not in (400, 404, 409, 422):
            return problem.response()
        failure = EvaluationFailure(
            key=request.path_params.get("id"),
            errorCode=_ERROR_CODES.get(problem.code, "GENERAL"),
            errorDetails=problem.detail,
        )
        status = 404 if problem.status == 404 else 400
        return Response(failure.model_dump_json(by_alias=True), status, media_type=JSON)


class FastFlagRoute(FlagRoute, FastRoute):
    """Evaluating one flag enrols a unit, so it is called as often as the main loop's routes."""


routes = router("OpenFeature", FlagRoute)
_FAILURES: dict[int | str, dict[str, Any]] = {
    400: {"model": EvaluationFailure, "description": "The flag cannot be evaluated."}
}


async def evaluate_flag(call: ThisCall, id: Id, body: EvaluationRequest | None = None) -> Response:
    """Assign the `targetingKey` as a unit, or return the arm that it already has."""
    if (unit := _unit(body)) is None:
        raise ProblemError(400, "targeting_key_missing", "The context needs a targetingKey.")
    ask = Assign(id, [unit], attributes=[_attributes(body)], from_page=call.caller.role == "site")
    served = Assignment.model_validate_json((await call.service.write(ask)).body)
    # A provider that is asked for a float refuses 10 and gives the caller's default, so the units
    # of that one arm would be recorded for something that they never saw.
    value = served.payload
    if type(value) is int and abs(value) <= 2**53 and await call.read(_has_a_float, id):
        served = served.model_copy(update={"payload": float(value)})
    return plain(_evaluation(id, served))


routes.add_api_route(
    "/ofrep/v1/evaluate/flags/{id}",
    evaluate_flag,
    methods=["POST"],
    route_class_override=FastFlagRoute,
    response_model=Evaluation,
    responses=_FAILURES | {404: {"model": EvaluationFailure, "description": "No such experiment."}},
    openapi_extra=needs("write", site=True),
)


@routes.post(
    "/ofrep/v1/evaluate/flags",
    response_model=Evaluations,
    responses=_FAILURES,
    openapi_extra=needs("read", site=True, etag=True, scopes_itself=True),
)
async def evaluate_flags(call: ThisCall, body: EvaluationRequest | None = None) -> Response:
    """Every experiment's arm for the unit. It enrols nobody: fetching a flag is not seeing it."""
    async with call.context.flags.turn():
        flags = await call.read(call.context.flags.for_unit, _unit(body), _attributes(body))
    return call.conditional(f'{{"flags":[{",".join(flags)}]}}')


@routes.post(
    "/ofrep/v1/evaluate/flags/{id:path}",
    include_in_schema=False,
    openapi_extra=needs("write", site=True),
)
async def refuse_flag(id: Id) -> Response:
    """A flag's key may hold a slash, and an experiment's id may not."""
    raise unknown_experiment(id)


def _has_a_float(store: Store, experiment_id: str) -> bool:
    key = head_of(store.queries, experiment_id).key
    design = with_points(store.queries, key, store.queries.experiment(key).design)
    return any(isinstance(arm.payload, float) for arm in design.arms)


def _unit(body: EvaluationRequest | None) -> str | None:
    return body.context.targeting_key if body and body.context else None


def _attributes(body: EvaluationRequest | None) -> dict[str, Any]:
    return (body.context.model_extra or {}) if body and body.context else {}


def flag_text(key: str, served: Assignment) -> str:
    return _evaluation(key, served).model_dump_json()


def _evaluation(key: str, served: Assignment) -> Evaluation:
    metadata: dict[str, str] = {"state": served.state}
    if served.id is not None:
        metadata["assignment_id"] = served.id
    return Evaluation(
        key=key,
        value=served.arm if served.payload is None else served.payload,
        variant=served.arm,
        # The protocol has no DEFAULT, and on DISABLED some providers drop the value.
        reason="SPLIT" if served.id else "STATIC" if served.state == "stopped" else "UNKNOWN",
        metadata=metadata,
    )
