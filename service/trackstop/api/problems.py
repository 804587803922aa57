"""Errors as RFC 9457 problem details."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import ErrorDetails
from starlette.exceptions import HTTPException

from trackstop.experiments.commands.precondition import StaleError
from trackstop.experiments.schemas.errors import (
    BusyError,
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    RequestError,
)
from trackstop.experiments.schemas.faults import cause_of, pointer_to
from trackstop.experiments.schemas.questions import FileQuestion
from trackstop.experiments.schemas.shapes import NEEDS_AN_OBJECT, object_wanted
from trackstop.stats.reply import ReplyBody
from trackstop.stats.wording import counted
from trackstop.storage.database import UnavailableError
from trackstop.storage.errors import FullError, SchemaChangedError

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
MOST_ERRORS = 20
# Pydantic lists all of its errors or none, so beyond this many they are only counted.
MOST_ERRORS_READ = 2000
MOST_ROWS_NAMED = 100
_STATUSES = {
    InvalidError: 422,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    StaleError: 412,
    BusyError: 503,
}
# RFC 9110 renamed these, and Python follows it only from 3.13.
_TITLES = {413: "Content Too Large", 422: "Unprocessable Content"}


class FieldError(ReplyBody):
    pointer: str
    """A JSON Pointer into the body, or `/` and the name of a parameter."""
    detail: str


class Problem(ReplyBody):
    """RFC 9457 problem details."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str
    """Stable, for programs."""
    errors: list[FieldError]
    question: FileQuestion | None = Field(None, exclude_if=lambda question: question is None)
    """Only for a file that an option of the import would let through."""


class ProblemError(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        detail: str,
        errors: Sequence[FieldError] = (),
        headers: Mapping[str, str] | None = None,
        question: FileQuestion | None = None,
    ) -> None:
        super().__init__(detail)
        self.status, self.code, self.detail = status, code, detail
        self.errors, self.headers = list(errors), dict(headers or {})
        self.question = question
        if status == 503:
            self.headers["Retry-After"] = "1"

    def response(self) -> Response:
        problem = Problem(
            title=_TITLES.get(self.status) or HTTPStatus(self.status).phrase,
            status=self.status,
            detail=self.detail,
            code=self.code,
            errors=self.errors,
            question=self.question,
        )
        return Response(problem.model_dump_json(), self.status, self.headers, MEDIA_TYPE)


def as_problem(error: Exception) -> ProblemError:
    if isinstance(error, ProblemError):
        return error
    if isinstance(error, RequestError):
        status, pointer = _STATUSES[type(error)], error.pointer
        if pointer is None:
            return ProblemError(status, error.code, error.detail, question=error.question)
        detail = f"{pointer}: {error.detail}" if status == 422 else error.detail
        if error.others:
            detail = f"{detail} (and {counted(len(error.others), 'more fault')})"
        named = [error, *error.others][:MOST_ROWS_NAMED]
        errors = [FieldError(pointer=each.pointer or "", detail=each.detail) for each in named]
        return ProblemError(status, error.code, detail, errors)
    if isinstance(error, SchemaChangedError):
        detail = (
            f"Another version of trackstop has migrated the database: {error}. Nothing was "
            "written. Retry at an upgraded server."
        )
        return ProblemError(503, "schema_changed", detail)
    if isinstance(error, FullError):
        log.warning("the database's disk is full: %s", error)
        detail = (
            "The database's disk is full. An admin can still stop, archive and delete experiments, "
            "which makes room. Then retry, with the same Idempotency-Key."
        )
        return ProblemError(503, "database_unavailable", detail)
    if isinstance(error, UnavailableError):
        log.warning("the database is unavailable: %s", error)
        detail = (
            "The database is unavailable. Retry shortly, with the same Idempotency-Key for a write."
        )
        return ProblemError(503, "database_unavailable", detail)
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        return ProblemError(error.status_code, code, f"{error.detail}.", headers=error.headers)
    log.error("a request failed", exc_info=error)
    return ProblemError(
        500,
        "internal_error",
        "The server failed. Its log has the cause, under this answer's X-Request-ID.",
    )


def invalid(model: type[BaseModel], error: ValidationError, given: Any) -> ProblemError:
    if (count := error.error_count()) > MOST_ERRORS_READ:
        detail = f"The body has {count:,} fields that are unknown or not valid."
        return ProblemError(422, "invalid_request", detail)
    return _at_fault(error.errors(include_url=False, include_input=False), given, model)


def invalid_parameters(error: RequestValidationError) -> ProblemError:
    """FastAPI starts each path with where the parameter was sent, such as `query`."""
    return _at_fault([each | {"loc": each["loc"][1:]} for each in error.errors()], None)


def _at_fault(
    found: Sequence[ErrorDetails], given: Any, model: type[BaseModel] | None = None
) -> ProblemError:
    """Name each field at fault. The input is never echoed: it may be huge, or not JSON at all."""

    def described(error: ErrorDetails) -> FieldError:
        pointer = pointer_to(error, given)
        wanted = model and error["type"] in NEEDS_AN_OBJECT and object_wanted(model, pointer)
        return FieldError(pointer=pointer, detail=wanted or cause_of(error))

    errors = [
        described(each)
        for each in found[: 2 * MOST_ERRORS]
        if each["type"] != "default_factory_not_called"
    ][:MOST_ERRORS]
    first = errors[0]
    detail = f"{first.pointer}: {first.detail}" if first.pointer else first.detail
    return ProblemError(422, "invalid_request", detail, errors)
