"""The doses that a trial's decision names, in the escalation or an expansion. They are levels."""

import numpy as np

from trackstop.kinds.trial.running.events import detail_of
from trackstop.kinds.trial.running.roster import MOST_RECORDED, Roster


def ceiling(roster: Roster) -> int:
    """The lowest dose that is ruled out with all above it."""
    if expansion := roster.expansion:
        return expansion.ceiling
    standing, has_ended = roster.standing, roster.ledger.progress.stop is not None
    return standing.selection_ceiling(roster.protocol) if has_ended else standing.ceiling


def ruled_out(roster: Roster) -> list[bool]:
    protocol = roster.protocol
    out = ~protocol.open_doses(np.array([ceiling(roster)])) | protocol.futile(roster.standing.data)
    return list(map(bool, out[0]))


def tried(roster: Roster) -> list[bool]:
    """Whether each dose has an outcome."""
    given = {roster.level(each) for each in roster.enrolled() if each.reward is not None}
    return [level in given for level in range(roster.protocol.doses)]


def places(roster: Roster) -> int:
    return min((roster.expansion or roster.standing).places, MOST_RECORDED - len(roster.subjects))


def next_dose(roster: Roster) -> int | None:
    """A dose that will be drawn at random is not told in advance."""
    if roster.ledger.progress.stop is not None or not places(roster):
        return None
    if expansion := roster.expansion:
        return expansion.open[0] if len(expansion.open) == 1 else None
    return roster.standing.dose


def selection(roster: Roster) -> int | None:
    """What the design selects on the data as they stand."""
    expansion = roster.expansion
    return expansion.selection if expansion else roster.standing.selection(roster.protocol)


def would_go_on(roster: Roster) -> bool:
    if expansion := roster.expansion:
        return expansion.ending is None
    return roster.standing.ending is None and roster.standing.closing is None


def committee_dose(roster: Roster) -> int | None:
    row = roster.committee
    return None if row is None else roster.doses.level_of(detail_of(row)["selected"])


def concluded(roster: Roster) -> int | None:
    """The dose that the last look selected, whether or not it still stands."""
    arm = roster.ledger.progress.finding.recommendation
    return None if arm is None else roster.doses.levels[arm]


def recommendation(roster: Roster) -> int | None:
    """Until the end, it goes no higher than the doses that have outcomes."""
    stop, dose = roster.ledger.progress.stop, concluded(roster)
    if (chosen := committee_dose(roster)) is not None:
        return None if ruled_out(roster)[chosen] else chosen
    if dose is None:
        return None
    if stop is None:
        known = roster.standing.data.patients[0]
        lower = (each for each in range(dose, -1, -1) if known[each] or roster.stages)
        return next(lower, None)
    has_none = stop.reason == "manual" or (stop.withdrawn and ruled_out(roster)[dose])
    return None if has_none else dose
