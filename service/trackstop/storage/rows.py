"""One tuple type for each table, with its columns in order."""

from typing import NamedTuple, TypeAlias

from sqlalchemy import Table

from trackstop.storage import tables
from trackstop.storage.traffic import tables as stream


class ExperimentRow(NamedTuple):
    key: int
    id: str
    name: str | None
    description: str | None
    search: str
    created_at: int
    design: str


class StateRow(NamedTuple):
    experiment: int
    revision: int
    state: str
    due_at: int | None
    progress: str
    decision: str
    stale: bool
    saved_at: int | None


class MemoryRow(NamedTuple):
    experiment: int
    name: str
    value: str


class PointRow(NamedTuple):
    experiment: int
    arm: int
    name: str


class RoundRow(NamedTuple):
    experiment: int
    number: int
    sequence: int
    at: int
    enrolled: int
    weights: str
    centre: float | None
    slope: float | None = None
    pivot: float | None = None
    detail: str | None = None


class PeriodRow(NamedTuple):
    experiment: int
    start: int
    source: int
    before: int
    round: int | None = None
    key: str | None = None
    final: bool = True
    split: str | None = None
    saved: int = 0


class CellRow(NamedTuple):
    experiment: int
    period: int
    arm: int
    segment: str
    saved: int
    content: str


class AsideRow(NamedTuple):
    experiment: int
    subject: int
    content: str


class FeatureRow(NamedTuple):
    experiment: int
    version: int
    content: str


class LayerRow(NamedTuple):
    experiment: int
    layer: str
    low: int
    high: int


class AssignmentRow(NamedTuple):
    experiment: int
    sequence: int
    at: int
    token: str
    arm: int
    round: int
    unit: str | None
    covariate: float | None = None
    segments: str | None = None
    """A JSON object of the unit's values, as text, of the attributes in the design's `segments`."""


class ObservationRow(NamedTuple):
    experiment: int
    subject: int
    sequence: int
    at: int
    arm: int
    reward: float
    round: int | None
    id: str | None
    occurred_at: int | None
    metrics: str | None = None
    """A JSON object of values by name."""


class EventRow(NamedTuple):
    experiment: int
    subject: int
    sequence: int
    at: int
    arm: int
    reward: float | None
    round: int | None
    id: str | None
    occurred_at: int | None
    metrics: str | None


class SummaryRow(NamedTuple):
    experiment: int
    kind: str
    key: str
    sequence: int
    at: int
    author: str
    round: int | None
    totals: str
    patients: int
    """For an import into a dose trial: how many observations follow it in sequence."""
    detail: str | None = None
    """Further facts about the totals, as a JSON object."""


class CorrectionRow(NamedTuple):
    experiment: int
    subject: int
    sequence: int
    at: int
    author: str
    reason: str
    arm: int | None
    reward: float | None
    void: bool
    previous_arm: int | None
    previous_reward: float | None
    metrics: str | None = None
    previous_metrics: str | None = None


class TrialEventRow(NamedTuple):
    experiment: int
    sequence: int
    at: int
    author: str
    event: str
    cohort: int | None
    subject: int | None
    value: int | None
    """A fact about a patient, the amended budget, or the first cohort under an amendment."""
    note: str | None
    detail: str | None
    """JSON, for an event that a number cannot describe."""


class CheckpointRow(NamedTuple):
    experiment: int
    sequence: int
    at: int
    event: str
    detail: str


class ReplyRow(NamedTuple):
    experiment: int
    key: str
    fingerprint: str
    created: bool
    body: str
    expires_at: int


class DeletionRow(NamedTuple):
    experiment: int


class KeyRow(NamedTuple):
    name: str
    role: str
    prefix: str
    digest: str
    created_at: int
    author: str
    team: str
    site_key: str | None = None


class WebhookRow(NamedTuple):
    id: str
    url: str
    events: str
    prefix: str
    secret: str
    created_at: int
    author: str
    disabled: bool = False
    failures: int = 0
    failing_since: int | None = None
    succeeded_at: int | None = None
    paused_until: int | None = None
    disabled_reason: str | None = None
    rotation: str | None = None


class DeliveryRow(NamedTuple):
    webhook: str
    at: int
    id: str
    event: str
    experiment_id: str
    body: str
    state: str = "pending"
    attempts: int = 0
    due_at: int | None = None
    status: int | None = None
    error: str | None = None


Row: TypeAlias = tuple[object, ...]
SubjectRows: TypeAlias = tuple[AssignmentRow | None, ObservationRow | None]
"""A visitor or patient as first recorded; at least one of the two is there."""

RECORDS: dict[type[Row], Table] = {
    AssignmentRow: tables.assignments,
    ObservationRow: tables.observations,
    EventRow: tables.events,
    SummaryRow: tables.summaries,
    CorrectionRow: tables.corrections,
    PointRow: tables.points,
    TrialEventRow: tables.trial_events,
    RoundRow: tables.rounds,
    CheckpointRow: tables.checkpoints,
    DeletionRow: tables.deletions,
    stream.ListenerRow: stream.listeners,
    stream.InboxRow: stream.inbox,
}
"""Rows that are inserted, and never take the place of another."""

REPLACED: dict[type[Row], Table] = {
    StateRow: tables.states,
    MemoryRow: tables.memories,
    PeriodRow: tables.periods,
    CellRow: tables.cells,
    AsideRow: tables.asides,
    FeatureRow: tables.features,
    LayerRow: tables.layers,
    ReplyRow: tables.replies,
}
"""Rows that replace the one with the same key."""

SHARED: dict[type[Row], Table] = {
    KeyRow: tables.api_keys,
    WebhookRow: tables.webhooks,
    DeliveryRow: tables.deliveries,
    stream.MessageRow: stream.messages,
    stream.LinkRow: stream.links,
    stream.ExclusionRow: stream.exclusions,
}
"""Rows that belong to the server, and to no experiment."""

TABLES = RECORDS | REPLACED | SHARED
