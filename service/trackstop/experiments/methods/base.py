"""The seam between the service and the ways of running an experiment."""

# The empty functions are hooks that only some methods need.
# ruff: noqa: B027
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from datetime import datetime
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

from trackstop.design.model import Design
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.summaries import Revision
from trackstop.experiments.schemas.clock import DAY, SECOND
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.replies import (
    ArmStatus,
    CohortStatus,
    Decision,
    MoveStatus,
    Notice,
    Reason,
    TrialStatus,
)
from trackstop.kinds.space.surrogate.space.parameter import Value
from trackstop.kinds.space.surrogate.surface import Axes, Surface
from trackstop.stats.data.totals import Tally
from trackstop.stats.question.question import Guarantee

# Without a window, an unanswered assignment stops weighing on sampling and budget after this.
EXPIRY = DAY

Choice: TypeAlias = tuple[list[int], int]
"""The arms of the next assignments, and their round or cohort."""


class Counted(NamedTuple):
    """What a subject adds to the totals."""

    arm: int
    reward: float | None
    void: bool
    metrics: Mapping[int, float]

    @classmethod
    def of(cls, ledger: Ledger, subject: Subject) -> "Counted":
        reward, metrics = ledger.counted_reward(subject), ledger.counted_metrics(subject)
        return cls(subject.arm, reward, subject.void, metrics)


class Work(NamedTuple):
    """What is too heavy for the writer. Another process runs it, after the commit."""

    run: Callable[[], Any]
    ticket: Any
    """Comes back to `deliver`, with the result."""
    awaited: bool
    """Whether those who have posted outcomes should get their reply only after that."""


