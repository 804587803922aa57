"""One rule for everything that is scarce: a team may take more while it holds less than is free.

So a team that is alone gets half, the next one a quarter, and there is something left for a
newcomer without anything being set aside in advance.
"""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar

from trackstop.experiments.schemas.errors import BusyError

TEAM: ContextVar[str] = ContextVar("team", default="")
"""Whose part the present task uses. A request sets it. The server's own chores leave it empty."""


class _Holdings:
    def __init__(self, capacity: int) -> None:
        self.free = capacity
        self.held: Counter[str] = Counter()

    def _change(self, team: str, amount: int) -> None:
        self.free -= amount
        self.held[team] += amount
        if not self.held[team]:
            del self.held[team]


class Quota(_Holdings):
    """Refuses a team that has its part already. A team's only claim is never refused."""

    def __init__(self, capacity: int, what: str) -> None:
        super().__init__(capacity)
        self._what = what

    @contextmanager
    def claim(self, amount: int = 1) -> Iterator[Callable[[int], None]]:
        """Hold an amount for the present team. The function that it gives raises the amount."""
        team, own = TEAM.get(), 0

        def raise_to(total: int) -> None:
            nonlocal own
            if total <= own:
                return
            if self.held[team] - own >= max(self.free, 1):
                detail = f"Your team has too many {self._what} under way. Retry shortly."
                raise BusyError("queue_full", detail)
            self._change(team, total - own)
            own = total

        raise_to(amount)
        try:
            yield raise_to
        finally:
            self._change(team, -own)


class Places(_Holdings):
    """Makes a team wait that has its part already. A place goes to the team that holds the fewest,
    and among equals to each in turn."""

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self.waiting: dict[str, deque[asyncio.Future[None]]] = {}

    @property
    def wanted(self) -> int:
        """The places that are held or waited for."""
        if not self.held:
            return 0
        return sum(self.held.values()) + sum(map(len, self.waiting.values()))

    @asynccontextmanager
    async def turn(self, patience: float | None = None) -> AsyncIterator[None]:
        """Hold a place for the present team. After waiting `patience` seconds, it is refused."""
        team = TEAM.get()
        if not self.take_if_free(team):
            try:
                async with asyncio.timeout(patience):
                    await self.take(team)
            except TimeoutError:
                detail = "Too many requests are waiting. Retry shortly."
                raise BusyError("queue_full", detail) from None
        try:
            yield
        finally:
            self.give_back(team)

    def take_if_free(self, team: str) -> bool:
        # Whoever is waiting could not take a place either, so this never jumps the queue.
        if is_free := self.held[team] < self.free:
            self._change(team, 1)
        return is_free

    async def take(self, team: str) -> None:
        if self.take_if_free(team):
            return
        granted = asyncio.get_running_loop().create_future()
        self.waiting.setdefault(team, deque()).append(granted)
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self.give_back(team)
            elif granted in (line := self.waiting.get(team, deque())):
                line.remove(granted)
                if not line:
                    del self.waiting[team]
            raise

    def give_back(self, team: str) -> None:
        self._change(team, -1)
        while self.waiting:
            next_team = min(self.waiting, key=self.held.__getitem__)
            if self.held[next_team] >= self.free:
                return
            # A team that is served goes to the end of the order.
            line = self.waiting.pop(next_team)
            granted = line.popleft()
            if line:
                self.waiting[next_team] = line
            if not granted.cancelled():
                self._change(next_team, 1)
                granted.set_result(None)
