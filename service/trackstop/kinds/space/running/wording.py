"""A search's decision in one sentence, and its warnings."""

from collections.abc import Iterator

from trackstop.design.model import Design
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.schemas.replies import Decision, Fix, Notice
from trackstop.kinds.comparison.concern import Answer
from trackstop.kinds.comparison.readings import clipped, missing, refused, repeated_totals
from trackstop.kinds.comparison.reporting.wording import period_in_words
from trackstop.kinds.space.running.state import State
from trackstop.kinds.space.surrogate.fit import Fit
from trackstop.stats.wording import counted

NO_SUMMARIES = "a space takes no summaries: post observations by point, or import rows of totals"
NO_ROUNDS = "A space publishes no weights: ask for each assignment, or for a batch."
# Each doubt's cause, and its cure.
DOUBTS = {
    "wild_reward": (
        "One point's rewards lie far from all the others",
        "Correct or void any mistaken reward",
    ),
    "rewards_alike": (
        "Nearly every reward is the same, so their noise cannot be judged yet",
        "Go on until 30 differ, and see that zeros are posted too or that there is a window",
    ),
    "only_conversions": (
        "Every reward is positive and its repeats never differ, as when only purchases are sent",
        "Void them and send every visitor, with 0 for the rest",
    ),
    "repeated_rewards": (
        "Repeats at many points have been exactly equal, as when evaluations are sent twice",
        "Void the copies, unless the function has no noise",
    ),
    "skewed_rewards": (
        "The rewards are mostly zero or lopsided, so the declared sd does not bound their noise",
        "Create the experiment with the family bounded",
    ),
    "missing_outcomes": (
        "Enough units to change the answer have no outcome, or were served another point",
        missing.CONCERN.cure,
    ),
    "unequal_response": (
        "The points have outcomes for unequal shares of their units, so the missing ones cannot "
        "be left out",
        "If only purchases are posted, give the experiment a window. If runs fail at some points, "
        "post failed for each",
    ),
    "running_totals": (
        "A file may hold evaluations that count already, as a log that has grown or an export does",
        "If it does, void the import that is repeated. If it does not, say so",
    ),
    "reward_never_posted": (
        "Nothing has been posted, so every unit counts as the window's default",
        "Check that rewards are sent, under the units that were enrolled",
    ),
    "excess_variance": (
        "Repeats at one point vary more than the family, or the declared sd, allows",
        "Correct any mistyped reward, or create the experiment with a larger sd or none",
    ),
    "baseline_moved": (
        "The rewards at the same points have moved over time, which the proof does not allow",
        "Points are compared within periods instead, and the guarantee is asymptotic",
    ),
    "outcomes_refused": (refused.CONCERN.cause, refused.CONCERN.cure),
    "mostly_clipped": (clipped.CONCERN.cause, clipped.CONCERN.cure),
    "norm_exceeded": (
        "No function within norm_bound fits the rewards",
        "Create the experiment with a larger norm_bound or amplitude, or a shorter length_scale",
    ),
}
# The label of `accept`, where a caller can know that it is the right answer.
ACCEPTANCES = {
    "wild_reward": "That point's rewards are right",
    "rewards_alike": "The rewards are truly all alike",
    "only_conversions": "Every unit is included, and none had a 0",
    "reward_never_posted": "There has truly been nothing to send",
    "outcomes_refused": refused.CONCERN.acceptance,
    "mostly_clipped": clipped.CONCERN.acceptance,
}


def warnings(ledger: Ledger, fit: Fit) -> Iterator[Notice]:
    """The fit's warnings. Those that hold the stop back lead, as the summary quotes the first."""
    design = ledger.design
    holding = fit.holds(design.problem, design.accept)
    for code in sorted([*fit.questions, *fit.doubts], key=lambda code: code not in holding):
        (cause, cure), place = DOUBTS[code], f" (“{fit.wildest}”)" * (code == "wild_reward")
        fixes = [Fix(label=label, patch=patch) for label, patch in _answers(ledger, code)]
        yield Notice(code=code, message=f"{cause}{place}. {cure}.", fixes=fixes)


