"""Committing a file that has been read: one record, so it is all or nothing and can be voided."""

from dataclasses import dataclass, replace

from trackstop.app.commands.base import Applied, Command, Reply
from trackstop.app.commands.records.admission import Admission
from trackstop.app.experiment.experiment import Experiment
from trackstop.app.ledger.effect import Effect
from trackstop.app.queries.experiments import load
from trackstop.app.records.store import Store
from trackstop.app.records.summaries import Detail, Put, Revision
from trackstop.app.records.tallies import as_text, from_text
from trackstop.app.schemas.errors import ConflictError
from trackstop.app.schemas.outcomes import NewObservation
from trackstop.app.transfer.import_list import Imported, Kept, RowsLeftOut, arms_in_file
from trackstop.app.transfer.parsing import Contents
from trackstop.files import Layout
from trackstop.storage.rows import SummaryRow


@dataclass
class ImportFile(Command):
    experiment_key: int
    """The experiment whose arms and reward family the file was read with."""
    layout: Layout
    contents: Contents
    fingerprint: str
    """Of the request as it was spelt, which an idempotency key must repeat."""

    @property
    def size(self) -> int:
        return len(self.contents.totals) + len(self.contents.patients)

    def apply(self, experiment: Experiment) -> Applied:
        placed = self._placed(experiment)
        earlier = placed._check(experiment)
        effect = Effect.NONE if earlier else placed._add(experiment)
        return Applied(
            lambda: Reply.of(placed._answer(experiment, earlier), created=not earlier), effect
        )

    def dry_run(self, store: Store) -> Imported:
        experiment = load(store, self.experiment_id)
        placed = self._placed(experiment)
        return placed._answer(experiment, placed._check(experiment), dry_run=True)

    def _placed(self, experiment: Experiment) -> "ImportFile":
        """With a space's totals keyed by the experiment's arms, among which its points now are."""
        contents = self.contents
        if not (contents.points and contents.totals) or experiment.key != self.experiment_key:
            return self
        arms = experiment.method.add_arms([contents.points[each] for each in contents.totals], "")
        totals = dict(zip(arms, contents.totals.values(), strict=True))
        return replace(self, contents=replace(contents, totals=totals, shapes={}, points=()))

    def _check(self, experiment: Experiment) -> str | None:
        """Refuse the file, or give the id under which it counts already, if it does."""
        if experiment.key != self.experiment_key:
            detail = "The experiment was deleted and created again while the file was being read."
            raise ConflictError("experiment_replaced", detail)
        queries, contents = experiment.store.queries, self.contents
        for name in filter(None, (contents.id, contents.first_release_id)):
            found = queries.latest(SummaryRow, experiment.key, kind="import", key=name)
            if not found or queries.corrections(experiment.key, [found[0].sequence]):
                continue
            if not self._read_alike(found[0]):
                raise ConflictError(
                    "imported_differently",
                    f"These rewards already count as {name}, read with other options into other "
                    "totals. To use this reading, void that import with a correction first.",
                )
            return name
        self._check_metrics_are_new(experiment)
        experiment.method.check_import(len(contents.patients))
        return None

    def _check_metrics_are_new(self, experiment: Experiment) -> None:
        queries, key, mine = experiment.store.queries, experiment.key, {*self.contents.metric_ids}
        for row in queries.rows(SummaryRow, key, kind="import") if mine else ():
            if mine & {*Put.of(row).detail.metric_ids} and not queries.corrections(
                key, [row.sequence]
            ):
                detail = (
                    f"A metric of this file already counts in {row.key}. Void that import first."
                )
                raise ConflictError("imported_differently", detail)

    def _read_alike(self, row: SummaryRow) -> bool:
        return (
            from_text(row.totals) == self.contents.totals
            and Put.of(row).detail.series == self.contents.metrics
            and row.patients == len(self.contents.patients)
            and Kept.of(row).doses in (None, self._kept().doses)
        )

    def _kept(self) -> Kept:
        return Kept(
            options=self.layout.model_dump(exclude_none=True),
            left_out=[RowsLeftOut(**vars(each)) for each in self.contents.left_out],
            doses=as_text(self.contents.by_arm) if self.contents.patients else None,
        )

    def _answer(
        self, experiment: Experiment, earlier: str | None, *, dry_run: bool = False
    ) -> Imported:
        size = self.contents.observations
        return Imported(
            id=earlier or self.contents.id,
            accepted=0 if earlier else size,
            duplicates=size if earlier else 0,
            left_out=self._kept().left_out or [],
            arms=arms_in_file(experiment.design.names, self.contents.by_arm),
            dry_run=dry_run,
            decision=experiment.decision,
        )

    def _add(self, experiment: Experiment) -> Effect:
        admission = Admission(experiment)
        for arm, reward in self.contents.patients:
            admission.check(NewObservation(arm=experiment.design.names[arm], reward=reward))
        row = self._row(experiment)
        experiment.store.transaction.add(row)
        _, effect = admission.record()
        experiment.note_metrics(
            experiment.design.metrics[n - 1].name for n in self.contents.metrics
        )
        if self.contents.totals or self.contents.metrics:
            effect = experiment.method.replace_totals(Revision.adding(Put.of(row)))
        return effect

    def _row(self, experiment: Experiment) -> SummaryRow:
        kept = self._kept().model_dump(mode="json", exclude_none=True)
        return SummaryRow(
            experiment=experiment.key,
            kind="import",
            key=self.contents.id,
            sequence=experiment.ledger.next_sequence(),
            at=experiment.store.now,
            author=self.author,
            round=None,
            totals=as_text(self.contents.totals),
            patients=len(self.contents.patients),
            detail=Detail(
                shapes=self.contents.shapes,
                series=self.contents.metrics,
                metric_ids=self.contents.metric_ids,
                **kept,
            ).text(),
        )
