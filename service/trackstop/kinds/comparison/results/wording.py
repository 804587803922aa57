"""The results in words: what they show, and why an interval is missing or wide."""

import numpy as np

from trackstop.design.model import Design
from trackstop.experiments.schemas.replies import Fix, Notice
from trackstop.kinds.comparison.concern import Concern
from trackstop.kinds.comparison.readings.missing import WINDOW
from trackstop.kinds.comparison.results.analysis import Analysis
from trackstop.stats.data.doubts import Doubt
from trackstop.stats.wording import counted, quoted

TO_DATE = (
    "Some totals are to date, so outcomes are still to come, and an arm whose outcomes come sooner "
    "looks better than it is."
)
_WIDENED = {
    Doubt.MISSING_OUTCOMES: "Some units have no value, or were served another arm",
    Doubt.OUTCOMES_REFUSED: "Some outcomes were refused",
    Doubt.LATER_LOGINS: "Some events reach their units only through a login after the exposure",
    Doubt.UNEVEN_EXCLUSIONS: "The excluded units fall unevenly on the arms",
}


def summary_of(
    design: Design, by: str | None, values: list[str | None], found: Analysis, *, withheld: bool
) -> str:
    if found.open_units:
        return (
            f"Provisional: this includes {counted(found.open_units, 'open window')}. An arm whose "
            "outcomes come sooner looks better than it is, so these figures have no intervals and "
            "are no evidence."
        )
    if not found.observations.any():
        return nothing_yet(pending=bool(found.pending.any()) and design.window is not None)
    if withheld:
        return "There are no intervals while the warnings stand, and the estimates may be wrong."
    if by is None:
        return "These are the units whose outcomes count."
    if values == [None]:
        return f"No unit has come with a value of {by}. Send it among each unit's attributes."
    if found.differing:
        arms = quoted([design.names[arm] for arm in found.differing])
        has_lifts = np.isfinite(found.lift.estimate[:, found.differing]).all()
        how = "both as a difference and as a lift" if has_lifts else "as a difference"
        return f"The effect of {arms} differs by {by}, {how}."
    return (
        f"No effect has been shown to differ by {by}. An arm can pass in one segment and not in "
        "another by chance, so go by the overall result."
    )


def nothing_yet(*, pending: bool) -> str:
    if pending:
        return "No window has closed yet. Ask with provisional=true for the figures so far."
    return "There are no outcomes yet."


def widened_by(concern: Concern) -> Notice:
    cause = _WIDENED.get(concern.doubt, concern.cause)
    # Whether a window can be given is for the decision's own warning to say.
    fixes = [
        Fix(label=each.label, patch=each.patch) for each in concern.answers if each is not WINDOW
    ]
    message = f"{cause}, and the intervals allow for that. {concern.cure}."
    return Notice(code=concern.doubt.codes[0], message=message, fixes=fixes)


def uneven(by: str, values: list[str | None]) -> Notice:
    named = quoted([value or "no value" for value in values])
    return Notice(
        code="segments_uneven",
        message=f"The arms have unequal shares of {named}, so {by} depends on the arm, and its "
        "segments compare unlike units. Use an attribute that is known before the arm is shown, "
        "and send it in every arm.",
    )
