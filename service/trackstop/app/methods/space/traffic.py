"""What the way in which outcomes arrive says against a stop. It needs no fit."""

from trackstop.app.ledger.ledger import Ledger

# Fewer units than this are no pattern.
MANY = 30
# As shares of the observations.
UNANSWERED, SWITCHED = 0.25, 0.05
# Second events that could not count matter if they might move the mean by this share of ε.
LOST_EVENTS = 0.1


def doubts(ledger: Ledger) -> list[str]:
    design, progress, seen = ledger.design, ledger.progress, ledger.observations
    # Expired assignments count too, and any correction may have voided one.
    unanswered = 0 if design.window else progress.assignments - seen - progress.corrections
    switched = sum(progress.controls.switched.values()) - progress.corrections
    found = {
        "late_outcomes": unanswered >= max(MANY, UNANSWERED * seen),
        "units_switched": switched >= max(MANY, SWITCHED * seen),
        "repeated_events": progress.sending.repeated_amount
        > LOST_EVENTS * design.goal.margin * seen,
    }
    return [code for code, stands in found.items() if stands and seen]
