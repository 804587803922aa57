"""Reads and checks a JSON body, in bounded time and memory."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Callable
from tempfile import SpooledTemporaryFile
from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from trackstop.api.limits.connection import ARRIVED
from trackstop.api.limits.shape import Shape
from trackstop.api.problems import ProblemError, invalid
from trackstop.experiments.schemas.faults import hasty

Model = TypeVar("Model", bound=BaseModel)

JSON = "application/json"
LARGEST_BODY = 16 * 2**20
# The JSON parser's own limit.
DEEPEST_BODY = 200
# Up to this size a body is cheap whatever it holds, and all its faults are looked for.
SMALL_BODY = 4096
# What the bodies that are still arriving may hold in memory together. The rest waits on disk.
IN_MEMORY = 32 * 2**20
SILENCE_SECONDS = 20.0
# A body that trickles in has this long in all.
WHOLE_SECONDS = 300.0


class Bodies:
    def __init__(self) -> None:
        self.held = 0
        """The bytes that the bodies which are still arriving hold in memory."""

    async def read(self, request: Request, model: type[Model], *, optional: bool) -> Model | None:
        check_length(request, LARGEST_BODY)
        message = await (request.receive() if ARRIVED in request.scope else _next(request.receive))
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        content: bytes = message.get("body", b"")
        if message.get("more_body") or len(content) > SMALL_BODY:
            content = await self._gather(message, request.receive, _is_json(request))
        check_arrived(request, len(content))
        if optional and (not content or content == b"null"):
            return None
        if not content:
            raise ProblemError(422, "invalid_request", "This route needs a JSON body.")
        if not _is_json(request):
            detail = "Send the body with the header Content-Type: application/json."
            raise ProblemError(415, "unsupported_media_type", detail)
        content = content.removeprefix(b"\xef\xbb\xbf")
        validator = model.__pydantic_validator__ if len(content) <= SMALL_BODY else hasty(model)
        try:
            parsed: Model = validator.validate_json(content)
        except ValidationError as error:
            raise invalid(model, error, _any_json(content)) from None
        return parsed

    async def unpacked(self, request: Request, limit: int) -> bytes:
        """A body of any type, which may be compressed. The limit holds before and after."""
        content = await self._whole(request, limit)
        coding = request.headers.get("content-encoding", "identity").strip().lower()
        if coding not in ("identity", "gzip"):
            detail = "Send the body as it is, or with Content-Encoding: gzip."
            raise ProblemError(415, "unsupported_media_type", detail)
        try:
            if coding == "gzip":
                content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise ProblemError(400, "malformed_json", f"The body is not gzip: {error}.") from None
        if len(content) > limit:
            raise too_large(limit)
        return content

    async def discard(self, request: Request) -> None:
        """Wait for the whole of a body that the route has no use for."""
        await self._whole(request, LARGEST_BODY)

    async def _whole(self, request: Request, limit: int) -> bytes:
        check_length(request, limit)
        content = await self._gather(await _next(request.receive), request.receive, is_json=False)
        check_arrived(request, len(content))
        return content

    async def _gather(self, message: Message, receive: Receive, is_json: bool) -> bytes:
        now: Callable[[], float] = asyncio.get_running_loop().time
        shape, held, deadline = Shape(), 0, now() + WHOLE_SECONDS
        try:
            with SpooledTemporaryFile() as spool:
                while True:
                    chunk = message.get("body", b"")
                    if spool.tell() + len(chunk) > LARGEST_BODY:
                        raise too_large(LARGEST_BODY)
                    if is_json:
                        shape.add(chunk)
                    if held == spool.tell() and self.held + len(chunk) <= IN_MEMORY:
                        held, self.held = held + len(chunk), self.held + len(chunk)
                    elif spool.tell() + len(chunk) > SMALL_BODY:
                        spool.rollover()
                        held, self.held = 0, self.held - held
                    spool.write(chunk)
                    if not message.get("more_body"):
                        break
                    message = await _next(receive, deadline - now())
                shape.finish()
                spool.seek(0)
                return spool.read()
        except OSError as error:
            detail = f"The body cannot be held in the server's temporary folder: {error.strerror}."
            raise ProblemError(503, "no_room_for_file", detail) from error
        finally:
            self.held -= held


def too_large(limit: int) -> ProblemError:
    return ProblemError(413, "body_too_large", f"The body may be at most {limit:,} bytes.")


def check_length(request: Request, limit: int) -> None:
    """Refuse a body by its declared length, before any of it is read."""
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large(limit)


def check_arrived(request: Request, size: int) -> None:
    """Refuse a body that is shorter than was declared, so that it cannot pass for an absent one.

    Our own connection never hands one over, but the application may run under another server.
    """
    headers = request.headers
    lost_to_upgrade = not size and "upgrade" in headers and "transfer-encoding" in headers
    if lost_to_upgrade or size < int(headers.get("content-length", 0)):
        raise ClientDisconnect


async def _next(receive: Receive, left: float = WHOLE_SECONDS) -> Message:
    try:
        async with asyncio.timeout(min(SILENCE_SECONDS, left)):
            message = await receive()
    except TimeoutError:
        detail = (
            f"A body must arrive within {WHOLE_SECONDS:g} seconds, with no pause of "
            f"{SILENCE_SECONDS:g}."
        )
        raise ProblemError(408, "upload_stalled", detail, headers={"Connection": "close"}) from None
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    return message


def _is_json(request: Request) -> bool:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    return kind == JSON or kind.endswith("+json")


def _any_json(content: bytes) -> Any:
    try:
        return from_json(content)
    except ValueError as error:
        cause = str(error).replace(
            "recursion limit exceeded", f"more than {DEEPEST_BODY} levels of nesting"
        )
        raise ProblemError(400, "malformed_json", f"The body is not valid JSON: {cause}.") from None
