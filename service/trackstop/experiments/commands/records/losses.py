"""Keeping the outcomes by arm that were refused, until they are sent again.

Refusals often depend on the value, as when the largest orders lie beyond the range. An arm that
loses its best outcomes looks worse than it is, so a claim must also pass as if they had counted.
"""

import collections
from collections.abc import Iterable, Sequence

from trackstop.experiments.commands.records.refusals import by_series
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.counting import Counter
from trackstop.experiments.records.lost import LOST, UNREAD, Lost, number_for
from trackstop.experiments.records.moments import Moments
from trackstop.experiments.schemas.outcomes import Malformed, NewObservation
from trackstop.stats.data.table import Source
from trackstop.storage.rows import AsideRow


def keep_lost(experiment: Experiment, items: Sequence[NewObservation | Malformed]) -> bool:
    """Of these refused posts, keep the ones that name an arm. Say whether there were any."""
    design, progress = experiment.design, experiment.progress
    items = [item for item in items if item.arm in design.positions]
    # Under a window no outcome by arm could count, and a space's points are not arms until used.
    if not items or design.window or design.space:
        return False
    ledger = experiment.ledger
    if progress.assignments and ledger.observations and not ledger.cells.latest(Source.BY_ARM):
        # This caller's outcomes name their assignments, and one that lacks its own is missing.
        return False
    period, fresh, nameless = _period(experiment), {}, collections.Counter[int]()
    for item in items:
        arm, values = design.positions[item.arm or ""], _values(experiment, item)
        number = number_for(item.id or (arm, period, values))
        fresh[number] = Lost(arm, period, values, progress.resendings)
        if not item.id:
            nameless[number] += 1
    earlier = _standing(experiment, fresh)
    # With no id, a retry cannot be told from another visitor with the same value.
    for number, times in nameless.items():
        fresh[number].times = times + (earlier[number].times if number in earlier else 0)
    _replace(experiment, earlier.values(), fresh)
    progress.has_lost = True
    return True


def forget_lost(experiment: Experiment, ids: Iterable[str | None]) -> None:
    """Clear the refusals of these ids, which have now been given values that count."""
    if not experiment.progress.has_lost:
        return
    earlier = _standing(experiment, {number_for(each) for each in ids if each is not None})
    spent = {n: Lost(lost.arm, lost.period, (), lost.resendings, 0) for n, lost in earlier.items()}
    _replace(experiment, earlier.values(), spent)


def forget_all_lost(experiment: Experiment, author: str, note: str | None) -> Effect:
    """Clear every refusal so far, since the caller says that each was resent or was no outcome."""
    progress, cells = experiment.progress, experiment.ledger.settled_cells()
    if not progress.has_lost:
        return Effect.NONE
    for place, cell in [*cells.cells.items()]:
        if cells.periods[place[0]].source == Source.BY_ARM:
            # Nothing else puts these sums into a period of outcomes by arm.
            kept = Moments(
                {name: sums for name, sums in cell.moments.items() if ".refused." in name}
            )
            for name in ("units", UNREAD):
                kept.add_to(name, cell.moments.count(UNREAD))
            if kept:
                cells.add(place, kept, -1)
    progress.has_lost = False
    progress.resendings += 1
    progress.looks.basis += 1
    if progress.stop is not None and progress.stop.reason == "budget":
        progress.stop.rejudged = True
    experiment.record("answer", author, note, value={"resent": True}, previous={"resent": False})
    return Effect.URGENT


def _values(experiment: Experiment, item: NewObservation | Malformed) -> tuple[float | None, ...]:
    if isinstance(item, Malformed):
        return ()
    given = by_series(experiment.design, item)
    return tuple(map(given.get, range(1 + len(experiment.design.metrics))))


def _period(experiment: Experiment) -> int:
    """The period in which to keep a refused outcome, which is the latest one of outcomes by arm.

    A period must start at a record, so a note is recorded if there is no such period yet.
    """
    ledger = experiment.ledger
    if ledger.cells.latest(Source.BY_ARM) is None:
        ledger.begin(Source.BY_ARM)
        experiment.record("note", None, "The first outcome that named only its arm was refused.")
    return ledger.cells.period_of(experiment.progress.sequence, Source.BY_ARM)


def _standing(experiment: Experiment, numbers: Iterable[int]) -> dict[int, Lost]:
    transaction = experiment.store.transaction
    if not (keys := [(experiment.key, number) for number in numbers]):
        return {}
    # An earlier command of this transaction may have given the same rows.
    transaction.flush()
    rows = transaction.keyed(AsideRow, "subject", keys)
    found = ((row.subject, LOST.validate_json(row.content)) for row in rows)
    return {n: lost for n, lost in found if lost.resendings == experiment.progress.resendings}


def _replace(experiment: Experiment, old: Iterable[Lost], new: dict[int, Lost]) -> None:
    cells, counter = experiment.ledger.settled_cells(), Counter(experiment.design)
    for sign, losses in ((-1, old), (1, new.values())):
        for lost in losses:
            cells.add((lost.period, lost.arm), lost.moments(counter), sign)
    for number, lost in new.items():
        row = AsideRow(experiment.key, number, LOST.dump_json(lost).decode())
        experiment.store.transaction.add(row)
