"""Runs the blocking client's code on an event loop, so that there is only one client to keep.

A call runs in a greenlet. Where it would wait, for the network or before a retry, it hands an
awaitable to the coroutine that started it, and goes on with the result. No thread is used, and
cancelling the coroutine ends the call.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from typing import ParamSpec, TypeVar, cast

import httpx
from greenlet import getcurrent, greenlet

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


async def run(
    call: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    worker = greenlet(lambda: call(*args, **kwargs))
    worker.gr_context = getcurrent().gr_context
    step = worker.switch()
    while not worker.dead:
        try:
            result = await step
        except BaseException as error:
            step = worker.throw(type(error), error, error.__traceback__)
        else:
            step = worker.switch(result)
    return cast(Result, step)


def wait(awaitable: Awaitable[Result]) -> Result:
    """Wait for an awaitable from blocking code, which `run` must have started."""
    starter = getcurrent().parent
    assert starter is not None, "only a call that the bridge runs can wait"
    return cast(Result, starter.switch(awaitable))


def sleep(seconds: float) -> None:
    wait(asyncio.sleep(seconds))


class Connections(httpx.BaseTransport):
    """Sends the blocking client's requests over an asynchronous client's connections."""

    def __init__(self, transport: httpx.AsyncBaseTransport | None) -> None:
        self._http = httpx.AsyncClient(transport=transport)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if not isinstance(request.stream, httpx.AsyncByteStream):
            request.stream = _Upload(request.stream)
        answer = wait(self._http.send(request, stream=True))
        return httpx.Response(
            answer.status_code,
            headers=answer.headers,
            stream=_Download(answer),
            extensions=answer.extensions,
        )

    def close(self) -> None:
        wait(self._http.aclose())


class _Upload(httpx.AsyncByteStream):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = chunks

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self._chunks:
            yield chunk


class _Download(httpx.SyncByteStream):
    def __init__(self, answer: httpx.Response) -> None:
        self._answer = answer

    def __iter__(self) -> Iterator[bytes]:
        chunks = aiter(cast(httpx.AsyncByteStream, self._answer.stream))
        while (chunk := wait(anext(chunks, None))) is not None:
            yield chunk

    def close(self) -> None:
        wait(self._answer.aclose())
