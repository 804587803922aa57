"""Keys, webhooks and erasures, as callers send and read them."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from trackstop.experiments.schemas.requests import ID_PATTERN, Unit, example
from trackstop.stats.part import Part
from trackstop.stats.reply import ReplyBody

Role = Literal["site", "read", "write", "admin"]
EventType = Literal[
    "experiment.stopped",
    "experiment.reopened",
    "arm.eliminated",
    "warning.raised",
    "decision.withdrawn",
    "dose.changed",
    "phase.started",
]
DeliveryState = Literal["pending", "delivered", "failed"]
HealthStatus = Literal["unknown", "healthy", "failing", "throttled", "disabled"]
DisabledReason = Literal["gone", "failing"]
KEY_NAME = r"^[A-Za-z0-9][A-Za-z0-9._@ -]*$"

# It leaves room in an id for the part that the server makes up.
Prefix = Annotated[
    Annotated[str, Field(pattern=ID_PATTERN, max_length=100)] | None,
    BeforeValidator(lambda prefix: None if prefix == "" else prefix),
]

_AT = "2026-03-02T09:30:00Z"
_ME = {"name": "shop-backend", "role": "write", "prefix": "shop-"}
_KEY = _ME | {"created_at": _AT, "author": "ops"}
_NEW_HOOK = {"url": "https://hooks.example/ab", "events": ["experiment.stopped"], "prefix": "shop-"}
_HOOK = _NEW_HOOK | {"id": "wh_5f0c2a9be1d34c77", "created_at": _AT, "author": "ops"}
_HEALTH = {
    "status": "healthy",
    "failures": 0,
    "failing_since": None,
    "last_success_at": _AT,
    "throttled_until": None,
    "disabled_reason": None,
}
_HOOK_STATE = {"disabled": False, "health": _HEALTH, "overlap_ends_at": None}
_DELIVERY = {
    "id": "msg_3fa85f6457174562b3fc2c96",
    "event": "experiment.stopped",
    "experiment": "shop-checkout",
    "created_at": _AT,
    "state": "delivered",
    "attempts": 1,
    "next_attempt_at": None,
    "status": 204,
    "error": None,
}


class Me(ReplyBody):
    model_config = example(_ME)

    name: str
    role: Role
    prefix: str | None
    """The key sees and touches only experiments whose id starts with this. Null for all."""


class NewKey(Part):
    model_config = example(_ME)

    name: Annotated[str, Field(pattern=KEY_NAME, max_length=128)]
    """Unique on the server. It is recorded as the author of what the key changes."""
    role: Role
    """`site` is safe to put in a page: it reads the flags document, evaluates flags and sends
    events, and nothing else."""
    prefix: Prefix = None
    """Only experiments whose id starts with this. End it with a separator: `shop` also covers
    `shopping`."""


class StoredKey(Me):
    model_config = example(_KEY)

    created_at: datetime
    author: str
    """The name of the key that made it."""
    site_key: str | None = Field(None, exclude_if=lambda key: key is None)
    """For the `site` role, the key itself. It stands in pages, so it is no secret."""


class CreatedKey(StoredKey):
    model_config = example(_KEY | {"secret": "tsk_…"})

    secret: str
    """Answered only this once, unless the role is `site`. The server keeps its hash."""


class NewWebhook(Part):
    model_config = example(_NEW_HOOK)

    url: Annotated[str, Field(max_length=2000, pattern=r"^[^\x00-\x20\x7f]+$")]
    """An `http` or `https` URL that takes a POST."""
    events: Annotated[tuple[EventType, ...], Field(min_length=1, max_length=100)] = get_args(
        EventType
    )
    prefix: Prefix = None
    """Only experiments whose id starts with this. Default: the prefix of your key."""


class SecretRotation(Part):
    model_config = example({"overlap_seconds": 3600})

    overlap_seconds: Annotated[int, Field(ge=0, le=7 * 86_400)] = 86_400
    """For how long the earlier secrets sign beside the new one. With 0 they stop at once."""


class WebhookHealth(ReplyBody):
    model_config = example(_HEALTH)

    status: HealthStatus
    """`unknown` until an attempt has been made, and `throttled` while the receiver is being left
    alone because it asked for that or was overloaded."""
    failures: int
    """The attempts that have failed since the last success."""
    failing_since: datetime | None
    last_success_at: datetime | None
    throttled_until: datetime | None
    disabled_reason: DisabledReason | None
    """`gone` if the receiver answered 410, and `failing` if it failed for three days."""


class Webhook(ReplyBody):
    model_config = example(_HOOK | _HOOK_STATE)

    id: str
    url: str
    events: list[str]
    prefix: str | None
    created_at: datetime
    author: str
    """The name of the key that made it."""
    disabled: bool
    """True once the receiver has answered 410, or has failed for three days. It is then sent
    nothing until it is enabled."""
    health: WebhookHealth
    overlap_ends_at: datetime | None
    """After a rotation, the time until which an earlier secret still signs."""


class CreatedWebhook(Webhook):
    model_config = example(_HOOK | _HOOK_STATE | {"secret": "whsec_…"})

    secret: str
    """What the receiver checks signatures with. It is not listed later."""


class Delivery(ReplyBody):
    model_config = example(_DELIVERY)

    id: str
    """The `webhook-id` header, which is the same in every attempt."""
    event: str
    experiment: str
    """Empty for a test message."""
    created_at: datetime
    state: DeliveryState
    attempts: int
    next_attempt_at: datetime | None
    status: int | None
    """The receiver's last HTTP status."""
    error: str | None
    """Why the last attempt failed."""


class NewErasure(Part):
    model_config = example({"unit": "visitor-17"})

    unit: Unit
    """Exactly as it was sent to the experiments."""


class Erased(ReplyBody):
    model_config = example({"experiments": ["checkout"]})

    experiments: list[str]
    """Those that held the identifier. None does now."""
