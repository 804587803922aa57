"""Importing a file of outcomes, and exporting the whole record."""

import json
from collections.abc import Iterator, Mapping
from typing import Literal

from trackstop.client import transfers
from trackstop.client.answers import (
    Imported,
    Json,
)
from trackstop.client.calls.base import ExperimentCalls
from trackstop.client.transfers import File, Progress
from trackstop.client.transport import given


class FileCalls(ExperimentCalls):
    def import_file(
        self,
        /,
        file: File | bytes,
        *,
        dry_run: bool = False,
        split: Mapping[str, float] | str | None = None,
        progress: Progress | None = None,
        idempotency_key: str | None = None,
        **layout: str | None,
    ) -> Imported:
        """Add a file's outcomes. `layout` takes the route's options, such as `arm_column`.

        A dry run answers with each arm's totals and what would be left out, and stores nothing.
        """
        path, options = f"{self._path}/imports", given(dry_run=dry_run or None, **layout)
        if isinstance(split, str):
            options["split"] = split
        elif split is not None:
            options["split"] = json.dumps({arm: float(share) for arm, share in split.items()})
        return Imported._of(
            transfers.upload(self._transport, path, file, options, progress, idempotency_key)
        )

    def imports(self) -> Iterator[Json]:
        """The imports so far, oldest first, and whether each is void."""
        return self._pages("imports")

    def export(
        self,
        file: File,
        *,
        format: Literal["csv", "jsonl"] = "csv",
        progress: Progress | None = None,
    ) -> None:
        """Write the audit trail to a path or a binary stream, only once all of it has arrived."""
        path = f"{self._path}/export"
        transfers.download(self._transport, path, file, {"format": format}, progress)
