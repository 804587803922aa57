"""One row of the audit trail, by the names of its columns."""

from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]


def record_of(kind: str, row: Any, **columns: Any) -> Record:
    return {"record": kind, "sequence": row.sequence, "at": row.at, **columns}
