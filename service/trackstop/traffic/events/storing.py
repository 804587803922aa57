"""The stream's writes. None of them locks an experiment."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from trackstop.experiments.commands.base import Job, Reply, SharedJob
from trackstop.experiments.commands.lifecycle import PURGED_WHEN_CRAMPED
from trackstop.experiments.experiment.timeouts import CLOCK_SKEW
from trackstop.experiments.records.designs import stored_design
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import DAY
from trackstop.experiments.schemas.errors import NotFoundError
from trackstop.experiments.stream.exposures import Exposure
from trackstop.experiments.stream.intake import Mail, send
from trackstop.storage.traffic import inbox, messages, people
from trackstop.storage.traffic.tables import ExclusionRow, LinkRow, MessageRow
from trackstop.teams.principal import Principal
from trackstop.traffic.events.parsing import Message

FORGOTTEN_AT_ONCE = 1000


class StoreMessages(SharedJob):
    """Doing it again changes nothing, so a caller that is in doubt may always retry."""

    def __init__(self, batch: Sequence[Message]) -> None:
        self._batch, self.size = batch, len(batch)

    @classmethod
    def joined(cls, jobs: Sequence[Self]) -> Job:
        return cls([message for job in jobs for message in job._batch])

    def run(self, store: Store) -> Reply:
        rows = [message.row for message in self._batch]
        messages.add(store.transaction, rows)
        people.add_links(store.transaction, _links(rows))
        _send_exposures(store, self._batch)
        for scope in {row.scope for row in rows}:
            _send_late_ids(store, scope, [row for row in rows if row.scope == scope])
        return Reply("")


def _send_exposures(store: Store, batch: Sequence[Message]) -> None:
    by_experiment: defaultdict[str, list[Exposure]] = defaultdict(list)
    for message in batch:
        if message.exposure:
            name, exposure = message.exposure
            if name.startswith(message.row.scope):
                by_experiment[name].append(exposure)
    for name, key in inbox.keys_of(store.queries, by_experiment).items():
        send(store, key, Mail.EXPOSURES, by_experiment[name])


def _send_late_ids(store: Store, scope: str, rows: list[MessageRow]) -> None:
    """A window closes a whole grace after any event in it. So only a message that has been
    delayed for nearly as long can have missed one."""
    limit = store.now + CLOCK_SKEW
    longest = limit - min(row.at for row in rows)
    late: defaultdict[int, set[str]] = defaultdict(set)
    for listener in inbox.listening(store.queries, scope, store.now, shorter_grace_than=longest):
        late[listener.key].update(
            row.unit
            for row in rows
            if row.at + listener.grace < limit and (row.name == listener.event or row.login)
        )
    for key, ids in late.items():
        send(store, key, Mail.LATE, sorted(ids))


def _links(rows: list[MessageRow]) -> list[LinkRow]:
    found: dict[tuple[str, str, str], LinkRow] = {}
    linking = (row for row in rows if row.login and row.fault is None)
    for row in sorted(linking, key=lambda row: row.at):
        unit, login, scope = row.unit, row.login or "", row.scope
        if (unit, login, scope) not in found:
            found[unit, login, scope] = LinkRow(unit, login, scope, True, row.at, row.received_at)
            found[login, unit, scope] = LinkRow(login, unit, scope, False, row.at, row.received_at)
    return list(found.values())


@dataclass
class Exclude(Job):
    units: Collection[str]
    reason: str
    caller: Principal

    def run(self, store: Store) -> Reply:
        scope, author = self.caller.prefix, self.caller.name
        rows = [ExclusionRow(unit, scope, store.now, author, self.reason) for unit in self.units]
        people.exclude(store.transaction, rows)
        _tell_experiments(store, scope, self.units)
        return Reply("")


@dataclass
class Readmit(Job):
    unit: str
    caller: Principal

    def run(self, store: Store) -> Reply:
        if not people.readmit(store.transaction, self.unit, self.caller.prefix):
            raise NotFoundError("unknown_exclusion", "That unit is not excluded.")
        _tell_experiments(store, self.caller.prefix, [self.unit])
        return Reply("")


def _tell_experiments(store: Store, scope: str, units: Collection[str]) -> None:
    """Dose trials and game trees are left alone, since their units are not visitors."""
    ordered = sorted(units)
    for key, design in inbox.designs_within(store.queries, scope):
        if stored_design(design).goal.serves_outsiders:
            send(store, key, Mail.EXCLUSIONS, ordered)


@dataclass
class ForgetMessages(Job):
    """Deletes some messages past their retention. `created` says that there may be more."""

    days: float
    makes_room = True

    def run(self, store: Store) -> Reply:
        needed = inbox.needed_since(store.queries, store.now) - CLOCK_SKEW
        before = min(store.now - round(self.days * DAY), needed)
        most = PURGED_WHEN_CRAMPED if store.transaction.is_cramped else FORGOTTEN_AT_ONCE
        return Reply("", created=messages.forget(store.transaction, before, most) == most)
