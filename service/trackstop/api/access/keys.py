"""API keys and their roles."""

import hashlib
import hmac
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from trackstop.api.problems import ProblemError
from trackstop.settings import SettingsError

Role = Literal["read", "write", "admin"]
RANKS = {"read": 0, "write": 1, "admin": 2}
ANONYMOUS = "anonymous"


class Key(NamedTuple):
    name: str
    role: str
    digest: bytes


class Keys:
    """Only digests are kept. They have one length, so comparing them reveals nothing."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._keys: list[Key] = []
        for number, entry in enumerate(entries, 1):
            name, role, secret = (*entry.split(":", 2), "", "")[:3]
            # The entry is named by its position: any part of a malformed one may be the secret.
            if not name or role not in RANKS or not secret:
                raise SettingsError(
                    f"entry {number} of TRACKSTOP_API_KEYS must be name:role:secret, with the "
                    "role read, write or admin"
                )
            digest = hashlib.sha256(secret.encode()).digest()
            if any(key.digest == digest for key in self._keys):
                raise SettingsError(f"entry {number} of TRACKSTOP_API_KEYS repeats a secret")
            self._keys.append(Key(name, role, digest))

    def __bool__(self) -> bool:
        return bool(self._keys)

    def authorize(self, headers: Mapping[str, str], role: Role) -> str:
        """The name of the caller's key."""
        if not self._keys:
            return ANONYMOUS
        scheme, _, token = headers.get("authorization", "").partition(" ")
        secret = token.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")
        digest = hashlib.sha256(secret.encode("latin-1")).digest()
        found = [key for key in self._keys if hmac.compare_digest(key.digest, digest)]
        if not found:
            detail = "Send a valid API key as Authorization: Bearer or as X-API-Key."
            raise ProblemError(401, "unauthorized", detail, headers={"WWW-Authenticate": "Bearer"})
        if RANKS[found[0].role] < RANKS[role]:
            detail = f"This needs a key with the {role} role; yours has the {found[0].role} role."
            raise ProblemError(403, "forbidden", detail)
        return found[0].name
