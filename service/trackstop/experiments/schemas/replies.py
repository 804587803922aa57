"""What callers are told."""

import math
from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import Field, JsonValue

from trackstop.design.model import Design
from trackstop.experiments.schemas.estimates import Cost, RemainingRange
from trackstop.experiments.schemas.requests import State
from trackstop.kinds.space.surrogate.space.space import Values
from trackstop.kinds.trial.replies import CohortStatus, TrialStatus
from trackstop.stats.question.question import Guarantee
from trackstop.stats.reply import ReplyBody

Reason = Literal["confident", "budget", "manual", "converged", "no_safe_dose", "no_acceptable_dose"]
Item = TypeVar("Item")


def known(number: float) -> float | None:
    """JSON holds no NaN or Infinity: an unknown value is null."""
    return float(number) if math.isfinite(number) else None


class Fix(ReplyBody):
    """One answer to a warning's question."""

    label: str
    """What the answer says, for people."""
    patch: dict[str, JsonValue]
    """The body of the `PATCH` request that gives it."""


class Notice(ReplyBody):
    code: str
    """Stable, for programs."""
    message: str
    """The cause and the cure, for people."""
    fixes: list[Fix] = Field(default_factory=list)
    """Each answer that settles it. Send one only if it is true of your data."""


class Decision(ReplyBody):
    """Whether to stop, and what to choose. Once stopped, its answer never changes."""

    state: State
    stop: bool
    """True once the experiment has stopped, for any reason."""
    reason: Reason | None
    """Why it stopped; null until it has."""
    confident: bool
    """Only when true does the recommendation carry the guarantee. It turns false if the
    decision is withdrawn."""
    recommendation: str | None
    """The arm, or in a tree the root move, to choose now."""
    line: list[str] | None = None
    """In a tree: the moves that the means so far expect, starting with the recommendation. The
    guarantee covers only the first."""
    point: Values | None = None
    """In a space: the recommendation's values."""
    selected: list[str] | None
    """For `top`, the set; for `control`, the treatments shown to beat the control."""
    statistic: float | None
    """Chernoff's Z for the claim with the least evidence."""
    threshold: float | None
    """The value at which that claim passes."""
    risk: float | None
    """An always-valid p-value for the answer; null unless the guarantee is `proven` or
    `asymptotic`. Under `model`, the model's probability that the answer is wrong."""
    guarantee: Guarantee
    """What a confident stop can promise, given the design and what the data have refuted."""
    held: bool
    """True while an open question or a failed check is all that keeps the stop back."""
    withdrawn: bool
    """True when the data no longer support a confident stop."""
    observations: int
    """The outcomes that have counted."""
    pending: int
    """Assignments whose outcome has not counted yet."""
    remaining: int | None
    """The observations still needed. In a comparison it is the middle of `remaining_range`, and
    is null when that is."""
    remaining_range: RemainingRange | None = None
    """For a running comparison; null while the data cannot say when it will end."""
    next_dose: str | None
    """In a running trial, the next patient's dose; null while nobody can be enrolled."""
    current_selection: str | None = None
    """In a trial, the dose that the data select now, also after the stop."""
    summary: str
    """One plain sentence. A trial adds its reason."""
    warnings: list[Notice]
    assumes: list[str] = Field(default_factory=list)
    """What the answer rests on that the service could not check."""
    phase: int = 1
    """The phase that it is about. Each counts its observations from nothing."""
    archived: bool = False
    """True once its units have been dropped, so that no outcome can be added."""


class Range(ReplyBody):
    """An estimate and its always-valid interval."""

    estimate: float | None
    low: float | None
    high: float | None
    adjusted: float | None = None
    """For an arm's `difference` and `lift`: the estimate with the winner's curse taken out. It is
    the figure to quote."""


class MetricStatus(ReplyBody):
    observations: int
    mean: float | None
    difference: Range | None
    """Its mean minus that of the control, or else of the fallback arm; null for that arm."""
    status: Literal["open", "safe", "harmful"] | None
    """For a guardrail; null for a metric that is only reported."""


class ArmStatus(ReplyBody):
    name: str
    point: Values | None = None
    """In a space: its values."""
    observations: int
    """Its outcomes that have counted."""
    pending: int
    """Its assignments whose outcome has not counted yet."""
    sum: float
    """The sum of the rewards that have counted."""
    mean: float | None
    """Their plain mean; null with no data."""
    low: float | None
    """With `high`, an interval that holds for all arms at all looks with probability 1 − δ.
    Under BOIN it is each dose's own exact binomial interval."""
    high: float | None
    weight: float
    """The share of new traffic that the arm should get. After the stop, the served arm has all."""
    optimal_weight: float | None = None
    """w* at the means so far; null until every arm has data, under BOIN, and in a tree."""
    eliminated: bool
    """True once it has been ruled out."""
    eliminated_at: int | None = None
    """The experiment's observations when the arm was eliminated."""
    difference: Range | None = None
    """Its mean minus that of the control, or else of the fallback arm."""
    lift: Range | None = None
    """That difference as a share of the other arm's mean."""
    estimate: float | None = None
    """In a trial: the design's estimate of the toxicity rate. In a space: the model's mean."""
    metrics: dict[str, MetricStatus] = Field(default_factory=dict)


