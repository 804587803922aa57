"""A trial's decision in one sentence, and its warnings."""

from collections.abc import Sequence

from trackstop.app.ledger.ledger import Ledger
from trackstop.app.methods.warnings import about_stop
from trackstop.app.schemas.replies import Decision, Notice
from trackstop.core.dosing.cohorts import Deviation
from trackstop.core.wording import counted, listed


def sentence(decision: Decision) -> str:
    seen = counted(decision.observations, "patient")
    if decision.reason == "no_safe_dose":
        return f"Stopped after {seen}: even the lowest dose is too toxic, so none is recommended."
    if decision.stop and decision.recommendation is None:
        return f"The trial ended after {seen}, and no dose can be recommended."
    if decision.stop:
        return (
            f"The trial ended after {seen} and selects “{decision.recommendation}”, an estimate "
            "with no bound on its error."
        )
    if decision.state == "paused":
        return f"Paused: nobody is enrolled for now, with {seen} evaluated."
    if decision.next_dose is None:
        return f"Wait for {counted(decision.pending, 'outcome')} before treating anyone else."
    return f"Treat the next patient with “{decision.next_dose}”; {seen} evaluated so far."


def warnings(ledger: Ledger, deviations: Sequence[Deviation], enrolled: int) -> list[Notice]:
    names, stop, found = ledger.design.names, ledger.progress.stop, []
    breaches = [
        f"cohort {each.cohort} was given “{names[each.given]}” "
        + (
            "when no dose was safe"
            if each.allowed is None
            else f"where the rules called for “{names[each.allowed]}”"
        )
        for each in deviations
    ]
    if enrolled > (ledger.design.max_observations or 0):
        breaches.append(f"{enrolled} patients were treated, more than max_observations")
    if breaches:
        found.append(("protocol_deviation", f"Recorded as it happened: {listed(breaches, '; ')}."))
    if stop and stop.withdrawn:
        message = (
            "Later or corrected outcomes eliminate the dose that was recommended. Do not use it."
        )
        found.append(("recommended_dose_eliminated", message))
    else:
        found.extend(about_stop(ledger))
    return [Notice(code=code, message=message) for code, message in found]
