"""Committing a file that has been read: one record, so it is all or nothing and can be voided."""

from dataclasses import dataclass, replace
from itertools import chain

from trackstop.experiments.commands.base import Applied, Command, Reply
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.summaries import Detail, Put, Revision
from trackstop.experiments.records.tallies import as_text, from_text
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.kinds.trial.patient_log.log import PatientLog, notices
from trackstop.storage.rows import SummaryRow
from trackstop.transfer.files import Layout
from trackstop.transfer.import_list import Imported, Kept, RowsLeftOut, arms_in_file
from trackstop.transfer.known_units import check_units_are_new, marks
from trackstop.transfer.parsing import Contents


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
        news, log = placed._news(experiment, earlier)
        created = bool(news or (log and log.has_more)) or not (earlier or log)
        effect = placed._add(experiment, log, news) if created else Effect.NONE
        return Applied(
            lambda: Reply.of(placed._answer(experiment, earlier, news), created=created), effect
        )

    def dry_run(self, store: Store) -> Imported:
        experiment = load(store, self.experiment_id)
        placed = self._placed(experiment)
        earlier = placed._check(experiment)
        news, _ = placed._news(experiment, earlier)
        return placed._answer(experiment, earlier, news, dry_run=True)

    def _placed(self, experiment: Experiment) -> "ImportFile":
        """With a space's totals keyed by the experiment's arms, among which its points now are."""
        contents = self.contents
        if not (contents.points and contents.totals) or experiment.key != self.experiment_key:
            return self
        arms = experiment.method.add_arms([contents.points[each] for each in contents.totals], "")
        totals = dict(zip(arms, contents.totals.values(), strict=True))
        placed = dict(zip(contents.totals, arms, strict=True)) if experiment.design.model else {}
        shapes = {placed[n]: shape for n, shape in contents.shapes.items() if n in placed}
        return replace(self, contents=replace(contents, totals=totals, shapes=shapes, points=()))

    def _news(self, experiment: Experiment, earlier: str | None) -> tuple[int, PatientLog | None]:
        """How many outcomes are new. Patients who all have a unit are always matched by it."""
        rows = self.contents.patients
        if not rows:
            return 0 if earlier else self.contents.observations, None
        if earlier and not (all(row.unit for row in rows) and self._matched_before(experiment)):
            return 0, None
        log = PatientLog(experiment, rows, separate=self.layout.repeats == "separate")
        return log.news, log

    def _matched_before(self, experiment: Experiment) -> bool:
        return bool(self._counted_before(experiment)) or not self._evaluated()

    def _counted_before(self, experiment: Experiment) -> list[int]:
        """The patients whose outcome came from an earlier upload of this file that still counts."""
        queries, key = experiment.store.queries, experiment.key
        found = queries.latest(SummaryRow, key, kind="import", key=self.contents.id)
        stands = found and not queries.corrections(key, [found[0].sequence])
        return (Put.of(found[0]).detail.subjects or []) if stands else []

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
        if self.layout.repeats != "separate":
            experiment.method.check_file_is_new(contents.totals)
            check_units_are_new(experiment, contents)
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
            and (row.patients == self._evaluated() or Kept.of(row).doses is not None)
            and Kept.of(row).doses in (None, self._kept().doses)
        )

    def _evaluated(self) -> int:
        return sum(row.reward is not None for row in self.contents.patients)

    def _kept(self) -> Kept:
        return Kept(
            options=self.layout.model_dump(exclude_none=True),
            left_out=[RowsLeftOut(**vars(each)) for each in self.contents.left_out],
            doses=as_text(self.contents.by_arm) if self.contents.patients else None,
        )

    def _answer(
        self, experiment: Experiment, earlier: str | None, news: int, *, dry_run: bool = False
    ) -> Imported:
        size, rows = self.contents.observations, self.contents.patients
        return Imported(
            id=earlier or self.contents.id,
            accepted=news,
            duplicates=size - news,
            left_out=self._kept().left_out or [],
            arms=arms_in_file(experiment.design.names, self.contents.by_arm),
            dry_run=dry_run,
            warnings=notices(rows, self.contents.left_out, again=bool(earlier)) if rows else [],
            decision=experiment.decision,
        )

    def _add(self, experiment: Experiment, log: PatientLog | None, news: int) -> Effect:
        row, effect = self._row(experiment), Effect.NONE
        if log is not None:
            before, added = self._counted_before(experiment), log.record(self.author)
            row, effect = row._replace(patients=news), Effect.OUTCOMES
            if any(each.unit for each in self.contents.patients):
                detail = Put.of(row).detail.model_copy(update={"subjects": before + added})
                row = row._replace(detail=detail.text())
        experiment.store.transaction.add(row)
        for series, count in self.contents.clipped.items():
            experiment.progress.sending.note_clipped(series, count)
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
                unit_marks=sorted(marks(chain(*self.contents.edges))),
                **kept,
            ).text(),
        )