class MoveStatus(ReplyBody):
    name: str
    value: float | None
    """The minimax value of the leaves' means, over the leaves that have data."""
    low: float | None
    """With `high`, an interval that holds for all moves at all looks with probability 1 − δ."""
    high: float | None
    observations: int
    """Of the arms below it. An arm that two moves share counts for both."""
    pending: int
    settled: bool
    """Whether it has been shown to be no better than the recommendation, up to epsilon."""
    line: list[str]
    """This move, and the play that is expected to follow."""


class ListedExperiment(ReplyBody):
    id: str
    name: str | None
    description: str | None
    created_at: datetime
    decision: Decision


class ExperimentStatus(ListedExperiment):
    design: Design
    """With every default filled in."""
    accept: list[str]
    """The warnings that are accepted now."""
    serve: str | None
    """The arm that an admin has everyone served."""
    disabled: list[str]
    retired: list[str] = Field(default_factory=list)
    """The arms of earlier phases that this one does not compare. Their units keep them."""
    coverage: float
    overrides: dict[str, str]
    earliest_stop: datetime | None = None
    """Until the units that count span `min_seconds`, the earliest time at which they can."""
    arms: list[ArmStatus]
    cost: Cost | None = None
    """For a comparison in which two arms have data, unless a warning puts their means in doubt."""
    cohorts: list[CohortStatus] | None = None
    """For a dose trial."""
    moves: list[MoveStatus] | None = None
    """For a tree: its root moves, in the order of the design."""
    trial: TrialStatus | None = None


class Assignment(ReplyBody):
    id: str | None
    """Null for someone who is served an arm but not enrolled."""
    arm: str
    payload: JsonValue
    point: Values | None = None
    """In a space: the values to try."""
    unit: str | None
    state: State
    """The experiment's state."""
    round: int | None
    """The round, or in a dose trial the cohort."""
    warnings: list[Notice] = Field(default_factory=list, exclude_if=lambda found: not found)
    """Present only where a trial's rules no longer allow this patient's dose."""


class AssignmentBatch(ReplyBody):
    assignments: list[Assignment]


class AssignmentRecord(Assignment):
    at: datetime
    pending: bool
    reward: float | None
    void: bool
    metrics: dict[str, float] = Field(default_factory=dict)
    covariate: float | None = None
    refused: int = Field(0, exclude_if=lambda count: not count)
    """Present only if there are any: the unit's posts that did not count and are still in
    question, as when they were out of range, late or a second order."""


class ObservationRecord(ReplyBody):
    """An observation as it stands after any corrections, and with the unit's later events."""

    id: str
    assignment_id: str | None
    unit: str | None
    arm: str
    point: Values | None = None
    reward: float | None
    at: datetime
    occurred_at: datetime
    pending: bool
    """True until its window closes."""
    corrected: bool
    void: bool
    metrics: dict[str, float] = Field(default_factory=dict)


class Page(ReplyBody, Generic[Item]):
    items: list[Item]
    next_cursor: str | None
    """Pass as `cursor` for the next page; null on the last. A page may be short or empty."""


class Decided(ReplyBody):
    decision: Decision
    earlier_phase: int | None = Field(None, exclude_if=lambda number: number is None)
    """Present only if totals or a correction went to a phase that has ended: its number."""


class Observed(Decided):
    id: str | None
    stored: bool
    """False when the reward was for someone who was not enrolled."""
    duplicate: bool = False
    """True when it had been posted before, so nothing new was counted."""


class Rejected(ReplyBody):
    index: int
    """The row's place in the batch, from 0."""
    code: str
    detail: str


class ObservedBatch(Decided):
    accepted: int
    duplicates: int
    ignored: int
    """Rewards for people who were not enrolled."""
    rejected: list[Rejected] = Field(default_factory=list)
    """With `on_error` `skip`: the rows that were left out."""


class Corrected(Decided):
    id: str


class Allocation(ReplyBody):
    round: int
    weights: dict[str, float]
    """Each arm's share of the round's traffic."""
    opened_at: datetime
    state: State
    """The experiment's state."""
    coverage: float = 1.0
    """The share of new units to split by the weights. The rest get the fallback arm."""
