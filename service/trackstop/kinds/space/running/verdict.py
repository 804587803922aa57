"""A search's part of the decision: its point, its guarantee, and what keeps its stop back."""

from trackstop.design.model import Design
from trackstop.experiments.experiment.decision import recommend
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.schemas.replies import Decision
from trackstop.experiments.warnings import about_stop
from trackstop.kinds.space.running import wording
from trackstop.kinds.space.running.state import State
from trackstop.kinds.space.surrogate.fit import Fit
from trackstop.stats.question.question import Guarantee


def complete(decision: Decision, ledger: Ledger, state: State, point: str | None) -> None:
    design, found = ledger.design, state.fit
    holding = found.holds(design.problem, design.accept)
    held = found.passed and found.ripe and any(code not in found.waning for code in holding)
    recommend(decision, point, _guarantee(design, state, decision), held=held)
    decision.point = design.point(point)
    decision.warnings[:0] = [*wording.warnings(ledger, found), *about_stop(ledger.progress)]
    decision.summary = wording.sentence(ledger, state, decision)


def is_overruled(design: Design, found: Fit) -> bool:
    """Whether something that would keep the stop back has been accepted."""
    return any(code in design.accept for code in found.holds(design.problem, ()))


def _guarantee(design: Design, state: State, decision: Decision) -> Guarantee:
    found, problem = state.fit, design.problem
    if not problem.epsilon:
        return design.guarantee
    objections = found.objections(problem)
    if decision.reason == problem.ending:
        doubted = state.doubted_at_stop or bool(objections)
    elif any(code not in design.accept for code in objections):
        return "none"
    else:
        doubted = is_overruled(design, found)
    if doubted:
        return "heuristic"
    is_proven = state.proven_at_stop if decision.stop else found.is_proven
    return "asymptotic" if design.model and not is_proven else design.guarantee
