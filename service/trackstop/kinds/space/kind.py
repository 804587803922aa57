"""The search of a space. The writer only hands out the last fit's plan and records the next fit."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from trackstop.experiments.commands import controls
from trackstop.experiments.commands.base import Applied, Reply
from trackstop.experiments.commands.deliver import Deliver
from trackstop.experiments.commands.manage import OpenRound, StopByHand
from trackstop.experiments.commands.records.summarize import Summarize
from trackstop.experiments.experiment.decision import recommend
from trackstop.experiments.experiment.experiment import Experiment, PlaceArms
from trackstop.experiments.experiment.timeouts import lifetime
from trackstop.experiments.kind import Choice, Kind, Request, Work, no_rounds
from trackstop.experiments.ledger.effect import Effect
from trackstop.experiments.ledger.progress import Finding, Stop
from trackstop.experiments.queries.experiments import ReadAllocation
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import SECOND
from trackstop.experiments.schemas.errors import ConflictError, InvalidError, RequestError
from trackstop.experiments.schemas.faults import escaped
from trackstop.experiments.schemas.replies import (
    Decision,
    ExperimentStatus,
    Reason,
)
from trackstop.experiments.schemas.requests import ExperimentChange
from trackstop.kinds.space.requests import ImportPoints, ReadSurface
from trackstop.kinds.space.running import traffic, wording
from trackstop.kinds.space.running.state import Seen, State
from trackstop.kinds.space.surrogate.fit import Evidence, Fit
from trackstop.kinds.space.surrogate.fitting import fit
from trackstop.kinds.space.surrogate.search.plan import opening
from trackstop.kinds.space.surrogate.space.parameter import Value
from trackstop.kinds.space.surrogate.space.space import MOST_POINTS, PointError
from trackstop.kinds.space.surrogate.surface import Axes, Surface, surface
from trackstop.stats.question.question import Guarantee
from trackstop.storage.rows import PointRow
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
        blank = State(seen=Seen(accepted=list(self.design.accept)))
        self.state = State.load(ledger.store, ledger.key) or blank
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
            case ImportFile():
                return ImportPoints(**vars(request)).apply(self.experiment)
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
        space = self.problem.space
        try:
            names = [space.name(space.values(arm) if isinstance(arm, str) else arm) for arm in arms]
        except PointError as error:
            if error.parameter is not None and not isinstance(arms[0], str):
                pointer += f"/{escaped(error.parameter)}"
            raise InvalidError("invalid_point", str(error), pointer) from None
        new = self._new(names)
        if new and len(self.design.arms) + len(new) > MOST_POINTS:
            raise ConflictError(
                "too_many_points",
                f"An experiment holds at most {MOST_POINTS:,} distinct points. Use those that it "
                "has, or round yours to fewer values.",
                pointer or None,
            )
        return self._positions(names)

    def _new(self, names: Sequence[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if name not in self.design.positions]

    def _positions(self, names: Sequence[str]) -> list[int]:
        if new := self._new(names):
            self.ledger.redesign(self.design.extended(new))
        return [self.design.positions[name] for name in names]

    # Fits

    def _now(self) -> Seen:
        ledger, progress = self.ledger, self.progress
        return Seen(
            experiment=ledger.key,
            at=ledger.store.now,
            sequence=progress.sequence,
            pending=ledger.pending,
            corrections=progress.corrections,
            accepted=list(self.design.accept),
            stopped=progress.stop is not None,
            ripe=self._is_ripe,
        )

    @property
    def _outdated(self) -> bool:
        """Whether something other than new outcomes has happened since the fit."""
        seen, progress = self.state.seen, self.progress
        now = (
            progress.corrections,
            list(self.design.accept),
            progress.stop is not None,
            self._is_ripe,
        )
        return (seen.corrections, seen.accepted, seen.stopped, seen.ripe) != now

    def work(self) -> Work | None:
        last, count, progress = self.state.fit, self.ledger.observations, self.progress
        running, budget = progress.stop is None, self.design.max_observations
        pressing = self._outdated or (running and budget is not None and count >= budget)
        rested = self.ledger.store.now >= self.state.seen.at + REST
        wanted = last.is_behind(count) or (rested and count != last.observations)
        if not (pressing or wanted or (running and last.is_used_up(progress.assignments))):
            return None
        if progress.corrections != self.state.seen.corrections:
            last = last.after_correction()
        awaited = pressing or count < FEW or count >= (1 + LEAP) * last.observations
        return Work(partial(fit, self.problem, self._evidence(), last), self._now(), awaited)

    def _evidence(self) -> Evidence:
        ledger, design = self.ledger, self.design
        points: Any = [arm.payload for arm in design.arms]
        return Evidence(
            names=design.names,
            points=points,
            totals=ledger.totals()[0].widened(len(points)),
            pending=ledger.pending_by_arm()[0].copy(),
            assignments=self.progress.assignments,
            may_stop=self._may_stop(ledger.observations),
            accepted=tuple(self.design.accept),
            answer=self._recommended() if self.progress.stop else None,
            answered=traffic.answered(ledger),
            shapes=traffic.shapes(ledger),
        )

    @property
    def _is_ripe(self) -> bool:
        """Whether there is a `min_seconds`, and the units that count span it."""
        least = self.design.min_seconds
        return bool(least) and (self.state.seen.ripe or self.ledger.span() >= least)

    def _may_stop(self, observations: int) -> bool:
        return (
            self._is_ripe or not self.design.min_seconds
        ) and observations >= self.design.min_observations

    def _deliver(self, ticket: Seen, result: Fit) -> Effect:
        """Another replica may have been quicker, or the experiment may have been replaced."""
        state = self.state
        if ticket.experiment != self.ledger.key or result.number != state.fit.number + 1:
            return Effect.NONE
        state.fit, state.seen = result, ticket
        self._delivered_in, self._changed = self.ledger.store, True
        return Effect.OUTCOMES

    def look(self, effect: Effect) -> Effect:
        if effect >= Effect.OUTCOMES:
            if self.progress.stop is not None:
                self._review()
            reason = None if self.progress.stop else self._conclude()
            if reason is not None:
                state = self.state
                seen = Stop(
                    reason, state.fit.observations, state.seen.pending, sequence=state.seen.sequence
                )
                self._prepare_stop()
                self.experiment.stop(reason, seen)
            else:
                self.experiment.looked(effect, None, is_news=None if self._delivered else False)
        return effect

    def _conclude(self) -> Reason | None:
        """A stop rests on the data of its fit. Later outcomes cannot undo that, but a correction
        can."""
        found, design = self.state.fit, self.design
        if not self._delivered:
            return None
        risk = found.risk if design.model is None else None
        left = max((design.max_observations or 0) - self.ledger.observations, 0)
        self.progress.finding = Finding(
            remaining=None if self.problem.epsilon else left,
            statistic=found.statistic,
            threshold=found.threshold,
            risk=risk,
        )
        if self._outdated:
            return None
        if found.passed and self._may_stop(found.observations) and not self._holding():
            return "confident"
        return "budget" if found.observations >= (design.max_observations or float("inf")) else None

    def _prepare_stop(self) -> None:
        state = self.state
        state.doubted_at_stop = self._overruled()
        if state.fit.leader is not None:
            # The guarantee is about this very point, so it joins the arms even past their limit.
            [self.progress.finding.recommendation] = self._positions([state.fit.leader])
        state.corrections_at_stop, state.seen.stopped = self.progress.corrections, True
        self._changed = True

    def _review(self) -> None:
        found, stop = self.state.fit, self.progress.stop
        assert stop is not None
        if not (self._delivered and self.state.seen.stopped):
            return
        corrected = self.state.seen.corrections != self.state.corrections_at_stop
        if stop.reason != "confident":
            stop.contradicted = found.overtaken
            return
        if found.risk is not None:
            lost = found.risk > (self.design.delta if corrected else LOST)
        else:
            lost = not found.passed if corrected else (found.statistic or 0) < 0
        doubted = self._doubts_after_stop() - set(self.design.accept)
        stop.withdrawn = stop.contradicted = lost or bool(doubted)

    # Enrolment

    @cached_property
    def _opening(self) -> list[str]:
        space = self.problem.space
        return [space.name_at(row) for row in opening(space, self.design.seed)]

    def choose(self, count: int) -> Choice:
        found, design = self.state.fit, self.design
        names = found.next_points(found.plan or self._opening, self.progress.assignments, count)
        if len(design.arms) + len(self._new(names)) > MOST_POINTS:
            # Callers have taken the room since the fit.
            usable = [name for name in found.plan if name in design.positions] or design.names
            names = found.next_points(usable, self.progress.assignments, count)
        return self._positions(names), 1

    def save(self) -> None:
        ledger, progress, names = self.ledger, self.progress, self.design.names
        for arm in range(self._stored_points, len(names)):
            ledger.store.transaction.add(PointRow(ledger.key, arm, names[arm]))
        if self._changed:
            self.state.save(ledger.store, ledger.key)
        self._stored_points, self._changed = len(names), False
        if self._outdated or ledger.observations != self.state.fit.observations:
            # Should this process end first, any replica's timekeeper then finds the work.
            soon = ledger.store.now + min(REST, lifetime(self.design) or REST)
            progress.due_at = min(progress.due_at or soon, soon)

    # What callers read

    def _doubts(self) -> list[str]:
        """Those against the guarantee, whether or not they are accepted."""
        if not self.problem.epsilon:
            return []
        return [*self.state.fit.holds(self.problem), *traffic.doubts(self.ledger)]

    def _doubts_after_stop(self) -> set[str]:
        """What traffic does after the stop says nothing of the data on which it rests."""
        found = self.state.fit.holds(self.problem) if self.problem.epsilon else []
        return set(found) - {"baseline_moved"}

    def _holding(self) -> list[str]:
        return [code for code in self._doubts() if code not in self.design.accept]

    def _overruled(self) -> bool:
        return any(code in self.design.accept for code in self._doubts())

    def _guarantee(self) -> Guarantee:
        stop = self.progress.stop
        if (stop is None or stop.reason != "confident") and self._holding():
            return "none"
        if stop is None:
            doubted = self._overruled()
        else:
            doubted = self.state.doubted_at_stop or bool(self._doubts_after_stop())
        return "heuristic" if doubted else self.design.guarantee

    def _recommended(self) -> str | None:
        """While the search runs, its leader need not be among the arms yet."""
        if self.progress.stop is None:
            return self.state.fit.leader
        arm = self.progress.finding.recommendation
        return None if arm is None else self.design.names[arm]

    def verdict(self, decision: Decision) -> None:
        recommend(decision, self._recommended(), self._guarantee(), held=bool(self._holding()))
        decision.point = self.design.point(decision.recommendation)
        codes = dict.fromkeys([*self.state.fit.doubts, *self._doubts()])
        decision.warnings[:0] = wording.warnings(self.ledger, codes, self.state.fit)
        decision.summary = wording.sentence(self.design, decision, self._holding())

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
        return partial(surface, self.problem, self._evidence(), self.state.fit, through, axes)
