"""The warnings that every kind of experiment can give. Each names its cause and its cure."""

from collections.abc import Iterator

from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.schemas.replies import Notice
from trackstop.stats.wording import quoted


def about_stop(progress: Progress) -> Iterator[Notice]:
    stop = progress.stop
    if stop and (stop.withdrawn or stop.contradicted):
        can_reopen = stop.withdrawn or stop.reason == "manual"
        cure = "Reopen the experiment, or confirm it" if can_reopen else "Confirm it"
        yield Notice(
            code="no_longer_supported",
            message=f"The data as they now stand no longer support the decision. {cure} with a "
            "new experiment.",
        )


def about_units(progress: Progress) -> Iterator[Notice]:
    if progress.placeholders:
        yield Notice(
            code="placeholder_units",
            message=f"Callers have asked for the unit {quoted(progress.placeholders)}, which looks "
            "like a missing id. Everyone who sends it is one unit, with one arm and one outcome. "
            "Send each visitor's own id, or leave the unit out.",
        )
