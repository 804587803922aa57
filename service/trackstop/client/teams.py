"""The calls by which teams share a server: keys, webhooks and erasure."""

from collections.abc import Iterator, Sequence

from trackstop.client.answers import Json
from trackstop.client.experiment import Unit
from trackstop.client.transport import Transport, given, segment


class Teams:
    _transport: Transport

    def me(self) -> Json:
        """The `name`, `role` and `prefix` of this client's key."""
        return self._transport.json("GET", "/v1/me")

    def create_key(self, name: str, role: str, *, prefix: str | None = None) -> Json:
        """The answer has the `secret`, which cannot be read again."""
        return self._transport.json("POST", "/v1/keys", given(name=name, role=role, prefix=prefix))

    def api_keys(self) -> Iterator[Json]:
        return self._transport.pages("/v1/keys")

    def delete_key(self, name: str) -> None:
        self._transport.send("DELETE", f"/v1/keys/{segment(name)}")

    def create_webhook(
        self, url: str, events: Sequence[str] | None = None, *, prefix: str | None = None
    ) -> Json:
        """By default for every event. The answer has the `secret` that signs the deliveries."""
        body = given(url=url, events=events, prefix=prefix)
        return self._transport.json("POST", "/v1/webhooks", body)

    def webhooks(self) -> Iterator[Json]:
        return self._transport.pages("/v1/webhooks")

    def delete_webhook(self, id: str) -> None:
        self._transport.send("DELETE", f"/v1/webhooks/{segment(id)}")

    def deliveries(self, webhook_id: str) -> Iterator[Json]:
        """The newest first."""
        return self._transport.pages(f"/v1/webhooks/{segment(webhook_id)}/deliveries")

    def erase(self, unit: Unit) -> list[str]:
        """Remove a unit's identifier everywhere, and name the experiments that had it."""
        erased = self._transport.json("POST", "/v1/erasures", {"unit": unit}, slow=True)
        return list(erased["experiments"])
