"""The stream's reads: the latest messages, the names of events, and the exclusions."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator

from pydantic import Field

from trackstop.experiments.queries.paging import Paging, page_of
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.experiments.schemas.replies import Page
from trackstop.experiments.schemas.stream import (
    EventName,
    EventNames,
    Exclusion,
    Fate,
    NumericProperty,
    StreamMessage,
    Use,
)
from trackstop.experiments.stream.exposures import Exposure
from trackstop.experiments.stream.values import as_number
from trackstop.stats.families.source import EXPOSURE
from trackstop.stats.values import Name
from trackstop.storage.phases import public_id
from trackstop.storage.traffic import inbox, messages, people
from trackstop.storage.traffic.tables import MessageRow
from trackstop.traffic.events.explaining import Explainer, properties_of, use
from trackstop.traffic.events.parsing import exposure_in

# A page ends after this many messages have been passed over, even if it is not full.
MOST_SEARCHED, SEARCHED_AT_ONCE = 20_000, 500
MOST_NAMES, SAMPLED = 200, 1000


class EventFilter(Paging):
    limit: int = Field(50, ge=1, le=200, description="The most messages on a page.")
    experiment: Name | None = Field(
        None, description="Keep to this experiment's exposures and events, and faulty messages."
    )
    unit: Name | None = Field(None, description="Keep to the messages that bear this id.")
    event: Name | None = Field(None, description="Keep to the events of this name.")


def latest_messages(store: Store, wanted: EventFilter) -> Page[StreamMessage]:
    queries = store.queries
    listeners = inbox.listening(queries, queries.prefix, store.now)
    listeners = [
        each for each in listeners if wanted.experiment in (None, each.id, public_id(each.id))
    ]
    rows, following = _page(store, wanted, {listener.event for listener in listeners})
    exposures = {row.number: found for row in rows if (found := _exposure(row))}
    named = {name for name, _ in exposures.values() if name.startswith(queries.prefix)}
    keys, ids = inbox.keys_of(queries, named), {n for row in rows for n in (row.unit, row.login)}
    explainers: dict[int, Explainer] = {}

    def explainer(key: int) -> Explainer:
        if key not in explainers:
            explainers[key] = Explainer(store, key, {each for each in ids if each})
        return explainers[key]

    def uses(row: MessageRow) -> Iterator[Use]:
        if found := exposures.get(row.number):
            name, exposure = found
            if name in keys and name.startswith(row.scope):
                yield explainer(keys[name]).of_exposure(exposure)
            else:
                yield use(name, Fate.UNKNOWN_EXPERIMENT)
        for listener in listeners if row.fault is None else ():
            if listener.event == row.name and listener.id.startswith(row.scope):
                yield from explainer(listener.key).of_event(row)

    return Page(items=[_shown(row, list(uses(row))) for row in rows], next_cursor=following)


def _page(
    store: Store, wanted: EventFilter, events: set[str]
) -> tuple[list[MessageRow], str | None]:
    found: list[MessageRow] = []
    for searched, row in enumerate(_newest_first(store, wanted), 1):
        if row.scope.startswith(store.queries.prefix) and _is_wanted(row, wanted, events):
            found.append(row)
        if len(found) == wanted.limit or searched == MOST_SEARCHED:
            return found, str(row.number)
    return found, None


def _newest_first(store: Store, wanted: EventFilter) -> Iterator[MessageRow]:
    before = int(wanted.cursor or 2**62)
    if wanted.unit is not None:
        own = sorted(messages.of_unit(store.queries, wanted.unit), reverse=True)
        yield from (row for row in own if row.number < before)
        return
    while rows := messages.latest(store.queries, before, SEARCHED_AT_ONCE):
        yield from rows
        before = rows[-1].number


def _is_wanted(row: MessageRow, wanted: EventFilter, events: set[str]) -> bool:
    if wanted.event not in (None, row.name):
        return False
    if wanted.experiment is None or row.fault is not None or row.name in events:
        return True
    found = _exposure(row)
    return found is not None and found[0] == wanted.experiment


def _exposure(row: MessageRow) -> tuple[str, Exposure] | None:
    is_exposure = row.name == EXPOSURE and row.fault is None
    return exposure_in(row, json.loads(row.properties or "{}")) if is_exposure else None


def _shown(row: MessageRow, uses: list[Use]) -> StreamMessage:
    if row.fault is not None:
        detail = f"It was left out: {row.fault}."
    elif len({each.detail for each in uses}) == 1:
        detail = uses[0].detail
    elif uses:
        counting = {each.experiment for each in uses if each.counts}
        listening = {each.experiment for each in uses}
        detail = f"It counts in {len(counting)} of the {len(listening)} experiments that listen."
    elif row.name:
        detail = "No running experiment listens for this event."
    else:
        detail = "It links its two ids." if row.login else "It has one id, so it links nothing."
    return StreamMessage(
        message_id=row.id,
        type=row.type,
        event=row.name or None,
        ids=[each for each in (row.unit, row.login) if each],
        at=as_datetime(row.at),
        received_at=as_datetime(row.received_at),
        properties=properties_of(row),
        fault=row.fault,
        detail=detail,
        uses=uses,
    )


def event_names(store: Store) -> EventNames:
    """The events that a design in the caller's scope could use."""
    queries, name, items = store.queries, "", []
    for _ in range(MOST_NAMES):
        if not (name := messages.name_after(queries, name) or ""):
            break
        rows = [] if name == EXPOSURE else messages.latest_tracked(queries, name, SAMPLED)
        if rows := [row for row in rows if row.scope.startswith(queries.prefix)]:
            received = as_datetime(rows[0].received_at)
            numbers = list(_numeric_properties(rows))
            items.append(
                EventName(
                    name=name, sampled=len(rows), last_received_at=received, properties=numbers
                )
            )
    return EventNames(items=sorted(items, key=lambda each: each.name))


def _numeric_properties(rows: list[MessageRow]) -> Iterator[NumericProperty]:
    totals: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row in rows:
        for name, value in properties_of(row).items():
            if (number := as_number(value)) is not None:
                totals[name][row.unit] += number
    for name, by_unit in sorted(totals.items())[:MOST_NAMES]:
        ordered = sorted(by_unit.values())
        usual = ordered[math.ceil(0.99 * len(ordered)) - 1]
        yield NumericProperty(name=name, largest=ordered[-1], suggested_cap=_round_above(usual))


def _round_above(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(max(value, 1)))
    return next(step * power for step in (1, 2, 3, 5, 10, 20) if step * power >= value)


def exclusions(store: Store, paging: Paging) -> Page[Exclusion]:
    def fetch(skip: int, limit: int) -> list[Exclusion]:
        return [
            Exclusion(
                unit=row.unit,
                prefix=row.scope or None,
                at=as_datetime(row.at),
                author=row.author,
                reason=row.reason,
            )
            for row in people.exclusions_after(store.queries, skip, limit)
        ]

    return page_of(paging, fetch)
