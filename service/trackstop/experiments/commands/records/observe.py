"""Posting rewards, singly or in a batch."""

from collections.abc import Sequence
from dataclasses import dataclass

from trackstop.experiments.commands.base import Applied, Command, Reply
from trackstop.experiments.commands.records.admission import Admission
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.subject import observation_id
from trackstop.experiments.records.subjects import Wanted
from trackstop.experiments.schemas.errors import InvalidError, RequestError
from trackstop.experiments.schemas.outcomes import Malformed, NewObservation
from trackstop.experiments.schemas.replies import Observed, ObservedBatch, Rejected


@dataclass
class Observe(Command):
    items: Sequence[NewObservation | Malformed]
    batch: bool = False
    skip: bool = False
    """Whether the good items are stored although others are bad."""

    @property
    def size(self) -> int:
        return len(self.items)

    def want(self, key: int, wanted: Wanted) -> None:
        for item in self.items:
            if isinstance(item, Malformed):
                continue
            if item.assignment_id is not None:
                wanted.assignment(key, item.assignment_id)
            elif item.unit is not None:
                wanted.units.add((key, item.unit))
            if item.id is not None:
                wanted.observations.add((key, item.id))

    def admission(self, experiment: Experiment) -> Admission:
        return Admission(experiment)

    def apply(self, experiment: Experiment) -> Applied:
        admission, faults = self.admission(experiment), {}
        for position, item in enumerate(self.items):
            try:
                if isinstance(item, Malformed):
                    admission.refuse(item)
                    raise InvalidError("invalid_request", item.detail, item.pointer)
                admission.check(item)
            except RequestError as error:
                faults[position] = error
        if faults and not self.skip:
            refusal = self._refusal(faults)
            refusal.noted = bool(admission.keep_refused())
            raise refusal
        before = experiment.progress.sequence
        (stored, effect), repeated = admission.record(), admission.repeated
        created = bool(stored) or experiment.progress.sequence > before

        def reply() -> Reply:
            body: Observed | ObservedBatch
            if self.batch:
                body = ObservedBatch(
                    accepted=len(stored),
                    duplicates=len(repeated),
                    ignored=len(self.items) - len(stored) - len(repeated) - len(faults),
                    rejected=[
                        Rejected(index=n, code=e.code, detail=_in_full(e))
                        for n, e in faults.items()
                    ],
                    decision=experiment.decision,
                )
            else:
                ids = [*map(observation_id, stored), *repeated]
                body = Observed(
                    id=ids[0] if ids else None,
                    stored=bool(ids),
                    duplicate=bool(repeated and not created),
                    decision=experiment.decision,
                )
            return Reply.of(body, created=created)

        return Applied(reply, effect)

    def _refusal(self, faults: dict[int, RequestError]) -> RequestError:
        """The error for a refused request, which lists every fault. Malformed rows come first."""
        if self.batch:
            for position, error in faults.items():
                error.pointer = f"/observations/{position}{error.pointer or ''}"
        first, *others = sorted(faults.values(), key=lambda each: each.code != "invalid_request")
        first.others = others
        return first


def _in_full(error: RequestError) -> str:
    return f"{error.pointer}: {error.detail}" if error.pointer else error.detail
