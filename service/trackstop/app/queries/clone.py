"""An experiment's design as the request that would create it again."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from trackstop.app.experiment.experiment import stored_design
from trackstop.app.queries.experiments import head_of
from trackstop.app.records.store import Store
from trackstop.core.design.model import Design

# If these were left to their defaults, they follow whatever a clone replaces.
DERIVED = ("prior", "fallback_arm", "sampling", "stopping")


def request_like(store: Store, experiment_id: str) -> dict[str, Any]:
    """With a new id and seed, and the current version of the method."""
    row = store.queries.experiment(head_of(store.queries, experiment_id).key)
    design, fields = stored_design(row.design), from_json(row.design)
    del fields["seed"], fields["method"]
    for name in DERIVED:
        rest = {key: value for key, value in fields.items() if key != name}
        with suppress(ValidationError):
            if Design.model_validate(rest).model_dump(include={name}) == design.model_dump(
                include={name}
            ):
                fields = rest
    return {"name": row.name, "description": row.description, **fields}
