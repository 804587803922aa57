"""Finding and locking all the phases of one experiment."""

from collections.abc import Callable, Collection, Iterable

from trackstop.experiments.commands.precondition import Revisions, check_revision
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.progress import PROGRESS
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.errors import ConflictError, unknown_experiment
from trackstop.storage.phases import earlier_id, public_id
from trackstop.storage.rows import StateRow
from trackstop.storage.transaction import held_elsewhere

ById = dict[str, Experiment]


def phase_is_over(stored_id: str) -> ConflictError:
    detail = (
        f"{stored_id!r} is a phase that has ended. It can be read, and takes late outcomes and "
        f"corrections. Send anything else to {public_id(stored_id)!r}."
    )
    return ConflictError("phase_over", detail)


def earlier_ids(experiment: Experiment) -> list[str]:
    numbers = range(1, experiment.progress.phase.number)
    return [earlier_id(experiment.row.id, number) for number in numbers]


def with_earlier_phases(locked: ById, take: Callable[[Collection[str]], ById]) -> ById:
    """The writer's experiments, each with its `earlier` phases, which `take` locks and loads.

    An experiment is left out, to be tried again, if another process holds one of its phases. So is
    one that ended its phase between the reading of its id and the taking of its lock.
    """
    found = {name: each for name, each in locked.items() if each.row.id == name}
    wanted = {name: earlier_ids(each) for name, each in found.items() if _goes_on(each)}
    if missing := {name for ids in wanted.values() for name in ids} - found.keys():
        found |= take(missing)
    for name, ids in wanted.items():
        if found.keys() >= {*ids}:
            found[name].earlier = [found[each] for each in ids]
        else:
            del found[name]
    return found


def lock_every_phase(store: Store, experiment_id: str, expected: Revisions) -> list[int]:
    """Lock an experiment for a job, and give the keys of all its phases, oldest first."""
    if (head := store.transaction.lock(experiment_id)) is None:
        raise unknown_experiment(experiment_id)
    check_revision(expected, head.revision)
    (state,) = store.queries.rows(StateRow, head.key)
    phase = PROGRESS.validate_json(state.progress).phase
    if phase.is_over:
        raise phase_is_over(experiment_id)
    ids = [earlier_id(experiment_id, number) for number in range(1, phase.number)]
    if None in store.transaction.lock_each(ids).values():
        raise held_elsewhere(experiment_id)
    return [*phase.earlier, head.key]


def load_earlier(experiment: Experiment, last: int = 0) -> list[Experiment]:
    """For a read: the phases before this one, or only the `last` of them, oldest first."""
    keys = experiment.progress.phase.earlier[-last:]
    return [Experiment.load(experiment.store, key) for key in keys]


def of_round(current: Experiment, number: int) -> Experiment:
    """The phase that opened this round, or else the current one."""
    return next((p for p in current.earlier if number <= p.ledger.rounds[-1].number), current)


def same_draw(phase: Experiment, phases: Iterable[Experiment]) -> list[int]:
    """The keys of the other phases whose units this one must not enrol."""
    drawn_in = phase.progress.phase.drawn_in
    return [p.key for p in phases if p is not phase and p.progress.phase.drawn_in == drawn_in]


def _goes_on(experiment: Experiment) -> bool:
    phase = experiment.progress.phase
    return bool(phase.earlier) and not phase.is_over
