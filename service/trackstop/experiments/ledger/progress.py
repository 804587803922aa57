"""An experiment's counters and latest finding, stored as JSON in the row that every write locks.

These field names are a storage format. Add fields with defaults; to rename one takes a migration.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeAlias

from pydantic import Field, TypeAdapter

from trackstop.experiments.ledger.pilot import PilotSample
from trackstop.experiments.schemas.estimates import RemainingRange
from trackstop.experiments.schemas.replies import Notice, Reason
from trackstop.stats.question.question import Guarantee

ArmSet: TypeAlias = int
"""A set of arms as the bits of a number, which stays short with thousands of them."""
Mark: TypeAlias = tuple[int, int]
"""A place in the order of assignments: a time, and a sequence number to break ties."""
FIRST: Mark = (0, 0)


def arm_set(arms: Iterable[int]) -> ArmSet:
    return sum(1 << int(arm) for arm in set(arms))


def arms_in(arms: ArmSet) -> list[int]:
    return [arm for arm, bit in enumerate(reversed(f"{arms:b}")) if bit == "1"]


@dataclass
class Gain:
    """How one arm compares with the reference, with the winner's curse taken out."""

    arm: int
    difference: float
    lift: float | None
    """None unless the reference's mean is clearly above 0."""


@dataclass
class Finding:
    """The result of the last look before the stop. Arms are positions."""

    recommendation: int | None = None
    selected: list[int] | None = None
    statistic: float | None = None
    threshold: float | None = None
    risk: float | None = None
    remaining: int | None = None
    answer: ArmSet = 0
    eliminated: ArmSet = 0
    tied: tuple[int, int] | None = None
    level: bool = False
    """Whether the lead is shared."""
    unproven: list[str] = field(default_factory=list)
    """The guardrails on which an arm of the answer is not yet safe."""
    harmful: list[int] = field(default_factory=list)
    line: list[str] | None = None
    """In a tree, where the recommendation is a root move's position: the expected moves."""
    guarantee: Guarantee | None = None
    """What the data allow a confident stop to promise. None stands for the design's."""
    held: bool = False
    gate: str | None = None
    """Why no claim can pass yet, as a clause, if there are too few units or too little time."""
    warnings: list[Notice] = field(default_factory=list)
    assumes: list[str] = field(default_factory=list)
    period: tuple[float, float] | None = None
    """When the first and the last of the units that count arrived, in seconds since 1970."""
    remaining_range: RemainingRange | None = None
    gain: Gain | None = None
    """For a confident comparison: the figure that its summary gives."""


@dataclass
class Stop:
    reason: Reason
    observations: int
    pending: int
    contradicted: bool = False
    """Later data no longer support the answer."""
    withdrawn: bool = False
    """A confident stop has lost its support or, in a trial, the dose has been eliminated."""
    sequence: int = 0
    """The last record before the stop."""
    rejudged: bool = False
    """Whether an answer has changed since the stop. A stop at the budget may then become
    confident, and a confident one must pass afresh."""
    excused: bool = False
    """Whether an earlier release made the stop on data that this one would question. Until they
    are corrected, only a loss of evidence withdraws it."""


@dataclass
class Controls:
    """What an admin has set. Arms are positions."""

    serve: int | None = None
    disabled: list[int] = field(default_factory=list)
    coverage: float | None = None
    """None for the design's."""
    overrides: dict[str, int] = field(default_factory=dict)
    used: bool = False
    """Whether any of these has ever left someone out."""
    anonymous: int = 0
    """The asks with no unit that have been drawn against the coverage."""
    retired: list[int] = field(default_factory=list)
    """The arms of earlier phases that this one does not compare. Their units keep them."""

    @property
    def out(self) -> list[int]:
        """The arms that no new unit is given, and that no answer can name."""
        return sorted({*self.disabled, *self.retired})


@dataclass(frozen=True)
class Phase:
    """Where an experiment stands among those that share its id."""

    earlier: tuple[int, ...] = ()
    """The keys of the phases before it, oldest first."""
    drawn_in: int = 1
    """The number of the last phase that drew everyone afresh."""
    rounds_before: int = 0
    """The last round of the phase before, or of a deleted experiment that had this id."""
    started_at: int | None = None
    """None for the first phase, which began with the experiment."""
    ended_at: int | None = None
    beaten: tuple[int, ...] = ()
    """The arms that are retired because they were eliminated."""

    @property
    def number(self) -> int:
        return len(self.earlier) + 1

    @property
    def is_over(self) -> bool:
        return self.ended_at is not None

    @property
    def is_only(self) -> bool:
        return not self.earlier and self.ended_at is None

    @property
    def kept(self) -> tuple[int, ...]:
        """The keys of the earlier phases whose units keep their arms and are not enrolled again."""
        return self.earlier[self.drawn_in - 1 :]


