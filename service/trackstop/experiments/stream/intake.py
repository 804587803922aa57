"""Taking in what the stream has left for an experiment.

Storing a batch locks no experiment, so it costs the same however many listen. What one of them must
act on is committed to its inbox, and leaves the inbox in the transaction that acts on it.
"""

import json
import math
import secrets
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Any

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.phases.exposures import enrol_in_phases
from trackstop.experiments.records.aside import Aside
from trackstop.experiments.records.store import Store
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.schemas.clock import SECOND
from trackstop.experiments.stream.exposures import Exposure
from trackstop.experiments.stream.gathering import gather
from trackstop.experiments.stream.people import People
from trackstop.storage.phases import public_id
from trackstop.storage.traffic import inbox, messages
from trackstop.storage.traffic.tables import InboxRow

ITEMS_PER_ROW, ITEMS_PER_STEP = 50, 2000
# Taking in an item costs about as much as closing this many windows.
ITEM_COST = 3
# Open windows are brought up to date this many times in the length of one, at most.
GLANCES_PER_WINDOW = 1000
EVENTS_PER_GLANCE = 500


class Mail(StrEnum):
    """The kinds of row in an inbox. The values are stored."""

    EXPOSURES = "exposures"
    LATE = "late"
    """Ids whose events or links may have come after a window closed."""
    EXCLUSIONS = "exclusions"
    """Ids that have been excluded or readmitted."""


def send(store: Store, experiment: int, kind: Mail, items: Sequence[Any]) -> None:
    for start in range(0, len(items), ITEMS_PER_ROW):
        some = items[start : start + ITEMS_PER_ROW]
        content = json.dumps(some, separators=(",", ":"))
        token = f"{start:06}{secrets.token_hex(6)}"
        store.transaction.add(
            InboxRow(experiment, store.now, token, len(some), kind.value, content)
        )


def read_mail(experiment: Experiment) -> Effect:
    """Act on the oldest rows of the inbox."""
    items: defaultdict[str, list[Any]] = defaultdict(list)
    store = experiment.store
    step = math.ceil(store.share_of(ITEM_COST * ITEMS_PER_STEP) / ITEM_COST)
    for row in inbox.take(store.transaction, experiment.key, step):
        items[row.kind] += json.loads(row.content)
    store.allowance -= ITEM_COST * sum(map(len, items.values()))
    if experiment.progress.phase.is_over:
        # Only the current phase is sure to hold the locks of all the others.
        for key in inbox.keys_of(experiment.store.queries, [public_id(experiment.row.id)]).values():
            send(experiment.store, key, Mail.EXPOSURES, items.pop(Mail.EXPOSURES, []))
    return max(
        enrol_in_phases(experiment, [Exposure(*each) for each in items[Mail.EXPOSURES]]),
        gather(experiment, units_near(experiment, items[Mail.LATE])[1]),
        _screen(experiment, items[Mail.EXCLUSIONS]),
    )


def glance(experiment: Experiment, *, now: bool = False) -> Effect:
    """Post the latest events to the open windows, for the weights and for provisional results.

    It follows the messages by their numbers, and may pass over one that another replica commits
    late. No evidence rests on it, since every window is gathered again as it closes.
    """
    design, progress, store = experiment.design, experiment.progress, experiment.store
    if not design.streamed or progress.due_at is None:
        return Effect.NONE
    pause = max(design.window_of(0).seconds / GLANCES_PER_WINDOW, 1) * SECOND
    is_closing = progress.due_at == store.now
    if not now and (is_closing or abs(store.now - progress.glanced_at) < pause):
        return Effect.NONE
    ids, is_behind, effect = set(), False, Effect.NONE
    for event in design.events:
        seen = progress.glanced.get(event, 0)
        if rows := messages.tracked_after(store.queries, event, seen, EVENTS_PER_GLANCE):
            ids |= {row.unit for row in rows}
            progress.glanced[event], effect = rows[-1].number, Effect.STATE
            is_behind |= len(rows) == EVENTS_PER_GLANCE
    progress.glanced_at = 0 if is_behind else store.now
    if is_behind:
        progress.wake_by(store.now + 1)
    every, closed = design.streamed.keys(), experiment.ledger.closed_series
    unclosed = (each for each in units_near(experiment, ids)[1] if every - closed(each))
    return max(effect, gather(experiment, unclosed))


def units_near(experiment: Experiment, ids: Collection[str]) -> tuple[People, list[Subject]]:
    """The enrolled units that have these ids, or are linked to them."""
    people = People(experiment.store, experiment.key, experiment.row.id, ids)
    numbers = [number for _, number in people.enrolled.values()]
    return people, experiment.store.subjects.numbered(experiment.key, numbers)


def _screen(experiment: Experiment, ids: Collection[str]) -> Effect:
    (people, subjects), effect = units_near(experiment, ids), Effect.NONE
    for subject in subjects:
        aside, is_excluded = subject.aside or Aside(), people.is_excluded(subject.unit or "")
        if is_excluded != aside.excluded:
            before = experiment.ledger.observations
            experiment.set_aside(subject, replace(aside, excluded=is_excluded))
            has_counted = experiment.ledger.observations != before
            effect = max(effect, Effect.CORRECTION if has_counted else Effect.OUTCOMES)
    return effect
