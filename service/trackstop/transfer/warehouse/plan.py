"""Which experiments a warehouse can count, and what its count must cover."""

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.designs import stored_design
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import as_datetime, optional_datetime
from trackstop.experiments.schemas.errors import ConflictError, experiment_archived
from trackstop.stats.data.table import Source
from trackstop.storage.rows import CheckpointRow
from trackstop.transfer.warehouse.totals import WarehousePlan

# Rounds open as the data grow by a tenth, so only a caller who opens them by hand has more.
MOST_CUTS = 300


def plan(store: Store, experiment_id: str) -> WarehousePlan:
    experiment = load(store, experiment_id)
    check_takes_totals(experiment)
    progress, rounds = experiment.progress, experiment.ledger.rounds
    phase, redrawn = progress.phase, experiment
    if phase.drawn_in < phase.number:
        redrawn = Experiment.load(store, phase.earlier[phase.drawn_in - 1])
    stops = store.queries.latest(CheckpointRow, experiment.key, event="stop")
    return WarehousePlan(
        basis=basis_of(experiment),
        design=stored_design(experiment.design_text),
        now=as_datetime(store.now),
        drawn_since=optional_datetime(redrawn.progress.phase.started_at),
        since=optional_datetime(phase.started_at),
        first_round=phase.rounds_before + 1,
        until=as_datetime(stops[0].at) if progress.stop and stops else None,
        counted_until=optional_datetime(_counted_until(experiment)),
        rounds_opened_at=[as_datetime(each.row.at) for each in rounds[1 : MOST_CUTS + 1]],
        synced_at=as_datetime(progress.syncs.at) if progress.syncs else None,
    )


def _counted_until(experiment: Experiment) -> int | None:
    syncs, cells = experiment.progress.syncs, experiment.ledger.cells.cells
    own = {*syncs.periods} if syncs else set()
    times = (cell.times for (start, _), cell in cells.items() if start in own)
    return max((each[1] for each in times if each), default=None)


def basis_of(experiment: Experiment) -> str:
    syncs = experiment.progress.syncs
    return f"{experiment.key}.{syncs.sequence if syncs else 0}"


def check_takes_totals(experiment: Experiment) -> None:
    if experiment.progress.archived:
        raise experiment_archived()
    if not experiment.design.is_fed:
        raise ConflictError(
            "reward_is_no_event",
            "A warehouse counts events, and this experiment's reward names none. Clone it with a "
            'reward such as {"family": "bernoulli", "event": "Order Completed"}.',
        )
    cells = experiment.ledger.cells
    own = sum(
        cell.moments.count("units") + cell.moments.count("waiting")
        for (start, _), cell in cells.cells.items()
        if cells.periods[start].source <= Source.PILOT
    )
    if own:
        raise ConflictError(
            "counted_by_the_service",
            f"The service counts {own:,} of this experiment's units itself, from asks or from "
            "exposures in the event stream, and the warehouse would count them again. Sync into a "
            "clone that gets neither, or void those assignments.",
        )
