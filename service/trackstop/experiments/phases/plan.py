"""The next phase's design, and which of its arms are compared."""

import hashlib
from typing import Any, NamedTuple

from pydantic import ValidationError

from trackstop.design.arms import Arm
from trackstop.design.model import Design
from trackstop.design.targeting import Layer
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.progress import arms_in
from trackstop.experiments.phases.schemas import NewPhase
from trackstop.experiments.queries.clone import compared_design, design_like
from trackstop.experiments.schemas.errors import ConflictError, InvalidError
from trackstop.experiments.schemas.faults import cause_of, hasty, pointer_to


class Plan(NamedTuple):
    design: Design
    """It lists every arm of the earlier phases in its old position, and then the new ones."""
    retired: list[int]
    beaten: tuple[int, ...]
    """The retired arms that were eliminated, as opposed to harmful or left out by an admin."""


def takes_phases(design: Design) -> bool:
    goal = design.goal
    return design.run_by == "sequential" and goal.compares_arms and goal.serves_outsiders


def plan(ending: Experiment, asked: NewPhase) -> Plan:
    before, disabled = ending.design, ending.progress.controls.disabled
    # An elimination is only as good as the design and the data behind it. Whoever mends or
    # restarts an experiment has doubted those, so then every beaten arm gets another chance.
    only_adds = bool(asked.add_arms) and not asked.design
    was_beaten = {*ending.progress.phase.beaten}
    beaten = was_beaten | _eliminated(ending) if only_adds else set()
    left_out = {*ending.progress.controls.retired} - was_beaten
    out = (left_out | beaten | {*ending.progress.finding.harmful}) - _references(before)
    fields = _fields(ending, asked, out)
    compared = _checked(fields, asked)
    latest = {arm.name: arm for arm in (*before.arms, *compared.arms)}
    whole = compared.model_dump(mode="json") | {"arms": list(latest.values())}
    design = _checked(whole, asked)
    retired = [n for n, name in enumerate(design.names) if name not in compared.positions]
    if not (asked.redraw or _holds_earlier_units(design.layer, before.layer)):
        detail = "units that keep their arms would be outside this layer's range: pass redraw too"
        raise InvalidError("redraw_required", detail, "/design/layer")
    if not asked.redraw and _has_lost_exposures(ending):
        detail = (
            "an arm has lost exposures, and only its returning visitors would be taken for "
            "newcomers: pass redraw too"
        )
        raise InvalidError("redraw_required", detail, "/redraw")
    if _references(design) & {*disabled}:
        detail = "the control and the fallback arm cannot be disabled ones: enable them first"
        raise InvalidError("cannot_disable", detail, "/design")
    if len(design.arms) - len({*retired, *disabled}) < max(design.goal.fewest_arms, 2):
        detail = "too few arms would be left to compare: add some, or enable the disabled ones"
        raise InvalidError("too_few_arms", detail, "/add_arms")
    return Plan(design, retired, tuple(sorted(beaten.intersection(retired))))


def _references(design: Design) -> set[int]:
    return {design.reference, design.positions[design.fallback_arm]}


def _has_lost_exposures(ending: Experiment) -> bool:
    codes = {each.code for each in ending.progress.finding.warnings} - {*ending.design.accept}
    return ending.design.is_fed and "sample_ratio_mismatch" in codes


def _holds_earlier_units(layer: Layer | None, before: Layer | None) -> bool:
    if layer is None or before is None:
        return layer is None
    return layer.id == before.id and {*before.buckets} <= {*layer.buckets}


def _eliminated(ending: Experiment) -> set[int]:
    """Only those that still stand. A harmful arm is out for another reason, and stays out."""
    progress = ending.progress
    finding, looks, stop = progress.finding, progress.looks, progress.stop
    if looks.basis != looks.seen_basis or (stop and stop.contradicted):
        return set()
    others = {*finding.harmful, *progress.controls.disabled, *progress.controls.retired}
    return {*arms_in(finding.eliminated & ~finding.answer)} - others


def _fields(ending: Experiment, asked: NewPhase, out: set[int]) -> dict[str, Any]:
    """The design as if it held only the arms to compare, so that its defaults follow those."""
    before, sent = ending.design, dict(asked.design)
    if sent.pop("seed", None) not in (None, before.seed):
        detail = "a phase takes no seed: it keeps the present one, or with redraw makes another"
        raise InvalidError("invalid_request", detail, "/design/seed")
    kept = sent.get("arms")
    if kept is None:
        kept = [arm for position, arm in enumerate(before.arms) if position not in out]
        # The first arm is the default fallback, which an arm that comes back must not become.
        kept.sort(key=lambda arm: arm.name != before.fallback_arm)
    if isinstance(kept, list):
        kept = [_as_json(before, arm) for arm in kept]
        names = _names(kept)
        for index, arm in enumerate(asked.add_arms):
            if arm.name in names:
                detail = f"{arm.name!r} is among the arms to compare already."
                raise ConflictError("arm_exists", detail, f"/add_arms/{index}")
            names.add(arm.name)
            kept.append(_as_json(before, arm if arm.payload is not None else arm.name))
    stored = compared_design(ending.row.design, ending.progress)
    fields = design_like(stored, ending.progress.answers, sent | {"arms": kept})
    if "split" not in sent and _names(kept) != _names(stored["arms"]):
        # The shares were meant for other arms.
        fields.pop("split", None)
    return fields | {"seed": _next_seed(before.seed) if asked.redraw else before.seed}


def _as_json(before: Design, arm: Any) -> Any:
    """A known arm that is given by its name alone keeps its payload."""
    if isinstance(arm, str):
        arm = before.arm_named(arm) if arm in before.positions else {"name": arm}
    return arm.model_dump(mode="json") if isinstance(arm, Arm) else arm


def _has_name(arm: Any) -> bool:
    return isinstance(arm, dict) and isinstance(arm.get("name"), str)


def _names(arms: Any) -> set[str]:
    return {arm["name"] for arm in arms if _has_name(arm)} if isinstance(arms, list) else set()


def _next_seed(seed: int) -> int:
    """It follows from the last one, so that a run with a seed can still be repeated."""
    return int.from_bytes(hashlib.blake2b(f"redraw:{seed}".encode(), digest_size=6).digest())


def _checked(fields: dict[str, Any], asked: NewPhase) -> Design:
    try:
        design: Design = hasty(Design).validate_python(fields)
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        pointer = f"/design{pointer_to(fault, fields)}" if asked.design else "/add_arms"
        raise InvalidError("invalid_request", cause_of(fault), pointer) from None
    if not takes_phases(design):
        detail = "a phase compares arms, for the goal best, top or control"
        raise InvalidError("invalid_request", detail, "/design")
    return design
