"""Totals put under a key."""

from dataclasses import dataclass, replace

from trackstop.app.commands.base import Applied, Command, Reply
from trackstop.app.commands.records.totals import rounding_of, tally_of
from trackstop.app.experiment.experiment import Experiment
from trackstop.app.records.summaries import Detail, Put, Revision
from trackstop.app.records.tallies import as_text
from trackstop.app.schemas.errors import InvalidError
from trackstop.app.schemas.replies import Decided
from trackstop.app.schemas.requests import Summary
from trackstop.core.data.totals import Tally
from trackstop.core.families.base import ROUNDING, Family
from trackstop.storage.rows import SummaryRow


@dataclass
class Summarize(Command):
    key: str
    summary: Summary

    @property
    def size(self) -> int:
        return len(self.summary.arms)

    def apply(self, experiment: Experiment) -> Applied:
        def reply() -> Reply:
            return Reply.of(Decided(decision=experiment.decision))

        def version(**which: int) -> Put:
            where = {"kind": "summary", "key": self.key, **which}
            found = experiment.store.queries.latest(SummaryRow, experiment.key, 1, **where)
            return Put.of(found[0]) if found else Put()

        family, latest, earlier = experiment.design.reward, self._checked(experiment), version()
        if earlier.sequence and _content(latest) == _content(earlier):
            return Applied(reply)
        latest = replace(latest, sequence=experiment.ledger.next_sequence())
        if experiment.progress.stop is None:
            latest = _with_changes_counted(earlier, latest, family)
        revision = Revision.replacing(earlier, latest, family, lambda n: version(sequence=n))
        experiment.store.transaction.add(
            SummaryRow(
                experiment=experiment.key,
                kind="summary",
                key=self.key,
                sequence=latest.sequence,
                at=experiment.store.now,
                author=self.author,
                round=latest.round,
                totals=as_text(latest.tallies),
                patients=0,
                detail=revision.latest.detail.text(),
            )
        )
        return Applied(reply, experiment.method.replace_totals(revision))

    def _checked(self, experiment: Experiment) -> Put:
        design, number = experiment.design, self.summary.round
        experiment.method.check_takes_summaries()
        latest = experiment.ledger.rounds.current.number
        if number is not None and number > latest:
            detail = f"round {number} has not been opened; the current round is {latest}"
            raise InvalidError("unknown_round", detail, "/round")
        tallies: dict[int, Tally] = {}
        for index, arm in enumerate(self.summary.arms):
            position = experiment.position(arm.arm, f"/arms/{index}/arm")
            if position in tallies:
                raise InvalidError(
                    "repeated_arm", f"{arm.arm!r} is listed twice", f"/arms/{index}/arm"
                )
            try:
                tallies[position] = tally_of(design.reward, arm)
            except ValueError as error:
                detail = f"for {arm.arm!r}, {error}"
                raise InvalidError("impossible_totals", detail, f"/arms/{index}") from None
        experiment.method.check_summary(tallies, number)
        rounding = rounding_of(design.reward, dict(zip(tallies, self.summary.arms, strict=True)))
        facts = Detail(final=self.summary.final, rounding=rounding)
        return Put({arm: tally for arm, tally in tallies.items() if tally.size}, number, 0, facts)


def _content(put: Put) -> tuple[object, ...]:
    return put.tallies, put.round, put.detail.final, put.detail.rounding


def _with_changes_counted(earlier: Put, latest: Put, family: Family) -> Put:
    """Count a change of final sums that no change of units explains. A key starts afresh when it
    loses units or becomes totals to date."""
    growth = latest.beyond(earlier)
    if not (earlier.detail.final and latest.detail.final) or any(
        t.size < 0 for t in growth.values()
    ):
        return latest
    changes = []
    for arm, before in earlier.tallies.items():
        slack = sum(put.detail.rounding.get(arm, 0) for put in (earlier, latest))
        size, total = growth[arm].size, growth[arm].total
        low, high = (size * bound if size else 0 for bound in family.support)
        slack += ROUNDING * abs(float(before.total))
        changes.append((float(total) > high + slack) - (float(total) < low - slack))
    counted = {
        "rises": earlier.detail.rises + (1 in changes),
        "falls": earlier.detail.falls + (-1 in changes),
    }
    return replace(latest, detail=latest.detail.model_copy(update=counted))
