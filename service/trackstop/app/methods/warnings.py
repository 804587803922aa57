"""The warnings that every method can give. Each names its cause and its cure."""

from collections.abc import Iterator

from trackstop.app.ledger.ledger import Ledger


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
