"""The interface between the service and the kinds of experiment, and the table of kinds."""

# The empty functions are hooks that only some kinds need.
# ruff: noqa: B027
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias, TypeVar

from trackstop.design.model import Design
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.summaries import Revision
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.replies import (
    Decision,
    ExperimentStatus,
    Reason,
)
from trackstop.stats.question.rules import MethodName

if TYPE_CHECKING:
    from trackstop.experiments.experiment.experiment import Experiment

# The kinds are named and not imported, so that each of them may import this package freely.
_KINDS: dict[MethodName, str] = {
    "sequential": "trackstop.kinds.comparison.kind:Sequential",
    "randomized": "trackstop.kinds.comparison.randomized.method:Randomized",
    "escalation": "trackstop.kinds.trial.kind:Trial",
    "space": "trackstop.kinds.space.kind:Search",
    "tree": "trackstop.kinds.tree.kind:TreeSearch",
}

Answer = TypeVar("Answer", covariant=True)

Choice: TypeAlias = tuple[list[int], int]
"""The arms of the next assignments, and their round or cohort."""


class Request(Protocol[Answer]):
    """A command, or a read whose answer may depend on the kind of experiment."""

    def apply(self, experiment: "Experiment") -> Answer:
        """What happens unless the experiment's kind takes the request over."""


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
    """Comes back in a `Deliver` command, with the result."""
    awaited: bool
    """Whether those who have posted outcomes should get their reply only after that."""


class Kind(ABC):
    """What differs between a comparison, a trial, a space and a tree, for one stored experiment.

    It is made when the experiment is loaded, and may serve many transactions. In each:

    1. Every command goes through `handle`. A command that adds or changes a subject calls `note`.
    2. `prepare` hears the effect of those commands. If a look is due, `look` follows, or `review`
       once the experiment has stopped.
    3. `places` and `choose` serve those who have asked for an arm.
    4. `save` writes the kind's own state, and `verdict` completes the decision.
    5. `work` names what another process should compute. The result returns as a `Deliver` command.

    What it holds in memory must follow from what is stored, so that a restart changes nothing.
    It has no clock but `store.now`, and no randomness but the design's seed.
    """

    counts_by_round: ClassVar[bool] = False
    """Whether each assignment's outcome is also added to its round's totals."""

    def __init__(self, experiment: "Experiment") -> None:
        self.experiment = experiment
        self.ledger, self.progress = experiment.ledger, experiment.progress

    def handle(self, request: Request[Answer]) -> Answer:
        """Carry out a command or a read.

        A kind overrides this to run requests of its own, to refuse those that it cannot take, and
        to put its own version in place of a shared one.
        """
        return request.apply(self.experiment)

    def size(self) -> int:
        """About how many exact sums or subjects it keeps in memory, beside the ledger's own."""
        return sum(len(each) for each in self.ledger.accumulators if isinstance(each, Sized))

    @property
    def design(self) -> Design:
        return self.ledger.design

    # Admission

    @classmethod
    def check_takes_files(cls) -> None: ...

    def check_summary(self, arms: Collection[int], number: int | None) -> None:
        """Before totals are put for these arms, and this round if one is named."""

    def check_by_arm(self) -> None:
        """Before an outcome that names only its arm."""
        if self.design.window:
            raise assignment_required("a window")

    def check_new_arm(self) -> None:
        """Before a correction moves a subject to another arm."""

    def note(self, subject: Subject) -> None:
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
    def look_at(cls, kinds: Sequence[Self]) -> list[Reason | None]:
        """`look` for several experiments, where a kind can share the work."""
        return [kind.look() for kind in kinds]

    @abstractmethod
    def look(self) -> Reason | None:
        """Bring `progress.finding` up to date, and say whether to stop."""

    @abstractmethod
    def review(self, effect: Effect) -> None:
        """After the stop: check that the data still support the answer."""

    def stopped(self) -> None:
        """The experiment has just stopped."""

    def forget(self) -> None:
        """Drop what earlier looks concluded."""

    def work(self) -> Work | None:
        return None

    def checkpoint_is_due(self) -> bool:
        progress = self.progress
        return progress.stop is None and self.ledger.observations >= progress.checkpoint_at

    # Enrolment

    def open_round(self) -> None:
        raise no_rounds("This kind of experiment publishes no weights.")

    def refresh_round(self) -> None:
        """With automatic rounds, publish new weights when the current ones are out of date."""

    def round_is_void(self) -> bool:
        """Whether the current weights must go at once, even where rounds are opened by hand."""
        return False

    def places(self) -> int | None:
        """How many more may be enrolled now; None for no limit."""
        budget, ledger = self.design.max_observations, self.ledger
        return None if budget is None else max(budget - ledger.observations - ledger.pending, 0)

    @classmethod
    def choose_for(cls, counts: Mapping[Self, int]) -> list[Choice]:
        """`choose` for several experiments, where a kind can share the work."""
        return [kind.choose(count) for kind, count in counts.items()]

    @abstractmethod
    def choose(self, count: int) -> Choice: ...

    def save(self) -> None:
        """Write what the next look or assignment needs."""

    # What callers read

    def eliminated(self) -> list[int]:
        """The arms that `describe` marks so. It is asked at every save."""
        return []

    @abstractmethod
    def verdict(self, decision: Decision) -> None:
        """Fill in the recommendation, the guarantee, the kind's own warnings and the summary."""

    @abstractmethod
    def describe(self, status: ExperimentStatus) -> None:
        """Add intervals, weights and the kind's own sections to a status that holds the totals."""


def kind_for(design: Design) -> type[Kind]:
    kind: type[Kind] = resolve_name(_KINDS[design.run_by])
    return kind


def no_rounds(detail: str) -> ConflictError:
    return ConflictError("no_rounds", detail)


def assignment_required(cause: str) -> InvalidError:
    detail = (
        f"with {cause}, a reward must name its assignment_id or unit; totals can be put "
        "as a summary"
    )
    return InvalidError("assignment_required", detail, "/arm")
