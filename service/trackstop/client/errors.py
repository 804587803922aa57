"""What a call raises."""

from collections.abc import Mapping, Sequence
from typing import Any


class ClientError(Exception):
    """The base of the client's errors."""


class UnreachableError(ClientError):
    """No whole answer came, even after the retries. A write may or may not have been committed.

    To find out safely, repeat the call with the same `idempotency_key`.
    """

    def __init__(self, message: str, idempotency_key: str | None = None) -> None:
        super().__init__(message)
        self.idempotency_key = idempotency_key


class ApiError(ClientError):
    """The server's refusal. `code` is stable, and `errors` has a `pointer` for each bad field."""

    def __init__(
        self,
        status: int,
        code: str,
        detail: str,
        errors: Sequence[Mapping[str, str]] = (),
        idempotency_key: str | None = None,
        question: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(status, code, detail)
        self.status, self.code, self.detail, self.errors = status, code, detail, list(errors)
        self.question = question
        """For a refused file: what is in doubt, and the options that settle it."""
        self.idempotency_key = idempotency_key

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})"
