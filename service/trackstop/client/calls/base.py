"""What every group of calls is given."""

from collections.abc import Iterator
from typing import Any, TypeAlias
from uuid import UUID

from trackstop.client.answers import Json
from trackstop.client.transport import Transport

Unit: TypeAlias = str | int | UUID


class Calls:
    _transport: Transport


class ExperimentCalls(Calls):
    """A `route` is the part of a path that follows the experiment's own."""

    _path: str

    def _get(self, route: str, **query: Any) -> Json:
        return self._transport.json("GET", f"{self._path}/{route}", query=query)

    def _pages(self, route: str, **query: Any) -> Iterator[Json]:
        return self._transport.pages(f"{self._path}/{route}", **query)

    def _post(self, route: str, body: Json | None, idempotency_key: str | None) -> Json:
        path = f"{self._path}/{route}"
        return self._transport.json("POST", path, body, idempotency_key=idempotency_key)
