"""A webhook's signing secret, and the earlier ones that go on signing for a while beside it."""

import base64
import secrets

from pydantic import BaseModel

from trackstop.experiments.commands.base import Idempotency
from trackstop.experiments.commands.idempotency import KEPT_FOR, key_reused
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.storage.rows import WebhookRow

SECRET_PREFIX = "whsec_"
# Each of them adds a signature to every request.
MOST_OLD_SECRETS = 4


class Rotation(BaseModel):
    """The latest change of a webhook's secret, as its row stores it."""

    at: int = 0
    idempotency_key: str | None = None
    fingerprint: str | None = None
    old_secrets: dict[str, int] = {}
    """Each earlier secret, with the time at which it stops signing."""

    @classmethod
    def of(cls, webhook: WebhookRow) -> "Rotation":
        return cls.model_validate_json(webhook.rotation or "{}")


def new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def old_secrets(webhook: WebhookRow, now: int) -> dict[str, int]:
    """The earlier secrets that still sign, with the times at which they stop."""
    return {secret: end for secret, end in Rotation.of(webhook).old_secrets.items() if now < end}


def signing_secrets(webhook: WebhookRow, now: int) -> list[str]:
    return [webhook.secret, *old_secrets(webhook, now)]


def is_retry(webhook: WebhookRow, idempotency: Idempotency | None, now: int) -> bool:
    """Whether this request made the latest rotation, and so must be given the same secret."""
    last = Rotation.of(webhook)
    if idempotency is None or idempotency.key != last.idempotency_key or now >= last.at + KEPT_FOR:
        return False
    if idempotency.fingerprint != last.fingerprint:
        raise key_reused()
    return True


def rotated(
    webhook: WebhookRow, now: int, overlap: int, idempotency: Idempotency | None
) -> WebhookRow:
    """The webhook with a new secret. No earlier one signs for longer than `overlap` from now."""
    deadline = now + overlap
    earlier = old_secrets(webhook, now) | {webhook.secret: deadline} if overlap else {}
    if len(earlier) > MOST_OLD_SECRETS:
        raise ConflictError(
            "too_many_secrets",
            f"{MOST_OLD_SECRETS} earlier secrets still sign. Wait until one has expired, or end "
            "them all with an overlap_seconds of 0.",
        )
    rotation = Rotation(
        at=now,
        idempotency_key=idempotency.key if idempotency else None,
        fingerprint=idempotency.fingerprint if idempotency else None,
        old_secrets={secret: min(end, deadline) for secret, end in earlier.items()},
    )
    return webhook._replace(secret=new_secret(), rotation=rotation.model_dump_json())
