"""An experiment and its rounds as callers read them."""

from datetime import datetime
from itertools import zip_longest
from typing import Any

from pydantic_core import from_json

from trackstop.design.model import Design
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.serving import coverage_of, sole_weights
from trackstop.experiments.experiment.timeouts import lifetime
from trackstop.experiments.ledger.progress import Controls
from trackstop.experiments.records.designs import stored_design
from trackstop.experiments.schemas.clock import SECOND, as_datetime
from trackstop.experiments.schemas.replies import (
    Allocation,
    ArmStatus,
    ExperimentStatus,
)
from trackstop.experiments.schemas.requests import State
from trackstop.storage.rows import RoundRow


def of_experiment(experiment: Experiment) -> ExperimentStatus:
    ledger, row = experiment.ledger, experiment.row
    pending = ledger.pending_by_arm()[0].tolist()
    arms = [
        ArmStatus(
            name=name,
            point=experiment.design.point(name),
            observations=tally.size,
            pending=int(waiting),
            sum=float(tally.total),
            mean=tally.mean if tally.size else None,
            low=None,
            high=None,
            weight=0,
            eliminated=False,
        )
        for name, tally, waiting in zip(
            experiment.design.names, ledger.tallies, pending, strict=True
        )
    ]
    design, progress = experiment.design, experiment.progress
    controls = progress.controls
    status = ExperimentStatus(
        id=row.id,
        name=row.name,
        description=row.description,
        created_at=as_datetime(row.created_at),
        decision=experiment.decision,
        design=stored_design(experiment.design_text),
        accept=list(design.accept),
        **settings_of(design, controls),
        retired=[design.names[arm] for arm in controls.retired],
        earliest_stop=_earliest_stop(experiment),
        arms=arms,
    )
    experiment.kind.describe(status)
    for position in controls.retired:
        status.arms[position].eliminated, status.arms[position].eliminated_at = True, 0
    if weights := sole_weights(design, controls, experiment.decision):
        for arm in status.arms:
            arm.weight = weights[arm.name]
    return status


def _earliest_stop(experiment: Experiment) -> datetime | None:
    """When a unit that arrives `min_seconds` after the first will have counted."""
    design, ledger = experiment.design, experiment.ledger
    if not design.min_seconds or experiment.progress.stop or ledger.span() >= design.min_seconds:
        return None
    first = ledger.store.subjects.by_time(ledger.key, (0, 0), 1)
    starts = [each.origin.at for each in first]
    starts += [cell.times[0] for cell in ledger.cells.cells.values() if cell.times]
    wait = round(design.min_seconds * SECOND) + ((lifetime(design) or 0) if design.window else 0)
    return as_datetime(min(starts) + wait) if starts else None


def compared_arms(experiment: Experiment) -> list[str]:
    retired = {*experiment.progress.controls.retired}
    return [name for arm, name in enumerate(experiment.design.names) if arm not in retired]


def settings_of(design: Design, controls: Controls) -> dict[str, Any]:
    names = design.names
    return {
        "serve": None if controls.serve is None else names[controls.serve],
        "disabled": [names[arm] for arm in controls.disabled],
        "coverage": coverage_of(design, controls),
        "overrides": {unit: names[arm] for unit, arm in controls.overrides.items()},
    }


def of_round(design: Design, controls: Controls, row: RoundRow, state: State) -> Allocation:
    # A round of an earlier phase has no weights for the arms that were added since.
    weights = dict(zip_longest(design.names, from_json(row.weights), fillvalue=0.0))
    return Allocation(
        round=row.number,
        weights=weights,
        opened_at=as_datetime(row.at),
        state=state,
        coverage=coverage_of(design, controls),
    )
