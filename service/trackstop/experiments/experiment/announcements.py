"""What webhooks are told: how the decision differs from the last one that was saved.

The deliveries are written in the transaction that made the difference.
"""

import secrets
from collections.abc import Iterator

from pydantic import JsonValue
from pydantic_core import from_json, to_json

from trackstop.experiments.kind import Kind
from trackstop.experiments.ledger.progress import Announced, arms_in
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.experiments.schemas.replies import Decision
from trackstop.experiments.schemas.teams import EventType
from trackstop.storage.rows import DeliveryRow
from trackstop.storage.teams import webhooks


def standing(kind: Kind, decision: Decision) -> Announced:
    """A trial names no dose while it waits, which is no change of dose."""
    before = kind.progress.announced
    return Announced(
        stop=decision.stop,
        withdrawn=decision.withdrawn,
        warnings=[notice.code for notice in decision.warnings],
        eliminated=kind.progress.finding.eliminated,
        dose=decision.next_dose or (before.dose if before else None),
        phase=decision.phase,
    )


def announce(experiment_id: str, kind: Kind, decision: Decision) -> None:
    progress, store = kind.progress, kind.ledger.store
    before, after = progress.announced, standing(kind, decision)
    progress.announced = after
    if before is None or before == after:
        return
    listening = [
        row
        for row in webhooks.listed(store.queries, disabled=False)
        if experiment_id.startswith(row.prefix)
    ]
    for order, (event, facts) in enumerate(_events(kind, decision, before, after)):
        data = {"experiment": experiment_id, **facts, "decision": decision}
        body = to_json({"type": event, "timestamp": as_datetime(store.now), "data": data}).decode()
        for row in listening:
            if event in from_json(row.events):
                # A microsecond apart, so that they are sent and listed in this order.
                at = max(store.now, row.created_at) + order
                identifier = f"msg_{secrets.token_hex(12)}"
                store.transaction.add(
                    DeliveryRow(row.id, at, identifier, event, experiment_id, body, due_at=at)
                )


def _events(
    kind: Kind, decision: Decision, before: Announced, after: Announced
) -> Iterator[tuple[EventType, dict[str, JsonValue]]]:
    if after.phase != before.phase:
        yield "phase.started", {"phase": after.phase}
    if before.stop and not after.stop:
        yield "experiment.reopened", {}
    for notice in decision.warnings:
        if notice.code not in before.warnings:
            yield "warning.raised", {"warning": notice.model_dump()}
    if fresh := arms_in(after.eliminated & ~before.eliminated):
        yield "arm.eliminated", {"arms": [kind.design.names[arm] for arm in fresh]}
    if after.dose != before.dose:
        yield "dose.changed", {"dose": after.dose, "previous": before.dose}
    if after.stop and not before.stop:
        yield "experiment.stopped", {}
    if after.withdrawn and not before.withdrawn:
        yield "decision.withdrawn", {}
