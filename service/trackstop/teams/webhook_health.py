"""What each attempt says about a webhook's receiver, and when to slow down or to give up on it."""

from typing import NamedTuple, cast

from trackstop.experiments.schemas.clock import DAY, SECOND, optional_datetime
from trackstop.experiments.schemas.teams import DisabledReason, HealthStatus, WebhookHealth
from trackstop.storage.rows import WebhookRow

GONE = 410
# Standard Webhooks asks a sender to slow down on these.
OVERLOADED = (429, 502, 504)
# The seconds for which an overloaded receiver is left alone, by its failures in a row.
PAUSES = (5, 15, 60, 300)
LONGEST_WAIT_SECONDS = 24 * 3600
# A webhook is disabled when both are reached. The count spares a receiver that was tried only a
# few times, as when the server itself was down.
FAILING_FOR, FAILURES_IN_A_ROW = 3 * DAY, 10


class Attempt(NamedTuple):
    status: int | None = None
    error: str | None = None
    """None if it was delivered."""
    retry_after: float = 0
    """The seconds for which the receiver has asked to be left alone."""

    @property
    def granted_wait(self) -> float:
        return min(self.retry_after, LONGEST_WAIT_SECONDS)


def after_attempt(webhook: WebhookRow, attempt: Attempt, now: int) -> WebhookRow:
    if attempt.error is None:
        return webhook._replace(failures=0, failing_since=None, succeeded_at=now)
    failures, since = webhook.failures + 1, webhook.failing_since or now
    webhook = webhook._replace(failures=failures, failing_since=since)
    if attempt.status == GONE:
        return webhook._replace(disabled=True, disabled_reason="gone")
    if failures >= FAILURES_IN_A_ROW and now - since >= FAILING_FOR:
        return webhook._replace(disabled=True, disabled_reason=webhook.disabled_reason or "failing")
    pause = attempt.granted_wait
    if not pause and attempt.status in OVERLOADED:
        pause = PAUSES[min(failures, len(PAUSES)) - 1]
    if pause:
        until = max(now + round(pause * SECOND), webhook.paused_until or 0)
        return webhook._replace(paused_until=until)
    return webhook


def afresh(webhook: WebhookRow) -> WebhookRow:
    """The webhook enabled, with its failures and any pause forgotten."""
    return webhook._replace(
        disabled=False, disabled_reason=None, failures=0, failing_since=None, paused_until=None
    )


def is_paused(webhook: WebhookRow, now: int) -> bool:
    return not webhook.disabled and now < (webhook.paused_until or 0)


def health_of(webhook: WebhookRow, now: int) -> WebhookHealth:
    return WebhookHealth(
        status=_status(webhook, now),
        failures=webhook.failures,
        failing_since=optional_datetime(webhook.failing_since),
        last_success_at=optional_datetime(webhook.succeeded_at),
        throttled_until=optional_datetime(
            webhook.paused_until if is_paused(webhook, now) else None
        ),
        disabled_reason=cast(DisabledReason | None, webhook.disabled_reason),
    )


def _status(webhook: WebhookRow, now: int) -> HealthStatus:
    if webhook.disabled:
        return "disabled"
    if is_paused(webhook, now):
        return "throttled"
    if webhook.failures:
        return "failing"
    return "unknown" if webhook.succeeded_at is None else "healthy"
