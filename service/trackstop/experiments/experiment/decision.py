"""The decision as callers read it."""

from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.methods.base import Method
from trackstop.experiments.methods.warnings import about_input
from trackstop.experiments.schemas.replies import Decision, Notice
from trackstop.experiments.schemas.requests import State


def state_of(progress: Progress) -> State:
    return "stopped" if progress.stop else "paused" if progress.paused else "running"


def decide(method: Method) -> Decision:
    design, progress = method.design, method.progress
    stop, finding, names = progress.stop, progress.finding, design.names
    counts, withdrawn = stop or method.ledger, stop is not None and stop.withdrawn
    guarantee = "none" if withdrawn else method.guarantee()
    choice = method.recommended()
    dose, selected = method.next_dose(), finding.selected
    current = method.current_selection()
    if selected is None and design.goal.selects_a_set:
        selected = []
    elif selected is not None and progress.controls.disabled:
        selected = [arm for arm in selected if arm not in progress.controls.disabled]
    decision = Decision(
        state=state_of(progress),
        stop=stop is not None,
        reason=stop.reason if stop else None,
        confident=stop is not None and stop.reason == "confident",
        recommendation=choice,
        line=finding.line,
        point=design.point(choice),
        selected=None if selected is None else [names[arm] for arm in selected],
        statistic=finding.statistic,
        threshold=finding.threshold,
        risk=finding.risk if guarantee in ("proven", "asymptotic", "model") else None,
        guarantee=guarantee,
        held=stop is None and method.is_held(),
        withdrawn=withdrawn,
        observations=counts.observations,
        pending=counts.pending,
        remaining=0 if stop else finding.remaining,
        next_dose=None if dose is None else names[dose],
        current_selection=None if current is None else names[current],
        summary="",
        warnings=method.warnings()
        + [Notice(code=c, message=m) for c, m in about_input(method.ledger)],
    )
    decision.summary = method.sentence(decision)
    if (served := progress.controls.serve) is not None:
        decision.summary = f"{decision.summary[:-1]}; everyone is served “{names[served]}”."
    return decision
