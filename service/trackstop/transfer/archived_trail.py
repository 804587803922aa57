"""The audit trail of an archived experiment, in which totals stand for the units that have gone."""

from collections.abc import Iterable, Iterator

from trackstop.experiments.records.subject import Post, Subject
from trackstop.transfer.trail import Trail
from trackstop.transfer.trail_record import Record
from trackstop.transfer.trail_totals import totals_of


class ArchivedTrail(Trail):
    """Only each arm's `archived` row is `counted`, so the file still imports to the same totals."""

    def _assignments(self) -> Iterator[Record]:
        return iter(())

    def _posts(self, kind: str, stream: Iterable[Post]) -> Iterator[Record]:
        return iter(())

    def _subjects(self, numbers: object) -> dict[int, Subject]:
        return {}

    def _summaries(self) -> Iterator[Record]:
        return (record | {"counted": False} for record in super()._summaries())

    def _closing_records(self) -> Iterator[Record]:
        progress = self._experiment.progress
        assert progress.archived is not None
        shared = {"record": "archived", "sequence": progress.sequence, "at": progress.archived.at}
        for arm, moments in enumerate(self._experiment.ledger.moments()):
            totals = totals_of(self._experiment.design, arm, moments)
            yield shared | totals | {"counted": totals["count"] > 0}
