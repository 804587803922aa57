"""The calls of the event stream. A busy site sends its events with Segment's library instead."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from trackstop.client.answers import Json
from trackstop.client.experiment import Unit
from trackstop.client.transport import Transport, given, segment


class Events:
    _transport: Transport

    def send(self, messages: Iterable[Mapping[str, Any]]) -> Json:
        """Send Segment's messages. The answer lists the `rejected` ones.

        Each gets a `messageId` and a `timestamp` if it has none, so that a retry counts once.
        """
        now = datetime.now(UTC).isoformat()
        batch = [{"messageId": str(uuid.uuid4()), "timestamp": now, **each} for each in messages]
        return self._transport.json("POST", "/v1/batch", {"batch": batch})

    def events(
        self,
        *,
        experiment: str | None = None,
        unit: Unit | None = None,
        event: str | None = None,
        limit: int | None = None,
    ) -> list[Json]:
        """The latest messages, newest first, each with what it counted for or why it did not."""
        query = given(experiment=experiment, unit=unit, event=event, limit=limit)
        return list(self._transport.json("GET", "/v1/events", query=query)["items"])

    def event_names(self) -> list[Json]:
        """The events that have been sent, with their numeric properties."""
        return list(self._transport.json("GET", "/v1/events/names")["items"])

    def exclude(self, units: Iterable[Unit], reason: str) -> None:
        """Leave bots or staff out of every experiment that this key reaches."""
        body = {"units": [str(unit) for unit in units], "reason": reason}
        self._transport.json("POST", "/v1/exclusions", body)

    def exclusions(self) -> Iterator[Json]:
        return self._transport.pages("/v1/exclusions")

    def readmit(self, unit: Unit) -> None:
        """Undo an exclusion."""
        self._transport.delete(f"/v1/exclusions/{segment(str(unit))}")
