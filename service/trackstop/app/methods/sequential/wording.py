"""The decision in one sentence."""

from trackstop.app.schemas.replies import Decision
from trackstop.core.design.model import Design
from trackstop.core.wording import counted


def sentence(design: Design, decision: Decision) -> str:
    seen = counted(decision.observations, "observation")
    if decision.confident:
        assurance = {
            "proven": f"with at most a {design.delta * 100:.3g}% chance of error",
            "heuristic": "by a threshold whose error rate is not proven",
            "none": "but corrected data no longer show it",
        }[decision.guarantee]
        answer = design.goal.conclusion(decision.selected or [])
        return f"Choose “{decision.recommendation}”: {answer}, after {seen}, {assurance}."
    lead = _lead(design, decision)
    if decision.stop:
        cause = "The budget ran out" if decision.reason == "budget" else "Stopped by hand"
        return f"{cause} after {seen} with no confident answer; {lead}."
    opening = "Paused" if decision.state == "paused" else "Keep going"
    rest = ""
    if decision.remaining:
        rest = f", and about {float(f'{decision.remaining:.2g}'):,.0f} more should end it"
    return (
        f"{opening}: {lead} after {seen}{rest}." if decision.observations else f"{opening}: {lead}."
    )


def _lead(design: Design, decision: Decision) -> str:
    if decision.recommendation is None:
        return "no outcome has counted yet"
    selected, level = decision.selected or [], decision.statistic == 0
    return design.goal.standing(decision.recommendation, selected, level=level)
