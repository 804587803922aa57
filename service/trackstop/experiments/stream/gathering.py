"""Turning the events of some enrolled units into their records.

Gathering can be repeated at any time, since it posts only what has changed. While a window is open
its result only steers. The one that runs as the window closes is the one that counts.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import TypeAlias, TypeVar

from trackstop.experiments.commands.records.admission import Admission
from trackstop.experiments.commands.records.correct import Correct
from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.timeouts import CLOCK_SKEW
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.records.aside import Aside
from trackstop.experiments.records.series import REWARD
from trackstop.experiments.records.subject import Subject, values_of
from trackstop.experiments.schemas.clock import SECOND
from trackstop.experiments.schemas.outcomes import NewCorrection, NewObservation
from trackstop.experiments.stream.people import OWN, People
from trackstop.experiments.stream.values import (
    EventSeries,
    Heard,
    Unread,
    each_once,
    occasions,
    sources_of,
)
from trackstop.storage.traffic import closing, messages
from trackstop.storage.traffic.tables import MessageRow

Value = TypeVar("Value")
Read: TypeAlias = tuple[Heard, float | Unread]
Naming: TypeAlias = Callable[[Iterable[MessageRow]], Iterable[str]]

LATE = -1
"""Among a unit's refused posts, this one holds what would be added by the events that are in doubt:
those that came late, may have been meant for it, may have the wrong sign, or may be repeats."""
REPEAT = "This person had been enrolled already, under a linked id."
_BLANK = NewObservation.model_construct()


def gather(experiment: Experiment, subjects: Iterable[Subject], *, final: bool = False) -> Effect:
    """It is `final` when the units' rewards are about to count for the first time."""
    named = {each.unit: each for each in subjects if each.unit is not None and not each.void}
    if not (named and experiment.design.streamed):
        return Effect.NONE
    gathering = _Gathering(experiment, named, final)
    effect = max(map(gathering.update, named.items()))
    experiment.note_later_records()
    return effect


