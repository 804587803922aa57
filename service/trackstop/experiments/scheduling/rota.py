"""Which of the jobs that have a process may use a processor just now. It has no clock of its own.

The team that has used the least lately comes first. Within a team, its short and its long jobs
share in the same way, and so do the jobs within each of those. So a short job never waits for a
long one to end, and no stream of short ones keeps a long one from ending.
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

# A job is long once it has run for this many seconds.
SHORT_SECONDS = 0.25
# Use counts half as much after this many seconds.
HALF_LIFE = 0.5
_FORGOTTEN = 1e-4


@dataclass(eq=False)
class Job:
    team: str
    seconds: float = 0.0
    """How long it has run."""

    @property
    def is_long(self) -> bool:
        return self.seconds >= SHORT_SECONDS

    @property
    def accounts(self) -> tuple[Hashable, ...]:
        return self.team, (self.team, self.is_long), self


class Rota:
    def __init__(self, processors: int) -> None:
        self._processors = processors
        self._used: dict[Hashable, float] = {}
        self._running: list[Job] = []
        self._since = 0.0

    def choose(self, jobs: list[Job], now: float) -> list[Job]:
        """The jobs that run from now on. Those that ran until now are charged for it."""
        self._charge(now - self._since)
        self._since, self._running = now, []
        chosen: Counter[Hashable] = Counter()
        # One team alone leaves a processor for the requests.
        most = max(self._processors - 1, 1)

        def rank(job: Job) -> list[tuple[int, float]]:
            return [(chosen[account], self._used.get(account, 0.0)) for account in job.accounts]

        for _ in range(self._processors):
            others = [job for job in jobs if not chosen[job] and chosen[job.team] < most]
            if not others:
                break
            self._running.append(best := min(others, key=rank))
            chosen.update(best.accounts)
        return self._running

    def _charge(self, seconds: float) -> None:
        kept = 0.5 ** (seconds / HALF_LIFE)
        self._used = {
            account: used * kept for account, used in self._used.items() if used * kept > _FORGOTTEN
        }
        for job in self._running:
            for account in job.accounts:
                self._used[account] = self._used.get(account, 0.0) + seconds
            job.seconds += seconds
