"""uvicorn's HTTP connection, with the limits that it lacks.

It takes headers of any size, and waits for good on a peer that stops sending or reading.
"""

import asyncio
from collections.abc import Callable

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from trackstop.api.problems import ProblemError

LARGEST_HEAD = 64 * 2**10
# For a request's line and headers, and for the rest of a body that has been answered already.
HEAD_SECONDS = 20.0
UNREAD_SECONDS = 60.0
# In the scope of a request whose body is all there, so that reading it needs no timer.
ARRIVED = "trackstop.arrived"


class Connection(HttpToolsProtocol):
    """A request that arrives in one piece sets no timer here."""

    _unparsed = 0
    """Bytes since the parser last passed on a head, part of a body, or the end of a request."""
    _in_body = False
    _refusal: ProblemError | None = None
    _sending: asyncio.TimerHandle | None = None
    _reading: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.timeout_keep_alive_task = self._after(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        for timer in (self._sending, self._reading, self.timeout_keep_alive_task):
            if timer is not None:
                timer.cancel()

    def data_received(self, data: bytes) -> None:
        self._unparsed += len(data)
        if self._refusal is None:
            super().data_received(data)
        if self._refusal is None and self._unparsed > LARGEST_HEAD:
            self._refuse(_head_too_large())
        elif self._sending is None and (self._unparsed or self._in_body):
            self._sending = self._after(HEAD_SECONDS, self._check_sender)

    def on_message_begin(self) -> None:
        self._unparsed = self._unparsed or 1
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if self._unparsed > LARGEST_HEAD:
            size = len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers)
            if size > LARGEST_HEAD:
                self._refuse(_head_too_large())
        if self._refusal is None:
            self._unparsed, self._in_body = 0, True
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._refusal is None:
            self._unparsed = 0
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._refusal is not None:
            return
        self._unparsed, self._in_body = 0, False
        self.scope[ARRIVED] = True  # type: ignore[literal-required]
        if self._sending is not None:
            self._sending.cancel()
            self._sending = None
        super().on_message_complete()
        if self.cycle is not None and self.cycle.response_complete:
            # It was answered early, and its body has since cancelled uvicorn's idle timer.
            self._unset_keepalive_if_required()
            self.timeout_keep_alive_task = self._after(
                self.timeout_keep_alive, self.timeout_keep_alive_handler
            )

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch_reader(None)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._reading is not None:
            self._reading.cancel()

    def _watch_reader(self, unsent: int | None) -> None:
        if (left := self.transport.get_write_buffer_size()) == unsent:
            self.transport.abort()
        else:
            self._reading = self._after(UNREAD_SECONDS, lambda: self._watch_reader(left))

    def _check_sender(self) -> None:
        if self.cycle is not None and not self.cycle.response_complete:
            # A route is at work, and times the body that it reads.
            self._sending = self._after(HEAD_SECONDS, self._check_sender)
        elif self._in_body or self._refusal is not None:
            self.transport.close()
        else:
            detail = f"A request's headers must arrive within {HEAD_SECONDS:g} seconds."
            self._refuse(ProblemError(408, "upload_stalled", detail))
            self.transport.close()

    def _refuse(self, problem: ProblemError) -> None:
        """What follows is dropped until the timer ends. To close now would lose the answer."""
        self._refusal = problem
        if self._in_body or (self.cycle is not None and not self.cycle.response_complete):
            self.transport.close()
            return
        response = problem.response()
        headers = (b"%s: %s\r\n" % each for each in response.raw_headers)
        head = STATUS_LINE[problem.status], *headers, b"connection: close\r\n\r\n"
        self.transport.write(b"".join(head) + response.body)
        self.transport.write_eof()
        self._sending = self._sending or self._after(HEAD_SECONDS, self._check_sender)

    def _after(self, seconds: float, action: Callable[[], None]) -> asyncio.TimerHandle:
        return self.loop.call_later(seconds, action)


def _head_too_large() -> ProblemError:
    detail = f"A request's line and headers may be at most {LARGEST_HEAD:,} bytes."
    return ProblemError(431, "headers_too_large", detail)
