"""The calls of the event stream. A busy site sends its events with Segment's library instead."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from trackstop.client.answers import Json
from trackstop.client.calls.base import Calls, Unit
from trackstop.client.transport import encoded, given, segment, several

# The most that the server puts on one page of messages.
EVENTS_PER_PAGE = 200


class EventCalls(Calls):
    def send(self, messages: Iterable[Mapping[str, Any]]) -> Json:
        """Send Segment's messages. The answer lists the `rejected` ones.

        Each gets a `messageId` and a time if it has none, so that a retry counts once.
        """
        made = datetime.now(UTC)
        batch = [
            {"messageId": uuid.uuid4(), "originalTimestamp": made} | given(**each)
            for each in messages
        ]

        def content() -> bytes:
            # The server corrects this machine's clock by the time of each attempt.
            stamp = {"sentAt": datetime.now(UTC)}
            return encoded({"batch": [stamp | each for each in batch]})

        headers = {"Content-Type": "application/json"}
        return self._transport.json("POST", "/v1/batch", upload=content, headers=headers)

    def events(
        self, *, experiment: str | None = None, unit: Unit | None = None, event: str | None = None
    ) -> Iterator[Json]:
        """The messages, newest first, each with what it counted for or why it did not."""
        wanted = given(experiment=experiment, unit=unit, event=event)
        return self._transport.pages("/v1/events", limit=EVENTS_PER_PAGE, **wanted)

    def event_names(self) -> list[Json]:
        """The events that have been sent, with their numeric properties."""
        return list(self._transport.json("GET", "/v1/events/names")["items"])

    def exclude(self, units: Iterable[Unit], reason: str) -> None:
        """Leave bots or staff out of every experiment that this key reaches."""
        body = {"units": [str(unit) for unit in several(units)], "reason": reason}
        self._transport.json("POST", "/v1/exclusions", body)

    def exclusions(self) -> Iterator[Json]:
        return self._transport.pages("/v1/exclusions")

    def readmit(self, unit: Unit) -> None:
        """Undo an exclusion."""
        self._transport.delete(f"/v1/exclusions/{segment(str(unit))}")
