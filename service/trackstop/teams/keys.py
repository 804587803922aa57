"""Keys that are made through the API and stored as hashes."""

import hashlib
import re
import secrets
import time
from dataclasses import dataclass
from typing import Any, cast

from trackstop.experiments.commands.base import Job, Reply
from trackstop.experiments.queries.paging import Paging, page_of
from trackstop.experiments.records.store import Store
from trackstop.experiments.runtime.batcher import Batcher
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.experiments.schemas.errors import ConflictError, NotFoundError
from trackstop.experiments.schemas.replies import Page
from trackstop.experiments.schemas.teams import KEY_NAME, CreatedKey, NewKey, Role, StoredKey
from trackstop.storage.database import Database, reconnecting
from trackstop.storage.rows import KeyRow
from trackstop.storage.teams import keys
from trackstop.teams.principal import Principal

# A secret has 256 random bits, so a fast hash gives nothing away.
_SECRET = re.compile(r"tsk_[0-9a-f]{64}")
# How long a process goes on trusting a key without asking the database again.
TRUSTED_SECONDS = 2.0
MOST_WAITING = 100_000


class StoredKeys:
    """Finds a secret's owner. A new key works everywhere at once, since no refusal is cached."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._trusted: dict[str, tuple[Principal, float]] = {}
        self._lookups: Batcher[str, KeyRow | None] = Batcher("key", self._rows, MOST_WAITING)

    async def find(self, secret: str) -> Principal | None:
        digest, now = _digest(secret), time.monotonic()
        principal, until = self._trusted.get(digest, (None, 0))
        if now < until:
            return principal
        row = await self._lookups.submit(digest) if _SECRET.fullmatch(secret) else None
        if row is None:
            self._trusted.pop(digest, None)
            return None
        principal = Principal(row.name, cast(Role, row.role), row.prefix, row.team)
        self._trusted[digest] = principal, now + TRUSTED_SECONDS
        return principal

    def forget(self) -> None:
        self._trusted.clear()

    def exist(self) -> bool:
        with self._database.read() as queries:
            return bool(keys.listed(queries, 0, 1))

    async def close(self) -> None:
        await self._lookups.close()

    def _rows(self, digests: list[str]) -> list[KeyRow | None]:
        def read() -> dict[str, KeyRow]:
            with self._database.read() as queries:
                return keys.by_digest(queries, set(digests))

        return list(map(reconnecting(read).get, digests))


@dataclass
class CreateKey(Job):
    new: NewKey
    caller: Principal

    def run(self, store: Store) -> Reply:
        name, prefix = self.new.name, self.new.prefix or ""
        store.transaction.lock_name(f"key {name}")
        if keys.named(store.queries, name):
            raise name_taken(name)
        secret = f"tsk_{secrets.token_hex(32)}"
        team = keys.team_of(store.queries, prefix) or self.caller.team or prefix
        row = KeyRow(
            name, self.new.role, prefix, _digest(secret), store.now, self.caller.name, team
        )
        if self.new.role == "site":
            row = row._replace(site_key=secret)
        store.transaction.add(row)
        return Reply.of(CreatedKey(**_shown(row), secret=secret), created=True)


@dataclass
class RevokeKey(Job):
    name: str
    caller: Principal
    makes_room = True

    def run(self, store: Store) -> Reply:
        row = keys.named(store.queries, self.name) if re.fullmatch(KEY_NAME, self.name) else None
        if row is None or not self.caller.covers(row.prefix):
            raise NotFoundError("unknown_key", f"There is no stored key {self.name[:128]!r}.")
        keys.remove(store.transaction, self.name)
        return Reply("")


def list_keys(store: Store, paging: Paging) -> Page[StoredKey]:
    return page_of(
        paging, lambda *span: [StoredKey(**_shown(r)) for r in keys.listed(store.queries, *span)]
    )


def name_taken(name: str) -> ConflictError:
    detail = f"A key is named {name!r} already. If its secret is lost, delete it and make it again."
    return ConflictError("key_exists", detail, "/name")


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _shown(row: KeyRow) -> dict[str, Any]:
    return {
        "name": row.name,
        "role": row.role,
        "prefix": row.prefix or None,
        "created_at": as_datetime(row.created_at),
        "author": row.author,
        "site_key": row.site_key,
    }
