"""The decision as callers read it."""

from collections.abc import Iterator

from trackstop.experiments.kind import Kind
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.schemas.estimates import RemainingRange
from trackstop.experiments.schemas.replies import Decision
from trackstop.experiments.schemas.requests import State
from trackstop.experiments.warnings import about_units
from trackstop.stats.data.table import Source
from trackstop.stats.question.question import Guarantee


def state_of(progress: Progress) -> State:
    return "stopped" if progress.stop else "paused" if progress.paused else "running"


def decide(kind: Kind) -> Decision:
    design, progress = kind.design, kind.progress
    stop, finding, names = progress.stop, progress.finding, design.names
    counts, withdrawn = stop or kind.ledger, stop is not None and stop.withdrawn
    selected = finding.selected
    if selected is None and design.goal.selects_a_set:
        selected = []
    elif selected is not None and progress.controls.disabled:
        selected = [arm for arm in selected if arm not in progress.controls.disabled]
    decision = Decision(
        state=state_of(progress),
        stop=stop is not None,
        reason=stop.reason if stop else None,
        confident=stop is not None and stop.reason == "confident" and not withdrawn,
        recommendation=None,
        line=finding.line,
        selected=None if selected is None else [names[arm] for arm in selected],
        statistic=finding.statistic,
        threshold=finding.threshold,
        risk=finding.risk,
        guarantee="none",
        held=False,
        withdrawn=withdrawn,
        observations=counts.observations,
        pending=counts.pending,
        remaining=0 if stop else finding.remaining,
        remaining_range=None if stop else _time_left(progress),
        next_dose=None,
        summary="",
        assumes=[*finding.assumes, *_of_phase(kind.ledger)],
        phase=progress.phase.number,
        archived=progress.archived is not None,
        warnings=[*about_units(progress)],
    )
    kind.verdict(decision)
    if (served := progress.controls.serve) is not None:
        decision.summary = f"{decision.summary[:-1]}; everyone is served “{names[served]}”."
    return decision


def _of_phase(ledger: Ledger) -> Iterator[str]:
    if not (phase := ledger.progress.phase).earlier:
        return
    yield (
        f"This is phase {phase.number}, and its chance of error is its own: over all the phases, "
        "those chances add up."
    )
    if ledger.cells.latest(Source.BY_ARM) or ledger.cells.latest(Source.TOTALS):
        yield "The totals and the outcomes by arm hold no outcome of an earlier phase."
    if phase.kept:
        yield "The effect is the same for the units of earlier phases, which do not count in it."
    if phase.drawn_in > 1:
        yield "The arm that a unit had before the redraw no longer changes how it responds."


def _time_left(progress: Progress) -> RemainingRange | None:
    """While nobody is being enrolled, the recent pace says nothing of the days."""
    found = progress.finding.remaining_range
    if found is not None and (progress.paused or progress.controls.serve is not None):
        return RemainingRange(low=found.low, high=found.high)
    return found


def recommend(
    decision: Decision, choice: str | None, guarantee: Guarantee, *, held: bool = False
) -> None:
    """For a kind's `verdict`: set the recommendation, and what can be promised of it."""
    decision.recommendation, decision.held = choice, held and not decision.stop
    decision.guarantee = "none" if decision.withdrawn else guarantee
    if decision.guarantee not in ("proven", "asymptotic", "model"):
        decision.risk = None
