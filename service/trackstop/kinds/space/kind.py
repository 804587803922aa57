"""The search of a space. The writer only hands out the last fit's plan and records the next fit."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from trackstop.experiments.commands import controls
from trackstop.experiments.commands.base import Applied, Reply
from trackstop.experiments.commands.deliver import Deliver
from trackstop.experiments.commands.manage import OpenRound, StopByHand
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.commands.records.summarize import Summarize
from trackstop.experiments.experiment.experiment import Experiment, PlaceArms
from trackstop.experiments.experiment.timeouts import lifetime
from trackstop.experiments.kind import Choice, Kind, Request, Work, no_rounds
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.progress import Finding, Stop
from trackstop.experiments.queries.experiments import ReadAllocation
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import SECOND
from trackstop.experiments.schemas.errors import InvalidError, RequestError
from trackstop.experiments.schemas.replies import (
    Decision,
    ExperimentStatus,
    Reason,
)
from trackstop.experiments.schemas.requests import ExperimentChange
from trackstop.kinds.space.report import report
from trackstop.kinds.space.requests import ImportPoints, ObservePoints, ReadSurface
from trackstop.kinds.space.running import points, verdict, wording
from trackstop.kinds.space.running.assumptions import assumptions
from trackstop.kinds.space.running.state import Seen, State
from trackstop.kinds.space.running.traffic import Traffic
from trackstop.kinds.space.surrogate.fit import Evidence, Fit, is_full
from trackstop.kinds.space.surrogate.fitting import fit
from trackstop.kinds.space.surrogate.search.plan import opening
from trackstop.kinds.space.surrogate.space.parameter import Value
from trackstop.kinds.space.surrogate.space.space import MOST_POINTS
from trackstop.kinds.space.surrogate.surface import Axes, Surface, surface
from trackstop.report.frame import ReadReport
from trackstop.storage.rows import PeriodRow, PointRow
from trackstop.transfer.import_file import ImportFile
from trackstop.transfer.trail import ReadTrail, Trail

# Outcomes too few to call for a fit get one when the last is this old.
REST = 5 * SECOND
# Whoever posts an outcome waits for its fit while the data are few, or have grown by this share.
FEW, LEAP = 1000, 0.25
# With no correction, later outcomes withdraw a stop once it is more likely wrong than right.
LOST = 0.5


class Search(Kind):
    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        ledger = self.ledger
        self.problem = self.design.problem
        self.state = State.load(ledger.store, ledger.key) or State()
        self._traffic, ledger.ends_early = Traffic(ledger), self._ends_period
        stop = self.progress.stop
        if stop is not None and stop.reason == "confident":
            # Releases before 2.0 called a stop under the model confident.
            stop.reason = self.problem.ending
        self._stored_points = len(self.design.arms)
        self._changed = False
        self._delivered_in: Store | None = None
        """The transaction in which the last fit arrived."""

    @property
    def _delivered(self) -> bool:
        return self._delivered_in is self.ledger.store

    def handle(self, request: Request[Any]) -> Any:
        """A request that is refused leaves none of its new points among the arms."""
        arms = len(self.design.arms)
        try:
            return self._carry_out(request)
        except RequestError:
            if len(self.design.arms) > arms:
                self.ledger.redesign(self.design.with_arms(self.design.arms[:arms]))
            raise

    def _carry_out(self, request: Request[Any]) -> Any:
        match request:
            case PlaceArms():
                return self._add_arms(request.arms, request.pointer)
            case Deliver():
                return Applied(lambda: Reply(""), self._deliver(request.ticket, request.result))
            case ReadSurface():
                return self.experiment.revision, self._surface(request.axes)
            case Observe():
                return ObservePoints(**vars(request)).apply(self.experiment)
            case ImportFile():
                return ImportPoints(**vars(request)).apply(self.experiment)
            case ReadReport():
                return report(self.experiment, lambda axes: self._surface(axes)())
            case ReadTrail():
                return Trail(self.experiment, has_rounds=False)
            case StopByHand() if self.progress.stop is None:
                controls.checked(self.experiment, ExperimentChange(serve=request.serve))
                self._prepare_stop()
            case Summarize():
                raise InvalidError("summary_not_allowed", wording.NO_SUMMARIES)
            case OpenRound() | ReadAllocation():
                raise no_rounds(wording.NO_ROUNDS)
        return super().handle(request)

    # Points

    def _add_arms(self, arms: Sequence[str | Mapping[str, Value]], pointer: str) -> list[int]:
        return self._positions(points.checked(self.design, arms, pointer))

    def _positions(self, names: Sequence[str]) -> list[int]:
        if new := points.unknown(self.design, names):
            self.ledger.redesign(self.design.extended(new))
        return [self.design.positions[name] for name in names]

    # Fits

    def _now(self, evidence: Evidence) -> Seen:
        ledger, progress = self.ledger, self.progress
        return Seen(
            experiment=ledger.key,
            at=ledger.store.now,
            sequence=progress.sequence,
            pending=ledger.pending,
            corrections=progress.corrections,
            answers=dict(progress.answers),
            expired=progress.expired,
            assumes=assumptions(self.design, evidence),
            stopped=progress.stop is not None,
        )

    @property
    def _outdated(self) -> bool:
        """Whether something other than new outcomes has happened since the fit."""
        seen, progress = self.state.seen, self.progress
        now = progress.corrections, progress.answers, progress.stop is not None
        return (seen.corrections, seen.answers, seen.stopped) != now

    @property
    def _is_stale(self) -> bool:
        """Whether outcomes have come since the fit, or assignments have become overdue."""
        state, progress = self.state, self.progress
        overdue = progress.stop is None and state.seen.expired != progress.expired
        return overdue or self._spent != state.fit.spent

    @property
    def _spent(self) -> int:
        return self.ledger.observations + self.ledger.failures

    @property
    def _is_open(self) -> bool:
        """Whether a fit may yet decide. A stop at the budget is judged again after an answer."""
        stop = self.progress.stop
        return stop is None or (stop.reason == "budget" and stop.rejudged)

    @property
    def _is_timing_out(self) -> bool:
        """Whether a backlog of windows is being closed in steps. A fit between two steps would
        take the units that are still to close for missing ones, so it waits for the last step."""
        due_at = self.progress.due_at
        return due_at is not None and due_at <= self.ledger.store.now

    def work(self) -> Work | None:
        last, count, progress = self.state.fit, self._spent, self.progress
        is_corrected = progress.corrections != self.state.seen.corrections
        if self._is_timing_out and not is_corrected:
            return None
        running, budget = progress.stop is None, self.design.max_observations
        pressing = self._outdated or (running and budget is not None and count >= budget)
        rested = self.ledger.store.now >= self.state.seen.at + REST
        wanted = last.is_behind(count) or (rested and self._is_stale)
        if not (pressing or wanted or (running and last.is_used_up(progress.assignments))):
            return None
        if is_corrected:
            last = last.after_correction()
        awaited = pressing or count < FEW or count >= (1 + LEAP) * last.spent
        evidence = self._traffic.evidence(None if self._is_open else self._recommended())
        return Work(partial(fit, self.problem, evidence, last), self._now(evidence), awaited)

    def _deliver(self, ticket: Seen, result: Fit) -> Effect:
        """Store a finished fit, unless another replica has stored that fit first, or the
        experiment has been deleted and created again."""
        state = self.state
        if ticket.experiment != self.ledger.key or result.number != state.fit.number + 1:
            return Effect.NONE
        state.fit, state.seen, state.planned_at = result, ticket, self.progress.sequence
        self._delivered_in, self._changed = self.ledger.store, True
        return Effect.OUTCOMES

    def look(self, effect: Effect) -> Effect:
        if effect >= Effect.OUTCOMES:
            stop, reason = self.progress.stop, None
            if self._delivered:
                reason = self._conclude() if self._is_open else self._review()
            if reason is None:
                self.experiment.looked(effect, None, is_news=None if self._delivered else False)
                return effect
            state = self.state
            seen = Stop(
                reason, state.fit.observations, state.seen.pending, sequence=state.seen.sequence
            )
            self._prepare_stop()
            if stop is not None and reason == "budget":
                self.progress.stop = replace(seen, rejudged=True)
            else:
                self.experiment.stop(reason, seen)
        return effect

    def _conclude(self) -> Reason | None:
        """The reason to stop on the fit that has just arrived, if there is one. Outcomes that came
        during the fit do not prevent the stop, but a correction does."""
        found, design, stopped = self.state.fit, self.design, self.progress.stop is not None
        if stopped and self._outdated:
            return None
        left = max((design.max_observations or 0) - self._spent, 0)
        self.progress.finding = Finding(
            remaining=None if self.problem.epsilon else left,
            statistic=found.statistic,
            threshold=found.threshold,
            risk=found.risk if design.model is None else None,
            assumes=self.state.seen.assumes,
            period=found.period,
        )
        if self._outdated:
            return None
        if found.stops(self.problem, design.accept):
            return self.problem.ending
        spent = found.spent >= (design.max_observations or float("inf"))
        return "budget" if stopped or spent else None

    def _prepare_stop(self) -> None:
        state = self.state
        state.doubted_at_stop = verdict.is_overruled(self.design, state.fit)
        state.tried_at_stop, state.proven_at_stop = state.fit.tried, state.fit.is_proven
        if state.fit.leader is not None:
            # The guarantee is about this very point, so it joins the arms even past their limit.
            [self.progress.finding.recommendation] = self._positions([state.fit.leader])
        state.corrections_at_stop, state.seen.stopped = self.progress.corrections, True
        self._changed = True

    def _review(self) -> Reason | None:
        """Withdraw or restore the stop. It never gives a new one."""
        state, found, stop = self.state, self.state.fit, self.progress.stop
        assert stop is not None
        if not state.seen.stopped:
            return None
        if stop.reason != self.problem.ending:
            stop.contradicted = found.overtaken
            return None
        corrected = state.seen.corrections != state.corrections_at_stop
        if found.risk is not None:
            lost = found.risk > (self.design.delta if corrected else LOST)
        elif corrected:
            lost = not found.passed
        else:
            lost = (found.statistic or 0) < 0
        doubted = set(found.objections(self.problem)) - set(self.design.accept)
        stop.withdrawn = stop.contradicted = lost or bool(doubted) or (corrected and not found.ripe)
        if corrected and not stop.withdrawn:
            stop.observations, self.progress.finding.period = found.observations, found.period
            state.tried_at_stop = found.tried
        return None

    # Enrolment

    @cached_property
    def _opening(self) -> list[str]:
        space = self.problem.space
        return [space.name_at(row) for row in opening(space, self.design.seed)]

    def places(self) -> int | None:
        left = super().places()
        return None if left is None else max(left - self.ledger.failures, 0)

    def choose(self, count: int) -> Choice:
        found, design = self.state.fit, self.design
        enrolled, salt = self.progress.assignments, f"{design.seed}:{self.experiment.row.id}"
        names = found.next_points(found.plan or self._opening, enrolled, count, salt)
        if len(design.arms) + len(points.unknown(self.design, names)) > MOST_POINTS:
            # Callers have taken the room since the fit.
            usable = [name for name in found.plan if name in design.positions] or design.names
            names = found.next_points(usable, enrolled, count, salt)
        return self._positions(names), 1

    def _ends_period(self, period: PeriodRow, units: int) -> bool:
        """A period follows one plan where it can, so that its points meet the same visitors."""
        return period.start <= self.state.planned_at and is_full(period.before, units)

    def save(self) -> None:
        ledger, progress, names = self.ledger, self.progress, self.design.names
        for arm in range(self._stored_points, len(names)):
            ledger.store.transaction.add(PointRow(ledger.key, arm, names[arm]))
        if self._changed:
            self.state.save(ledger.store, ledger.key)
        self._stored_points, self._changed = len(names), False
        if self._outdated or self._is_stale:
            # Should this process end first, any replica's timekeeper then finds the work.
            soon = ledger.store.now + min(REST, lifetime(self.design) or REST)
            progress.due_at = min(progress.due_at or soon, soon)

    # What callers read

    def _recommended(self) -> str | None:
        """The recommended point's name. Until the stop, that point need not be among the arms."""
        if self.progress.stop is None:
            return self.state.fit.leader
        arm = self.progress.finding.recommendation
        return None if arm is None else self.design.names[arm]

    def verdict(self, decision: Decision) -> None:
        verdict.complete(decision, self.ledger, self.state, self._recommended())

    def describe(self, status: ExperimentStatus) -> None:
        arms, found = status.arms, self.state.fit
        plan = Counter(found.plan or self._opening)
        for arm, estimate in zip(arms, found.estimates, strict=False):
            arm.estimate = estimate
        for arm in arms:
            arm.weight = plan[arm.name] / plan.total()

    def _surface(self, axes: Axes) -> Callable[[], Surface]:
        for name, parameter in axes:
            if parameter is not None and parameter not in self.problem.space.root:
                detail = f"{parameter!r} is not a parameter of the space"
                raise InvalidError("unknown_parameter", detail, f"/{name}")
        through = self._recommended() or self.design.fallback_arm
        evidence = self._traffic.evidence(None)
        return partial(surface, self.problem, evidence, self.state.fit, through, axes)

    def size(self) -> int:
        return len(self._traffic)
