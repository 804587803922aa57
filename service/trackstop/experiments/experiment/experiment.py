"""One experiment in memory, between the lock and the commit."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import JsonValue
from pydantic_core import to_json

from trackstop.design.model import Design
from trackstop.experiments.experiment.announcements import announce, standing
from trackstop.experiments.experiment.decision import decide
from trackstop.experiments.experiment.enrolment import Enrolment
from trackstop.experiments.experiment.timeouts import lifetime, ripen, start_clock, time_out
from trackstop.experiments.kind import kind_for
from trackstop.experiments.ledger.books.rounds import RoundBook
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.ledger.progress import PROGRESS, PilotSample, Progress, Stop
from trackstop.experiments.records.cache import parsed_size
from trackstop.experiments.records.designs import stored_design, with_points
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.faults import escaped
from trackstop.experiments.schemas.replies import Checkpoint, Decision, Reason
from trackstop.kinds.space.surrogate.space.space import Values
from trackstop.stats.families.base import Family
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.storage.rows import CheckpointRow, ExperimentRow, RoundRow, StateRow

# History keeps a checkpoint each time the observations have grown by this factor.
CHECKPOINT_GROWTH = 1.05
_CHECKPOINT_FIELDS = Checkpoint.model_fields.keys() & Decision.model_fields.keys()


# About what an experiment takes in memory, and each arm, exact sum and patient of it.
BASE_BYTES, CELL_BYTES = 40_000, 700


@dataclass
class PlaceArms:
    """Asks for the positions of names or points that are not among the design's arms."""

    arms: Sequence[str | Values]
    pointer: str

    def apply(self, experiment: "Experiment") -> list[int]:
        if isinstance(name := self.arms[0], str):
            raise InvalidError("unknown_arm", f"{name!r} is not one of the arms", self.pointer)
        raise InvalidError("invalid_point", "this experiment has arms, and no space", self.pointer)


