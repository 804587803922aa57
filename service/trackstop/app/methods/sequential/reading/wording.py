"""The decision in one sentence."""

from trackstop.app.ledger.ledger import Ledger
from trackstop.app.methods.sequential.reading.warnings import DOUBTS
from trackstop.app.schemas.replies import Decision
from trackstop.core.checks.conditions import holding
from trackstop.core.data.doubts import Doubt
from trackstop.core.wording import counted


def sentence(ledger: Ledger, decision: Decision, accepted: Doubt) -> str:
    if decision.withdrawn:
        choice = f"choose “{decision.recommendation}”"
        return f"Withdrawn: the data no longer support the decision to {choice}."
    design, seen = ledger.design, counted(decision.observations, "observation")
    if decision.confident:
        leader, selected = decision.recommendation or "", decision.selected or []
        said = design.goal.conclusion(leader, selected, level=ledger.progress.finding.level)
        basis = f"after {seen}{_among(ledger, decision)}, {_assurance(ledger, decision)}"
        return f"{said.headline}, {basis}{said.aside and f'; {said.aside}'}."
    if decision.stop:
        cause = "The budget ran out" if decision.reason == "budget" else "Stopped by hand"
        return f"{cause} after {seen} with no confident answer; {_lead(ledger, decision)}."
    if decision.held:
        doubt = next(iter(Doubt.named(ledger.progress.doubts) & holding(design) & ~accepted))
        cause, cure = (text[0].lower() + text[1:] for text in DOUBTS[doubt])
        return f"Held after {seen}: {cause}; {cure.partition('. ')[0]}, or accept the warning."
    opening, lead = (
        "Paused" if decision.state == "paused" else "Keep going",
        _lead(ledger, decision),
    )
    if decision.recommendation is None:
        return f"{opening}: {lead}."
    rest = ""
    if decision.remaining:
        rest = f", and about {float(f'{decision.remaining:.2g}'):,.0f} more should end it"
    return f"{opening}: {lead} after {seen}{rest}."


def _assurance(ledger: Ledger, decision: Decision) -> str:
    chance, doubts = f"{ledger.design.delta * 100:.3g}% chance of error", ledger.progress.doubts
    if decision.guarantee == "proven":
        return f"with at most a {chance}"
    if decision.guarantee == "asymptotic":
        to_date = " on the outcomes to date" * ("totals_to_date" in doubts)
        return f"with about a {chance} at most{to_date}, by a large-sample approximation"
    if doubts:
        return "with no bound on the error, because of a warning"
    return "by a threshold whose error rate is not proven"


def _among(ledger: Ledger, decision: Decision) -> str:
    """The answer is about those whose outcome was posted, which matters when most was not."""
    asked = ledger.progress.assignments
    if ledger.design.window or 2 * decision.observations >= asked:
        return ""
    return f", among the {100 * decision.observations / asked:.2g}% of units with an outcome"


def _lead(ledger: Ledger, decision: Decision) -> str:
    if decision.recommendation is None:
        if decision.observations:
            return "the outcomes so far wait for those of earlier assignments"
        return "no outcome has counted yet"
    level = ledger.progress.finding.level
    return ledger.design.goal.standing(
        decision.recommendation, decision.selected or [], level=level
    )
