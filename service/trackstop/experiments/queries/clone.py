"""An experiment's design as the request that would create it again."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from trackstop.design.model import Design
from trackstop.design.window import Span
from trackstop.experiments.ledger.progress import PROGRESS, Progress
from trackstop.experiments.queries.experiments import head_of
from trackstop.experiments.records.designs import stored_design
from trackstop.experiments.records.store import Store
from trackstop.storage.rows import StateRow

# If these were left to their defaults, they follow whatever a clone replaces.
DERIVED = ("prior", "fallback_arm", "sampling", "stopping", "min_seconds", "on_stop", "covariate")
# The parts whose fields are replaced one by one, and the field that says which kind each is.
TAGS = {"goal": "kind", "reward": "family", "sampling": "rule", "stopping": "rule", "window": ""}


def request_like(store: Store, experiment_id: str, sent: dict[str, Any]) -> dict[str, Any]:
    """The request that would create the experiment again, with the fields in `sent` replaced."""
    key = head_of(store.queries, experiment_id).key
    row, (state,) = store.queries.experiment(key), store.queries.rows(StateRow, key)
    progress = PROGRESS.validate_json(state.progress)
    fields = design_like(compared_design(row.design, progress), progress.answers, sent)
    return {"name": row.name, "description": row.description, **fields}


def compared_design(text: str, progress: Progress) -> dict[str, Any]:
    """A stored design without the arms that its phase has retired."""
    stored: dict[str, Any] = from_json(text)
    if retired := {*progress.controls.retired}:
        stored["arms"] = [arm for n, arm in enumerate(stored["arms"]) if n not in retired]
    return stored


def design_like(
    stored: dict[str, Any], answers: dict[str, Any], sent: dict[str, Any]
) -> dict[str, Any]:
    """A stored design with what was sent, and with no seed.

    The answers that a `PATCH` has given describe how the data are made, so they carry over. What
    it has accepted was about the original's own data, and does not.
    """
    design = stored_design(to_json(stored).decode())
    fields = {name: value for name, value in stored.items() if name != "seed"}
    # In another order, the same arms would have another default, and so another reference.
    keeps_fallback = (
        isinstance(arms := sent.get("arms"), list)
        and "goal" not in sent
        and any(
            design.fallback_arm == (arm.get("name") if isinstance(arm, dict) else arm)
            for arm in arms
        )
    )
    for name in DERIVED:
        if name == "fallback_arm" and keeps_fallback and not design.goal.treats_patients:
            continue
        rest = {key: value for key, value in fields.items() if key != name}
        with suppress(ValidationError):
            if Design.model_validate(rest).model_dump(include={name}) == design.model_dump(
                include={name}
            ):
                fields = rest
    fields |= {name: value for name, value in answers.items() if name != "accept"}
    changed = {name: _merged(name, fields.get(name), value) for name, value in sent.items()}
    return fields | changed


def _without_usual_grace(window: dict[str, Any]) -> dict[str, Any]:
    """A grace that was left to its default follows the window's new length."""
    usual = Span(seconds=window["seconds"])
    is_usual = window["grace_seconds"] in (usual.grace_seconds, usual.for_events().grace_seconds)
    return {k: v for k, v in window.items() if k != "grace_seconds"} if is_usual else window


def _merged(name: str, stored: Any, sent: Any) -> Any:
    """One field of the clone. A part's own fields are replaced one by one, so that sending a
    goal's epsilon alone resets neither its kind nor its direction."""
    if name not in TAGS or not (isinstance(stored, dict) and isinstance(sent, dict)):
        return sent
    if sent.get(tag := TAGS[name], stored.get(tag)) == stored.get(tag):
        return _without_usual_grace(stored) | sent if name == "window" else stored | sent
    return {"direction": "minimize"} | sent if stored.get("direction") == "minimize" else sent
