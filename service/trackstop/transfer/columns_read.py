"""Which of a file's columns an import read, and as what."""

from typing import Literal

from trackstop.stats.reply import ReplyBody
from trackstop.transfer.files import Header
from trackstop.transfer.questions import MOST_NAMES, shown

Role = Literal[
    "arm", "reward", "count", "sum_squares", "weight", "unit", "parameter", "state", "metric",
    "record", "patient", "period",
]  # fmt: skip


class ColumnRead(ReplyBody):
    name: str
    """As in the file's header."""
    role: Role
    """`record` is an export's own bookkeeping, and `patient` a further fact in a trial's log."""
    of: str | None = None
    """The arm, parameter, metric or fact that the column belongs to, if it belongs to one."""


class Columns:
    """Gathers the roles over the passes that read one file."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._roles: dict[int, tuple[Role, str | None]] = {}

    def note(self, header: Header, arms: list[str], metric: str | None = None) -> None:
        """Note one pass, which read the rewards or else this metric."""
        self._names = header.names
        for position, name in header.parameters.items():
            self.add(position, "parameter", name)
        for position, arm in header.arm_by_position.items():
            self.add(position, "reward", arms[arm])
        self.add(header.arm, "arm")
        self.add(header.reward, "reward" if metric is None else "metric", metric)
        self.add(header.count, "count")
        self.add(header.sum_squares, "sum_squares", metric)
        self.add(header.weight, "weight")
        self.add(header.unit, "unit")
        self.add(header.state, "state")
        self.add(header.record, "record")
        self.add(header.counted, "record")

    def add(self, position: int | None, role: Role, of: str | None = None) -> None:
        if position is not None:
            self._roles.setdefault(position, (role, of))

    @property
    def read(self) -> list[ColumnRead]:
        return [
            ColumnRead(name=shown(self._names[position]), role=role, of=of)
            for position, (role, of) in sorted(self._roles.items())
        ]

    @property
    def unread(self) -> list[str]:
        names = (name for at, name in enumerate(self._names) if name and at not in self._roles)
        return [shown(name) for name in names][:MOST_NAMES]

    def of_metric(self, name: str) -> str | None:
        return next(
            (each.name for each in self.read if (each.role, each.of) == ("metric", name)), None
        )
