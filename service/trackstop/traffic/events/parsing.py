"""Reading Segment's messages. A bad one is kept with its fault, and never refuses its batch."""

import hashlib
import json
import re
import secrets
from functools import cached_property
from typing import Any, NamedTuple

from trackstop.design.targeting import EXPOSURE_PROPERTIES
from trackstop.experiments.experiment.serving import PLACEHOLDERS
from trackstop.experiments.schemas.clock import SECOND, as_moment, with_zone
from trackstop.experiments.stream.exposures import Exposure
from trackstop.stats.families.source import EXPOSURE
from trackstop.storage.traffic.tables import MessageRow
from trackstop.targeting.hash import hashed_text

LONGEST_TEXT = 256
LARGEST_PROPERTIES = 32_768
# A batch is taken to be at most this long on its way. A larger gap between its `sentAt` and its
# arrival is the error of the sender's clock.
IN_TRANSIT = 5 * SECOND
TYPES = ("track", "identify", "alias", "page", "screen", "group")
INVALID = "invalid"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Message(NamedTuple):
    row: MessageRow
    exposure: tuple[str, Exposure] | None = None
    """With the id of its experiment."""


class Reader:
    """Reads the messages of one request."""

    def __init__(self, scope: str, now: int, sent_at: Any = None) -> None:
        self._scope, self._now, self._sent_at = scope, now, sent_at

    def read(self, sent: Any, kind: str | None = None) -> Message:
        """`kind` is the type that the route gives it."""
        if not isinstance(sent, dict):
            return self._left_out({}, "a message must be a JSON object")
        try:
            return self._sound(sent, kind or sent.get("type"))
        except ValueError as error:
            return self._left_out(sent, str(error))

    def _sound(self, sent: dict[str, Any], kind: Any) -> Message:
        if kind not in TYPES:
            raise ValueError(f"type must be one of {', '.join(TYPES)}")
        first = "previousId" if kind == "alias" else "anonymousId"
        device, user = _id(sent, first), _id(sent, "userId")
        if kind == "alias" and not (device and user):
            raise ValueError("an alias needs both previousId and userId")
        name, properties = _event(sent, kind)
        if name == EXPOSURE and (hashed := _id(properties, "id")) not in (None, device, user):
            device, user = hashed, user or device
        if (unit := device or user) is None:
            raise ValueError('give an anonymousId or a userId, and not a blank such as "undefined"')
        text = _encode(properties) if properties else None
        if text and len(text) > LARGEST_PROPERTIES:
            raise ValueError(f"properties may take at most {LARGEST_PROPERTIES:,} characters")
        at, latest = self._times(sent)
        row = MessageRow(
            0,
            self._scope,
            _message_id(sent),
            "track" if name else kind,
            name,
            unit,
            None if user == unit else user,
            at,
            self._now,
            text,
            None,
            latest - at or None,
        )
        return Message(row, exposure_in(row, properties) if name == EXPOSURE else None)

    def _times(self, sent: dict[str, Any]) -> tuple[int, int]:
        """When it happened by the server's clock, and the same if it took no time to come. Nothing
        happens after it is received."""
        field = "timestamp" if sent.get("timestamp") is not None else "originalTimestamp"
        if (stamp := sent.get(field)) is None:
            return self._now, self._now
        if field == "timestamp" and sent.get("receivedAt"):
            # Segment has passed it on, and has already corrected its time by its old sentAt.
            return (min(_moment(stamp, field), self._now),) * 2
        ahead = self._ahead(sent.get("sentAt")) if self._sent_at is None else self._batch_ahead
        error, moment = 0 if -IN_TRANSIT <= ahead <= 0 else ahead, _moment(stamp, field)
        return min(moment - error, self._now), min(moment - ahead, self._now)

    @cached_property
    def _batch_ahead(self) -> int:
        return self._ahead(self._sent_at)

    def _ahead(self, sent_at: Any) -> int:
        return 0 if sent_at is None else _moment(sent_at, "sentAt") - self._now

    def _left_out(self, sent: dict[str, Any], fault: str) -> Message:
        """It keeps its ids and its name, so that its unit's value is known to be in doubt."""
        fields = ("anonymousId", "userId", "event", "messageId")
        device, user, name, own = (_or_nothing(sent, field) for field in fields)
        unit, login = device or user or "", user if device and device != user else None
        head = 0, self._scope, own or secrets.token_hex(16), INVALID, name or ""
        return Message(MessageRow(*head, unit, login, self._now, self._now, None, fault))


def exposure_in(row: MessageRow, properties: dict[str, Any]) -> tuple[str, Exposure]:
    experiment, arm, number, sticky = map(properties.get, EXPOSURE_PROPERTIES)
    if experiment is None or arm is None or number is None:
        raise ValueError(
            "an exposure needs the properties experiment_id, variation_id and round; the round is "
            "the phase of the experiment that GrowthBook's callback is given"
        )
    if not re.fullmatch("[0-9]{1,9}", str(number)):
        raise ValueError("an exposure's round is a whole number")
    if sticky not in (None, True, False):
        raise ValueError("an exposure's sticky is true or false")
    hashed = _id(properties, "id")
    if hashed and hashed_text(properties["id"]) != hashed:
        # Such units would count only where two unrelated hashes happen to give the same arm.
        raise ValueError(
            "an SDK rounds or ignores an id that is this number: give it the id as text"
        )
    ids = [hashed] if hashed else [each for each in (row.unit, row.login) if each]
    attributes = {
        name: value for name, value in properties.items() if name not in EXPOSURE_PROPERTIES
    }
    arm, experiment = _text(arm, "variation_id"), _text(experiment, "experiment_id")
    found = Exposure(row.at, row.received_at, ids, arm, int(number), bool(sticky), attributes)
    return experiment, found


def _event(sent: dict[str, Any], kind: str) -> tuple[str, dict[str, Any]]:
    """A view of a page or a screen is an event of that name. Traits are not kept."""
    if kind not in ("track", "page", "screen"):
        return "", {}
    if not isinstance(properties := sent.get("properties") or {}, dict):
        raise ValueError("properties must be a JSON object")
    if kind != "track":
        return kind, ({"name": sent["name"]} if sent.get("name") else {}) | properties
    if not sent.get("event"):
        raise ValueError("a track message needs the name of its event")
    return _text(sent["event"], "event"), properties


def _message_id(sent: dict[str, Any]) -> str:
    """Without one, a message that says when it happened is known by what it says."""
    if (own := sent.get("messageId")) not in (None, ""):
        return _text(own, "messageId")
    if sent.get("timestamp") is None:
        return secrets.token_hex(16)
    content = json.dumps({**sent, "sentAt": None}, sort_keys=True).encode()
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def _id(fields: dict[str, Any], name: str) -> str | None:
    if (value := fields.get(name)) is None:
        return None
    text = _text(value, name)
    return None if text.strip().lower() in PLACEHOLDERS else text


def _or_nothing(fields: dict[str, Any], name: str) -> str | None:
    try:
        return _id(fields, name)
    except ValueError:
        return None


def _text(value: Any, name: str) -> str:
    text = str(value) if type(value) is int else value
    if type(text) is not str or len(text) > LONGEST_TEXT:
        raise ValueError(f"{name} must be text of at most {LONGEST_TEXT} characters")
    if _UNSTORABLE.search(text):
        raise ValueError(f"{name} cannot hold a NUL character or half of a surrogate pair")
    return text


def _moment(value: Any, name: str) -> int:
    try:
        return as_moment(with_zone(value))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name}: {error}") from None