class _Gathering:
    def __init__(self, experiment: Experiment, named: dict[str, Subject], final: bool) -> None:
        self._experiment, self._final, design = experiment, final, experiment.design
        self._sources = sources_of(design, experiment.progress)
        self._admission, self._now = Admission(experiment), experiment.store.now
        self._history = round(design.history_seconds * SECOND) if final else 0
        self._people = People(experiment.store, experiment.key, experiment.row.id, named)
        self._owned: defaultdict[str, list[Heard]] = defaultdict(list)
        self._bearing: defaultdict[str, list[MessageRow]] = defaultdict(list)
        for message in self._messages([each.origin.at for each in named.values()]):
            for rank, (unit, link) in enumerate(self._people.claimants(message)):
                is_own = rank == 0 and self._people.enrolled[unit][0] <= message.at
                self._owned[unit].append(Heard(message, link, is_own))
            if self._history and message.name == design.reward.event:
                for name in filter(None, (message.unit, message.login)):
                    self._bearing[name].append(message)

    def _messages(self, starts: list[int]) -> list[MessageRow]:
        experiment, people, events = self._experiment, self._people, self._experiment.design.events
        longest = max(source.seconds for source in self._sources)
        period = min(starts) - max(self._history, CLOCK_SKEW), max(starts) + longest
        rows = messages.bearing(experiment.store.queries, people.ids, people.logins, events, period)
        return each_once(row for row in rows if experiment.row.id.startswith(row.scope))

    def update(self, named: tuple[str, Subject]) -> Effect:
        (unit, subject), experiment = named, self._experiment
        if self._final and self._people.repeated(unit, (subject.origin.at, subject.number)):
            void = NewCorrection(assignment_id=subject.assignment_id, void=True, reason=REPEAT)
            Correct(experiment.row.id, void, author="trackstop").apply(experiment)
            return Effect.OUTCOMES
        if self._history and self._bearing:
            self._set_covariate(unit, subject)
        is_excluded = self._people.is_excluded(unit)
        crossed_at = self._people.met_another_arm(unit, subject.arm)
        if not (unit in self._owned or subject.aside or subject.posts or is_excluded or crossed_at):
            return Effect.NONE
        before = subject.aside or Aside()
        counted = set() if self._final else experiment.ledger.closed_series(subject)
        news, aside = self._read(subject, self._owned.get(unit, []), counted)
        aside.excluded = is_excluded
        if crossed_at:
            aside = aside.after_crossing(experiment.design, crossed_at - subject.origin.at)
        if news:
            self._post(subject, news)
        if aside != (subject.aside or Aside()):
            experiment.set_aside(subject, aside)
        if counted and (counted & news.keys() or is_excluded != before.excluded):
            return Effect.CORRECTION
        if counted and aside != before:
            return Effect.OUTCOMES
        return Effect.STATE if news or aside != before else Effect.NONE

    def _read(
        self, subject: Subject, events: list[Heard], counted: set[int]
    ) -> tuple[dict[int, float], Aside]:
        """The values that differ from those posted so far, and what else the events show. The
        series that have `counted` already change only until their deadline."""
        aside, start, news = subject.aside or Aside(), subject.origin.at, {}
        late, unlinked = dict(aside.refused.get(LATE, {})), dict(aside.unlinked)
        unreadable = set(aside.unreadable)
        for source in self._sources:
            series, deadline = source.series, source.deadline(start, aside.arrived)
            read = [
                (event, source.amount(event.message, sets_currency=True))
                for event in events
                if event.message.name == source.family.event and source.is_in_window(event, start)
            ]
            value = _last_posted(subject, source)
            if is_open := series not in counted or self._now <= deadline:
                timely = [
                    (event, amount)
                    for event, amount in read
                    if event.is_own and event.received_at <= deadline
                ]
                total = source.total(amounts := _amounts(timely))
                if total != value and (total is not None or value != self._default(series)):
                    value = news[series] = self._default(series) if total is None else total
                own = source.total(_amounts(each for each in timely if each[0].link.at <= start))
                _keep(unlinked, series, own, own != total)
                is_unknown = Unread.UNREADABLE in amounts
                unreadable = unreadable | {series} if is_unknown else unreadable - {series}
            # Another replica may have committed an event just after the window closed.
            if is_open or any(event.received_at > deadline - CLOCK_SKEW for event, _ in read):
                whole = source.if_misread(_amounts(_without_copies(read, occasions)))
                _keep(late, series, (whole or 0) - (value or 0), whole not in (None, value))
        refused = {mark: post for mark, post in aside.refused.items() if mark != LATE}
        refused |= {LATE: late} if late else {}
        return news, replace(
            aside, refused=refused, unlinked=unlinked, unreadable=sorted(unreadable)
        )

    def _default(self, series: int) -> float:
        return self._experiment.design.defaults[series] or 0.0

    def _post(self, subject: Subject, news: dict[int, float]) -> None:
        metrics = {
            source.metric: news[source.series]
            for source in self._sources
            if source.metric is not None and source.series in news
        }
        item = _BLANK.model_copy(update={"reward": news.get(REWARD), "metrics": metrics})
        self._admission.store(item, subject, subject.arm)

    def _set_covariate(self, unit: str, subject: Subject) -> None:
        """The history ends a little early, so that no outcome falls into it by a clock's error."""
        row, source, ledger = subject.assignment, self._sources[REWARD], self._experiment.ledger
        assert row is not None
        ids = {unit: OWN} | self._people.reach(unit)
        earlier = each_once(
            message
            for name, link in ids.items()
            if link.at <= row.at
            for message in self._bearing.get(name, ())
            if row.at - self._history <= message.at <= row.at - CLOCK_SKEW
        )
        value = source.total(map(source.amount, earlier))
        if value is not None and row.covariate is None:
            ledger.book(subject, -1)
            subject.assignment = row._replace(covariate=value)
            closing.restate(ledger.store.transaction, row, subject.assignment)
            ledger.book(subject, 1)


def _amounts(read: Iterable[Read]) -> list[float | Unread]:
    return [amount for _, amount in _without_copies([*read], partial(map, attrgetter("id")))]


def _without_copies(read: list[Read], names_of: Naming) -> list[Read]:
    """A page and a backend may both send one order, each with the id that it knows. The first copy
    that gives an amount counts."""
    found: dict[str, Read] = {}
    names = names_of(event.message for event, _ in read)
    for name, (event, amount) in zip(names, read, strict=True):
        has_amount = name in found and isinstance(found[name][1], float)
        if not has_amount and amount is not Unread.FILTERED:
            found[name] = event, amount
    return list(found.values())


def _last_posted(subject: Subject, source: EventSeries) -> float | None:
    """What gathering last found. A correction since then stands until the events change."""
    for post in reversed(subject.posts):
        value = values_of(post.metrics).get(source.metric) if source.metric else post.reward
        if value is not None:
            return value
    return None


def _keep(values: dict[int, Value], series: int, value: Value, is_kept: bool) -> None:
    if is_kept:
        values[series] = value
    else:
        values.pop(series, None)
