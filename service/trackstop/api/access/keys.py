"""API keys and their roles."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import cast

from trackstop.api.problems import ProblemError
from trackstop.experiments.schemas.teams import Role
from trackstop.settings import SettingsError
from trackstop.teams.keys import StoredKeys
from trackstop.teams.principal import ANONYMOUS, Principal

RANKS = {"read": 0, "write": 1, "admin": 2}


class Keys(dict[bytes, Principal]):
    """The environment's, by digest, so the time that a lookup takes says nothing of a secret."""

    def __init__(self, entries: Iterable[str]) -> None:
        for number, entry in enumerate(entries, 1):
            name, role, secret = (*entry.split(":", 2), "", "")[:3]
            # The entry is named by its position: any part of a malformed one may be the secret.
            if not name or role not in RANKS or not secret:
                raise SettingsError(
                    f"entry {number} of TRACKSTOP_API_KEYS must be name:role:secret, with the "
                    "role read, write or admin"
                )
            digest = hashlib.sha256(secret.encode()).digest()
            if digest in self:
                raise SettingsError(f"entry {number} of TRACKSTOP_API_KEYS repeats a secret")
            self[digest] = Principal(name, cast(Role, role))


class KeyCheck:
    """Knows the keys of the environment, and those in the database."""

    def __init__(self, given: Keys, stored: StoredKeys) -> None:
        self._given, self.stored = given, stored
        self.required = bool(given)

    def start(self) -> None:
        """A database that has keys is not thrown open because a variable has gone missing."""
        self.required = self.required or self.stored.exist()

    def is_reserved(self, name: str) -> bool:
        return any(name == each.name for each in (ANONYMOUS, *self._given.values()))

    async def authorize(self, headers: Mapping[str, str], role: Role) -> Principal:
        if not self.required:
            return ANONYMOUS
        scheme, _, token = headers.get("authorization", "").partition(" ")
        secret = token.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")
        digest = hashlib.sha256(secret.encode("latin-1")).digest()
        caller = self._given.get(digest) or await self.stored.find(secret)
        if caller is None:
            detail = "Send a valid API key as Authorization: Bearer or as X-API-Key."
            raise ProblemError(401, "unauthorized", detail, headers={"WWW-Authenticate": "Bearer"})
        if RANKS[caller.role] < RANKS[role]:
            detail = f"This needs a key with the {role} role; yours has the {caller.role} role."
            raise ProblemError(403, "forbidden", detail)
        return caller
