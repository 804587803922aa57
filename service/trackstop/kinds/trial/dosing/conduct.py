"""The rules that every dose design shares, in words."""

from collections.abc import Sequence

from trackstop.kinds.trial.dosing.protocol import Cut, Protocol
from trackstop.stats.wording import counted

_REVIEW = " If the first two patients at the lowest dose both have a toxicity, hold for a review."
_CUTS: dict[Cut, str] = {
    "certain": "End a part-filled cohort early if its dose is certain to be eliminated at the "
    "cohort's planned size, or if the dose has two toxicities and going down is certain at that "
    "size. Judge elimination at the planned size." + _REVIEW,
    "eliminated": "End a part-filled cohort early only if its dose is certain to be eliminated at "
    "the cohort's planned size." + _REVIEW,
    "eager": "End a part-filled cohort as soon as the known outcomes call for a lower dose, and "
    "judge it at the size that it has.",
}


def all_rules(protocol: Protocol, names: Sequence[str]) -> list[str]:
    rules = [*protocol.in_words(names), _CUTS[protocol.cut]]
    if protocol.min_evaluable:
        rules.append(
            f"Stay at a dose until {counted(protocol.min_evaluable, 'patient')} can be evaluated "
            "there, before going above it."
        )
    if protocol.sentinel:
        rules.append(
            f"After a dose's first patient, wait {protocol.sentinel:g} days before the second."
        )
    if protocol.window and not protocol.is_timed:
        rules.append(f"Follow each patient for {protocol.window:g} days, or until a toxicity.")
    if backfill := protocol.backfill:
        active = ", has shown a response or lies above one that has," * backfill.needs_response
        rules.append(
            f"Backfill the highest lower dose that has fewer than {backfill.cap} patients{active} "
            "and is safe. A dose is unsafe, with all above it, while its toxicity rate is above "
            "the de-escalation boundary both alone and pooled with the next dose. Backfill "
            "patients do not use the budget, and no decision but the selection waits for them."
        )
    return [*rules, "A missing outcome is never read as no toxicity."]
