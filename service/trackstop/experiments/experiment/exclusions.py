"""Finding the excluded units among those who ask. They get an arm, and never count."""

from collections import defaultdict
from collections.abc import Iterable

from trackstop.experiments.experiment.enrolment import Ask
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.store import Store
from trackstop.storage.traffic import people


def mark_excluded(store: Store, experiments: Iterable[Experiment]) -> None:
    """One query serves all the newcomers of a transaction, before they are admitted.

    It comes after the inboxes have been read, so an exclusion that it misses is still in them.
    """
    asks: defaultdict[str, list[tuple[str, Ask]]] = defaultdict(list)
    for experiment in experiments:
        for unit, ask in experiment.enrolment.units.items():
            if experiment.design.goal.serves_outsiders:
                asks[unit].append((experiment.row.id, ask))
    for unit, scope in people.excluded(store.queries, asks):
        for experiment_id, ask in asks[unit]:
            ask.is_excluded |= experiment_id.startswith(scope)
