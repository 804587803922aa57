"""Archiving an experiment with all its phases, in one transaction."""

from dataclasses import dataclass

from trackstop.experiments.archive.seal import seal
from trackstop.experiments.commands.base import Job, Reply
from trackstop.experiments.commands.closing import time_out
from trackstop.experiments.commands.lifecycle import purged_at_once
from trackstop.experiments.commands.precondition import Revisions
from trackstop.experiments.experiment import status
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.phases.family import lock_every_phase
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.experiments.stream.intake import read_mail
from trackstop.storage.archive import stop_listening


@dataclass
class Archive(Job):
    experiment_id: str
    author: str
    note: str | None = None
    expected: Revisions = None
    makes_room = True

    def run(self, store: Store) -> Reply:
        *earlier, key = lock_every_phase(store, self.experiment_id, self.expected)
        experiment = Experiment.load(store, key)
        if experiment.progress.archived is None:
            _check_may_be_archived(experiment)
            for each in earlier:
                self._archive(Experiment.load(store, each), is_current=False)
            self._archive(experiment, is_current=True)
            store.transaction.purge(purged_at_once(store), key)
        return Reply.of(status.of_experiment(experiment))

    def _archive(self, phase: Experiment, *, is_current: bool) -> None:
        progress, effect = phase.progress, max(read_mail(phase), time_out(phase))
        if progress.looks.stale or effect >= Effect.OUTCOMES:
            phase.kind.look(max(effect, Effect.URGENT))
        if is_current:
            phase.record("archive", self.author, self.note)
        # Whatever the look has left unsaved is part of what is sealed.
        phase.save(Effect.STATE)
        progress.archived, progress.due_at = seal(phase), None
        phase.save(Effect.STATE)
        stop_listening(phase.store.transaction, phase.key)
        phase.store.transaction.purge_later(phase.key)


def _check_may_be_archived(experiment: Experiment) -> None:
    if experiment.design.sampling.escalates:
        detail = (
            "A dose trial's decisions rest on each of its patients, so it cannot be archived. "
            "Erase their identifiers, or export it and delete it."
        )
        raise ConflictError("cannot_archive", detail)
    if experiment.progress.stop is None:
        raise ConflictError("not_stopped", "Only an experiment that has stopped can be archived.")
