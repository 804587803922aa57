"""A trial's export: the shared audit trail, its own events, and its patients in order."""

from collections.abc import Iterator

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.subject import Subject
from trackstop.kinds.trial.running.events import detail_of
from trackstop.kinds.trial.running.roster import Roster, cohort_of
from trackstop.storage.rows import TrialEventRow
from trackstop.transfer.trail import Trail, about_subject
from trackstop.transfer.trail_record import Record, record_of


class TrialTrail(Trail):
    def __init__(self, experiment: Experiment, roster: Roster) -> None:
        super().__init__(experiment, has_rounds=False)
        self._roster = roster

    def _counts(self, subject: Subject) -> bool:
        """Only the closing list of patients counts, because an import needs them in order."""
        return False

    def _own_records(self) -> Iterator[Record]:
        for row in self._stream(TrialEventRow):
            subject = self._roster.subjects.get(row.subject or 0)
            about = about_subject(subject) if subject else {"round": row.cohort}
            values: dict[str, Record] = {
                "start": {"started_at": row.value},
                "onset": {"occurred_at": row.value},
                "response": {"response": row.value},
                "budget": {"detail": {"max_observations": row.value}},
                "evaluable": {"evaluable": bool(row.value)},
                "stratum": detail_of(row),
                "join": {"round": row.value},
            }
            yield (
                record_of("trial", row, event=row.event, author=row.author, reason=row.note)
                | about
                | values.get(row.event, {"detail": detail_of(row) or None})
            )

    def _closing_records(self) -> Iterator[Record]:
        """Late and corrected outcomes are out of order, so the patients are listed again."""
        roster = self._roster
        backfill = {cohort.number for cohort in roster.standing.cohorts if cohort.backfill}
        for subject in sorted(roster.treated(), key=cohort_of):
            counts = subject.reward is not None and not subject.void
            # Follow-up that is still going on runs from enrolment, unless a start was given.
            start = roster.follow_up.starts.get(subject.number)
            if subject.reward is None:
                start = roster.follow_up.started(subject)
            yield about_subject(subject) | {
                "record": "patient",
                "sequence": self._experiment.progress.sequence,
                "at": subject.origin.at,
                "id": subject.observation_id,
                "arm": self._names[subject.arm],
                "reward": subject.reward,
                "count": 1 if counts else None,
                "counted": counts,
                "evaluable": not subject.void,
                "stratum": roster.strata.get(subject.number),
                "response": roster.responses.get(subject.number),
                "started_at": start,
                "backfill": cohort_of(subject) in backfill or None,
            }
