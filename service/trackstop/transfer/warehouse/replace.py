"""Putting a warehouse's totals in the place of its last ones, all at once or not at all.

The totals are checked and compared outside the writer, which is given only the periods that differ.
"""

from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import NamedTuple

from pydantic_core import to_json

from trackstop.experiments.commands.base import Applied, Command, Reply
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.progress import Syncs
from trackstop.experiments.ledger.synced import replace_period
from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.summaries import SYNC, SYNCED_PERIOD, Put
from trackstop.experiments.records.tallies import as_text
from trackstop.experiments.schemas.clock import as_datetime, as_moment
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.stats.data.totals import Tally
from trackstop.storage.rows import SummaryRow
from trackstop.transfer.warehouse.periods import as_puts, content, keeps_earlier_units
from trackstop.transfer.warehouse.plan import basis_of, check_takes_totals
from trackstop.transfer.warehouse.totals import Synced, WarehousePeriod, WarehouseTotals

EXPOSURES = ""
"""Among the names of events, this one stands for the exposures."""


class Change(NamedTuple):
    place: int
    """The period's position among the warehouse's periods, from 0."""
    before: Put
    after: Put
    is_growth: bool


@dataclass
class ReplaceTotals(Command):
    basis: str
    changes: list[Change]
    totals: dict[int, Tally]
    """Each arm's rewards in all the periods."""
    previous_observations: int
    before_their_round: int
    starts: dict[str, int] = field(default_factory=dict)
    in_two_arms: int = 0
    notes: dict[str, object] = field(default_factory=dict)
    restarts: bool = False
    """Whether the `starts` must be recorded even if no total has changed."""

    @property
    def size(self) -> int:
        return sum(len(each.after.arms) + len(each.after.detail.segments) for each in self.changes)

    def apply(self, experiment: Experiment) -> Applied:
        grown = [each for each in self.changes if each.is_growth]
        corrected = [each for each in self.changes if not each.is_growth]
        units = sum(tally.size for tally in self.totals.values())

        def reply() -> Reply:
            answer = Synced(
                decision=experiment.decision,
                observations=units,
                previous_observations=self.previous_observations,
                grown=len(grown),
                corrected=len(corrected),
                before_their_round=self.before_their_round,
            )
            return Reply.of(answer)

        if not self.changes and not self.restarts:
            return Applied(reply)
        _check_basis(experiment, self.basis)
        if self.totals:
            check_takes_totals(experiment)
        syncs = experiment.progress.syncs = experiment.progress.syncs or Syncs()
        row = self._row(experiment, SYNC, SYNC, Put(self.totals), to_json(self.notes).decode())
        syncs.sequence, syncs.at, syncs.starts = row.sequence, row.at, self.starts
        syncs.units, syncs.crossed = units, min(self.in_two_arms, units)
        for change in grown:
            self._record(experiment, syncs, change)
        keep_their_places = all(each.before.key == each.after.key for each in corrected)
        if corrected and keep_their_places and experiment.progress.stop is not None:
            # New data often lower a stop's evidence by chance, and withdraw nothing. They get a
            # look of their own, so that this is not put down to the corrections.
            experiment.kind.look(Effect.URGENT)
        for change in corrected:
            self._record(experiment, syncs, change)
        return Applied(reply, Effect.CORRECTION if corrected else Effect.URGENT)

    def _record(self, experiment: Experiment, syncs: Syncs, change: Change) -> None:
        place, before, after, _ = change
        row = self._row(experiment, SYNCED_PERIOD, _key(place), after, after.detail.text())
        if place == len(syncs.periods):
            syncs.periods.append(row.sequence)
        replace_period(experiment.ledger, syncs.periods[place], before, after)

    def _row(
        self, experiment: Experiment, kind: str, key: str, put: Put, detail: str
    ) -> SummaryRow:
        row = SummaryRow(
            experiment=experiment.key,
            kind=kind,
            key=key,
            sequence=experiment.ledger.next_sequence(),
            at=experiment.store.now,
            author=self.author,
            round=put.round,
            totals=as_text(put.tallies),
            patients=0,
            detail=detail,
        )
        experiment.store.transaction.add(row)
        return row


