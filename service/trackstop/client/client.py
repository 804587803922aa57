"""A server, and the calls that belong to no one experiment."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import httpx

from trackstop.client.answers import Json, Listed
from trackstop.client.calls.events import EventCalls
from trackstop.client.calls.flags import FlagCalls
from trackstop.client.calls.teams import Teams
from trackstop.client.errors import ApiError, ClientError, UnreachableError
from trackstop.client.experiment import Experiment
from trackstop.client.transport import Transport, given

DEFAULT_URL = "http://127.0.0.1:8000"


class Client(EventCalls, FlagCalls, Teams):
    """Keeps its connections open between calls. Threads may share one.

    `url` defaults to TRACKSTOP_URL, else this machine's port 8000, and `api_key` to
    TRACKSTOP_API_KEY. `timeout` is in seconds, for each attempt.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float | None = 30.0,
        retries: int = 5,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        url = url or os.environ.get("TRACKSTOP_URL") or DEFAULT_URL
        key = (os.environ.get("TRACKSTOP_API_KEY", "") if api_key is None else api_key).strip()
        if not url.lower().startswith(("http://", "https://")):
            raise ClientError("the server's URL must start with http:// or https://")
        headers = {b"Authorization": f"Bearer {key}".encode()} if key else {}
        try:
            http = httpx.Client(base_url=url, headers=headers, timeout=timeout, transport=transport)
        except httpx.InvalidURL as error:
            raise ClientError(f"the server's URL is not valid: {error}") from None
        self._transport = Transport(http, retries)

    def close(self) -> None:
        self._transport.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def create(
        self,
        /,
        arms: Sequence[str | Mapping[str, Any]] | None = None,
        *,
        id: str | None = None,
        idempotency_key: str | None = None,
        **design: Any,
    ) -> Experiment:
        """Create an experiment, or open the one with this `id` if its design is the same.

        Give `arms`, or else a `space`.
        """
        body = given(id=id, arms=arms, **design)
        made = self._transport.json(
            "POST", "/v1/experiments", body, idempotency_key=idempotency_key
        )
        return self.experiment(made["id"])

    def experiment(self, id: str) -> Experiment:
        """An experiment that exists already. Nothing is sent until it is used."""
        return Experiment(self._transport, id)

    def experiments(self, *, state: str | None = None, q: str | None = None) -> Iterator[Listed]:
        """The experiments with their decisions, newest first."""
        return map(Listed._of, self._transport.pages("/v1/experiments", state=state, q=q))

    def overview(self, /, **options: Any) -> Json:
        """One page, with counts. The options include `words`, `status`, `sort` and `cursor`."""
        return self._transport.json("GET", "/v1/overview", query=options)

    def plan(
        self, /, design: Mapping[str, Any], means: Sequence[float] = (), **options: Any
    ) -> Json:
        """The optimal weights and the likely size or, for BOIN, the decision table."""
        body = given(design=design, means=means, **options)
        return self._transport.json("POST", "/v1/plans", body, slow=True)

    def simulate(
        self, /, design: Mapping[str, Any], means: Sequence[float], **options: Any
    ) -> Json:
        """Run a design many times. The options include `runs`, `seed` and `batch_size`."""
        body = given(design=design, means=means, **options)
        return self._transport.json("POST", "/v1/simulations", body, slow=True)

    def is_alive(self) -> bool:
        """Whether the server answers, asked once."""
        return self._probe("/healthz")

    def is_ready(self) -> bool:
        """Whether the server can reach its database and takes writes, asked once."""
        return self._probe("/readyz")

    def metrics(self) -> str:
        """The server's metrics, in Prometheus's text format."""
        return self._transport.send("GET", "/metrics").text

    def _probe(self, path: str) -> bool:
        try:
            self._transport.send("GET", path, retry=False)
        except (ApiError, UnreachableError):
            return False
        return True
