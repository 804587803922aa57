"""Recording the result of work that another process has done."""

from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json, to_json

from trackstop.experiments.commands.base import Applied, Command, Idempotency, Reply
from trackstop.experiments.commands.idempotency import KEPT_FOR
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.storage.rows import ReplyRow


@dataclass
class Deliver(Command):
    ticket: Any
    result: Any

    def apply(self, experiment: Experiment) -> Applied:
        """The kind that asked for the work takes this over. Any other has no use for it."""
        return Applied(lambda: Reply(""))


@dataclass
class Restate(Command):
    """Puts the present decision into a reply that has waited for heavy work, and into the copy of
    that reply which is kept for its idempotency key."""

    earlier: Reply
    kept_under: Idempotency | None

    def apply(self, experiment: Experiment) -> Applied:
        def reply() -> Reply:
            body, decision = from_json(self.earlier.body), experiment.decision
            is_decision = "confident" in body
            text = to_json(decision if is_decision else body | {"decision": decision}).decode()
            if self.kept_under is not None:
                store, created = experiment.store, self.earlier.created
                store.transaction.add(
                    ReplyRow(
                        experiment.key, *self.kept_under[:2], created, text, store.now + KEPT_FOR
                    )
                )
            return self.earlier._replace(body=text)

        return Applied(reply)
