"""The one rule for how a unit's events make a reward, a metric or a covariate."""

import json
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import partial, reduce
from typing import Any, NamedTuple

from trackstop.design.model import Design
from trackstop.design.window import Rule, combined
from trackstop.experiments.ledger.progress import Progress
from trackstop.experiments.schemas.clock import SECOND
from trackstop.experiments.stream.people import Link
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.values import LARGEST_REWARD
from trackstop.storage.traffic.tables import MessageRow

_NUMERAL = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_CURRENCY = re.compile("[A-Za-z]{3}")
MONEY = frozenset({"revenue", "total", "subtotal", "value", "price", "amount"})
"""The properties that are taken to be in the event's `currency`."""
ECHO = 2 * SECOND
"""An event that repeats another's properties within this time may be a copy of it."""


class Unread(Enum):
    """Why an event gives no amount."""

    FILTERED = "filtered"
    UNREADABLE = "unreadable_value"


class Heard(NamedTuple):
    """An event of one unit."""

    message: MessageRow
    link: Link
    is_own: bool = True
    """Whether it counts for this unit. If not, it only may have been meant for it."""

    @property
    def received_at(self) -> int:
        """When the server had both the event and its link."""
        return max(self.message.received_at, self.link.received_at)


class EventSeries:
    """One series of a design, whose values are made of events."""

    def __init__(self, design: Design, series: int, currencies: dict[int, str]) -> None:
        """`currencies` is the experiment's own, which `amount` may add to."""
        self.series, self.family, window = series, design.streamed[series], design.window_of(series)
        self.metric = design.metrics[series - 1].name if series else None
        self.seconds = round(window.seconds * SECOND)
        self.grace = round(window.lifetime * SECOND) - self.seconds
        chooses_currency = self.family.where and "currency" in self.family.where.attributes
        self._currencies = (
            currencies if self.family.value in MONEY and not chooses_currency else None
        )
        self._rule: Rule = "max" if design.aggregate == "max" else "sum"
        if isinstance(self.family, Bernoulli) or self.metric in design.adding.measurements:
            self._rule = "once"

    def is_in_window(self, event: Heard, start: int) -> bool:
        """A link that is made after the window's end brings nothing into it."""
        end = start + self.seconds
        return start <= event.message.latest and max(event.message.at, event.link.at) <= end

    def deadline(self, start: int, arrived: int | None) -> int:
        """The last time at which an event may come, and count. An exposure that itself `arrived`
        after its window's end still gets a whole grace."""
        return max(start + self.seconds, arrived or 0) + self.grace

    def amount(self, message: MessageRow, *, sets_currency: bool = False) -> float | Unread:
        """Amounts in two currencies cannot be added, so only those in the first can be read."""
        family = self.family
        if message.fault is not None:
            return Unread.UNREADABLE
        if family.where is None and family.value is None:
            return 1.0
        properties = json.loads(message.properties or "{}")
        if family.where is not None and not family.where.matches(properties):
            return Unread.FILTERED
        if family.value is None:
            return 1.0
        if (amount := as_number(properties.get(family.value))) is None:
            return Unread.UNREADABLE
        currencies, currency = self._currencies, properties.get("currency")
        if currencies is not None and isinstance(currency, str) and _CURRENCY.fullmatch(currency):
            if currencies.get(self.series, currency.upper()) != currency.upper():
                return Unread.UNREADABLE
            if sets_currency:
                currencies[self.series] = currency.upper()
        return Unread.UNREADABLE if family.has_whole_sums and amount % 1 else amount

    def total(self, amounts: Iterable[float | Unread]) -> float | None:
        """From the amounts in order of time. It is not yet clamped to the family's range."""
        numbers = [amount for amount in amounts if not isinstance(amount, Unread)]
        return reduce(partial(combined, self._rule), numbers) if numbers else None

    def if_misread(self, amounts: Iterable[float | Unread]) -> float | None:
        """The total, without its sign where the range has no place for one. Refunds are often sent
        as negative amounts, which would all be cut to 0."""
        total = self.total(amounts)
        return abs(total) if total and self.family.support[0] >= 0 else total


def sources_of(design: Design, progress: Progress) -> list[EventSeries]:
    return [EventSeries(design, series, progress.currencies) for series in design.streamed]


def occasions(messages: Iterable[MessageRow]) -> Iterator[str]:
    """For one unit's events in order of time, a name that those share which may tell of one thing:
    of one order or one line of it, or of one act whose handler ran twice."""
    latest: dict[str, MessageRow] = {}
    for message in messages:
        properties = json.loads(text := message.properties or "{}")
        if (order := properties.get("order_id")) not in (None, ""):
            yield f"order {order} {properties.get('product_id')} {properties.get('sku')}"
            continue
        if not (properties and text in latest and message.at - latest[text].at <= ECHO):
            latest[text] = message
        yield f"message {latest[text].id}"


def as_number(value: Any) -> float | None:
    """Shops often send a price as text, such as "19.99"."""
    if type(value) in (int, float) or (isinstance(value, str) and _NUMERAL.fullmatch(value)):
        number = float(value) if isinstance(value, str) else value
        return float(number) if abs(number) <= LARGEST_REWARD else None
    return None


def each_once(messages: Iterable[MessageRow]) -> list[MessageRow]:
    """In order of time. Of the copies that two keys sent, or a faulty one and its mended form,
    the first sound one stays."""
    last_is_best = sorted(messages, key=lambda row: (row.fault is None, -row.number))
    kept = {(row.unit, row.name, row.id): row for row in last_is_best}
    return sorted(kept.values(), key=lambda row: (row.at, row.id))
