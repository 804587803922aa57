"""Checks what ties a phase to the ones before it. Each is otherwise verified as any experiment."""

from collections.abc import Iterator
from itertools import islice

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.phases.family import earlier_ids
from trackstop.experiments.records.designs import stored_design
from trackstop.storage.phases import public_id
from trackstop.storage.rows import AssignmentRow, RoundRow
from trackstop.storage.scan import scan

UNITS_PER_LOOKUP = 2000


def phase_differences(experiment: Experiment) -> Iterator[str]:
    phase, queries = experiment.progress.phase, experiment.store.queries
    own_id = public_id(experiment.row.id)
    if phase.is_over != (experiment.row.id != own_id):
        yield "its id does not say whether it is a phase that has ended"
    elif phase.is_over and not queries.heads([own_id]):
        yield "its later phases are missing"
    if not phase.earlier:
        return
    ids = earlier_ids(experiment)
    keys = {name: head.key for name, head in queries.heads(ids).items()}
    if tuple(map(keys.get, ids)) != phase.earlier:
        yield "one of its earlier phases is missing"
        return
    (last,) = queries.latest(RoundRow, phase.earlier[-1])
    if experiment.ledger.rounds[0].number != last.number + 1:
        yield f"its rounds do not follow round {last.number}, the last of the phase before"
    names = stored_design(queries.experiment(phase.earlier[-1]).design).names
    if experiment.design.names[: len(names)] != names:
        yield "its arms are not in the places that they had in the phase before"
    if twice := _enrolled_twice(experiment):
        yield f"{twice:,} of its units are enrolled in an earlier phase too"


def _enrolled_twice(experiment: Experiment) -> int:
    kept, queries, count = experiment.progress.phase.kept, experiment.store.queries, 0
    rows = scan(queries, AssignmentRow, experiment.key)
    units = (row.unit for row in rows if row.unit is not None)
    while kept and (some := list(islice(units, UNITS_PER_LOOKUP))):
        count += len(queries.assignments("unit", [(key, unit) for key in kept for unit in some]))
    return count
