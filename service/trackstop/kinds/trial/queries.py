"""Reading a dose trial's patients, and where its next results would lead."""

from trackstop.experiments.methods import trial_of
from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.kinds.trial.dosing import pathways as paths
from trackstop.kinds.trial.schemas import PathwayDepth, Pathways, Patients


def patients(store: Store, experiment_id: str) -> Patients:
    return Patients(items=trial_of(load(store, experiment_id).method).patients())


def pathways(store: Store, experiment_id: str, depth: PathwayDepth) -> Pathways:
    found = load(store, experiment_id)
    roster = trial_of(found.method).roster
    if found.progress.stop is not None:
        return Pathways(items=[])
    try:
        listed = paths.pathways(roster.protocol, found.design.names, roster.course(), depth.cohorts)
    except paths.TooManyPathsError as error:
        detail = f"{error}: ask for fewer cohorts, or wait until fewer outcomes are pending"
        raise InvalidError("too_many_pathways", detail, "/cohorts") from None
    return Pathways(items=listed)
