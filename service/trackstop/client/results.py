"""Results by segment. Their fields mean what the OpenAPI document says."""

from dataclasses import dataclass

from trackstop.client.answers import Answer, Notice, Range


@dataclass(frozen=True)
class ArmResult(Answer):
    name: str
    observations: int
    pending: int
    mean: float | None
    difference: Range | None
    lift: Range | None


@dataclass(frozen=True)
class SegmentResult(Answer):
    value: str | None
    arms: list[ArmResult]


@dataclass(frozen=True)
class Results(Answer):
    by: str | None
    metric: str | None
    reference: str
    provisional: bool
    segments: list[SegmentResult]
    differs: bool
    summary: str
    warnings: list[Notice]
