"""A search's decision in one sentence, and its warnings."""

from collections.abc import Iterable, Sequence

from trackstop.design.model import Design
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.schemas.replies import Decision, Notice
from trackstop.experiments.warnings import about_stop
from trackstop.kinds.comparison.readings import clipped, refused, silent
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
        "Many assignments have no outcome, as when only purchases or successful runs are posted",
        "Post the missing rewards, or create the experiment with a window",
    ),
    "excess_variance": (
        "Repeats at one point vary more than the family, or the declared sd, allows",
        "Correct any mistyped reward, or create the experiment with a larger sd or none",
    ),
    "baseline_moved": (
        "The rewards at the same points have moved over time, which the model does not allow",
        "Start again in a steady period, or compare a few points as arms under betting",
    ),
    **{
        each.doubt.codes[0]: (each.cause, each.cure)
        for each in (refused.CONCERN, clipped.CONCERN, silent.CONCERN)
    },
    "norm_exceeded": (
        "No function within norm_bound fits the rewards",
        "Create the experiment with a larger norm_bound or amplitude, or a shorter length_scale",
    ),
}


def warnings(ledger: Ledger, codes: Iterable[str], fit: Fit) -> list[Notice]:
    places = {"wild_reward": f" (“{fit.wildest}”)"}
    found = [
        (code, f"{DOUBTS[code][0]}{places.get(code, '')}. {DOUBTS[code][1]}.") for code in codes
    ]
    return [
        *(Notice(code=code, message=text) for code, text in found),
        *about_stop(ledger.progress),
    ]


def sentence(design: Design, decision: Decision, holding: Sequence[str]) -> str:
    point, seen = f"“{decision.recommendation}”", counted(decision.observations, "observation")
    if decision.withdrawn:
        return f"Withdrawn: the data no longer support the decision to choose {point}."
    if decision.confident:
        claim = f"no other point is better by more than {design.goal.margin:g}"
        return f"Choose {point}: {claim}, after {seen}, {_assurance(design, decision)}."
    lead = f"{point} looks best"
    if decision.recommendation is None:
        lead = (
            "the model is being fitted" if decision.observations else "no outcome has counted yet"
        )
    if decision.stop:
        cause = "The budget ran out" if decision.reason == "budget" else "Stopped by hand"
        return f"{cause} after {seen} with no confident answer; {lead}."
    if decision.held:
        cause, cure = (text[0].lower() + text[1:] for text in DOUBTS[holding[0]])
        return f"Held after {seen}: {cause}; {cure}, or accept the warning."
    opening = "Paused" if decision.state == "paused" else "Keep going"
    return f"{opening}: {lead}{f' after {seen}' * bool(decision.recommendation)}."


def _assurance(design: Design, decision: Decision) -> str:
    chance = f"with at most a {design.delta * 100:.3g}% chance of error"
    if decision.guarantee == "proven":
        return f"{chance} if the function is within its norm bound"
    if decision.guarantee == "model":
        return f"{chance} under a model of smooth functions, which can miss a narrow peak"
    return "with no bound on the error, because of a warning"
