"""The interface between the service and the kinds of experiment, and the table of kinds."""

# The empty functions are hooks that only some kinds need.
# ruff: noqa: B027
from abc import ABC, abstractmethod
from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeVar

from trackstop.design.model import Design
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.replies import (
    Decision,
    ExperimentStatus,
)
from trackstop.stats.question.rules import MethodName

if TYPE_CHECKING:
    from trackstop.experiments.experiment.experiment import Experiment

# The kinds are named and not imported, so that each of them may import this package freely.
_KINDS: dict[MethodName, str] = {
    "sequential": "trackstop.kinds.comparison.kind:Comparison",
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


class Work(NamedTuple):
    """What is too heavy for the writer. Another process runs it, after the commit."""

    run: Callable[[], Any] | None
    """None if the same work has been handed out already, and can only be waited for."""
    ticket: Any
    """Comes back in a `Deliver` command, with the result."""
    awaited: bool
    """Whether those who have changed the data, or read the decision, should wait for the result."""


class Kind(ABC):
    """What differs between a comparison, a trial, a space and a tree, for one stored experiment.

    It is made when the experiment is loaded, and may serve many transactions. In each:

    1. Every command goes through `handle`. A command that adds or changes a subject calls `note`.
    2. `look` hears the effect of the commands that record outcomes.
    3. `places` and `choose` serve those who have asked for an arm.
    4. `save` writes the kind's own state, and `verdict` completes the decision.
    5. `work` names what another process should compute. The result returns as a `Deliver` command.

    What it holds in memory must follow from what is stored, so that a restart changes nothing.
    It has no clock but `store.now`, and no randomness but the design's seed and the id.
    """

    def __init__(self, experiment: "Experiment") -> None:
        self.experiment = experiment
        self.ledger, self.progress = experiment.ledger, experiment.progress

    @property
    def design(self) -> Design:
        return self.ledger.design

    def handle(self, request: Request[Answer]) -> Answer:
        """Carry out a command or a read.

        A kind overrides this to run requests of its own, to refuse those that it cannot take, and
        to put its own version in place of a shared one.
        """
        return request.apply(self.experiment)

    def note(self, subject: Subject) -> None:
        """A subject was added or changed."""

    @abstractmethod
    def look(self, effect: Effect) -> Effect:
        """If a look is due, bring `progress.finding` up to date and tell `experiment.looked`. After
        the stop, check instead that the data still support the answer.

        It gives the effect again, or a larger one if it has changed something by itself.
        """

    def places(self) -> int | None:
        """How many more may be enrolled now; None for no limit."""
        budget, ledger = self.design.max_observations, self.ledger
        return None if budget is None else max(budget - ledger.observations - ledger.pending, 0)

    @abstractmethod
    def choose(self, count: int) -> Choice: ...

    def save(self) -> None:
        """Write what the next look or assignment needs."""

    def work(self) -> Work | None:
        return None

    @abstractmethod
    def verdict(self, decision: Decision) -> None:
        """Fill in the recommendation, the guarantee, the kind's own warnings and the summary."""

    @abstractmethod
    def describe(self, status: ExperimentStatus) -> None:
        """Add intervals, weights and the kind's own sections to a status that holds the totals."""

    def size(self) -> int:
        """About how many subjects or exact sums it keeps in memory, beside the ledger's own."""
        return 0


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