@dataclass
class Looks:
    """When the data were last looked at, and when they will be next."""

    changes: int = 0
    """How many transactions have changed the data."""
    seen: int = 0
    """How many of those the finding reflects."""
    basis: int = 0
    """How many transactions have changed something on which earlier looks rested."""
    seen_basis: int = 0
    at_observations: int = 1
    """The next look is due when there are this many."""
    at_time: int | None = None
    """While some changes are unseen, the time by which they get a look however few they are."""
    round_is_due: bool = False
    """Whether the last look found that the open round should give way to another."""

    @property
    def stale(self) -> bool:
        return self.changes > self.seen


@dataclass
class Announced:
    """The decision as webhooks last heard of it."""

    stop: bool
    withdrawn: bool
    warnings: list[str]
    eliminated: ArmSet
    dose: str | None
    phase: int = 1


@dataclass(frozen=True)
class Archived:
    at: int
    checksum: str
    """Of the table, which never changes again."""
    dropped: int
    """How many of the sequence numbers have no record of their own any more."""


@dataclass
class Syncs:
    """Where the totals that a warehouse counts stand."""

    sequence: int = 0
    """The record of the last sync that changed them."""
    at: int = 0
    periods: list[int] = field(default_factory=list)
    """The starts of their periods, in order."""
    starts: dict[str, int] = field(default_factory=dict)
    """From when the warehouse then had exposures, and events of each name."""
    units: int = 0
    crossed: int = 0
    """How many of those units had seen a second arm."""


@dataclass
class Progress:
    sequence: int = 0
    """The last record's number."""
    assignments: int = 0
    corrections: int = 0
    events: int = 0
    has_asides: bool = False
    has_lost: bool = False
    """Whether an outcome by arm has been refused since the last of the `resendings`."""
    resendings: int = 0
    """How many times a caller has said that all such outcomes have been sent again."""
    closed: Mark = FIRST
    """The windows of the assignments up to this one have closed."""
    closed_metrics: dict[int, Mark] = field(default_factory=dict)
    """The same by series, for the metrics whose windows close later."""
    glanced: dict[str, int] = field(default_factory=dict)
    """For each event, the last message that has been posted to the open windows."""
    glanced_at: int = 0
    crossed: int = 0
    """How many units have been drawn into a second arm under their own id."""
    currencies: dict[int, str] = field(default_factory=dict)
    """By series, the currency of the first amount that named one."""
    unheard: dict[int, int] = field(default_factory=dict)
    """By series, how many units' worth of outcomes the restores of backups may have lost."""
    expired: Mark = FIRST
    """With no window, the assignments up to this one no longer weigh on sampling or the budget."""
    window_since: int = 0
    """The last record before the experiment was given a window. The outcomes of the assignments
    up to it count before their window closes, as they did then."""
    due_at: int | None = None
    """When the next window closes, the next assignment expires, or the kind wants to be woken."""
    paused: bool = False
    stop: Stop | None = None
    finding: Finding = field(default_factory=Finding)
    looks: Looks = field(default_factory=Looks)
    checkpoint_at: int = 1
    pilot: PilotSample | None = None
    answers: dict[str, Any] = field(default_factory=dict)
    """The fields of the design that a `PATCH` has given since, such as `accept` or `missing`."""
    placeholders: list[str] = field(default_factory=list)
    """The units that callers have asked for and that look like a missing id."""
    controls: Controls = field(default_factory=Controls)
    announced: Announced | None = None
    hold: list[str] | None = None
    """While the history has a hold with no end: the warnings that stood when it began."""
    phase: Annotated[Phase, Field(exclude_if=lambda phase: phase == Phase())] = Phase()
    feature: int | None = None
    """The version of its stored feature in the flags document."""
    archived: Annotated[Archived | None, Field(exclude_if=lambda found: found is None)] = None
    syncs: Syncs | None = None
    saves: int = 0
    lineage: list[int] = field(default_factory=list)
    """The last few revisions. A process that holds one of them need read only the newer cells."""

    def still_open(self, lingering: Iterable[int], place: Mark) -> frozenset[int]:
        """Those of these series whose windows have yet to close for an assignment."""
        return frozenset(n for n in lingering if place > self.closed_metrics.get(n, FIRST))

    def wake_by(self, moment: int) -> None:
        self.due_at = min(self.due_at or moment, moment)

    @property
    def wake_at(self) -> int | None:
        """When the timekeeper is next needed."""
        times = self.due_at, self.looks.at_time
        return min((each for each in times if each is not None), default=None)


PROGRESS = TypeAdapter(Progress)
