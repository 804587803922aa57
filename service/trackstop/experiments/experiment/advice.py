"""What the creator of an experiment should hear at once, while it is cheap to start again."""

from trackstop.experiments.schemas.replies import ExperimentStatus, Notice

_UNTYPED_BOOLEAN = Notice(
    code="untyped_boolean",
    message="As a flag, not every arm has a boolean for its value: an arm's name is text. A "
    "program that reads a boolean would show its own default, and still enrol the visitor. For a "
    "boolean flag, delete the experiment and give each arm a payload, as in "
    '[{"name": "false", "payload": false}, {"name": "true", "payload": true}].',
)


def advised(created: ExperimentStatus) -> ExperimentStatus:
    """The advice is in the answer alone: a program that reads the arms as text is not at fault."""
    values = [arm.name if arm.payload is None else arm.payload for arm in created.design.arms]
    if not any(map(_looks_boolean, values)) or all(isinstance(each, bool) for each in values):
        return created
    warnings = [*created.decision.warnings, _UNTYPED_BOOLEAN]
    decision = created.decision.model_copy(update={"warnings": warnings})
    return created.model_copy(update={"decision": decision})


def _looks_boolean(value: object) -> bool:
    return isinstance(value, bool | str) and str(value).lower() in ("true", "false")