class Experiment:
    """It mirrors the database at `revision`, and may be reused while that has not changed."""

    def __init__(
        self,
        store: Store,
        row: ExperimentRow,
        progress: Progress,
        latest: RoundRow,
        revision: int,
        earlier: RoundBook | None = None,
    ) -> None:
        self.row, self.key, self.progress, self.revision = row, row.key, progress, revision
        design = with_points(store.queries, row.key, row.design)
        rounds = RoundBook(row.key, design, latest, progress.round_marks)
        if earlier is not None:
            rounds.continue_from(earlier, store)
        self._design_bytes = parsed_size(row.design)
        self.ledger = Ledger(store, row.key, design, progress, rounds)
        self.store = store
        self.note_later_records()
        self.kind = kind_for(design)(self)
        self.enrolment = Enrolment(self.kind)
        self._saved_through = progress.sequence
        self._decision: Decision | None = None

    @property
    def design(self) -> Design:
        return self.ledger.design

    @classmethod
    def load(cls, store: Store, key: int, stale: "Experiment | None" = None) -> "Experiment":
        """A `stale` copy is used up, and spares reading the rounds that have not changed."""
        queries = store.queries
        (state,), (latest,) = queries.rows(StateRow, key), queries.latest(RoundRow, key)
        progress = PROGRESS.validate_json(state.progress)
        earlier = stale.ledger.rounds if stale else None
        loaded = cls(store, queries.experiment(key), progress, latest, state.revision, earlier)
        if progress.announced is None:
            # An earlier release stored it, and what happened then is no news.
            progress.announced = standing(loaded.kind, loaded.decision)
        return loaded

    @classmethod
    def create(cls, store: Store, row: ExperimentRow) -> "Experiment":
        row, design = store.transaction.create(row), stored_design(row.design)
        progress = Progress(
            sequence=1,
            pilot=PilotSample() if design.reward.needs_pilot else None,
        )
        even = np.ones(len(design.arms)) / len(design.arms)
        first = RoundBook.row(row.key, 1, 1, store.now, 0, even, np.nan)
        store.transaction.add(first)
        return cls(store, row, progress, first, 0)

    def size(self) -> int:
        """About the bytes that it takes."""
        ledger = self.ledger
        cells = len(ledger.tallies) + ledger.rounds.cells() + self.kind.size()
        return BASE_BYTES + self._design_bytes + CELL_BYTES * cells

    def attach(self, store: Store) -> None:
        self.store = self.ledger.store = store
        self.note_later_records()

    def note_later_records(self) -> None:
        if self.progress.corrections:
            self.store.subjects.amended.add(self.key)
        if self.progress.events:
            self.store.subjects.eventful[self.key] = self.design.adding

    def position(self, arm: str | Values, pointer: str) -> int:
        position = self.design.positions.get(arm) if isinstance(arm, str) else None
        return self.kind.handle(PlaceArms([arm], pointer))[0] if position is None else position

    def check_reward(self, reward: float, *, event: bool = False) -> None:
        """An `event` is a part of a reward."""
        _check_value(self.design.reward, reward, event, "/reward")

    def check_metrics(self, values: Mapping[str, float], *, event: bool = False) -> None:
        for name, value in values.items():
            pointer = f"/metrics/{escaped(name)}"
            _check_value(
                self.design.metrics[self.series(name, pointer) - 1].reward, value, event, pointer
            )

    def series(self, metric: str, pointer: str) -> int:
        for series, each in enumerate(self.design.metrics, 1):
            if each.name == metric:
                return series
        raise InvalidError("unknown_metric", f"{metric!r} is not one of the metrics", pointer)

    def time_out(self) -> Effect:
        return max(time_out(self.ledger, lifetime(self.design)), ripen(self.ledger))

    def looked(self, effect: Effect, reason: Reason | None) -> None:
        """Record what the transaction's look or review has found."""
        if reason is not None:
            self.stop(reason)
        elif effect == Effect.CORRECTION or self.kind.checkpoint_is_due():
            self.record("correction" if effect == Effect.CORRECTION else "look")
            self.progress.checkpoint_at = (
                math.floor(self.ledger.observations * CHECKPOINT_GROWTH) + 1
            )

    def refresh_round(self) -> None:
        if self.progress.stop is not None:
            return
        if self.kind.round_is_void():
            self.kind.open_round()
        elif self.design.rounds == "auto":
            self.kind.refresh_round()

    def stop(self, reason: Reason, **remarks: str | None) -> None:
        self.progress.stop = Stop(
            reason, self.ledger.observations, self.ledger.pending, sequence=self.progress.sequence
        )
        self.kind.stopped()
        self.record("stop", **remarks)

    def record(
        self, kind: str, author: str | None = None, note: str | None = None, **change: JsonValue
    ) -> None:
        """Add to the history. Later steps of the transaction may change the decision again."""
        detail = decide(self.kind).model_dump(include=_CHECKPOINT_FIELDS)
        text = to_json(detail | {"author": author, "note": note} | change).decode()
        row = CheckpointRow(self.key, self.ledger.next_sequence(), self.store.now, kind, text)
        self.store.transaction.add(row)

    @property
    def decision(self) -> Decision:
        """As of the last save."""
        if self._decision is None:
            self._decision = decide(self.kind)
        return self._decision

    def save(self, effect: Effect) -> None:
        """Build the decision and write it, with the totals, if anything changed."""
        progress, add = self.progress, self.store.transaction.add
        if not effect and progress.sequence == self._saved_through:
            return
        self.ledger.save()
        start_clock(self.ledger)
        self.kind.save()
        # Random rather than counted, so that no cache or ETag outlives a restore from backup.
        self.revision, self._saved_through = random.getrandbits(62), progress.sequence
        self._decision = decision = decide(self.kind)
        announce(self.row.id, self.kind, decision)
        stored = PROGRESS.dump_json(progress).decode(), decision.model_dump_json()
        add(StateRow(self.key, self.revision, decision.state, progress.wake_at, *stored))


def search_text(*labels: str | None) -> str:
    return "\n".join(label or "" for label in labels).casefold()


def _check_value(family: Family, value: float, event: bool, pointer: str) -> None:
    try:
        if type(value) is bool and not isinstance(family, Bernoulli):
            raise ValueError("only a bernoulli reward may be true or false: send a number")
        (family.check_event if event else family.check)(value)
    except ValueError as error:
        raise InvalidError("invalid_reward", str(error), pointer) from None
