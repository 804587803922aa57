"""The decision in one sentence."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime

from trackstop.design.model import Design
from trackstop.experiments.ledger.progress import Finding, Gain, Progress
from trackstop.experiments.schemas.estimates import RemainingRange
from trackstop.experiments.schemas.replies import Decision
from trackstop.stats.wording import counted, quoted


def sentence(design: Design, progress: Progress, decision: Decision) -> str:
    finding, seen = progress.finding, counted(decision.observations, "observation")
    if decision.withdrawn:
        if decision.recommendation is None:
            return "Withdrawn: the arm that was chosen has been disabled."
        choice = f"choose “{decision.recommendation}”"
        return f"Withdrawn: the data no longer support the decision to {choice}."
    if decision.confident:
        leader, selected = decision.recommendation or "", decision.selected or []
        said = design.goal.conclusion(leader, selected, level=finding.level)
        among = ", among the arms still in play" * bool(finding.harmful or progress.controls.out)
        basis = f"after {seen}{period_in_words(finding.period)}, {_assurance(design, decision)}"
        gain = _gain(design, finding.gain) if decision.risk is not None else ""
        # One arm's gain leads, unless the answer is a set of arms. It stands in brackets, because
        # the guarantee that follows does not cover it.
        first, last = (f" ({gain})", "") if gain and len(selected) < 2 else ("", gain)
        asides = "".join(
            f"; {each}" for each in (said.aside, last, *_guarded(design, finding, decision)) if each
        )
        return f"{said.headline}{among}{first}, {basis}{asides}."
    lead = _lead(design, progress, decision)
    asides = "".join(f"; {each}" for each in _guarded(design, finding, decision))
    if decision.stop:
        cause = "The budget ran out" if decision.reason == "budget" else "Stopped by hand"
        if progress.phase.is_over and decision.reason == "manual":
            cause = f"Phase {decision.phase} ended"
        gate = f", but {finding.gate}" if finding.gate and decision.reason == "budget" else ""
        return f"{cause} after {seen} with no confident answer; {lead}{gate}{asides}."
    if decision.held:
        cause = finding.warnings[0].message.partition(". ")[0]
        held = "Paused, and held" if decision.state == "paused" else "Held"
        return f"{held} after {seen}: {cause[0].lower()}{cause[1:]}; the warning says what to do."
    opening = "Paused" if decision.state == "paused" else "Tied" if finding.tied else "Keep going"
    if progress.controls.serve is not None:
        so_far = "" if decision.recommendation is None else f" after {seen}"
        return f"Nobody is being enrolled: {lead}{so_far}{asides}."
    if decision.recommendation is None:
        return f"{opening}: {lead}."
    rest = ""
    if finding.gate:
        rest = f", but {finding.gate}"
    elif finding.tied:
        rest = ", but a gap this small may never be decided"
    elif decision.remaining_range:
        rest = f", and {_time_left(decision.remaining_range)} will probably end it"
    elif decision.remaining:
        rest = f", and about {_rounded(decision.remaining)} more should end it"
    return f"{opening}: {lead} after {seen}{rest}{asides}."


def period_in_words(period: tuple[float, float] | None) -> str:
    """The time over which the units arrived, to follow their number."""
    if period is None:
        return ""
    first, last = (f"{datetime.fromtimestamp(each, UTC):%Y-%m-%d %H:%M}" for each in period)
    return f" received at {first} UTC" if first == last else f" from {first} to {last} UTC"


def _gain(design: Design, gain: Gain | None) -> str:
    if gain is None or not gain.difference:
        return ""
    size = _rounded(abs(gain.difference))
    if gain.lift is not None:
        size = f"{_rounded(100 * abs(gain.lift))}%"
    side, names = "above" if gain.difference > 0 else "below", design.names
    return f"“{names[gain.arm]}” is an estimated {size} {side} “{names[design.reference]}”"


def _time_left(left: RemainingRange) -> str:
    more = f"{_between(left.low, left.high)} more"
    if left.low_days is None or left.high_days is None:
        return more
    if left.high_days <= 1:
        return f"{more} (within a day)"
    return f"{more} ({_between(max(round(left.low_days), 1), math.ceil(left.high_days))} days)"


def _between(low: float, high: float) -> str:
    first, last = _rounded(low), _rounded(high)
    return f"about {first}" if first == last else f"{first} to {last}"


def _rounded(number: float) -> str:
    """To two significant digits."""
    short = float(f"{number:.2g}")
    return f"{short:,.0f}" if short >= 10 else f"{short:g}"


def _guarded(design: Design, finding: Finding, decision: Decision) -> Iterator[str]:
    if finding.unproven:
        yield f"it is not yet shown to be safe on {quoted(finding.unproven)}"
    elif decision.confident and design.guardrails and finding.recommendation != design.reference:
        yield f"it is safe on {quoted(list(design.guardrails))}"
    if finding.harmful:
        yield f"a guardrail has ruled out {quoted([design.names[arm] for arm in finding.harmful])}"


def _assurance(design: Design, decision: Decision) -> str:
    chance = f"{design.delta * 100:.3g}% chance of error"
    if decision.guarantee == "proven":
        return f"with at most a {chance}"
    if decision.guarantee == "asymptotic":
        return f"with about a {chance} at most, by a large-sample approximation"
    if design.guarantee != "heuristic":
        return "with no bound on the error, because of a warning"
    return "by a threshold whose error rate is not proven"


def _lead(design: Design, progress: Progress, decision: Decision) -> str:
    if decision.recommendation is not None:
        level = progress.finding.level
        return design.goal.standing(decision.recommendation, decision.selected or [], level=level)
    if progress.controls.disabled and decision.observations:
        return "no arm that is still enabled is known to lead"
    if design.window and decision.pending and not decision.observations:
        return "no outcome has counted yet, since each unit waits for its window and its grace"
    return (
        "the outcomes are being weighed" if decision.observations else "no outcome has counted yet"
    )
