"""What the clock does: it closes windows, and expires assignments that have no window.

An assignment has timed out if it is no later than a mark in the order of time. The mark follows
the clock both ways, so a clock that jumps ahead and comes back loses nothing.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from trackstop.experiments.experiment.experiment import Experiment
from trackstop.experiments.experiment.timeouts import is_ahead, lifetime
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.ledger import Ledger
from trackstop.experiments.ledger.progress import FIRST, Mark
from trackstop.experiments.records.subject import Subject
from trackstop.experiments.stream.gathering import gather
from trackstop.storage.traffic import closing

# The most assignments that one transaction closes, so that other writes never wait long.
STEP = 2000
_LAST = 2**62


class _Timer(NamedTuple):
    """The reward's window, or that of the metrics which close together at a later time."""

    span: int
    metrics: tuple[int, ...] = ()

    def mark(self, ledger: Ledger) -> Mark:
        progress = ledger.progress
        if self.metrics:
            return progress.closed_metrics.get(self.metrics[0], FIRST)
        return progress.closed if ledger.design.window else progress.expired

    def move(self, ledger: Ledger, mark: Mark) -> None:
        if self.metrics:
            ledger.progress.closed_metrics.update(dict.fromkeys(self.metrics, mark))
        else:
            setattr(ledger.progress, "closed" if ledger.design.window else "expired", mark)


def time_out(experiment: Experiment) -> Effect:
    """Move each mark one step toward where the clock says that it belongs."""
    ledger, progress, now = experiment.ledger, experiment.progress, experiment.store.now
    timers = _timers(ledger)
    for timer in reversed(timers):
        if is_ahead(timer.mark(ledger), timer.span, now):
            return _reopen(ledger, timer)
    if not timers or progress.due_at is None or progress.due_at > now:
        return Effect.NONE
    effect, limit, times = Effect.STATE, (now, _LAST), []
    for timer in timers:
        # A longer window never closes before a shorter one of the same unit.
        effect = max(effect, _close(experiment, timer, min(limit, (now - timer.span, _LAST))))
        limit = timer.mark(ledger)
        if (first := closing.next_time(ledger.store.queries, ledger.key, limit)) is not None:
            times.append(max(first + timer.span, now))
    progress.due_at = min(times, default=None)
    return effect


def _timers(ledger: Ledger) -> list[_Timer]:
    design = ledger.design
    if (span := lifetime(design)) is None:
        return []
    if not design.lingering:
        return [_Timer(span)]
    later = sorted((lifetime(design, series) or 0, series) for series in design.lingering)
    together = groupby(later, key=lambda each: each[0])
    return [_Timer(span), *(_Timer(own, tuple(n for _, n in some)) for own, some in together)]


def _close(experiment: Experiment, timer: _Timer, limit: Mark) -> Effect:
    ledger, progress, design = experiment.ledger, experiment.progress, experiment.design
    kept = {"events": progress.events, "corrections": progress.corrections}
    kept |= {"observations": True, "asides": progress.has_asides}
    experiment.write_asides()
    rows = closing.due(
        ledger.store.queries,
        ledger.key,
        (timer.mark(ledger), limit),
        ledger.store.share_of(STEP),
        [table for table, has_any in kept.items() if has_any],
        design.events,
    )
    if not rows:
        return Effect.NONE
    ledger.store.allowance -= len(rows)
    standing_for = _representatives(ledger, rows)
    subjects = ledger.store.subjects.numbered(ledger.key, standing_for)
    subjects.sort(key=lambda each: (each.origin.at, each.number))
    effect = gather(experiment, subjects, final=not timer.metrics)
    if not design.window:
        # Whether outcomes by arm have answered an assignment depends on those before it.
        for subject in subjects:
            if ledger.is_pending(subject):
                ledger.expire(subject)
            _move(ledger, timer, subject, (subject.origin.at, subject.number))
        return Effect.OUTCOMES
    for subject in subjects:
        ledger.book(subject, -standing_for[subject.number])
    timer.move(ledger, (rows[-1][0], rows[-1][1]))
    for subject in subjects:
        ledger.book(subject, standing_for[subject.number])
    return max(effect, Effect.OUTCOMES)


def _representatives(ledger: Ledger, rows: Sequence[Any]) -> dict[int, int]:
    """The subjects to load, each with the number of units that it stands for.

    Most units have done nothing. Those of them that are alike are counted through the first and
    the last, which also give their span of time.
    """
    progress = ledger.progress
    if not ledger.design.window or progress.window_since or progress.pilot:
        return {row[1]: 1 for row in rows}
    found, alike, starts = {}, defaultdict(list), list(ledger.cells.periods)
    for row in rows:
        if row[2]:
            found[row[1]] = 1
        else:
            alike[bisect_right(starts, row[1]), row[3:]].append(row[1])
    for numbers in alike.values():
        found |= {numbers[0]: len(numbers) - 1, numbers[-1]: 1}
    return found


def _reopen(ledger: Ledger, timer: _Timer) -> Effect:
    """The clock has gone back, and some assignments have timed out too soon."""
    limit = ledger.store.now - timer.span
    subjects = ledger.store.subjects.by_time(ledger.key, timer.mark(ledger), -STEP)
    early = [each for each in subjects if each.origin.at > limit]
    for subject in early:
        _move(ledger, timer, subject, (subject.origin.at, subject.number - 1))
    if len(early) < STEP:
        timer.move(ledger, (limit, _LAST))
    ledger.progress.due_at = ledger.store.now
    return Effect.CORRECTION if ledger.design.window else Effect.OUTCOMES


def _move(ledger: Ledger, timer: _Timer, subject: Subject, mark: Mark) -> None:
    ledger.book(subject, -1)
    timer.move(ledger, mark)
    ledger.book(subject, 1)
