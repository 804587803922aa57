"""Creating and deleting experiments. Each takes a transaction of its own."""

import secrets
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from trackstop.design.model import Design
from trackstop.experiments.commands.base import Idempotency, Job, Reply
from trackstop.experiments.commands.idempotency import StoredReplies
from trackstop.experiments.commands.precondition import Revisions
from trackstop.experiments.experiment import layers, status
from trackstop.experiments.experiment.advice import advised
from trackstop.experiments.experiment.experiment import Experiment, search_text
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.phases.family import lock_every_phase
from trackstop.experiments.records.designs import stored_design
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import DAY
from trackstop.experiments.schemas.errors import ConflictError
from trackstop.experiments.schemas.requests import NewExperiment
from trackstop.storage.rows import ExperimentRow
from trackstop.storage.teams import webhooks

_DESIGN_FIELDS = set(Design.model_fields)
FORGOTTEN_AT_ONCE = PURGED_AT_ONCE = 500
# Each row can change a page of each index, and a full disk has little room for the log.
PURGED_WHEN_CRAMPED = 25
DELIVERIES_KEPT_FOR = 30 * DAY


@dataclass
class Create(Job):
    new: NewExperiment
    idempotency: Idempotency | None = None
    clone_of: str | None = None
    author: str | None = None
    prefix: str = ""
    """What an id that the server makes up starts with."""

    def run(self, store: Store) -> Reply:
        new = self.new
        if self.idempotency is not None:
            store.transaction.lock_name(f"reply {self.idempotency.key}")
        replies = StoredReplies(store, [self.idempotency])
        if replay := replies.replay(self.idempotency):
            return replay()
        identifier = new.id or f"{self.prefix}exp-{secrets.token_hex(6)}"
        store.transaction.lock_name(f"experiment {identifier}")
        head = store.transaction.lock(identifier)
        if head is None:
            search = search_text(identifier, new.name, new.description)
            design = new.model_dump_json(include=_DESIGN_FIELDS)
            row = ExperimentRow(0, identifier, new.name, new.description, search, store.now, design)
            experiment = Experiment.create(store, row)
            layers.claim(store, experiment.key, new.layer, self.prefix)
            if self.clone_of is not None:
                experiment.record("clone", self.author, value=self.clone_of)
            experiment.save(Effect.STATE)
        else:
            experiment = Experiment.load(store, head.key)
            # A program that creates its experiment at every start may not know of later phases.
            keys = *experiment.progress.phase.earlier, head.key
            stored = [stored_design(store.queries.experiment(key).design) for key in keys]
            designs = *stored, status.of_experiment(experiment).design
            for name in sorted(new.model_fields_set & _DESIGN_FIELDS):
                if not any(_agrees(getattr(new, name), getattr(each, name)) for each in designs):
                    detail = (
                        f"{identifier!r} exists, and differs in its {name}. A design is fixed: "
                        "use another id, or give a comparison a new phase."
                    )
                    raise ConflictError("design_conflict", detail, f"/{name}")
        reply = Reply.of(advised(status.of_experiment(experiment)), created=head is None)
        return replies.keep(experiment.key, self.idempotency, lambda: reply)()


@dataclass
class Delete(Job):
    experiment_id: str
    expected: Revisions = None
    makes_room = True

    def run(self, store: Store) -> Reply:
        keys = lock_every_phase(store, self.experiment_id, self.expected)
        for key in keys:
            store.transaction.hide(key)
        store.transaction.purge(purged_at_once(store), keys[-1])
        return Reply("")


class Purge(Job):
    """The next step of any deletion. `created` says that there may be more."""

    makes_room = True

    def run(self, store: Store) -> Reply:
        return Reply("", created=store.transaction.purge(purged_at_once(store)))


class Forget(Job):
    """Deletes some expired answers and old deliveries. `created` says that there may be more."""

    makes_room = True

    def run(self, store: Store) -> Reply:
        replies = store.transaction.forget_replies(store.now, FORGOTTEN_AT_ONCE)
        old = webhooks.forget(store.transaction, store.now - DELIVERIES_KEPT_FOR, FORGOTTEN_AT_ONCE)
        return Reply("", created=FORGOTTEN_AT_ONCE in (replies, old))


def purged_at_once(store: Store) -> int:
    return PURGED_WHEN_CRAMPED if store.transaction.is_cramped else PURGED_AT_ONCE


def _agrees(sent: Any, stored: Any) -> bool:
    """Whether everything that was sent is as stored. What was left out may differ."""
    if isinstance(sent, BaseModel):
        names = sent.model_fields_set
        same = type(sent) is type(stored)
        return same and all(_agrees(getattr(sent, name), getattr(stored, name)) for name in names)
    if isinstance(sent, tuple):
        same = isinstance(stored, tuple) and len(sent) == len(stored)
        return same and all(map(_agrees, sent, stored))
    return bool(sent == stored)
