"""Where a subject stands just now, with all that decides what it adds to the table."""

from trackstop.design.model import Design
from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.records.counting import Facts, Stage
from trackstop.experiments.records.promptness import promptness
from trackstop.experiments.records.subject import Subject

_VOID = Facts(Stage.VOID)


def facts_of(subject: Subject, design: Design, progress: Progress, metrics: list[str]) -> Facts:
    """`metrics` has the names of the design's metrics, in order."""
    row = subject.assignment
    if subject.void:
        return _VOID if row else Facts(Stage.UNASSIGNED)
    if subject.failure is not None:
        return Facts(Stage.FAILED)
    if row is None:
        stage = Stage.UNASSIGNED
    elif design.window and (row.at, row.sequence) <= progress.closed:
        stage = Stage.CLOSED
    elif design.window and row.sequence > progress.window_since:
        stage = Stage.OPEN
    else:
        stage = Stage.EXPIRED if (row.at, row.sequence) <= progress.expired else Stage.AWAITED
    values = subject.reward, *map(subject.metrics.get, metrics)
    if stage is Stage.OPEN:
        return Facts(stage, values, excluded=bool(subject.aside and subject.aside.excluded))
    facts = Facts(stage, values, row.covariate if row else None)
    if stage is Stage.CLOSED and (lingering := design.lingering):
        place = subject.origin.at, subject.number
        facts = facts._replace(still_open=progress.still_open(lingering, place))
    if stage is Stage.CLOSED and subject.reward is not None:
        steps = promptness(design, subject.origin.at, subject.posts)
        facts = facts._replace(promptness=steps)
    return facts if subject.aside is None else subject.aside.added_to(facts)
