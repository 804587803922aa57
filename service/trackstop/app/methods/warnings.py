"""The warnings that every method can give. Each names its cause and its cure."""

from collections.abc import Iterator

from trackstop.app.ledger.ledger import Ledger


def about_stop(ledger: Ledger) -> Iterator[tuple[str, str]]:
    stop = ledger.progress.stop
    if stop and stop.withdrawn:
        yield (
            "no_longer_supported",
            "The corrected data would not have stopped the experiment, so the decision has lost "
            "its guarantee. Confirm it with a new experiment.",
        )
    elif stop and stop.contradicted:
        yield (
            "no_longer_supported",
            "The data as they now stand no longer support the decision. Confirm it with a new "
            "experiment.",
        )
