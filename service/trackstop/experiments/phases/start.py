"""Ending a phase and starting the next, in one transaction."""

from dataclasses import dataclass, replace

from pydantic import JsonValue

from trackstop.experiments.commands.base import Idempotency, Job, Reply
from trackstop.experiments.commands.closing import time_out
from trackstop.experiments.commands.idempotency import StoredReplies
from trackstop.experiments.commands.precondition import Revisions, check_revision
from trackstop.experiments.experiment import layers, status
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.progress import Phase, Progress
from trackstop.experiments.phases.family import phase_is_over
from trackstop.experiments.phases.plan import Plan, plan, takes_phases
from trackstop.experiments.phases.schemas import NewPhase
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.errors import (
    ConflictError,
    experiment_archived,
    unknown_experiment,
)
from trackstop.storage.phases import earlier_id

# Every write to an experiment locks all its phases, and looks for its units in each.
MOST_PHASES = 50


@dataclass
class StartPhase(Job):
    experiment_id: str
    asked: NewPhase
    author: str
    idempotency: Idempotency | None = None
    expected: Revisions = None

    def run(self, store: Store) -> Reply:
        head = store.transaction.lock(self.experiment_id)
        if head is None:
            raise unknown_experiment(self.experiment_id)
        replies = StoredReplies(store, [self.idempotency])
        if replay := replies.replay(self.idempotency):
            return replay()
        check_revision(self.expected, head.revision)
        ending = Experiment.load(store, head.key)
        _check_may_end(ending)
        effect = time_out(ending)
        if ending.progress.looks.stale or effect >= Effect.OUTCOMES:
            ending.kind.look(max(effect, Effect.URGENT))
        planned = plan(ending, self.asked)
        progress = self._carried_over(ending, planned)
        row = ending.row._replace(design=planned.design.model_dump_json())
        self._end(ending)
        begun = Experiment.create(store, row, progress)
        layers.claim(store, begun.key, begun.design.layer)
        change = self._change(ending, begun)
        begun.record("phase", self.author, self.asked.note, value=change, previous=ending.row.id)
        begun.save(Effect.STATE)
        reply = Reply.of(status.of_experiment(begun), created=True)
        return replies.keep(begun.key, self.idempotency, lambda: reply)()

    def _carried_over(self, ending: Experiment, planned: Plan) -> Progress:
        """What an admin has set still holds, and nothing that was learnt does."""
        last, before = ending.progress, ending.progress.phase
        controls = replace(last.controls, retired=planned.retired)
        if "coverage" in self.asked.design:
            controls.coverage = None
        # Someone who was served without being enrolled may still send an outcome.
        controls.used |= ending.design.leaves_units_out or not ending.enrolment.room(1)
        phase = Phase(
            earlier=(*before.earlier, ending.key),
            drawn_in=before.number + 1 if self.asked.redraw else before.drawn_in,
            rounds_before=ending.ledger.rounds[-1].number,
            started_at=ending.store.now,
            beaten=planned.beaten,
        )
        return Progress(
            paused=last.paused and last.stop is None,
            controls=controls,
            # Webhooks are told how the new phase differs from what they last heard.
            announced=last.announced,
            phase=phase,
        )

    def _end(self, ending: Experiment) -> None:
        progress = ending.progress
        progress.phase = replace(progress.phase, ended_at=ending.store.now)
        if progress.stop is None:
            ending.stop("manual", author=self.author, note=self.asked.note)
        ending.row = ending.row._replace(id=earlier_id(ending.row.id, progress.phase.number))
        ending.store.transaction.relabel(ending.row)
        # The experiment goes on, so no webhook may hear that it has stopped.
        progress.announced = None
        ending.save(Effect.STATE)

    def _change(self, ending: Experiment, begun: Experiment) -> JsonValue:
        """For the timeline."""
        was, now = (each.design.model_dump(mode="json") for each in (ending, begun))
        before, after = map(status.compared_arms, (ending, begun))
        changed = [name for name in self.asked.design if was.get(name) != now.get(name)]
        return {
            "number": begun.progress.phase.number,
            "added": [*sorted({*after} - {*before})],
            "retired": [*sorted({*before} - {*after})],
            "design": {name: now.get(name) for name in changed if name not in ("arms", "seed")},
            "redraw": self.asked.redraw,
        }


def _check_may_end(experiment: Experiment) -> None:
    phase = experiment.progress.phase
    if phase.is_over:
        raise phase_is_over(experiment.row.id)
    if experiment.progress.archived:
        raise experiment_archived()
    if not takes_phases(experiment.design):
        detail = (
            "Only a comparison of arms, for the goal best, top or control, has phases. Clone any "
            "other experiment, or amend a dose trial."
        )
        raise ConflictError("no_phases", detail)
    if phase.number >= MOST_PHASES:
        detail = f"An experiment has at most {MOST_PHASES} phases. Clone it to go on."
        raise ConflictError("too_many_phases", detail)
