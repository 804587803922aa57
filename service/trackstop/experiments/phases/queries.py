"""Reading an experiment's phases."""

from pydantic_core import from_json

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.status import compared_arms
from trackstop.experiments.phases.family import load_earlier
from trackstop.experiments.phases.schemas import Phases, PhaseStatus
from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.storage.phases import public_id
from trackstop.storage.rows import CheckpointRow


def phases(store: Store, experiment_id: str) -> Phases:
    current = load(store, public_id(experiment_id))
    return Phases(items=[of_phase(each) for each in (*load_earlier(current), current)])


def of_phase(experiment: Experiment) -> PhaseStatus:
    phase = experiment.progress.phase
    starts = experiment.store.queries.rows(CheckpointRow, experiment.key, event="phase")
    start = from_json(starts[0].detail) if starts else {}
    return PhaseStatus(
        number=phase.number,
        id=experiment.row.id,
        started_at=as_datetime(phase.started_at or experiment.row.created_at),
        ended_at=None if phase.ended_at is None else as_datetime(phase.ended_at),
        first_round=phase.rounds_before + 1,
        arms=compared_arms(experiment),
        delta=experiment.design.delta,
        redraw=phase.drawn_in == phase.number > 1,
        author=start.get("author"),
        note=start.get("note"),
        decision=experiment.decision,
    )