def replacing(store: Store, experiment_id: str, sent: WarehouseTotals) -> ReplaceTotals:
    experiment = load(store, experiment_id)
    check_takes_totals(experiment)
    command = _with_periods(experiment, experiment_id, sent.periods)
    syncs, starts = experiment.progress.syncs or Syncs(), _starts(sent)
    command.restarts = sent.new_start and starts != syncs.starts
    if not command.changes and not command.restarts:
        # A request that is repeated, because its answer was lost, finds its own totals in place.
        return command
    _check_basis(experiment, sent.basis)
    _check_phase(experiment, sent.periods)
    if not sent.new_start:
        _check_starts(syncs, starts)
    notes = sent.model_dump(include={"in_two_arms", "left_out", "new_start"}, exclude_defaults=True)
    in_two_arms = sent.in_two_arms + sent.left_out.tied
    return replace(command, starts=starts, in_two_arms=in_two_arms, notes=notes)


def clearing(store: Store, experiment_id: str) -> ReplaceTotals:
    return _with_periods(load(store, experiment_id), experiment_id, [])


def _with_periods(
    experiment: Experiment, experiment_id: str, periods: list[WarehousePeriod]
) -> ReplaceTotals:
    design, latest = experiment.design, as_puts(experiment, periods)
    queries, syncs = experiment.store.queries, experiment.progress.syncs or Syncs()
    earlier = [
        Put.of(queries.latest(SummaryRow, experiment.key, kind=SYNCED_PERIOD, key=_key(place))[0])
        for place in range(len(syncs.periods))
    ]
    changes = []
    for place, (before, after) in enumerate(zip_longest(earlier, latest, fillvalue=Put())):
        if content(before) != content(after):
            is_same = (before.key, before.description) == (after.key, after.description)
            is_growth = (
                place < len(periods)
                and keeps_earlier_units(design, before, periods[place])
                and (not before.arms or (is_same and after.grew_from(before, design)))
            )
            changes.append(Change(place, before, after, is_growth))
    totals: dict[int, Tally] = {}
    for put in latest:
        totals |= {arm: totals.get(arm, Tally()).plus(each) for arm, each in put.tallies.items()}
    previous = sum(tally.size for put in earlier for tally in put.tallies.values())
    early = sum(put.round != period.round for put, period in zip(latest, periods, strict=True))
    return ReplaceTotals(experiment_id, basis_of(experiment), changes, totals, previous, early)


def _key(place: int) -> str:
    return str(place + 1)


def _check_basis(experiment: Experiment, basis: str) -> None:
    if basis != basis_of(experiment):
        raise ConflictError(
            "sync_outdated",
            "Another sync has finished, or the experiment has started afresh, since this count "
            "began. Nothing was changed: count again.",
            "/basis",
        )


def _check_phase(experiment: Experiment, periods: list[WarehousePeriod]) -> None:
    since = experiment.progress.phase.started_at
    for index, period in enumerate(periods):
        if since and any(as_moment(arm.first_at) < since for arm in period.arms):
            raise ConflictError(
                "in_earlier_phase",
                f"The period {period.name!r} has units from before this phase began, at "
                f"{_shown(since)}. Leave out those that were first exposed before then.",
                f"/periods/{index}",
            )


def _starts(sent: WarehouseTotals) -> dict[str, int]:
    """From when there are exposures, and events of each name. Events before the first exposure
    are only history, which may be dropped."""
    if not sent.periods:
        return {}
    first = min(arm.first_at for period in sent.periods for arm in period.arms)
    events = {name: as_moment(max(at, first)) for name, at in sent.first_events.items()}
    return {EXPOSURES: as_moment(first)} | events


def _check_starts(syncs: Syncs, starts: dict[str, int]) -> None:
    """If old exposures expire, those who came back look new, and an arm can change who comes back.
    If old events expire, their units count as having had none. Neither shows in the totals."""
    for name, before in syncs.starts.items():
        if starts.get(name, before + 1) > before:
            what = "exposures that count" if name == EXPOSURES else f"events named {name!r}"
            now = f"now begin at {_shown(starts[name])}" if name in starts else "are gone"
            raise ConflictError(
                "start_lost",
                f"The {what} began at {_shown(before)}, and {now}. A table that is being reloaded "
                "or that drops old rows gives wrong totals, so nothing was changed. If you meant "
                "to remove those rows, sync once with --new-start, which sends new_start.",
            )


def _shown(moment: int) -> str:
    return f"{as_datetime(moment):%Y-%m-%d %H:%M:%S} UTC"
