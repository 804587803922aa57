"""Committing a patient log: as one import that can be voided, and a patient at a time."""

from dataclasses import dataclass

from trackstop.experiments.commands.base import Applied, Reply
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.summaries import Put
from trackstop.experiments.records.tallies import as_text
from trackstop.kinds.trial.patient_log.log import PatientLog, notices
from trackstop.kinds.trial.patient_log.order import in_order
from trackstop.kinds.trial.running.roster import Roster
from trackstop.storage.rows import SummaryRow
from trackstop.transfer.import_file import ImportFile
from trackstop.transfer.import_list import Imported, Kept


@dataclass(kw_only=True)
class ImportLog(ImportFile):
    roster: Roster

    def apply(self, experiment: Experiment) -> Applied:
        earlier = self._check(experiment)
        log = self._log(experiment, earlier)
        news, without_outcome = (log.news, log.without_outcome) if log else (0, 0)
        created = bool(news or without_outcome) and not self.is_dry_run
        if log and created:
            self._record(experiment, log)

        def reply() -> Reply:
            answer = self._answer(experiment, earlier, news)
            answer.without_outcome = without_outcome
            return Reply.of(answer, created=created)

        return Applied(reply, Effect.OUTCOMES if created else Effect.NONE)

    def _log(self, experiment: Experiment, earlier: str | None) -> PatientLog | None:
        """None if the file counts already. Patients who all have a unit are matched by it."""
        rows = self.contents.patients
        matched = bool(self._counted_before(experiment)) or not self.contents.observations
        if earlier and not (all(row.unit for row in rows) and matched):
            return None
        return PatientLog(
            experiment,
            self.roster,
            in_order(rows, self.layout, self.roster),
            separate=self.layout.repeats == "separate",
        )

    def _record(self, experiment: Experiment, log: PatientLog) -> None:
        row = self._row(experiment)._replace(patients=log.news)
        before, added = self._counted_before(experiment), log.record(self.author)
        if any(each.unit for each in self.contents.patients):
            detail = Put.of(row).detail.model_copy(update={"subjects": before + added})
            row = row._replace(detail=detail.text())
        self._add(experiment, row)

    def _counted_before(self, experiment: Experiment) -> list[int]:
        """The patients whose outcome came from an earlier upload of this file that still counts."""
        queries, key = experiment.store.queries, experiment.key
        found = queries.latest(SummaryRow, key, kind="import", key=self.contents.id)
        stands = found and not queries.corrections(key, [found[0].sequence])
        return (Put.of(found[0]).detail.subjects or []) if stands else []

    def _read_alike(self, row: SummaryRow) -> bool:
        if (doses := Kept.of(row).doses) is None:
            return super()._read_alike(row) and row.patients == self.contents.observations
        return super()._read_alike(row) and doses == self._kept().doses

    def _kept(self) -> Kept:
        return super()._kept().model_copy(update={"doses": as_text(self.contents.by_arm)})

    def _answer(self, experiment: Experiment, earlier: str | None, news: int) -> Imported:
        answer = super()._answer(experiment, earlier, news)
        contents = self.contents
        answer.warnings += notices(contents.patients, contents.left_out, again=bool(earlier))
        return answer
