"""What the way in which outcomes arrive says against a stop. It needs no fit."""

from trackstop.experiments import losses
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.records.series import REWARD
from trackstop.kinds.space.running.answers import AnswerBook

# Fewer units than this are no pattern.
MANY = 30
# As shares of the answered assignments. Other outcomes do not make up for what these lack.
UNANSWERED, UNANSWERED_IF_PROVEN, SWITCHED = 0.25, 0.05, 0.05
# Second events that could not count matter if they might move the mean by this share of ε.
LOST_EVENTS = 0.1


def doubts(ledger: Ledger, answers: AnswerBook) -> list[str]:
    design, progress, answered = ledger.design, ledger.progress, int(answers.answered().sum())
    unanswered = 0 if design.window else answers.asked - answered
    share = UNANSWERED_IF_PROVEN if design.model else UNANSWERED
    switched = sum(progress.controls.switched.values()) - progress.corrections
    found = {
        "late_outcomes": unanswered >= max(MANY, share * answered),
        "units_switched": switched >= max(MANY, SWITCHED * answered),
        "repeated_events": progress.sending.repeated_amount
        > LOST_EVENTS * design.goal.margin * answered,
    }
    codes = [code for code, stands in found.items() if stands]
    return (
        codes + losses.doubts(ledger, REWARD, ledger.totals()).codes if ledger.observations else []
    )
