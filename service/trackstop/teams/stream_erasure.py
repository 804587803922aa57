"""Erasing a person from the event stream: their messages, their links and their exclusions."""

from dataclasses import dataclass

from trackstop.experiments.commands.base import Applied, Command, Job, Reply
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.records.store import Store
from trackstop.experiments.stream.gathering import gather
from trackstop.experiments.stream.intake import units_near
from trackstop.experiments.stream.people import MOST_LINKS
from trackstop.storage.traffic import inbox, messages, people


def ids_of(store: Store, unit: str) -> list[str]:
    """The id itself, and then every id that leads to it, directly or through others.

    A cookie that an SDK hashes can lead to Segment's anonymous id, and only that to the login.
    """
    found, newest, prefix = {unit}, {unit}, store.queries.prefix
    while newest:
        links = people.links_of(store.queries, newest, MOST_LINKS)
        leading = (row for row in links if row.scope.startswith(prefix) and not row.to_login)
        newest = {row.other for row in leading} - found
        found |= newest
    return [unit, *sorted(found - {unit})]


def listening(store: Store) -> list[str]:
    listeners = inbox.listening(store.queries, store.queries.prefix, store.now)
    return sorted({each.id for each in listeners})


@dataclass
class KeepOpenOutcomes(Command):
    """Posts what these ids have done so far, so that their open windows keep it without them."""

    ids: list[str]

    def apply(self, experiment: Experiment) -> Applied:
        subjects, ledger = units_near(experiment, self.ids)[1], experiment.ledger
        unclosed = [each for each in subjects if not ledger.closed_series(each)]
        counted = [each for each in subjects if ledger.closed_series(each)]
        effect = max(gather(experiment, unclosed, final=True), gather(experiment, counted))
        return Applied(lambda: Reply(""), effect)


@dataclass
class EraseFromStream(Job):
    ids: list[str]
    """The id that was asked for, and then its devices."""
    prefix: str

    def run(self, store: Store) -> Reply:
        transaction = store.transaction
        for unit in self.ids:
            own = [
                m for m in messages.of_unit(transaction, unit) if m.scope.startswith(self.prefix)
            ]
            messages.remove(transaction, [each.number for each in own])
            # What someone else did on the erased person's device stays, under their own login.
            others = [m for m in own if unit != self.ids[0] and m.login not in (None, *self.ids)]
            if kept := [each._replace(unit=each.login or "", login=None) for each in others]:
                messages.add(transaction, kept)
            people.unlink(transaction, unit, self.prefix)
            people.readmit(transaction, unit, self.prefix)
        return Reply("")
