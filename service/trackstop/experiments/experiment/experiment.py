"""One experiment in memory, between the lock and the commit."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import JsonValue
from pydantic_core import to_json

from trackstop.design.model import Design
from trackstop.experiments.experiment import layers
from trackstop.experiments.experiment.announcements import announce
from trackstop.experiments.experiment.decision import decide
from trackstop.experiments.experiment.enrolment import Enrolment
from trackstop.experiments.experiment.listening import last_round_in_use, listen
from trackstop.experiments.kind import kind_for
from trackstop.experiments.ledger.cells import PILOT
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.ledger.pilot import PilotSample
from trackstop.experiments.ledger.progress import PROGRESS, Phase, Progress, Stop
from trackstop.experiments.ledger.revisions import revise
from trackstop.experiments.ledger.rounds import Round
from trackstop.experiments.records.aside import ASIDE, Aside
from trackstop.experiments.records.cache import parsed_size
from trackstop.experiments.records.designs import answered, stored_design, with_points
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.records.summaries import Revision
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.faults import escaped
from trackstop.experiments.schemas.history import Checkpoint
from trackstop.experiments.schemas.replies import Decision, Reason
from trackstop.kinds.space.surrogate.space.space import Values
from trackstop.stats.data.table import Source
from trackstop.stats.families.base import Family
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.numerics.arrays import Array
from trackstop.storage.rows import (
    AsideRow,
    CheckpointRow,
    ExperimentRow,
    PeriodRow,
    StateRow,
)

# History keeps a checkpoint each time the observations have grown by this factor.
CHECKPOINT_GROWTH = 1.05
_CHECKPOINT_FIELDS = Checkpoint.model_fields.keys() & Decision.model_fields.keys()


# A copy that is at most this many saves old is brought up to date, and not read afresh.
LINEAGE = 8
# About what an experiment takes in memory, and each cell and patient of it.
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
        revision: int,
        earlier: Ledger | None = None,
    ) -> None:
        self.row, self.key, self.progress, self.revision = row, row.key, progress, revision
        self.store, self._design_bytes = store, parsed_size(row.design)
        self.design_text = answered(row.design, progress.answers)
        """The design in force, without a space's points."""
        design = with_points(store.queries, row.key, self.design_text)
        self.ledger = Ledger(store, row.key, design, progress, earlier)
        self.note_later_records()
        self.kind = kind_for(design)(self)
        self.enrolment = Enrolment(self.kind)
        self._saved_through = progress.sequence
        self._asides: dict[int, Aside] = {}
        self._decision: Decision | None = None
        self.earlier: Sequence[Experiment] = ()
        """The phases before it, oldest first, while the writer holds them too."""
        self.received = Effect.NONE
        """The effect of the records that a later phase has passed to it in this transaction."""
        self.has_mail = False
        """Whether its inbox had any rows when the writer locked it."""

    @property
    def design(self) -> Design:
        return self.ledger.design

    @classmethod
    def load(cls, store: Store, key: int, stale: "Experiment | None" = None) -> "Experiment":
        """A `stale` copy is used up, and spares reading the part of the table that it holds."""
        (state,) = store.queries.rows(StateRow, key)
        progress = PROGRESS.validate_json(state.progress)
        earlier = stale.ledger if stale and stale.revision in progress.lineage else None
        return cls(store, store.queries.experiment(key), progress, state.revision, earlier)

    @classmethod
    def create(
        cls, store: Store, row: ExperimentRow, start: Progress | None = None
    ) -> "Experiment":
        """A later phase has a `start`, which holds what it takes over from the one before."""
        row, design = store.transaction.create(row), stored_design(row.design)
        progress = start or Progress()
        if design.is_fed and start is None:
            progress.phase = Phase(rounds_before=last_round_in_use(store.queries, row.id))
        progress.pilot = pilot = PilotSample() if design.reward.needs_pilot else None
        created = cls(store, row, progress, 0)
        ledger, weights = created.ledger, np.ones(len(design.arms))
        weights[progress.controls.out] = 0
        ledger.publish(Round.opened(ledger.next_round(), weights / weights.sum()))
        if pilot:
            ledger.cells.describe(PeriodRow(row.key, PILOT, Source.PILOT, 0))
        listen(created.ledger)
        return created

    def size(self) -> int:
        """About the bytes that it takes."""
        cells, arms = self.ledger.cells, len(self.design.arms)
        exact = len(cells.cells) + len(cells.by_arm) + len(cells.periods) + self.kind.size()
        exact += len(cells.segments)
        floats = len(cells.periods) * arms * (4 + 3 * len(self.design.metrics))
        return BASE_BYTES + self._design_bytes + CELL_BYTES * exact + 12 * floats

    def attach(self, store: Store) -> None:
        self.store = self.ledger.store = store
        self.note_later_records()

    def receive(self, effect: Effect) -> None:
        self.received = max(self.received, effect)

    def note_later_records(self) -> None:
        if self.progress.corrections:
            self.store.subjects.amended.add(self.key)
        if self.progress.has_asides:
            self.store.subjects.with_asides.add(self.key)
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
        """Of a metric that takes values."""
        for series, each in enumerate(self.design.metrics, 1):
            if each.name == metric and each.ratio:
                detail = (
                    f"{metric!r} is a ratio: send {each.ratio[0]!r} and {each.ratio[1]!r}, and "
                    "with totals their sum_products under `ratios`"
                )
                raise InvalidError("invalid_request", detail, pointer)
            if each.name == metric:
                return series
        raise InvalidError("unknown_metric", f"{metric!r} is not one of the metrics", pointer)

    def set_aside(self, subject: Subject, aside: Aside) -> None:
        """Replace what is kept beside a unit's records."""
        self.ledger.book(subject, -1)
        subject.aside = self._asides[subject.number] = aside
        self.ledger.book(subject, 1)
        self.progress.has_asides = True
        self.note_later_records()

    def write_asides(self) -> None:
        """Before a save, or a query that looks for them."""
        while self._asides:
            subject, aside = self._asides.popitem()
            self.store.transaction.add(AsideRow(self.key, subject, ASIDE.dump_json(aside).decode()))

    def replace_totals(self, revision: Revision) -> Effect:
        """Totals that only grow are new data. Any others correct what was there."""
        revise(self.ledger, revision)
        return Effect.URGENT if revision.only_grows else Effect.CORRECTION

    def looked(self, effect: Effect, reason: Reason | None, *, is_news: bool | None = None) -> None:
        """Record what a look has found: a stop, or a checkpoint in the history.

        Unless the kind says whether it `is_news`, a checkpoint is due when the data have grown.
        """
        progress, observations = self.progress, self.ledger.observations
        if is_news is None:
            is_news = progress.stop is None and observations >= progress.checkpoint_at
        if reason is not None:
            self.stop(reason)
        elif effect == Effect.CORRECTION or is_news:
            self.record("correction" if effect == Effect.CORRECTION else "look")
            progress.checkpoint_at = math.floor(observations * CHECKPOINT_GROWTH) + 1

    def stop(self, reason: Reason, seen: Stop | None = None, **remarks: str | None) -> None:
        """`seen` holds the counts on which the stop rests, if they are not the present ones."""
        ledger, progress = self.ledger, self.progress
        self._end_hold()
        progress.stop = seen or Stop(
            reason, ledger.observations, ledger.pending, sequence=progress.sequence
        )
        layers.release(self.store, self.key, self.design.layer)
        self.record("stop", **remarks)

    def _follow_hold(self, decision: Decision) -> None:
        """Record where a hold begins and ends.

        Evidence near its threshold can turn `held` off and on many times. That is one hold, which
        lasts until one of its warnings has gone or been accepted.
        """
        progress = self.progress
        if not decision.held and progress.hold is None:
            return
        codes = [each.code for each in decision.warnings if each.code not in self.design.accept]
        if progress.hold is None:
            progress.hold = codes
            self.record("hold", value=[*codes])
        elif not decision.held and not (progress.hold and {*progress.hold} <= {*codes}):
            self._end_hold()

    def _end_hold(self) -> None:
        if self.progress.hold is not None:
            self.progress.hold = None
            self.record("release")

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

    @property
    def open_weights(self) -> Array | None:
        """Under a rule that earns, the open round's weights, which show its leader."""
        return self.ledger.rounds[-1].weights if self.design.sampling.earns else None

    def save(self, effect: Effect) -> None:
        """Build the decision and write it, with the totals, if anything changed."""
        progress, add = self.progress, self.store.transaction.add
        if not effect and progress.sequence == self._saved_through:
            return
        self.kind.save()
        self.ledger.save()
        self.write_asides()
        progress.lineage = [*progress.lineage[-LINEAGE:], self.revision]
        # Random rather than counted, so that no cache or ETag outlives a restore from backup.
        self.revision = random.getrandbits(62)
        self._decision = decision = decide(self.kind)
        self._follow_hold(decision)
        self._saved_through = progress.sequence
        announce(self.row.id, self.kind, decision)
        stored = PROGRESS.dump_json(progress).decode(), decision.model_dump_json()
        head = self.key, self.revision, decision.state, progress.wake_at
        add(StateRow(*head, *stored, progress.looks.stale, self.store.now))


def search_text(*labels: str | None) -> str:
    return "\n".join(label or "" for label in labels).casefold()


def _check_value(family: Family, value: float, event: bool, pointer: str) -> None:
    try:
        if type(value) is bool and not isinstance(family, Bernoulli):
            raise ValueError("only a bernoulli reward may be true or false: send a number")
        (family.check_event if event else family.check)(value)
    except ValueError as error:
        raise InvalidError("invalid_reward", str(error), pointer) from None
