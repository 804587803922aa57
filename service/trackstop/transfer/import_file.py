"""Committing a file that has been read: one record, so it is all or nothing and can be voided."""

from dataclasses import dataclass, replace

from trackstop.experiments.commands.base import Applied, Command, Reply
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.summaries import Detail, Put, Revision
from trackstop.experiments.records.tallies import as_text, from_text
from trackstop.experiments.schemas.errors import ConflictError, experiment_archived
from trackstop.storage.rows import SummaryRow
from trackstop.transfer.earlier_phases import check_earlier_phases
from trackstop.transfer.files import Layout
from trackstop.transfer.import_list import (
    Imported,
    Kept,
    MetricInFile,
    RowsLeftOut,
    arms_in_file,
    standing_imports,
)
from trackstop.transfer.known_units import check_units_are_new, marks
from trackstop.transfer.parsing import Contents


@dataclass
class ImportFile(Command):
    experiment_key: int
    """The key of the experiment whose arms and reward family the file was read with."""
    layout: Layout
    contents: Contents
    fingerprint: str
    """A hash of the file and its options as they were sent. A request that repeats an idempotency
    key must have the same."""
    is_dry_run: bool = False
    split: dict[str, float] | None = None

    @property
    def size(self) -> int:
        return len(self.contents.totals) + len(self.contents.patients)

    def apply(self, experiment: Experiment) -> Applied:
        earlier = self._check(experiment)
        news, created = (0, False) if earlier else (self.contents.observations, not self.is_dry_run)
        effect = self._add(experiment, self._row(experiment)) if created else Effect.NONE
        return Applied(
            lambda: Reply.of(self._answer(experiment, earlier, news), created=created), effect
        )

    def dry_run(self, store: Store) -> Imported:
        if (experiment := load(store, self.experiment_id)).progress.archived:
            raise experiment_archived()
        applied = experiment.kind.handle(replace(self, is_dry_run=True))
        return Imported.model_validate_json(applied.reply().body)

    def _check(self, experiment: Experiment) -> str | None:
        """Refuse the file, or give the id under which it counts already, if it does."""
        if experiment.key != self.experiment_key:
            detail = "The experiment was replaced, or began a phase, while the file was being read."
            raise ConflictError("experiment_replaced", detail)
        queries, contents = experiment.store.queries, self.contents
        name = contents.id
        found = queries.latest(SummaryRow, experiment.key, kind="import", key=name)
        if found and not queries.corrections(experiment.key, [found[0].sequence]):
            if not self._read_alike(found[0]):
                raise ConflictError(
                    "imported_differently",
                    f"These rewards already count as {name}, read with other options into other "
                    "totals. To use this reading, void that import with a correction first.",
                )
            if self.split not in (None, Put.of(found[0]).detail.split):
                raise ConflictError(
                    "imported_differently",
                    f"These rewards already count as {name}, without this split. To give it, void "
                    "that import with a correction first.",
                )
            periods = Put.of(found[0]).detail.periods
            if self.layout.period_column and periods != contents.periods:
                raise ConflictError(
                    "imported_differently",
                    f"These rewards already count as {name}, in other periods. To use these, void "
                    "that import with a correction first.",
                )
            # The answer names the periods in which the file counts.
            self.contents = replace(contents, periods=periods)
            return name
        check_earlier_phases(experiment, contents, separate=self.layout.repeats == "separate")
        self._check_metrics_are_new(experiment)
        if self.layout.repeats != "separate":
            check_units_are_new(experiment, contents)
        return None

    def _check_metrics_are_new(self, experiment: Experiment) -> None:
        ids = {*self.contents.metric_ids}
        for row in standing_imports(experiment.store, experiment.key) if ids else ():
            if ids & {*Put.of(row).detail.metric_ids}:
                detail = (
                    f"A metric of this file already counts in {row.key}. Void that import first."
                )
                raise ConflictError("imported_differently", detail)

    def _read_alike(self, row: SummaryRow) -> bool:
        return (
            from_text(row.totals) == self.contents.totals
            and Put.of(row).detail.series == self.contents.metrics
        )

    def _kept(self) -> Kept:
        return Kept(
            options=self.layout.model_dump(exclude_none=True),
            left_out=self._left_out(),
            sample_marks=marks(self.contents.sample) or None,
        )

    def _left_out(self) -> list[RowsLeftOut]:
        return [RowsLeftOut(**vars(each)) for each in self.contents.left_out]

    def _answer(self, experiment: Experiment, earlier: str | None, news: int) -> Imported:
        size, columns, design = self.contents.observations, self.contents.columns, experiment.design
        metrics = [
            MetricInFile(
                name=metric.name,
                column=columns.of_metric(metric.name),
                arms=arms_in_file(design.names, self.contents.metrics.get(series, {})),
            )
            for series, metric in enumerate(design.metrics, 1)
        ]
        return Imported(
            id=earlier or self.contents.id,
            accepted=news,
            duplicates=size - news,
            left_out=self._left_out(),
            arms=arms_in_file(experiment.design.names, self.contents.by_arm),
            metrics=metrics,
            columns=columns.read,
            unread_columns=columns.unread,
            periods=[period.days for period in self.contents.periods],
            dry_run=self.is_dry_run,
            warnings=[],
            decision=experiment.decision,
        )

    def _add(self, experiment: Experiment, row: SummaryRow) -> Effect:
        effect = Effect.NONE
        experiment.store.transaction.add(row)
        if self.contents.totals or self.contents.metrics:
            for part in Put.of(row).parts():
                if part.sequence > row.sequence:
                    experiment.ledger.next_sequence()
                effect = experiment.replace_totals(Revision.adding(part))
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
                split=self.split,
                shapes=self.contents.shapes,
                series=self.contents.metrics,
                clipped={n: count for n, count in self.contents.clipped.items() if count},
                metric_ids=self.contents.metric_ids,
                periods=self.contents.periods,
                **kept,
            ).text(),
        )
