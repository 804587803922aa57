"""API keys and their roles."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import cast

from trackstop.api.problems import ProblemError
from trackstop.experiments.schemas.teams import Role
from trackstop.settings import SettingsError
from trackstop.teams.keys import StoredKeys
from trackstop.teams.principal import ANONYMOUS, Principal

# A site key ranks below all others, and reaches only the routes that say that they take it.
RANKS = {"site": 0, "read": 1, "write": 2, "admin": 3}


class Keys(dict[bytes, Principal]):
    """The environment's keys. They are found by digest, so a lookup's time reveals no secret."""

    def __init__(self, entries: Iterable[str]) -> None:
        for number, entry in enumerate(entries, 1):
            name, role, secret = (*entry.split(":", 2), "", "")[:3]
            # The entry is named by its position: any part of a malformed one may be the secret.
            if not name or role not in RANKS or not secret:
                raise SettingsError(
                    f"entry {number} of TRACKSTOP_API_KEYS must be name:role:secret, with the "
                    "role site, read, write or admin"
                )
            digest = hashlib.sha256(secret.encode()).digest()
            if digest in self:
                raise SettingsError(f"entry {number} of TRACKSTOP_API_KEYS repeats a secret")
            self[digest] = Principal(name, cast(Role, role))


def secret_in(headers: Mapping[str, str]) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")


class KeyCheck:
    """Knows the keys of the environment, and those in the database."""

    def __init__(self, given: Keys, stored: StoredKeys) -> None:
        self._given, self.stored = given, stored
        self.required = bool(given)

    def start(self) -> None:
        """Demand a key if the database has any, even when the environment gives none."""
        self.required = self.required or self.stored.exist()

    def is_reserved(self, name: str) -> bool:
        return any(name == each.name for each in (ANONYMOUS, *self._given.values()))

    async def find(self, secret: str) -> Principal | None:
        """`secret` has one character for each byte that was sent, as a header's value does."""
        digest = hashlib.sha256(secret.encode("latin-1", "replace")).digest()
        return self._given.get(digest) or await self.stored.find(secret)

    async def authorize(self, secret: str, role: Role, *, site: bool = False) -> Principal:
        caller = await self.find(secret)
        if caller is None:
            detail = "Send a valid API key as Authorization: Bearer or as X-API-Key."
            raise ProblemError(401, "unauthorized", detail, headers={"WWW-Authenticate": "Bearer"})
        if RANKS[caller.role] < RANKS[role] and not (site and caller.role == "site"):
            detail = f"This needs a key with the {role} role; yours has the {caller.role} role."
            raise ProblemError(403, "forbidden", detail)
        return caller
