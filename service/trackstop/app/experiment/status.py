"""An experiment and its rounds as callers read them."""

from pydantic_core import from_json

from trackstop.app.experiment.decision import served_arm
from trackstop.app.experiment.experiment import Experiment
from trackstop.app.records.subjects import Subject
from trackstop.app.schemas.clock import as_datetime
from trackstop.app.schemas.replies import (
    Allocation,
    ArmStatus,
    Assignment,
    Decision,
    ExperimentStatus,
)
from trackstop.app.schemas.requests import State
from trackstop.core.design.model import Design
from trackstop.storage.rows import RoundRow


def of_experiment(experiment: Experiment) -> ExperimentStatus:
    ledger, row = experiment.ledger, experiment.row
    means, pending = ledger.totals().means[0].tolist(), ledger.pending_by_arm()[0].tolist()
    arms = [
        ArmStatus(
            name=name,
            observations=tally.size,
            pending=int(waiting),
            sum=float(tally.total),
            mean=mean if tally.size else None,
            low=None,
            high=None,
            weight=0,
            eliminated=False,
        )
        for name, tally, mean, waiting in zip(
            experiment.design.names, ledger.tallies, means, pending, strict=True
        )
    ]
    cohorts = experiment.method.describe(arms)
    if experiment.decision.stop:
        for arm in arms:
            arm.weight = float(arm.name == served_arm(experiment.design, experiment.decision))
    return ExperimentStatus(
        id=row.id,
        name=row.name,
        description=row.description,
        created_at=as_datetime(row.created_at),
        decision=experiment.decision,
        design=experiment.design,
        accept=list(experiment.method.accepted),
        arms=arms,
        cohorts=cohorts,
    )


def of_assignment(
    design: Design, decision: Decision, subject: Subject | None, unit: str | None
) -> Assignment:
    position = subject.arm if subject else design.positions[served_arm(design, decision) or ""]
    return Assignment(
        id=subject.assignment_id if subject else None,
        arm=design.names[position],
        payload=design.arms[position].payload,
        unit=unit,
        state=decision.state,
        round=subject.origin.round if subject else None,
    )


def of_round(design: Design, row: RoundRow, state: State) -> Allocation:
    weights = dict(zip(design.names, from_json(row.weights), strict=True))
    return Allocation(round=row.number, weights=weights, opened_at=as_datetime(row.at), state=state)
