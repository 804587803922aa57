"""What an admin sets on live traffic: `serve`, `disabled`, `coverage` and `overrides`."""

from dataclasses import replace

from trackstop.experiments.commands.records.correct import Correct
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.status import settings_of
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.progress import Controls
from trackstop.experiments.schemas.errors import InvalidError
from trackstop.experiments.schemas.faults import escaped
from trackstop.experiments.schemas.outcomes import NewCorrection
from trackstop.experiments.schemas.requests import ExperimentChange

SETTINGS = ("serve", "disabled", "coverage", "overrides")


def checked(experiment: Experiment, change: ExperimentChange) -> Controls:
    """The controls as this change would leave them."""
    design, controls = experiment.design, replace(experiment.progress.controls)
    given = [name for name in SETTINGS if name in change.model_fields_set]
    if given and not design.goal.serves_outsiders:
        detail = "a dose or a playout goes only to someone enrolled, by the experiment's own rule"
        raise InvalidError("cannot_control", detail, f"/{given[0]}")
    if "serve" in given:
        serve = change.serve
        controls.serve = None if serve is None else experiment.position(serve, "/serve")
    if "disabled" in given:
        if change.disabled and (design.space or not design.goal.compares_arms):
            detail = "this kind of experiment cannot disable arms"
            raise InvalidError("cannot_disable", detail, "/disabled")
        named = enumerate(change.disabled)
        controls.disabled = sorted({experiment.position(a, f"/disabled/{n}") for n, a in named})
    if "coverage" in given:
        controls.coverage = change.coverage
    if "overrides" in given:
        controls.overrides = {
            unit: experiment.position(arm, f"/overrides/{escaped(unit)}")
            for unit, arm in change.overrides.items()
        }
    if {design.reference, design.positions[design.fallback_arm]} & {*controls.disabled}:
        detail = "the control and the fallback arm cannot be disabled; serve another arm instead"
        raise InvalidError("cannot_disable", detail, "/disabled")
    if controls.serve in controls.disabled:
        pointer = "/serve" if "serve" in given else "/disabled"
        raise InvalidError("cannot_disable", "an arm cannot be both served and disabled", pointer)
    return controls


def put_in_force(
    experiment: Experiment, controls: Controls, author: str, note: str | None
) -> Effect:
    design, progress, effect = experiment.design, experiment.progress, Effect.NONE
    before, after = settings_of(design, progress.controls), settings_of(design, controls)
    if before == after:
        return effect
    progress.controls = replace(controls, used=True)
    if before["disabled"] != after["disabled"]:
        effect = Effect.CORRECTION
    for name in SETTINGS:
        if before[name] != after[name]:
            experiment.record(name, author, note, value=after[name], previous=before[name])
    for unit in sorted(after["overrides"].keys() - before["overrides"].keys()):
        subject = experiment.store.subjects.by_unit(experiment.key, unit)
        if subject and not subject.void and experiment.ledger.counted_reward(subject) is None:
            void = NewCorrection(
                assignment_id=subject.assignment_id, void=True, reason="Overridden."
            )
            effect = max(
                effect, Correct(experiment.row.id, void, author=author).apply(experiment).effect
            )
    return effect
