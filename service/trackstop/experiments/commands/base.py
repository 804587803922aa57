"""What the writer needs of a command."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import ClassVar, NamedTuple, Self, TypeAlias

from pydantic import BaseModel

from trackstop.experiments.commands.precondition import Revisions
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.kind import Work
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.subjects import Wanted


class Idempotency(NamedTuple):
    key: str
    """A hash of the caller's name, their key, the route and the experiment's id."""
    fingerprint: str
    """A hash of the request."""


class Reply(NamedTuple):
    body: str
    created: bool = False
    replayed: bool = False
    revision: int | None = None
    """The experiment's revision after the command's transaction."""
    work: Work | None = None
    """What the experiment then needs done in another process."""

    @classmethod
    def of(cls, body: BaseModel, *, created: bool = False) -> "Reply":
        return cls(body.model_dump_json(), created)


Later: TypeAlias = Callable[[], Reply]
"""A reply that is put together once the transaction has taken its look."""


class Applied(NamedTuple):
    reply: Later
    effect: Effect = Effect.NONE


class Stage(Enum):
    """When in its transaction a command runs. The look comes after the first stage."""

    RECORD = auto()
    STEER = auto()
    ENROL = auto()


@dataclass
class Command(ABC):
    experiment_id: str
    _: KW_ONLY
    idempotency: Idempotency | None = None
    author: str = "anonymous"
    expected: Revisions = None
    makes_room: ClassVar[bool] = False
    """Whether it may use the reserve of a full disk."""

    @property
    def stage(self) -> Stage:
        return Stage.RECORD

    @property
    def size(self) -> int:
        """How many records the command may add, which is its weight in the writer's queue."""
        return 1

    @property
    def needs_look(self) -> bool:
        """Whether it acts on the finding, which must then reflect every outcome so far."""
        return False

    def want(self, key: int, wanted: Wanted) -> None:  # noqa: B027
        """Name the subjects that `apply` will ask for."""

    @abstractmethod
    def apply(self, experiment: Experiment) -> Applied:
        """Make the change, or raise an error before changing anything."""


class Job(ABC):
    """Work that takes a transaction of its own, and locks what it needs itself."""

    size = 1
    makes_room = False
    """Whether it may use the reserve of a full disk."""

    @abstractmethod
    def run(self, store: Store) -> Reply: ...


class SharedJob(Job):
    """A job that shares its transaction and its reply with the waiting jobs of its class."""

    @classmethod
    @abstractmethod
    def joined(cls, jobs: Sequence[Self]) -> Job:
        """One job that does the work of them all."""
