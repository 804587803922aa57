"""Posting rewards, singly or in a batch."""

from collections.abc import Sequence
from dataclasses import dataclass

from trackstop.app.commands.base import Applied, Command, Reply
from trackstop.app.commands.records.admission import Admission
from trackstop.app.experiment.experiment import Experiment
from trackstop.app.records.subjects import Wanted
from trackstop.app.schemas.errors import RequestError
from trackstop.app.schemas.replies import Observed, ObservedBatch
from trackstop.app.schemas.requests import NewObservation


@dataclass
class Observe(Command):
    items: Sequence[NewObservation]
    batch: bool = False

    @property
    def size(self) -> int:
        return len(self.items)

    def want(self, key: int, wanted: Wanted) -> None:
        for item in self.items:
            if item.assignment_id is not None:
                wanted.assignment(key, item.assignment_id)
            elif item.unit is not None:
                wanted.units.add((key, item.unit))
            if item.id is not None:
                wanted.observations.add((key, item.id))

    def apply(self, experiment: Experiment) -> Applied:
        admission = Admission(experiment)
        for position, item in enumerate(self.items):
            try:
                admission.check(item)
            except RequestError as error:
                if self.batch:
                    error.pointer = f"/observations/{position}{error.pointer or ''}"
                raise
        stored, effect = admission.record()

        def reply() -> Reply:
            body: Observed | ObservedBatch
            if self.batch:
                body = ObservedBatch(
                    accepted=len(stored),
                    duplicates=len(admission.repeated),
                    ignored=len(self.items) - len(stored) - len(admission.repeated),
                    decision=experiment.decision,
                )
            else:
                subject = next(iter(stored + admission.repeated), None)
                identifier = subject.observation_id if subject else None
                body = Observed(id=identifier, stored=bool(subject), decision=experiment.decision)
            return Reply.of(body, created=bool(stored))

        return Applied(reply, effect)
