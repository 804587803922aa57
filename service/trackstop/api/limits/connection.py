"""uvicorn's HTTP connection, with the limits that it lacks.

It takes headers of any size, and waits for good on a peer that stops sending or reading. It also
drops the body of a request that offers another protocol, as Java's client and `curl --http2` do.
"""

import asyncio
from collections.abc import Callable

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from trackstop.api.problems import ProblemError

LARGEST_HEAD = 64 * 2**10
# For a request's line and headers, and for the rest of a body that has been answered already.
HEAD_SECONDS = 20.0
UNREAD_SECONDS = 60.0
# In the scope of a request whose body is all there, so that reading it needs no timer.
ARRIVED = "trackstop.arrived"
_INVALID = "Invalid HTTP request received."


class Connection(HttpToolsProtocol):
    """Its timers run only while a request is incomplete, so most requests pay for none."""

    _unparsed = 0
    """Bytes since the parser last passed on a head, part of a body, or the end of a request."""
    _in_body = False
    _plain_head: bytes | None = None
    """The head of a request that offered an upgrade, without the offer, until it is read again."""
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
            self._parse(data)
        if self._refusal is None and self._unparsed > LARGEST_HEAD:
            self._refuse(_head_too_large())
        elif self._sending is None and (self._unparsed or self._in_body):
            self._sending = self._after(HEAD_SECONDS, self._check_sender)

    def _parse(self, data: bytes | memoryview) -> None:
        """Decline any offer to upgrade, as RFC 9110 allows, and go on in HTTP/1.1.

        The parser takes whatever follows such a head for the other protocol. So a new parser reads
        the head again without the offer, and then finds the body where it belongs.
        """
        self._unset_keepalive_if_required()
        try:
            while (head_end := self._feed(data)) is not None and self._plain_head is not None:
                head, self._plain_head = self._plain_head, None
                self.parser = httptools.HttpRequestParser(self)
                # As in uvicorn, bytes after a request with Connection: close are no error.
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
                self.parser.feed_data(head)
                data = memoryview(data)[head_end:]
        except httptools.HttpParserError:
            self.logger.warning(_INVALID)
            self.send_400_response(_INVALID)

    def _feed(self, data: bytes | memoryview) -> int | None:
        """Where the parser stopped for an upgrade, or None if it took everything."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            return int(upgrade.args[0])
        return None

    def _head_without_upgrade(self) -> bytes:
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        headers = (b"%s: %s\r\n" % each for each in self.headers if each[0] != b"upgrade")
        return b"%s %s HTTP/%s\r\n%s\r\n" % (method, self.url, version, b"".join(headers))

    def on_message_begin(self) -> None:
        self._unparsed = self._unparsed or 1
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if self._unparsed > LARGEST_HEAD:
            size = len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers)
            if size > LARGEST_HEAD:
                self._refuse(_head_too_large())
        if self._refusal is not None:
            return
        if not self.parser.should_upgrade():
            self._unparsed, self._in_body = 0, True
            super().on_headers_complete()
        elif self.parser.get_method() == b"CONNECT":
            self._refuse(ProblemError(400, "not_a_proxy", "This server opens no tunnels."))
        else:
            self._plain_head = self._head_without_upgrade()

    def on_body(self, body: bytes) -> None:
        if self._refusal is None:
            self._unparsed = 0
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._refusal is not None or self._plain_head is not None:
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
