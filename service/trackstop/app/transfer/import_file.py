"""Committing a file that has been read: one record, so it is all or nothing and can be voided."""

from dataclasses import dataclass

from trackstop.app.commands.base import Applied, Command, Reply
from trackstop.app.commands.records.admission import Admission
from trackstop.app.experiment.experiment import Experiment
from trackstop.app.ledger.effect import Effect
from trackstop.app.records.summaries import Detail, Put, Revision
from trackstop.app.records.tallies import as_text
from trackstop.app.schemas.errors import ConflictError
from trackstop.app.schemas.replies import Decided
from trackstop.app.schemas.requests import NewObservation
from trackstop.app.transfer.parsing import Contents
from trackstop.core.reply import ReplyBody
from trackstop.files import Cause
from trackstop.storage.rows import SummaryRow


class RowsLeftOut(ReplyBody):
    """The rows of a file that gave no outcome, for one cause."""

    cause: Cause
    rows: int
    lines: list[int]
    """The first five."""


class Imported(Decided):
    """What a file added."""

    id: str
    """From the content and the options. To void the import, give it as `observation_id`."""
    accepted: int
    """The outcomes that were added. A row of totals stands for its count."""
    duplicates: int
    """The outcomes that were not added, because this import already counts."""
    left_out: list[RowsLeftOut]


@dataclass
class ImportFile(Command):
    experiment_key: int
    """The experiment whose arms and reward family the file was read with."""
    id: str
    contents: Contents

    @property
    def size(self) -> int:
        return len(self.contents.totals) + len(self.contents.patients)

    def apply(self, experiment: Experiment) -> Applied:
        if experiment.key != self.experiment_key:
            detail = "The experiment was deleted and created again while the file was being read."
            raise ConflictError("experiment_replaced", detail)
        repeated, size = self._counts_already(experiment), self.contents.observations
        effect = Effect.NONE if repeated else self._add(experiment)

        def reply() -> Reply:
            body = Imported(
                id=self.id,
                accepted=0 if repeated else size,
                duplicates=size if repeated else 0,
                left_out=[RowsLeftOut(**vars(each)) for each in self.contents.left_out],
                decision=experiment.decision,
            )
            return Reply.of(body, created=not repeated)

        return Applied(reply, effect)

    def _counts_already(self, experiment: Experiment) -> bool:
        queries, key = experiment.store.queries, experiment.key
        found = queries.latest(SummaryRow, key, kind="import", key=self.id)
        return bool(found) and not queries.corrections(key, [found[0].sequence])

    def _add(self, experiment: Experiment) -> Effect:
        experiment.method.check_import(len(self.contents.patients))
        admission = Admission(experiment)
        for arm, reward in self.contents.patients:
            admission.check(NewObservation(arm=experiment.design.names[arm], reward=reward))
        row = self._row(experiment)
        experiment.store.transaction.add(row)
        _, effect = admission.record()
        if self.contents.totals:
            effect = experiment.method.replace_totals(Revision.adding(Put.of(row)))
        return effect

    def _row(self, experiment: Experiment) -> SummaryRow:
        return SummaryRow(
            experiment=experiment.key,
            kind="import",
            key=self.id,
            sequence=experiment.ledger.next_sequence(),
            at=experiment.store.now,
            author=self.author,
            round=None,
            totals=as_text(self.contents.totals),
            patients=len(self.contents.patients),
            detail=Detail(shapes=self.contents.shapes).text(),
        )
