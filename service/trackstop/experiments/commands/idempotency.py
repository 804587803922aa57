"""Idempotency: an answer is stored with its effect, and replayed for the same key."""

from collections.abc import Iterable
from functools import partial

from trackstop.experiments.commands.base import Idempotency, Later, Reply
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import DAY
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.storage.rows import ReplyRow

KEPT_FOR = DAY


class StoredReplies:
    """The keys of one transaction. Two requests in it may carry the same one."""

    def __init__(self, store: Store, keys: Iterable[Idempotency | None]) -> None:
        self._store = store
        hashes = {each.key for each in keys if each}
        self._stored = store.queries.replies(hashes, store.now)
        self._fresh: dict[str, tuple[str, Later]] = {}

    def replay(self, idempotency: Idempotency | None) -> Later | None:
        if idempotency is None:
            return None
        if row := self._stored.get(idempotency.key):
            later: Later = partial(Reply, row.body, bool(row.created))
            fingerprint = row.fingerprint
        elif idempotency.key in self._fresh:
            fingerprint, later = self._fresh[idempotency.key]
        else:
            return None
        if fingerprint != idempotency.fingerprint:
            raise key_reused()
        return lambda: later()._replace(replayed=True)

    def keep(self, experiment: int, idempotency: Idempotency | None, later: Later) -> Later:
        """The same reply, which stores itself when it is put together."""
        if idempotency is None:
            return later
        self._fresh[idempotency.key] = idempotency.fingerprint, later

        def store() -> Reply:
            reply, expiry = later(), self._store.now + KEPT_FOR
            row = ReplyRow(experiment, *idempotency[:2], reply.created, reply.body, expiry)
            self._store.transaction.add(row)
            return reply

        return store


def key_reused() -> InvalidError:
    detail = "This Idempotency-Key was already used here for another request."
    return InvalidError("idempotency_key_reused", detail)
