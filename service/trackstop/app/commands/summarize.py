"""Totals put under a key."""

from dataclasses import dataclass
from decimal import Decimal, localcontext

from trackstop.app.commands.base import Applied, Command, Reply
from trackstop.app.experiment.experiment import Experiment
from trackstop.app.ledger.effect import Effect
from trackstop.app.ledger.tallies import Put, as_text, from_text
from trackstop.app.schemas.errors import InvalidError
from trackstop.app.schemas.replies import Decided
from trackstop.app.schemas.requests import ArmSummary, Summary
from trackstop.core.data.totals import EXACT, ZERO, Tally, exact
from trackstop.core.families.base import Family
from trackstop.storage.rows import SummaryRow

# Where sums are whole numbers, a mean rounded to four decimals still stands for the nearest one.
MEAN_PRECISION = Decimal("5e-5")


@dataclass
class Summarize(Command):
    key: str
    summary: Summary

    @property
    def size(self) -> int:
        return len(self.summary.arms)

    def apply(self, experiment: Experiment) -> Applied:
        ledger, store, number = experiment.ledger, experiment.store, self.summary.round
        tallies = self._checked(experiment)
        found = store.queries.latest(SummaryRow, experiment.key, kind="summary", key=self.key)
        text, earlier = as_text(tallies), from_text(found[0].totals) if found else {}
        earlier_round = found[0].round if found else number
        effect = Effect.NONE
        if not found or (text, number) != (found[0].totals, earlier_round):
            sequence = ledger.next_sequence()
            store.transaction.add(
                SummaryRow(
                    experiment.key,
                    "summary",
                    self.key,
                    sequence,
                    store.now,
                    self.author,
                    number,
                    text,
                    0,
                )
            )
            effect = experiment.method.replace_totals(
                Put(earlier, earlier_round), Put(tallies, number)
            )
        return Applied(lambda: Reply.of(Decided(decision=experiment.decision)), effect)

    def _checked(self, experiment: Experiment) -> dict[int, Tally]:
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
                tallies[position] = _tally(design.reward, arm)
            except ValueError as error:
                detail = f"for {arm.arm!r}, {error}"
                raise InvalidError("impossible_totals", detail, f"/arms/{index}") from None
        experiment.method.check_summary(tallies, number)
        return tallies


def _tally(family: Family, arm: ArmSummary) -> Tally:
    with localcontext(EXACT):
        total = ZERO if arm.sum is None else exact(arm.sum)
        if arm.mean is not None:
            total = exact(arm.mean) * arm.count
            near = abs(total - round(total)) <= MEAN_PRECISION * arm.count
            if near and not (
                family.estimates_variance or family.could_give(Tally(arm.count, total))
            ):
                total = Decimal(round(total))
        squares = None if arm.sum_squares is None else exact(arm.sum_squares)
        if arm.variance is not None and arm.count:
            squares = exact(arm.variance) * (arm.count - 1) + total**2 / arm.count
        return family.tally(arm.count, total, squares)
