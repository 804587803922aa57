"""Group commit: many commands, across experiments, in one transaction."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

from trackstop.experiments.archive import commands as archive
from trackstop.experiments.commands.base import (
    Applied,
    Command,
    Job,
    Later,
    Reply,
    SharedJob,
    Stage,
)
from trackstop.experiments.commands.closing import time_out
from trackstop.experiments.commands.idempotency import StoredReplies
from trackstop.experiments.commands.manage import CatchUp, Tick
from trackstop.experiments.commands.precondition import check_revision
from trackstop.experiments.experiment.exclusions import mark_excluded
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.phases import routing
from trackstop.experiments.phases.family import with_earlier_phases
from trackstop.experiments.records.cache import Cache
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.subjects import Wanted
from trackstop.experiments.schemas.clock import SECOND, Clock
from trackstop.experiments.schemas.errors import RequestError, unknown_experiment
from trackstop.experiments.stream.intake import glance, read_mail
from trackstop.storage.database import Database, UnavailableError, reconnecting
from trackstop.storage.errors import FullError
from trackstop.storage.transaction import Locked, held_elsewhere

Result: TypeAlias = Reply | Exception
CACHED_BYTES = 128 * 2**20
# While callers are writing, a transaction takes only about this many units of any backlog.
BACKLOG_BESIDE_CALLERS = 150


class Writer:
    """Lock, load, apply in memory, write in bulk, commit, and only then answer.

    Experiments are cached between transactions, but used only if the locked row still has the
    cached revision. Losing the cache, or having many processes, changes nothing but speed.
    """

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        self.cache: Cache[int, Experiment] = Cache(CACHED_BYTES)
        self._last_caller_at = 0

    def write(self, work: Sequence[Command | Job]) -> list[Result]:
        groups: defaultdict[type | int, list[int]] = defaultdict(list)
        for position, each in enumerate(work):
            groups[_sharing(each) or position].append(position)
        results: dict[int, Result] = {}
        for positions in groups.values():
            results.update(zip(positions, self._group([work[n] for n in positions]), strict=True))
        for position, each in enumerate(work):
            if each.makes_room and isinstance(results[position], FullError):
                [results[position]] = self._group([each], from_reserve=True)
        return [results[position] for position in range(len(work))]

    def _group(self, group: list[Any], *, from_reserve: bool = False) -> list[Result]:
        """Commit some commands, or some jobs of one class, together."""
        run = self._transact if isinstance(group[0], Command) else self._run_jobs
        try:
            return reconnecting(lambda: run(group, from_reserve))
        except UnavailableError as error:
            return [error] * len(group)
        except Exception as error:
            if len(group) == 1:
                return [error]
            # Nothing was committed, so halving finds the one at fault and spares the rest.
            half = len(group) // 2
            return self._group(group[:half]) + self._group(group[half:])

    def _run_jobs(self, jobs: list[Any], from_reserve: bool) -> list[Result]:
        job = jobs[0] if len(jobs) == 1 else jobs[0].joined(jobs)
        with self._database.write(from_reserve=from_reserve) as transaction:
            reply = job.run(Store(transaction, self._clock()))
        if job.makes_room and not reply.created:
            self._database.return_room()
        return [reply] * len(jobs)

    def _transact(self, commands: list[Command], from_reserve: bool) -> list[Result]:
        with self._database.write(from_reserve=from_reserve) as transaction:
            locks = transaction.lock_each({command.experiment_id for command in commands})
            store = Store(transaction, self._clock())
            self._limit_backlog(store, commands)
            experiments = with_earlier_phases(
                self._take_each(store, locks),
                lambda ids: self._take_each(store, store.transaction.lock_each(ids)),
            )
            held = locks.keys() - experiments.keys()
            free = [command for command in commands if command.experiment_id not in held]
            # Mail is read later than the lock, and may bring the server's first exclusion.
            may_exclude = any(k and (k.has_exclusions or k.has_mail) for k in locks.values())
            results = iter(_apply(store, experiments, free, may_exclude))
        # Only what has been committed returns to the cache.
        store.subjects.clear()
        for experiment in experiments.values():
            experiment.earlier, experiment.received = (), Effect.NONE
            self.cache.put(experiment.key, experiment, experiment.size())
        return [
            held_elsewhere(each.experiment_id) if each.experiment_id in held else next(results)
            for each in commands
        ]

    def _limit_backlog(self, store: Store, commands: list[Command]) -> None:
        """Keep a backlog's steps small for a second after any caller has written, so that the next
        one waits little. A command that acts on the finding, such as a stop, gets a full step."""
        asked = [command for command in commands if not isinstance(command, Tick | CatchUp)]
        if asked:
            self._last_caller_at = store.now
        is_in_demand = abs(store.now - self._last_caller_at) < SECOND
        if is_in_demand and not any(command.needs_look for command in asked):
            store.allowance = BACKLOG_BESIDE_CALLERS

    def _take_each(self, store: Store, locks: dict[str, Locked | None]) -> dict[str, Experiment]:
        return {name: self._take(store, lock) for name, lock in locks.items() if lock}

    def _take(self, store: Store, lock: Locked) -> Experiment:
        experiment = self.cache.pop(lock.key)
        if experiment is None or experiment.revision != lock.revision:
            experiment = Experiment.load(store, lock.key, stale=experiment)
        else:
            experiment.attach(store)
        experiment.has_mail = lock.has_mail
        return experiment


def _sharing(work: Command | Job) -> type | None:
    """The class of work with which this shares a transaction, or None if it runs alone."""
    if isinstance(work, Command):
        # A revision changes once a transaction, so a command that expects one must run alone.
        return Command if work.expected is None else None
    return type(work) if isinstance(work, SharedJob) else None


def _apply(
    store: Store, experiments: dict[str, Experiment], commands: list[Command], may_exclude: bool
) -> list[Result]:
    """Commands in one transaction are concurrent, so outcomes may all come before the asks."""
    wanted, replies = Wanted(), StoredReplies(store, (command.idempotency for command in commands))
    for command in commands:
        # An archived experiment's units may not all have gone yet, and must not be found.
        experiment = experiments.get(command.experiment_id)
        if experiment and not experiment.progress.archived:
            for phase in (experiment, *experiment.earlier):
                command.want(phase.key, wanted)
    store.subjects.fetch(wanted)
    effects = {experiment: _catch_up(experiment) for experiment in experiments.values()}
    results: dict[int, Later | RequestError] = {}
    informative: set[int] = set()

    def run(stage: Stage) -> None:
        for position, command in enumerate(commands):
            if command.stage is stage:
                try:
                    if (experiment := experiments.get(command.experiment_id)) is None:
                        raise unknown_experiment(command.experiment_id)
                    results[position], effect = _apply_once(experiment, replies, command)
                    effects[experiment] = max(effects[experiment], effect)
                    if effect >= Effect.OUTCOMES:
                        informative.add(position)
                except RequestError as error:
                    results[position] = error
                    if error.noted and experiment is not None:
                        effects[experiment] = max(effects[experiment], Effect.OUTCOMES)

    run(Stage.RECORD)
    for position, command in enumerate(commands):
        found = experiments.get(command.experiment_id)
        if (
            found
            and command.needs_look
            and (found.progress.looks.stale or effects[found] >= Effect.OUTCOMES)
        ):
            effects[found] = max(effects[found], Effect.URGENT)
            informative.add(position)
    effects = {each: each.kind.look(max(effect, each.received)) for each, effect in effects.items()}
    run(Stage.STEER)
    run(Stage.ENROL)
    if may_exclude:
        mark_excluded(store, effects)
    for experiment, effect in effects.items():
        experiment.enrolment.admit()
        experiment.save(effect)
    # Work is handed out with a reply, so an earlier phase's waits for a command that names it.
    named = {command.experiment_id for command in commands}
    work = {each: each.kind.work() for name, each in experiments.items() if name in named}

    def answer(position: int, command: Command) -> Result:
        if isinstance(reply := results[position], RequestError):
            return reply
        experiment = experiments[command.experiment_id]
        if (due := work[experiment]) and position not in informative:
            due = due._replace(awaited=False)
        return reply()._replace(revision=experiment.revision, work=due)

    return [answer(position, command) for position, command in enumerate(commands)]


def _catch_up(experiment: Experiment) -> Effect:
    """Do what the stream and the clock have made due."""
    if experiment.progress.archived:
        return archive.catch_up(experiment)
    mail = read_mail(experiment) if experiment.has_mail else Effect.NONE
    return max(mail, time_out(experiment), glance(experiment))


def _apply_once(experiment: Experiment, replies: StoredReplies, command: Command) -> Applied:
    if replay := replies.replay(command.idempotency):
        return Applied(replay)
    check_revision(command.expected, experiment.revision)
    if experiment.progress.archived:
        reply, effect = archive.handle(experiment, command)
    elif experiment.progress.phase.is_only:
        reply, effect = experiment.kind.handle(command)
    else:
        reply, effect = routing.handle(experiment, command)
    return Applied(replies.keep(experiment.key, command.idempotency, reply), effect)
