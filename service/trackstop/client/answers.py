"""The server's answers. Their fields mean what the OpenAPI document says."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Self, TypeAlias

import cattrs

Json: TypeAlias = dict[str, Any]


class Tagged(dict[str, Any]):
    """A JSON object that also holds the ETag with which it came."""

    etag: str | None = None


@dataclass(frozen=True, kw_only=True)
class Answer:
    raw: Json = field(default_factory=dict, repr=False, compare=False)
    """The answer as it came, with any fields that a newer server has added."""

    @property
    def etag(self) -> str | None:
        """For `Experiment.if_match`. The answers of `status`, `decision` and `update` have one."""
        return self.raw.etag if isinstance(self.raw, Tagged) else None

    @classmethod
    def _of(cls, raw: Json) -> Self:
        """A field that an older server does not send is None."""
        known = {
            each.name: None if (value := raw.get(each.name)) is None else _parse(value, each.type)
            for each in fields(cls)
            if each.name != "raw"
        }
        return cls(raw=raw, **known)


_converter = cattrs.Converter(detailed_validation=False)
_converter.register_structure_hook(Answer, lambda raw, kind: kind._of(raw))
_converter.register_structure_hook(datetime, lambda text, _: datetime.fromisoformat(text))
_parse: Callable[[Any, Any], Any] = _converter.structure


@dataclass(frozen=True)
class Fix(Answer):
    """One answer to a warning's question. Give it with `experiment.update(**fix.patch)`."""

    label: str
    patch: Json


@dataclass(frozen=True)
class Notice(Answer):
    code: str
    message: str
    fixes: list[Fix] = field(default_factory=list)


@dataclass(frozen=True)
class RemainingRange(Answer):
    """The observations and the days still needed. About 8 runs in 10 end within it."""

    low: int
    high: int
    low_days: float | None
    high_days: float | None


@dataclass(frozen=True)
class Decision(Answer):
    """Whether to stop, and what to choose. Only a `confident` one carries the guarantee."""

    state: str
    stop: bool
    reason: str | None
    confident: bool
    recommendation: str | None
    selected: list[str] | None
    statistic: float | None
    threshold: float | None
    risk: float | None
    guarantee: str
    observations: int
    pending: int
    remaining: int | None
    next_dose: str | None
    summary: str
    warnings: list[Notice]
    held: bool = False
    withdrawn: bool = False
    point: Json | None = None
    line: list[str] | None = None
    current_selection: str | None = None
    assumes: list[str] = field(default_factory=list)
    remaining_range: RemainingRange | None = None
    phase: int = 1
    archived: bool = False


@dataclass(frozen=True)
class Assignment(Answer):
    """The arm to serve. `id` is None for someone who is served but not enrolled."""

    id: str | None
    arm: str
    payload: Any
    unit: str | None
    state: str
    round: int | None
    point: Json | None = None
    warnings: list[Notice] | None = None
    """In a trial: why this patient should no longer be given this dose."""


@dataclass(frozen=True)
class Observed(Answer):
    id: str | None
    stored: bool
    decision: Decision
    duplicate: bool = False


@dataclass(frozen=True)
class Rejected(Answer):
    index: int
    code: str
    detail: str


@dataclass(frozen=True)
class ObservedBatch(Answer):
    accepted: int
    duplicates: int
    ignored: int
    decision: Decision
    rejected: list[Rejected] = field(default_factory=list)


@dataclass(frozen=True)
class LeftOut(Answer):
    cause: str
    rows: int
    lines: list[int]


@dataclass(frozen=True)
class ArmInFile(Answer):
    name: str
    observations: int
    sum: float


@dataclass(frozen=True)
class ColumnRead(Answer):
    name: str
    role: str
    of: str | None


@dataclass(frozen=True)
class MetricInFile(Answer):
    name: str
    column: str | None
    arms: list[ArmInFile]


@dataclass(frozen=True)
class Imported(Answer):
    id: str
    accepted: int
    duplicates: int
    left_out: list[LeftOut]
    decision: Decision
    warnings: list[Notice] = field(default_factory=list, kw_only=True)
    arms: list[ArmInFile] = field(default_factory=list)
    dry_run: bool = False
    metrics: list[MetricInFile] = field(default_factory=list)
    columns: list[ColumnRead] = field(default_factory=list)
    unread_columns: list[str] = field(default_factory=list)
    periods: list[str] = field(default_factory=list)
    without_outcome: int = 0


@dataclass(frozen=True)
class Range(Answer):
    estimate: float | None
    low: float | None
    high: float | None
    adjusted: float | None = None
    """The estimate with the winner's curse taken out."""


@dataclass(frozen=True)
class Cost(Answer):
    """The reward given up so far. A figure below 0 is a saving."""

    leader: str
    against_leader: float
    against_equal_split: float


@dataclass(frozen=True)
class MetricStatus(Answer):
    observations: int
    mean: float | None
    difference: Range | None
    status: str | None


@dataclass(frozen=True)
class ArmStatus(Answer):
    name: str
    observations: int
    pending: int
    sum: float
    mean: float | None
    low: float | None
    high: float | None
    weight: float
    optimal_weight: float | None
    eliminated: bool
    difference: Range | None
    lift: Range | None
    estimate: float | None
    metrics: dict[str, MetricStatus] = field(default_factory=dict)
    point: Json | None = None


@dataclass(frozen=True)
class MoveStatus(Answer):
    """A root move of a game tree."""

    name: str
    value: float | None
    low: float | None
    high: float | None
    observations: int
    pending: int
    settled: bool
    line: list[str]


@dataclass(frozen=True)
class Listed(Answer):
    id: str
    name: str | None
    description: str | None
    created_at: datetime
    decision: Decision


@dataclass(frozen=True)
class Status(Listed):
    """An experiment as it stands."""

    design: Json
    arms: list[ArmStatus]
    cohorts: list[Json] | None
    accept: list[str] = field(default_factory=list)
    serve: str | None = None
    disabled: list[str] = field(default_factory=list)
    coverage: float = 1.0
    overrides: dict[str, str] = field(default_factory=dict)
    moves: list[MoveStatus] | None = None
    trial: Json | None = None
    earliest_stop: datetime | None = None
    cost: Cost | None = None
    retired: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Allocation(Answer):
    round: int
    weights: dict[str, float]
    opened_at: datetime
    state: str
    coverage: float = 1.0
