"""Every experiment's arm for one unit, without enrolling it anywhere."""

from trackstop.app.experiment.experiment import stored_design
from trackstop.app.experiment.serving import assignment_for
from trackstop.app.ledger.progress import PROGRESS
from trackstop.app.records.points import with_points
from trackstop.app.records.store import Store
from trackstop.app.records.subjects import Wanted
from trackstop.app.schemas.replies import Assignment, Decision

MOST_FLAGS = 1000


def current_arms(store: Store, unit: str | None) -> dict[str, Assignment]:
    """By experiment id, newest first. Doses and playouts are never among them."""
    listed = store.queries.experiments(state=None, search=None, before=None, limit=MOST_FLAGS)
    store.subjects.amended.update(row.key for row in listed)
    store.subjects.fetch(Wanted(units={(row.key, unit) for row in listed if unit}))
    arms = {}
    for row in listed:
        stored = stored_design(store.queries.experiment(row.key).design)
        design = with_points(store.queries, row.key, stored)
        if not design.goal.serves_outsiders:
            continue
        decision = Decision.model_validate_json(row.decision)
        controls = PROGRESS.validate_json(row.progress).controls
        subject = None if decision.stop else store.subjects.by_unit(row.key, unit or "")
        arms[row.id] = assignment_for(design, controls, decision, subject, unit)
    return arms
