"""Reading a dose trial's patients, and where its next results would lead."""

from trackstop.app.methods import trial_of
from trackstop.app.queries.experiments import load
from trackstop.app.records.store import Store
from trackstop.app.schemas.errors import InvalidError
from trackstop.app.schemas.trials import PathwayDepth, Pathways, Patients
from trackstop.core.dosing import pathways as paths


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
