"""The decision in one sentence."""

from collections.abc import Iterator

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.schemas.replies import Decision
from trackstop.kinds.comparison.checks.conditions import holding
from trackstop.kinds.comparison.reporting.warnings import DOUBTS
from trackstop.kinds.comparison.sending import is_early, too_few_arms
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.wording import counted, quoted


def sentence(ledger: Ledger, decision: Decision, accepted: Doubt) -> str:
    if decision.withdrawn:
        choice = f"choose “{decision.recommendation}”"
        if decision.recommendation is None:
            return "Withdrawn: the arm that was chosen has been disabled."
        return f"Withdrawn: the data no longer support the decision to {choice}."
    design, seen = ledger.design, counted(decision.observations, "observation")
    if decision.confident:
        leader, selected = decision.recommendation or "", decision.selected or []
        said = design.goal.conclusion(leader, selected, level=ledger.progress.finding.level)
        basis = f"after {seen}{_among(ledger, decision)}, {_assurance(ledger, decision)}"
        asides = "".join(f"; {each}" for each in (said.aside, *_guarded(ledger, decision)) if each)
        return f"{said.headline}{_in_play(ledger)}, {basis}{asides}."
    if decision.stop:
        cause = "The budget ran out" if decision.reason == "budget" else "Stopped by hand"
        if decision.reason == "budget" and is_early(ledger):
            cause += " before min_seconds had passed,"
        said_too = "; ".join([_lead(ledger, decision), *_guarded(ledger, decision)])
        return f"{cause} after {seen} with no confident answer; {said_too}."
    if decision.held:
        return f"Held after {seen}: {_hold(ledger, accepted)}, or accept the warning."
    tied, lead = ledger.progress.finding.tied, _lead(ledger, decision)
    opening = "Paused" if decision.state == "paused" else "Tied" if tied else "Keep going"
    if decision.recommendation is None:
        return f"{opening}: {lead}."
    rest = ""
    if too_few_arms(ledger):
        rest = ", but too few arms are left to compare"
    elif is_early(ledger):
        rest = ", and min_seconds has not passed"
    elif tied:
        rest = ", but a gap this small may never be decided"
    elif decision.remaining:
        rest = f", and about {float(f'{decision.remaining:.2g}'):,.0f} more should end it"
    asides = "".join(f"; {each}" for each in _guarded(ledger, decision))
    return f"{opening}: {lead} after {seen}{rest}{asides}."


def _hold(ledger: Ledger, accepted: Doubt) -> str:
    progress, holds = ledger.progress, holding(ledger.design) & ~accepted
    about = {f"for the metric “{name}”, ": codes for name, codes in progress.metric_doubts.items()}
    subject, doubt = next(
        (subject, doubt)
        for subject, codes in ({"": progress.doubts} | about).items()
        for doubt in Doubt.named(codes) & holds
    )
    cause, cure = (text[0].lower() + text[1:] for text in DOUBTS[doubt])
    return f"{subject}{cause}; {cure.partition('. ')[0]}"


def _in_play(ledger: Ledger) -> str:
    out = ledger.progress.finding.harmful or ledger.progress.controls.disabled
    return ", among the arms still in play" if out else ""


def _guarded(ledger: Ledger, decision: Decision) -> Iterator[str]:
    design, finding = ledger.design, ledger.progress.finding
    if finding.unproven:
        yield f"it is not yet shown to be safe on {quoted(finding.unproven)}"
    elif decision.confident and design.guardrails and finding.recommendation != design.reference:
        yield f"it is safe on {quoted(list(design.guardrails))}"
    if finding.harmful:
        yield f"a guardrail has ruled out {quoted([design.names[arm] for arm in finding.harmful])}"


def _assurance(ledger: Ledger, decision: Decision) -> str:
    chance, doubts = f"{ledger.design.delta * 100:.3g}% chance of error", ledger.progress.doubts
    if decision.guarantee == "proven":
        return f"with at most a {chance}"
    if decision.guarantee == "asymptotic":
        to_date = " on the outcomes to date" * ("totals_to_date" in doubts)
        return f"with about a {chance} at most{to_date}, by a large-sample approximation"
    if doubts or ledger.progress.metric_doubts:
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
        if ledger.progress.controls.disabled and decision.observations:
            return "no arm that is still enabled is known to lead"
        if decision.observations:
            return "the outcomes so far wait for those of earlier assignments"
        return "no outcome has counted yet"
    level = ledger.progress.finding.level
    return ledger.design.goal.standing(
        decision.recommendation, decision.selected or [], level=level
    )