def _answers(ledger: Ledger, code: str) -> Iterator[Answer]:
    """The answers to a warning that this experiment can take, and its data have not refuted."""
    design, stop = ledger.design, ledger.progress.stop
    if code in design.accept or not design.goal.margin or (stop and stop.reason != "budget"):
        return
    if code in ("missing_outcomes", "unequal_response") and _takes_window(ledger):
        yield missing.WINDOW
    if code == "missing_outcomes":
        yield missing.SKIP
    if code in ("running_totals", "repeated_rewards"):
        yield from repeated_totals.CONCERN.answers
    if label := ACCEPTANCES.get(code):
        yield Answer(label, {"accept": [*design.accept, code]})


def _takes_window(ledger: Ledger) -> bool:
    """Whether there are assignments without an outcome, for which 0 would be a valid reward."""
    design, points = ledger.design, ledger.moments()
    low, high = design.reward.support
    if design.window or not low <= 0 <= high or any(each.count("answers") for each in points):
        return False
    return sum(each.count("units") for each in points) > ledger.observations


def sentence(ledger: Ledger, state: State, decision: Decision) -> str:
    design = ledger.design
    point, seen = f"“{decision.recommendation}”", counted(decision.observations, "observation")
    if ledger.failures:
        seen += f" and {counted(ledger.failures, 'failure')}"
    if decision.withdrawn:
        return f"Withdrawn: the data no longer support the decision to choose {point}."
    claim = f"no other point is better by more than {design.goal.margin:g}"
    basis = f"after {seen}{period_in_words(ledger.progress.finding.period)}"
    if decision.confident:
        return f"Choose {point}: {claim}, {basis}, {_assurance(design, decision)}."
    if decision.reason == "converged":
        doubted = ", though a warning casts doubt on it" * (decision.guarantee != "model")
        return (
            f"Converged on {point}, {basis}: under a model of smooth functions{doubted}, {claim}; "
            f"{_untried(design, state.tried_at_stop)}."
        )
    lead = f"{point} looks best"
    if decision.recommendation is None:
        lead = (
            "the model is being fitted" if decision.observations else "no outcome has counted yet"
        )
    if decision.stop:
        cause = "The budget ran out" if decision.reason == "budget" else "Stopped by hand"
        return f"{cause} after {seen} with no confident answer; {lead}."
    if decision.held:
        cause = decision.warnings[0].message.partition(". ")[0]
        held = "Paused, and held" if decision.state == "paused" else "Held"
        return f"{held} after {seen}: {cause[0].lower()}{cause[1:]}; the warning says what to do."
    opening = "Paused" if decision.state == "paused" else "Keep going"
    if ledger.progress.controls.serve is not None:
        opening = "Nobody is being enrolled"
    if decision.recommendation is None:
        return f"{opening}: {lead}."
    return f"{opening}: {lead} after {seen}{_gate(design, state.fit)}."


def _gate(design: Design, fit: Fit) -> str:
    if fit.ripe or not design.goal.margin:
        return ""
    if fit.observations < design.min_observations:
        return f", but a stop needs {counted(design.min_observations, 'observation')}"
    return ", but the units that count do not span min_seconds yet"


def _untried(design: Design, tried: int | None) -> str:
    size = design.problem.space.size
    if tried is None:
        return "a narrow peak can be missed"
    if size == float("inf"):
        return f"a narrow peak can lie between the {counted(tried, 'point')} that had an outcome"
    if tried == size:
        return f"all {size:,} points of the grid were tried"
    verb = "was" if size - tried == 1 else "were"
    untried = f"{size - tried:,} of the grid's {size:,} points {verb} never tried"
    return f"{untried}, and a narrow peak can be missed"


def _assurance(design: Design, decision: Decision) -> str:
    chance, bound = f"{design.delta * 100:.3g}% chance of error", "is within its norm bound"
    if decision.guarantee == "proven":
        return f"with at most a {chance} if the function {bound}"
    if decision.guarantee == "asymptotic":
        return f"with about a {chance} at most if the function {bound}"
    return "with no bound on the error, because of a warning"
