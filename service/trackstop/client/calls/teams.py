"""The calls by which teams share a server: keys, webhooks and erasure."""

from collections.abc import Iterator, Sequence

from trackstop.client.answers import Json
from trackstop.client.calls.base import Calls, Unit
from trackstop.client.transport import given, segment


class Teams(Calls):
    def me(self) -> Json:
        """The `name`, `role` and `prefix` of this client's key."""
        return self._transport.json("GET", "/v1/me")

    def create_key(self, name: str, role: str, *, prefix: str | None = None) -> Json:
        """The answer has the `secret`, which cannot be read again."""
        return self._transport.json("POST", "/v1/keys", given(name=name, role=role, prefix=prefix))

    def api_keys(self) -> Iterator[Json]:
        return self._transport.pages("/v1/keys")

    def delete_key(self, name: str) -> None:
        self._transport.delete(f"/v1/keys/{segment(name)}")

    def create_webhook(
        self, url: str, events: Sequence[str] | None = None, *, prefix: str | None = None
    ) -> Json:
        """By default for every event. The answer has the `secret` that signs the deliveries."""
        body = given(url=url, events=events, prefix=prefix)
        return self._transport.json("POST", "/v1/webhooks", body)

    def webhooks(self) -> Iterator[Json]:
        return self._transport.pages("/v1/webhooks")

    def webhook(self, id: str) -> Json:
        """One webhook, with its `health`."""
        return self._transport.json("GET", f"/v1/webhooks/{segment(id)}")

    def test_webhook(self, id: str) -> Json:
        """Queue a test message. The answer is its delivery, whose result `deliveries` will show."""
        return self._transport.json("POST", f"/v1/webhooks/{segment(id)}/test")

    def enable_webhook(self, id: str) -> Json:
        """Have a disabled or throttled webhook sent events again."""
        return self._transport.json("POST", f"/v1/webhooks/{segment(id)}/enable")

    def rotate_webhook_secret(
        self, id: str, *, overlap_seconds: int | None = None, idempotency_key: str | None = None
    ) -> Json:
        """The answer has the new `secret`. By default the old one also signs for a day."""
        path, body = f"/v1/webhooks/{segment(id)}/rotate", given(overlap_seconds=overlap_seconds)
        return self._transport.json("POST", path, body, idempotency_key=idempotency_key)

    def delete_webhook(self, id: str) -> None:
        self._transport.delete(f"/v1/webhooks/{segment(id)}")

    def deliveries(self, webhook_id: str) -> Iterator[Json]:
        """A webhook's deliveries, newest first."""
        return self._transport.pages(f"/v1/webhooks/{segment(webhook_id)}/deliveries")

    def erase(self, unit: Unit) -> list[str]:
        """Remove a unit's identifier everywhere, and name the experiments that had it."""
        erased = self._transport.json("POST", "/v1/erasures", {"unit": unit}, slow=True)
        return list(erased["experiments"])
