"""A request as the routes see it, and the answers that they give."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Concatenate

from fastapi import Depends, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from trackstop.api import etags
from trackstop.api.access.keys import KeyCheck
from trackstop.api.access.origins import Origins
from trackstop.api.access.rate import RateLimit
from trackstop.api.idempotency_key import idempotency_key
from trackstop.api.limits.body import JSON as JSON
from trackstop.api.limits.body import Bodies
from trackstop.api.problems import ProblemError
from trackstop.api.webhooks.addresses import Destinations
from trackstop.experiments.commands import batch_reply
from trackstop.experiments.commands.base import Command, Idempotency, Reply
from trackstop.experiments.queries.flags import Flags
from trackstop.experiments.records.store import Store
from trackstop.experiments.runtime.service import Answer, Arguments, Service
from trackstop.experiments.scheduling.reads import as_json, with_arguments, with_cost
from trackstop.teams.erasure import Erasures
from trackstop.teams.principal import Principal
from trackstop.traffic.flags.documents import Documents
from trackstop.transfer.room import Room


@dataclass(frozen=True)
class Context:
    """What the routes of one application share."""

    service: Service
    room: Room
    erasures: Erasures
    flags: Flags
    documents: Documents
    bodies: Bodies
    keys: KeyCheck
    destinations: Destinations
    origins: Origins
    rate: RateLimit
    root_path: str


@dataclass(slots=True)
class Call:
    request: Request
    context: Context
    caller: Principal

    @property
    def author(self) -> str:
        return self.caller.name

    @property
    def service(self) -> Service:
        return self.context.service

    def carries(self, messages: int) -> None:
        """Each message of a batch counts against a site key's rate limit."""
        if self.caller.role == "site":
            self.context.rate.charge(self.author, address_of(self.request), max(messages - 1, 0))

    async def read(
        self,
        query: Callable[Concatenate[Store, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """For a query across experiments, which must keep to the caller's scope."""
        return await self.service.read_within(self.caller.prefix, query, *args, **kwargs)

    async def compute(self, work: Callable[[], Answer]) -> Answer:
        """Run heavy work in another process, within the part of the caller's team.

        The work and its answer must be fit to pickle, and it must change nothing. It ends if the
        caller hangs up.
        """
        return await self.while_connected(self.service.scheduler.run(work))

    async def read_heavy(
        self,
        query: Callable[Concatenate[Store, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """Like `read`, for a query that can take more than a few milliseconds. It is run as by
        `compute`. Let it give the finished text, so that the server has none to put together."""
        access = self.service.read_access(self.caller.prefix)
        return await self.compute(
            partial(access.answer, partial(with_arguments, query, args, kwargs))
        )

    async def read_any_size(
        self,
        query: Callable[Concatenate[Store, Arguments], Answer],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Answer:
        """For a query whose cost grows with the data. It is `read` until this path has proved
        costly, and is then `read_heavy` for as long as it stays so."""
        costly, name = self.service.costly_reads, (self.caller.prefix, self.request.scope["path"])
        read = self.read_heavy if name in costly else self.read
        answer, seconds = await read(with_cost, partial(with_arguments, query, args, kwargs))
        costly.note(name, seconds)
        return answer

    async def read_json(
        self,
        query: Callable[Concatenate[Store, Arguments], BaseModel],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> str:
        """Like `read_any_size`, but gives the query's answer as JSON text, ready to send."""
        return await self.read_any_size(as_json, partial(with_arguments, query, args, kwargs))

    async def while_connected(self, work: Awaitable[Answer]) -> Answer:
        """Cancel work that stores nothing if its caller hangs up. The body must have been read."""
        task, hang_up = asyncio.ensure_future(work), asyncio.ensure_future(self._hang_up())
        try:
            await asyncio.wait([task, hang_up], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise ClientDisconnect
            return task.result()
        finally:
            task.cancel()
            hang_up.cancel()

    async def _hang_up(self) -> None:
        # A request with no body still has one message before the end of its connection.
        while (await self.request.receive())["type"] != "http.disconnect":
            pass

    def idempotency(self, body: BaseModel | bytes | None) -> Idempotency | None:
        """The key that was sent, scoped to its caller, its experiment and its route."""
        if (key := idempotency_key(self.request.headers)) is None:
            return None
        if isinstance(body, BaseModel):
            body = body.model_dump_json(exclude_unset=True).encode()
        caller, path = self.caller, self.request.scope["path"]
        # With the prefix, because a deleted key's name may pass to another team.
        scoped = digest(f"{caller.name}:{caller.prefix}:{path}\n{key}".encode())
        return Idempotency(scoped, digest(body or b"{}"))

    async def write(self, command: Command, body: BaseModel | bytes | None = None) -> Response:
        command.author, command.expected = self.author, etags.revisions(self.request.headers)
        if self.request.method == "POST":
            command.idempotency = self.idempotency(body)
        reply = await self.service.write(command)
        response = written(reply)
        if self.request.method == "PATCH" and reply.revision is not None:
            # The answer is the experiment, so its tag can guard the next change.
            response.headers["ETag"] = f'"{etags.of_experiment(reply.revision)}"'
        return response

    def conditional(self, body: BaseModel | str, tag: str | None = None) -> Response:
        """The body with its ETag, or 304 if the caller has it."""
        text = _as_text(body)
        tag = tag or digest(text.encode())
        return self.unchanged(tag) or Response(text, headers=_validators(tag), media_type=JSON)

    def unchanged(self, tag: str) -> Response | None:
        """A 304 if the caller has this version. An If-Match for another version is refused."""
        required = etags.required(self.request.headers)
        if required is not None and f'"{tag}"' not in required:
            raise ProblemError(412, "precondition_failed", "If-Match is not the current ETag.")
        if etags.is_held(self.request.headers, tag):
            return Response(status_code=304, headers=_validators(tag))
        return None


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


async def this_call(request: Request) -> Call:
    """`Route` puts the call in the request's state, after checking the key."""
    call: Call = request.state.call
    return call


ThisCall = Annotated[Call, Depends(this_call)]


def written(reply: Reply) -> Response:
    headers = {"Idempotent-Replayed": "true"} if reply.replayed else None
    status = 201 if reply.created else 200
    if batch_reply.is_short_form(reply.body):
        return StreamingResponse(
            _taking_turns(batch_reply.in_full(reply.body)), status, headers, JSON
        )
    return Response(reply.body, status, headers, JSON)


async def _taking_turns(pieces: Iterable[bytes]) -> AsyncIterator[bytes]:
    for piece in pieces:
        yield piece
        await asyncio.sleep(0)


def plain(body: BaseModel | str) -> Response:
    """A JSON answer with no ETag."""
    return Response(_as_text(body), media_type=JSON)


def _as_text(body: BaseModel | str) -> str:
    return body if isinstance(body, str) else body.model_dump_json()


def digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def _validators(tag: str) -> dict[str, str]:
    return {"ETag": f'"{tag}"', "Cache-Control": "no-cache"}
