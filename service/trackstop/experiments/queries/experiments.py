"""Reading experiments, their history and their rounds."""

from dataclasses import dataclass

from pydantic import BaseModel, Field
from pydantic_core import from_json

from trackstop.experiments.experiment import status
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.serving import sole_weights
from trackstop.experiments.kind import Answer, Request
from trackstop.experiments.queries.paging import Paging
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.experiments.schemas.errors import NotFoundError, unknown_experiment
from trackstop.experiments.schemas.history import Checkpoint, History
from trackstop.experiments.schemas.replies import Allocation, Decision, ListedExperiment, Page
from trackstop.experiments.schemas.requests import State, Title
from trackstop.stats.part import Part
from trackstop.storage.queries import Head, Listed, Queries
from trackstop.storage.rows import CheckpointRow, RoundRow

LONGEST_HISTORY = 5000


class ExperimentFilter(Paging):
    state: State | None = Field(None, description="Only experiments in this state.")
    q: Title | None = Field(None, description="Text in the id, name or description, in any case.")


class RoundFilter(Part):
    round: int | None = Field(None, ge=1, le=2**31 - 1, description="Default: the current round.")


def head_of(queries: Queries, experiment_id: str) -> Head:
    head = queries.heads([experiment_id]).get(experiment_id)
    if head is None:
        raise unknown_experiment(experiment_id)
    return head


def load(store: Store, experiment_id: str) -> Experiment:
    return Experiment.load(store, head_of(store.queries, experiment_id).key)


def ask(store: Store, experiment_id: str, request: Request[Answer]) -> Answer:
    """A read whose answer depends on the kind of experiment."""
    return load(store, experiment_id).kind.handle(request)


def ask_for_json(store: Store, experiment_id: str, request: Request[BaseModel]) -> str:
    return ask(store, experiment_id, request).model_dump_json()


def experiment(store: Store, experiment_id: str) -> tuple[int, str]:
    """The revision, and the experiment as JSON."""
    found = load(store, experiment_id)
    return found.revision, status.of_experiment(found).model_dump_json()


def experiments(store: Store, wanted: ExperimentFilter) -> Page[ListedExperiment]:
    rows = store.queries.experiments(
        state=wanted.state,
        search=wanted.q and wanted.q.casefold(),
        before=None if wanted.cursor is None else int(wanted.cursor),
        limit=wanted.limit + 1,
    )
    items = [as_listed(row) for row in rows[: wanted.limit]]
    more = len(rows) > wanted.limit
    return Page(items=items, next_cursor=str(rows[wanted.limit - 1].key) if more else None)


def as_listed(row: Listed) -> ListedExperiment:
    return ListedExperiment(
        id=row.id,
        name=row.name,
        description=row.description,
        created_at=as_datetime(row.created_at),
        decision=Decision.model_validate_json(row.decision),
    )


def history(store: Store, experiment_id: str) -> History:
    key = head_of(store.queries, experiment_id).key
    rows = reversed(store.queries.latest(CheckpointRow, key, LONGEST_HISTORY))
    return History(items=[as_checkpoint(row) for row in rows])


def as_checkpoint(row: CheckpointRow) -> Checkpoint:
    return Checkpoint.model_validate(
        from_json(row.detail) | {"at": as_datetime(row.at), "event": row.event}
    )


@dataclass
class ReadAllocation:
    round: int | None

    def apply(self, experiment: Experiment) -> tuple[Allocation, bool]:
        """The weights, and whether a new round is due in their place."""
        design, progress, rounds = experiment.design, experiment.progress, experiment.ledger.rounds
        if (number := self.round or rounds[-1].number) > rounds[-1].number:
            raise NotFoundError("unknown_round", f"Round {self.round} has not been opened.")
        decision, queries = experiment.decision, experiment.store.queries
        keys = experiment.key, *progress.phase.earlier
        row = next(row for key in keys for row in queries.rows(RoundRow, key, number=number))
        found = status.of_round(design, progress.controls, row, decision.state)
        if self.round is None:
            found.weights = sole_weights(design, progress.controls, decision) or found.weights
        return found, self.round is None and progress.looks.round_is_due and not decision.stop


def allocation(store: Store, experiment_id: str, wanted: RoundFilter) -> tuple[Allocation, bool]:
    return ask(store, experiment_id, ReadAllocation(wanted.round))
