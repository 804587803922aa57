"""Which ids are one person, and which enrolled unit an event counts for."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from trackstop.experiments.ledger.progress import Mark
from trackstop.experiments.records.store import Store
from trackstop.storage import tables
from trackstop.storage.traffic import people
from trackstop.storage.traffic.tables import LinkRow, MessageRow

MOST_LINKS = 100
"""An id with more links than this is no one person's, and joins nobody."""
# A unit reaches its login's other devices in two steps, and their other owners in two more.
MOST_STEPS = 4


class Link(NamedTuple):
    """When two ids became known to be one person's, and when the server heard of it."""

    at: int
    received_at: int


OWN = Link(0, 0)
"""An id has always been its own."""


class People:
    """Everyone near some ids, as one experiment sees them."""

    def __init__(self, store: Store, key: int, experiment_id: str, ids: Collection[str]) -> None:
        self._store, self._key, self._experiment_id = store, key, experiment_id
        self._links: defaultdict[str, list[LinkRow]] = defaultdict(list)
        self._reached: dict[str, dict[str, Link]] = {}
        self.ids, newest = set(ids), set(ids)
        """The ids that were given, and all that are linked to them."""
        for _ in range(MOST_STEPS):
            rows = people.links_of(store.queries, newest, MOST_LINKS)
            rows = [row for row in rows if experiment_id.startswith(row.scope)]
            for row in rows:
                self._links[row.unit].append(row)
            newest = {row.other for row in rows} - self.ids
            self.ids |= newest

    @cached_property
    def enrolled(self) -> dict[str, Mark]:
        """The time and sequence number of each id that is a unit of the experiment."""
        return {unit: (at, sequence) for unit, (at, sequence, _) in self._drawn.items()}

    @cached_property
    def _drawn(self) -> dict[str, tuple[int, int, int]]:
        keys, columns = [(self._key, each) for each in self.ids], ("unit", "at", "sequence", "arm")
        rows = self._store.queries.found(tables.assignments, "unit", keys, *columns)
        return {unit: (at, sequence, arm) for unit, at, sequence, arm in rows}

    def met_another_arm(self, unit: str, arm: int) -> int | None:
        """When the same person was first enrolled in another arm than this, under another id."""
        others = (self._drawn[other] for other in self.reach(unit) if other in self._drawn)
        return min((at for at, _, its_arm in others if its_arm != arm), default=None)

    @property
    def logins(self) -> set[str]:
        return {row.other for rows in self._links.values() for row in rows if row.to_login}

    def reach(self, unit: str) -> dict[str, Link]:
        """The other ids of the same person: those that one or two links lead to.

        Two logins on one device are two people, so neither is reached from the other.
        """
        if unit not in self._links:
            return {}
        if (found := self._reached.get(unit)) is None:
            found = self._reached[unit] = {}
            for other, link in self._paths(unit):
                if other != unit and other in self._links:
                    found[other] = min(link, found.get(other, link))
        return found

    def repeated(self, unit: str, place: Mark) -> str | None:
        """The unit as which this person had been enrolled already, at this time.

        Only a link from before that time counts, so the answer cannot depend on the new draw.
        """
        for other, link in self.reach(unit).items():
            if link.at <= place[0] and self.enrolled.get(other, place) < place:
                return other
        return None

    def enrolled_in(self, keys: Collection[int]) -> set[str]:
        """The ids that are units of these other phases."""
        wanted = [(key, each) for key in keys for each in self.ids]
        rows = self._store.queries.found(tables.assignments, "unit", wanted, "unit") if keys else ()
        return {unit for (unit,) in rows}

    def is_among(self, units: Collection[str], unit: str, moment: int) -> bool:
        """Whether this person is one of those units, by the links made until that moment."""
        linked = (other for other, link in self.reach(unit).items() if link.at <= moment)
        return bool(units) and any(each in units for each in (unit, *linked))

    def owner(self, message: MessageRow) -> tuple[str, Link] | None:
        """The unit that an event counts for, and the link through which it does.

        That is a unit whose own id it bears, or else the earliest of those linked to it.
        """
        ids = (message.unit,) if message.login is None else (message.unit, message.login)
        for own in ids:
            if self._was_enrolled(own, message.at):
                return own, OWN
        linked = (
            (self.enrolled[other], link, other)
            for own in ids
            for other, link in self.reach(own).items()
            if self._was_enrolled(other, message.at)
        )
        first = min(linked, default=None)
        return first and (first[2], first[1])

    def claimants(self, message: MessageRow) -> list[tuple[str, Link]]:
        """The units for which an event may have been meant: its owner, and those as which the same
        person had been enrolled before. An arm may be what led them to another id or device, and
        must not lose by that.

        An event with no owner may be that of a unit that was exposed within its clock's leeway.
        """
        found = self.owner(message) or self.owner(message._replace(at=message.latest))
        if found is None:
            return []
        (unit, link), place = found, self.enrolled[found[0]]
        earlier = (each for each in self.reach(unit).items() if each[0] in self.enrolled)
        return [found, *((n, max(link, via)) for n, via in earlier if self.enrolled[n] < place)]

    def is_excluded(self, unit: str) -> bool:
        return bool(self._excluded) and not self._excluded.isdisjoint((unit, *self.reach(unit)))

    @cached_property
    def _excluded(self) -> set[str]:
        found = people.excluded(self._store.queries, self.ids)
        return {unit for unit, scope in found if self._experiment_id.startswith(scope)}

    def _was_enrolled(self, unit: str, moment: int) -> bool:
        place = self.enrolled.get(unit)
        return place is not None and place[0] <= moment and not self.repeated(unit, place)

    def _paths(self, unit: str) -> Iterator[tuple[str, Link]]:
        for first in self._links[unit]:
            yield first.other, Link(first.at, first.received_at)
            for second in self._links.get(first.other, ()):
                if first.to_login or not second.to_login:
                    received = max(first.received_at, second.received_at)
                    yield second.other, Link(max(first.at, second.at), received)
