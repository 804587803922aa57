"""The warnings that every method can give. Each names its cause and its cure."""

from collections.abc import Iterator

from trackstop.experiments.ledger.ledger import Ledger
from trackstop.stats.wording import counted, listed, quoted

FEWEST_TOO_LATE = 10
REPEATED_EVENTS = (
    "Second events of the same unit, such as repeat orders or refunds, have not been counted",
    'Create the experiment with a window whose "aggregate" is "sum"',
)
# Each one's cause, and its cure.
LOSSES = {
    "reward_never_posted": (
        "No enrolled unit has had a reward, so each has counted as the window's default",
        "Check that rewards are being sent, under the units that were enrolled",
    ),
    "outcomes_refused": (
        "Enough outcomes to change the answer were refused as out of range, contradictory or too "
        "late, and their units count without them",
        "Post or correct them as their errors say, or clone the experiment with a range, window "
        "or aggregate that fits",
    ),
    "mostly_clipped": (
        "Most amounts lie above the declared range and count as its top, as when they are in cents",
        "Clone the experiment with a range in the amounts' own unit",
    ),
}


def about_stop(ledger: Ledger) -> Iterator[tuple[str, str]]:
    stop = ledger.progress.stop
    if stop and (stop.withdrawn or stop.contradicted):
        can_reopen = stop.withdrawn or stop.reason == "manual"
        cure = "Reopen the experiment, or confirm it" if can_reopen else "Confirm it"
        yield (
            "no_longer_supported",
            f"The data as they now stand no longer support the decision. {cure} with a new "
            "experiment.",
        )


def about_input(ledger: Ledger) -> Iterator[tuple[str, str]]:
    progress, sending = ledger.progress, ledger.progress.sending
    if sending.placeholders:
        yield (
            "placeholder_units",
            f"Callers have asked for the unit {quoted(sending.placeholders)}, which looks like a "
            "missing id. Everyone who sends it is one unit, with one arm and one outcome. Send "
            "each visitor's own id, or leave the unit out.",
        )
    if sending.misdated:
        yield (
            "misdated_rewards",
            f"The occurred_at of {counted(sending.misdated, 'reward')} lies well before the "
            "assignment, or in the future. Check the time zone and the clock, and post only what "
            "happened after the assignment.",
        )
    if sum(sending.too_late.values()) >= FEWEST_TOO_LATE:
        names = ledger.design.names
        arms = listed([f"{count:,} for “{names[arm]}”" for arm, count in sending.too_late.items()])
        yield (
            "missed_window",
            f"Rewards or metrics have been refused for missing their window: {arms}. The answer is "
            "about what happens within it, so a slow gain or harm is missed. Clone the "
            "experiment with a longer window if those outcomes matter.",
        )
    if sending.repeats and "repeated_events" not in progress.doubts:
        yield "repeated_events", "{}. {}.".format(*REPEATED_EVENTS)
