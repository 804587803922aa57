"""An experiment's counters and latest findings, stored as JSON in the row that every write locks.

These field names are a storage format. Add fields with defaults; never rename one.
"""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from trackstop.experiments.records.series import REWARD
from trackstop.experiments.schemas.replies import Reason


@dataclass
class Finding:
    """The result of the last look before the stop. Arms are positions."""

    recommendation: int | None = None
    selected: list[int] | None = None
    statistic: float | None = None
    threshold: float | None = None
    risk: float | None = None
    remaining: int | None = None
    tied: tuple[int, int] | None = None
    level: bool = False
    """Whether the lead is shared."""
    unproven: list[str] = field(default_factory=list)
    """The guardrails on which an arm of the answer is not yet safe."""
    harmful: list[int] = field(default_factory=list)
    line: list[str] | None = None
    """In a tree, where the recommendation is a root move's position: the expected moves."""


@dataclass
class Stop:
    reason: Reason
    observations: int
    pending: int
    contradicted: bool = False
    """Later data no longer support the answer."""
    withdrawn: bool = False
    """A confident stop has lost its support or, in a trial, the dose has been eliminated."""
    sequence: int | None = None
    """The last record before the stop."""


@dataclass
class PilotSample:
    """The first rewards, from which the bets take their unit."""

    rewards: dict[int, tuple[int, float] | None] = field(default_factory=dict)
    """The arm and reward of each subject; None once voided."""
    complete: bool = False


@dataclass
class Sending:
    """What the way in which totals and corrections were sent says of the data."""

    open_keys: int = 0
    """The summaries that are totals to date."""
    snapshots: dict[int, int] = field(default_factory=dict)
    """How many loads of totals to date have moved each series."""
    loaded: list[str] = field(default_factory=list)
    """The keys of the latest load."""
    loaded_at: int = 0
    rises: int = 0
    """The keys whose final sums have grown too far."""
    falls: int = 0
    revised: int = 0
    """The counted rewards that a correction has changed."""
    rounding: dict[int, float] = field(default_factory=dict)
    repeats: int = 0
    """The second events that could not count, because the design adds none up."""
    repeated_amount: float = 0
    placeholders: list[str] = field(default_factory=list)
    """The units that look like a missing id."""
    misdated: int = 0
    too_late: dict[int, int] = field(default_factory=dict)
    """Each arm's posts that were refused for missing their window."""
    stairs: list[int] = field(default_factory=list)
    """The sizes of the latest new keys, while each has been larger by about the first one's."""
    cumulative: bool = False
    rewarded: bool = False
    """Whether any assignment has been given a reward."""
    posted: dict[int, int] = field(default_factory=dict)
    """For each metric's series, the arms that have had a value, as bits."""
    refused: dict[int, dict[int, tuple[int, float]]] = field(default_factory=dict)
    """By series and subject: its arm, and how much a refused post would have changed its value."""
    missed: dict[int, dict[int, tuple[float, float]]] = field(default_factory=dict)
    """By series and arm: the sum and the squares of the harm that came too late to count."""
    missed_by: dict[int, dict[int, tuple[int, float]]] = field(default_factory=dict)
    """By series and subject: the arm and the amount of the first of those, so each counts once."""
    clipped: dict[int, int] = field(default_factory=dict)
    """Each series' values that lay above its range."""

    def note_value(self, series: int, arm: int, subject: int | None = None) -> None:
        """A reward or a metric has been stored."""
        if series > REWARD:
            self.posted[series] = self.posted.get(series, 0) | 1 << arm
        elif subject is not None:
            self.rewarded = True
        if subject is not None:
            self.forget_loss(series, subject)

    def note_clipped(self, series: int, count: int = 1) -> None:
        if count:
            self.clipped[series] = self.clipped.get(series, 0) + count

    def forget_loss(self, series: int, subject: int) -> None:
        self.refused.get(series, {}).pop(subject, None)
        if earlier := self.missed_by.get(series, {}).pop(subject, None):
            self.add_missed(series, *earlier, sign=-1)

    def add_missed(self, series: int, arm: int, value: float, sign: int = 1) -> None:
        total, squares = self.missed.setdefault(series, {}).get(arm, (0, 0))
        self.missed[series][arm] = total + sign * value, max(squares + sign * value**2, 0)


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
    switched: dict[int, int] = field(default_factory=dict)
    """How often each arm's units were served another arm before their outcome had counted."""


@dataclass
class RoundMarks:
    """What lets a process bring its copy of the rounds' totals up to date without reading all."""

    recent: list[int] = field(default_factory=list)
    """The last few rounds whose totals have changed."""
    checksum: int | None = None
    """Of all the totals."""


@dataclass
class Announced:
    """The decision as webhooks last heard of it. Arms are positions."""

    stop: bool
    withdrawn: bool
    warnings: list[str]
    eliminated: list[int]
    dose: str | None


@dataclass
class Progress:
    sequence: int = 0
    """The last record's number."""
    assignments: int = 0
    corrections: int = 0
    closed: int = 0
    """Assignments up to this one are final, in order: each has its outcome or has timed out.

    A window moves it as it closes. With no window, only the randomized method moves it.
    """
    expired: int = 0
    """Assignments up to this one no longer weigh on the sampling or the budget."""
    due_at: int | None = None
    """When the next window closes or the next assignment expires."""
    awaited: str | None = None
    """For betting without a window: the first assignment that has no outcome."""
    paused: bool = False
    stop: Stop | None = None
    finding: Finding = field(default_factory=Finding)
    checkpoint_at: int = 1
    pilot: PilotSample | None = None
    doubts: list[str] = field(default_factory=list)
    """The codes of the assumptions that the data refute."""
    carried: list[str] = field(default_factory=list)
    """Those found by a release that kept no blocks, which cannot be checked again."""
    accepted: list[str] | None = None
    """The accepted warnings, once they differ from the design's."""
    sending: Sending = field(default_factory=Sending)
    voided: dict[int, int] | None = None
    """For the randomized method: each arm's void assignments."""
    misfits: dict[int, int] = field(default_factory=dict)
    """For each round whose counts do not fit its weights, the arm that fits worst."""
    events: int = 0
    controls: Controls = field(default_factory=Controls)
    metric_doubts: dict[str, list[str]] = field(default_factory=dict)
    ripe_at: int | None = None
    """When `min_seconds` ends."""
    ripe: bool = False
    round_marks: RoundMarks = field(default_factory=RoundMarks)
    announced: Announced | None = None

    @property
    def wake_at(self) -> int | None:
        """When the timekeeper is next needed."""
        times = [self.due_at, None if self.ripe else self.ripe_at]
        return min((each for each in times if each is not None), default=None)


PROGRESS = TypeAdapter(Progress)