class Method(ABC):
    """How one stored experiment is run. Nothing outside a method asks which one it is.

    It is made when the experiment is loaded, and may serve many transactions. In each:

    1. `attach`, unless it is new.
    2. Commands record outcomes. Each calls the admission checks first, which raise before
       anything has changed, and `noted` for every subject that it books. Totals go through
       `replace_totals`, and a correction ends with `corrected`.
    3. `prepare` hears the effect of all that. If a look is due, `look_at` follows, or `review`
       once the experiment has stopped.
    4. `open_round` if a caller wants one, `refresh_round`, then `places` and `choose_for` for
       those who ask.
    5. `save`, and the functions that word the decision.
    6. `work`. Its result reaches `deliver` in step 2 of a later transaction.

    What it holds in memory must follow from what is stored, so that a restart changes nothing.
    It has no clock but `store.now`, and no randomness but the design's seed.
    """

    publishes_rounds: ClassVar[bool] = True
    counts_by_round: ClassVar[bool] = False
    """Whether each assignment's outcome is also added to its round's totals."""
    imports_rows: ClassVar[bool] = False
    """Whether a file is taken a row at a time, in order, instead of as totals."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.progress = ledger, ledger.progress

    @property
    def design(self) -> Design:
        return self.ledger.design

    def attach(self) -> None:
        """A new transaction has begun."""

    def cells(self) -> int:
        """About how many exact sums or subjects it keeps in memory, beside the ledger's own."""
        return sum(len(each) for each in self.ledger.accumulators if isinstance(each, Sized))

    # Admission

    @classmethod
    def lifetime(cls, design: Design) -> int | None:
        """How long an assignment stays pending; None if it is awaited for good."""
        if design.window:
            return round((design.window.seconds + design.window.grace_seconds) * SECOND)
        return EXPIRY

    @classmethod
    def check_takes_files(cls) -> None: ...

    def check_file_is_new(self, totals: Mapping[int, Tally]) -> None:
        """Before a file is added, unless the caller says that its rows are all separate."""

    def check_takes_summaries(self) -> None: ...

    def check_summary(self, arms: Collection[int], number: int | None) -> None:
        """Before totals are put for these arms, and this round if one is named."""

    def check_by_arm(self) -> None:
        """Before an outcome that names only its arm."""
        if self.design.window:
            raise assignment_required("a window")

    def add_arms(self, arms: Sequence[str | Mapping[str, Value]], pointer: str) -> list[int]:
        """The positions of names or points that are not among the design's arms as they stand."""
        if isinstance(arms[0], str):
            raise InvalidError("unknown_arm", f"{arms[0]!r} is not one of the arms", pointer)
        raise InvalidError("invalid_point", "this experiment has arms, and no space", pointer)

    def check_new_arm(self) -> None:
        """Before a correction moves a subject to another arm."""

    def check_room(self, newcomers: int) -> None:
        """Before outcomes are recorded for this many subjects who have no assignment."""

    def ignores_strangers(self) -> bool:
        """Whether, while nobody is being enrolled, a reward for an unknown unit is let go.

        No dose is served to someone who is not enrolled, so no patient's outcome may be dropped.
        """
        return not self.design.goal.treats_patients

    def answered_by(self, arm: int, reward: float | None, taken: Collection[int]) -> Subject | None:
        """The assignment that an outcome by arm answers, other than those numbered in `taken`."""
        return None

    def check_outcome(
        self, subject: Subject, reward: float | None, occurred: datetime | None
    ) -> None:
        """Before a patient who is enrolled already gets an outcome."""

    def cohort_for(self, arm: int) -> int | None:
        """The cohort of a subject who was given this arm without an assignment."""
        return None

    def noted(self, subject: Subject) -> None:
        """A subject was added or changed."""

    def corrected(self, subject: Subject, before: Counted, after: Counted) -> Effect:
        """A correction has changed what a subject adds to the totals."""
        return Effect.CORRECTION

    def replace_totals(self, revision: Revision) -> Effect:
        """Book a key's or a file's totals in place of its earlier ones."""
        return Effect.NONE

    def accept(self, codes: Sequence[str]) -> None:
        """From now on these warnings hold nothing back."""
        self.progress.accepted = list(codes)

    def check_can_disable(self) -> None:
        raise InvalidError(
            "cannot_disable", "this kind of experiment cannot disable arms", "/disabled"
        )

    def disabled_changed(self) -> Effect:
        """`progress.controls.disabled` is new. Whatever rested on those arms must be reopened."""
        return Effect.OUTCOMES

    @property
    def accepted(self) -> Sequence[str]:
        return self.design.accept if self.progress.accepted is None else self.progress.accepted

    # The look

    def prepare(self, effect: Effect) -> Effect:
        """Get ready for the look, and give the effect once that is done."""
        return effect

    @classmethod
    def look_at(cls, methods: Sequence[Self]) -> list[Reason | None]:
        """`look` for several experiments, where a method can share the work."""
        return [method.look() for method in methods]

    @abstractmethod
    def look(self) -> Reason | None:
        """Bring `progress.finding` up to date, and say whether to stop."""

    @abstractmethod
    def review(self, effect: Effect) -> None:
        """After the stop: check that the data still support the answer."""

    def stopped(self) -> None:
        """The experiment has just stopped."""

    def can_reopen(self) -> bool:
        stop = self.progress.stop
        return stop is not None and (stop.withdrawn or stop.reason == "manual")

    def forget(self) -> None:
        """Drop what earlier looks concluded."""

    def work(self) -> Work | None:
        return None

    def deliver(self, ticket: Any, result: Any) -> Effect:
        return Effect.NONE

    def checkpoint_is_due(self) -> bool:
        progress = self.progress
        return progress.stop is None and self.ledger.observations >= progress.checkpoint_at

    # Enrolment

    def refresh_round(self) -> None:
        """With automatic rounds, publish new weights when the current ones are out of date."""

    def round_is_void(self) -> bool:
        """Whether the current weights must go at once, even where rounds are opened by hand."""
        return False

    def open_round(self) -> None:
        raise self.why_no_rounds()

    @classmethod
    def why_no_rounds(cls) -> ConflictError:
        return ConflictError("no_rounds", "This kind of experiment publishes no weights.")

    def places(self) -> int | None:
        """How many more may be enrolled now; None for no limit."""
        budget, ledger = self.design.max_observations, self.ledger
        return None if budget is None else max(budget - ledger.observations - ledger.pending, 0)

    def why_no_places(self) -> ConflictError:
        return ConflictError("not_enrolling", "The experiment has reached max_observations.")

    @classmethod
    def choose_for(cls, counts: Mapping[Self, int]) -> list[Choice]:
        """`choose` for several experiments, where a method can share the work."""
        return [method.choose(count) for method, count in counts.items()]

    @abstractmethod
    def choose(self, count: int) -> Choice: ...

    def save(self) -> None:
        """Write what the next look or assignment needs."""

    # What callers read

    def recommendation(self) -> int | None:
        return self.progress.finding.recommendation

    def recommended(self) -> str | None:
        """The recommendation by name. A space's need not be among its arms yet."""
        choice = self.recommendation()
        return None if choice is None else self.design.choices[choice]

    def guarantee(self) -> Guarantee:
        """What the data as they stand allow a confident stop to promise."""
        return self.design.guarantee

    def is_held(self) -> bool:
        return False

    def eliminated(self) -> list[int]:
        """The arms that `describe` marks so. It is asked at every save."""
        return []

    def next_dose(self) -> int | None:
        return None

    def current_selection(self) -> int | None:
        return None

    def amended_design(self) -> Design | None:
        return None

    def trial_status(self) -> TrialStatus | None:
        return None

    def warnings_for(self, subject: Subject) -> list[Notice]:
        """What whoever asks for this subject's assignment must be told."""
        return []

    @abstractmethod
    def warnings(self) -> list[Notice]: ...

    @abstractmethod
    def sentence(self, decision: Decision) -> str:
        """The decision's summary, from its other fields."""

    @abstractmethod
    def describe(self, arms: list[ArmStatus]) -> list[CohortStatus] | None:
        """Add intervals, weights and eliminations to the arms' totals."""

    def surface(self, axes: Axes) -> Callable[[], Surface]:
        """Work for another process."""
        raise ConflictError("no_surface", "Only an experiment with a space has a surface.")

    def moves(self, arms: list[ArmStatus]) -> list[MoveStatus] | None:
        """For a tree: its root moves, given the arms as described."""
        return None

    def ordered_subjects(self) -> list[Subject] | None:
        """Every subject, for a method that an export can rebuild only in this order."""
        return None


def assignment_required(cause: str) -> InvalidError:
    detail = (
        f"with {cause}, a reward must name its assignment_id or unit; totals can be put "
        "as a summary"
    )
    return InvalidError("assignment_required", detail, "/arm")
