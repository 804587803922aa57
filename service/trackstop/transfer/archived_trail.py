"""The audit trail of an archived experiment, in which totals stand for the units that have gone."""

from collections.abc import Iterable, Iterator

from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.subject import Post, Subject
from trackstop.transfer.trail import Record, Trail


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
        for name, moments in zip(self._names, self._experiment.ledger.moments(), strict=True):
            tally = moments.tally(REWARD)
            yield shared | {
                "arm": name,
                "reward": tally.total,
                "count": tally.size,
                "sum_squares": tally.squares,
                "counted": tally.size > 0,
                "metrics": self._metric_totals(moments),
            }
