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
    """The id itself and, if it is a login, the anonymous ids that lead to it."""
    links = people.links_of(store.queries, [unit], MOST_LINKS)
    own = (row for row in links if row.scope.startswith(store.queries.prefix) and not row.to_login)
    return [unit, *sorted({row.other for row in own})]


def listening(store: Store) -> list[str]:
    listeners = inbox.listening(store.queries, store.queries.prefix, store.now)
    return sorted({each.id for each in listeners})


@dataclass
class Settle(Command):
    """Posts what these ids have done so far, so that their open windows keep it without them."""

    ids: list[str]

    def apply(self, experiment: Experiment) -> Applied:
        subjects, ledger = units_near(experiment, self.ids)[1], experiment.ledger
        unclosed = [each for each in subjects if not ledger.closed_series(each)]
        effect = max(gather(experiment, unclosed, final=True), gather(experiment, subjects))
        return Applied(lambda: Reply(""), effect)


@dataclass
class EraseFromStream(Job):
    ids: list[str]
    prefix: str

    def run(self, store: Store) -> Reply:
        transaction = store.transaction
        for unit in self.ids:
            own = messages.of_unit(transaction, unit)
            messages.remove(transaction, [m.number for m in own if m.scope.startswith(self.prefix)])
            people.unlink(transaction, unit, self.prefix)
            people.readmit(transaction, unit, self.prefix)
        return Reply("")
