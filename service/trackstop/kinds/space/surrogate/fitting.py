"""One fit: from an experiment's totals to its leader, its stop and its next points.

It depends on nothing but its arguments, so any process may run it. The service and the simulator
both do.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from trackstop.kinds.space.surrogate.failures import Failures
from trackstop.kinds.space.surrogate.fit import GROWTH, LONGEST_PLAN, SHORTEST_PLAN, Evidence, Fit
from trackstop.kinds.space.surrogate.preparing import prepared
from trackstop.kinds.space.surrogate.process.kernels import Chain
from trackstop.kinds.space.surrogate.process.levels import LEVEL_SD
from trackstop.kinds.space.surrogate.process.posterior import Posterior, distances
from trackstop.kinds.space.surrogate.process.sample import Problem, Sample
from trackstop.kinds.space.surrogate.readings import questions
from trackstop.kinds.space.surrogate.search import plan as planning
from trackstop.kinds.space.surrogate.search.candidates import (
    distinct,
    find_candidates,
    find_leader,
    keys,
)
from trackstop.kinds.space.surrogate.search.plan import RIVALS, Belief
from trackstop.kinds.space.surrogate.stops import copies, doubts, model, proven
from trackstop.kinds.space.surrogate.table import Table
from trackstop.stats.numerics.arrays import Array

KERNELS, CONFIRMING_KERNELS = 6, 24
# With this many the kernel is in little doubt, and each draw holds matrices of megabytes.
MANY_POINTS = 400
MOST_AWAITED = 128


def fit(problem: Problem, evidence: Evidence, earlier: Fit) -> Fit:
    found, table = _blank(evidence, earlier), evidence.table
    if table is not None:
        found.ripe, found.period = evidence.gate.is_met(table), table.span()
    if found.observations:
        _Fitting(problem, evidence, earlier, found).run()
        if table is not None and problem.epsilon:
            judge = partial(
                _under_reading, problem, replace(evidence, answer=found.leader), earlier
            )
            questions.weigh(problem.family, evidence, found, judge)
    return found


def _blank(evidence: Evidence, earlier: Fit) -> Fit:
    return Fit(
        number=earlier.number + 1,
        observations=int(evidence.totals.counts.sum()),
        failures=0 if evidence.failed is None else int(evidence.failed.sum()),
        assignments=evidence.assignments,
        attempts=earlier.attempts,
    )


def _under_reading(problem: Problem, evidence: Evidence, earlier: Fit, table: Table) -> Fit:
    """Put the evidence's answer to the test on another table. Every reading must pass, so they
    share one attempt's chance of error."""
    totals = table.totals()
    answered = np.minimum(evidence.assigned, totals.counts)
    evidence = replace(evidence, totals=totals, table=table, answered=answered)
    found = _blank(evidence, earlier)
    _Fitting(problem, evidence, earlier, found, is_reading=True).run()
    return found


class _Fitting:
    """Fits the model, and writes its leader, stop, doubts and plan into `found`."""

    def __init__(
        self,
        problem: Problem,
        evidence: Evidence,
        earlier: Fit,
        found: Fit,
        *,
        is_reading: bool = False,
    ) -> None:
        self.problem, self.evidence, self.earlier, self.found = problem, evidence, earlier, found
        self.is_over = evidence.answer is not None and not is_reading
        self.is_reading = is_reading
        self.space = space = problem.space
        self.random = np.random.default_rng([problem.seed, 1, found.number])
        self.rows = space.rows(evidence.points)
        self.positions = {key: index for index, key in enumerate(keys(self.rows).tolist())}
        self.seen = evidence.totals.counts > 0
        self.totals = evidence.totals[self.seen]
        self.answer = None
        if evidence.answer is not None:
            self.answer = space.rows([space.values(evidence.answer)])[0]
        self.bunched = problem.declared_sd is None and doubts.too_few_events(self.totals)
        self.sample, self.moved = prepared(problem, evidence, self.rows)
        self.failures = Failures(space, evidence, self.rows)
        self.opened = (self.seen | self.failures.failing).sum() >= planning.opening_size(space)

    def run(self) -> None:
        posteriors, candidates, belief, rivals = (
            self._under_the_bound() if self.problem.model else self._under_the_model()
        )
        found, sample = self.found, posteriors[0].sample
        found.leader = self.evidence.answer or self._name(candidates[0])
        found.estimate = self._as_reward(sample, belief.means[0])
        fitted = np.mean([each.fitted for each in posteriors], axis=0)
        estimates = iter(self._as_reward(sample, fitted))
        found.estimates = [next(estimates) if seen else None for seen in self.seen]
        units = [*[1] * len(self.space.parameters), abs(sample.scale), abs(sample.scale)]
        found.kernels = [(np.hstack(each.kernel) * units).tolist() for each in posteriors]
        clearly = sample.margin or np.sqrt(belief.noise)
        found.overtaken = bool(belief.means.max() - belief.means[0] > clearly)
        if not self.is_reading:
            self._doubt(posteriors[0])
        level = self.bunched and np.ptp(self.totals.means) == 0
        if self.opened and not level and not self.is_over:
            found.plan = self._to_repeat() + self._plan(belief, candidates, rivals, sample.margin)

    def _to_repeat(self) -> list[str]:
        """A wild point holds the stop back, and repeats show whether it is what it seems."""
        evidence, name = self.evidence, self.found.wildest
        if name is None or not self.problem.epsilon:
            return []
        tries = (evidence.totals.counts + evidence.pending)[evidence.names.index(name)]
        return [name] * int(doubts.REPEATS - tries)

    def _under_the_model(self) -> tuple[list[Posterior], Array, Belief, Array]:
        sample, random = self.sample, self.random
        hint = None
        if self.earlier.kernels:
            hint = np.log(self.earlier.kernels[0])
            hint[-2:] -= np.log(abs(sample.scale))
        chain = Chain(sample, random, hint)
        # Few points leave the kernel most in doubt, and make a step of the chain cheap.
        steps = int(np.clip(600 / len(sample.rows), 2, 8))
        draws = chain.draw(KERNELS, steps)
        leader = find_leader(draws, random) if self.answer is None else self.answer
        if self.answer is None and self.failures.is_in_doubt(leader):
            leader = self._best_that_worked(chain.best)
        candidates = self._with_awaited(leader, find_candidates(chain.best, leader, random))
        joints = _joints(draws, candidates)
        if not sample.margin:
            belief = Belief.of(draws, joints)
            return [chain.best, *draws], candidates, belief, planning.most_promising(belief)
        regrets, rivals = np.hstack(
            [
                model.on_rows(each, joint, random)(model.SCREENING_PATHS)
                for each, joint in zip(draws, joints, strict=True)
            ]
        )
        self.found.risk = float(np.mean(regrets > sample.margin))
        # The maxima of paths on which the leader is wrong, or else most nearly so.
        rivals = rivals[np.argsort(-np.minimum(regrets, sample.margin), kind="stable")]
        rivals = rivals[rivals > 0][:RIVALS].astype(int)
        if self._is_worth_a_test(chain.best):
            self.found.attempts += 1
            more = chain.draw(
                CONFIRMING_KERNELS if len(sample.rows) < MANY_POINTS else KERNELS, steps
            )
            attempt = model.confirm(
                more, candidates, self.problem.delta, self.found.attempts, random
            )
            self.found.passed, self.found.risk = attempt.passed, attempt.risk
            if not attempt.passed and len(missed := attempt.rivals[:RIVALS]):
                candidates = distinct(np.vstack([candidates, missed]))
                rivals = np.append(_positions(candidates, missed), rivals)[:RIVALS]
                joints = _joints(draws, candidates)
        belief = Belief.of(draws, joints)
        rivals = rivals if len(rivals) else planning.most_promising(belief)
        return [chain.best, *draws], candidates, belief, rivals

    def _best_that_worked(self, posterior: Posterior) -> Array:
        return self.rows[self.seen][posterior.fitted[: self.seen.sum()].argmax()]

    def _is_worth_a_test(self, posterior: Posterior) -> bool:
        if self.is_over:
            return True
        found, delta = self.found, self.problem.delta
        fewest = planning.opening_size(self.space) * (1 if self.problem.declared_sd else 3)
        judged = not self.bunched or "rewards_alike" in self.evidence.accepted
        ready = self.opened and judged and found.observations >= fewest
        most = model.most_paths(posterior, delta)
        hopeful = model.could_pass(found.risk or 0, most, delta, found.attempts + 1)
        return bool(ready and found.ripe and hopeful)

    def _under_the_bound(self) -> tuple[list[Posterior], Array, Belief, Array]:
        posterior = proven.posterior_of(self.problem, self.sample)
        found, bound = self.found, proven.bound(self.problem, posterior, self.answer, RIVALS)
        if self.answer is None and self.failures.is_in_doubt(bound.leader):
            bound = proven.bound(self.problem, posterior, self._best_that_worked(posterior), RIVALS)
        found.statistic = bound.statistic
        found.threshold = bound.threshold if np.isfinite(bound.threshold) else None
        # Without the opening's points, the data have had no chance to refute the bound.
        found.passed = bool(self.opened) and bound.statistic >= bound.threshold
        others = find_candidates(posterior, bound.leader, self.random)
        candidates = self._with_awaited(bound.leader, np.vstack([bound.rivals, others]))
        belief = Belief.of([posterior], [posterior.joint(candidates)])
        return [posterior], candidates, belief, _positions(candidates, bound.rivals)

    def _with_awaited(self, leader: Array, others: Array) -> Array:
        """The candidates, with the leader first, and the points near it or with pending counts."""
        pending, embedded = self.evidence.pending, self.space.embedded
        awaited = np.argsort(-pending, kind="stable")[
            : min(np.count_nonzero(pending), MOST_AWAITED)
        ]
        nearest = distances(embedded(leader[None]), embedded(self.rows))[0].argsort()[:4]
        return distinct(np.vstack([leader, others, self.rows[nearest], self.rows[awaited]]))

    def _plan(self, belief: Belief, candidates: Array, rivals: Array, margin: float) -> list[str]:
        evidence, found = self.evidence, self.found
        positions = np.array([self.positions.get(key, -1) for key in keys(candidates).tolist()])
        # As many may ask before the next fit as did since the last.
        demand = max(found.assignments - self.earlier.assignments, GROWTH * found.observations)
        length = int(np.clip(demand, SHORTEST_PLAN, LONGEST_PLAN))
        has_levels = self.sample.shared is not None
        chosen = planning.plan(
            belief,
            rivals,
            margin,
            pending=np.where(positions < 0, 0, evidence.pending[positions]),
            known=positions >= 0,
            points=len(self.rows),
            length=length,
            visits=max(demand / length, 1),
            level=LEVEL_SD**2 * has_levels,
            avoided=self.failures.to_avoid(candidates, found.number),
        )
        if has_levels:
            # A period teaches nothing unless it has several points, however little of each plan
            # is handed out.
            chosen = self.random.permutation(chosen).tolist()
        names = {position: self._name(candidates[position]) for position in set(chosen)}
        return [names[position] for position in chosen]

    def _doubt(self, posterior: Posterior) -> None:
        found, bounded, family = self.found, self.problem.model, self.problem.family
        answered, amounts = self.evidence.assigned[self.seen], not family.assumes_symmetry
        wildest = doubts.wildest(self.totals)
        if wildest is not None:
            found.wildest = self.evidence.names[np.flatnonzero(self.seen)[wildest]]
        raised = {
            "wild_reward": wildest is not None,
            "excess_variance": posterior.sample.excess,
            "rewards_alike": self.bunched
            and (found.passed or found.observations >= planning.OPENING),
            "only_conversions": copies.only_conversions(self.totals, answered, amounts=amounts),
            "repeated_rewards": family.estimates_variance
            and not self.evidence.separate
            and self._rests_on_copies(answered),
            "skewed_rewards": not (posterior.sample.excess or self.moved)
            and doubts.skewed(self.evidence.shapes, self.problem.declared_sd),
            "norm_exceeded": bounded is not None and proven.refutes(posterior, bounded.norm_bound),
            "baseline_moved": bounded is not None and self.moved,
        }
        found.doubts = [code for code, stands in raised.items() if stands]

    def _rests_on_copies(self, answered: Array) -> bool:
        """Whether to warn that evaluations may have been sent twice. Once some repeats differ, the
        copies no longer show in the totals, so each fit passes that finding on to the next."""
        found, totals = self.found, self.totals
        common = copies.are_common(totals, answered)
        found.copies = common or self.earlier.copies
        if copies.show_noise(totals, self.problem.epsilon):
            return found.copies
        counted = "repeated_rewards" in self.evidence.accepted
        return common and (counted or (self.answer is None and not found.passed))

    def _name(self, row: Array) -> str:
        position = self.positions.get(keys(row[None]).item())
        return self.space.name_at(row) if position is None else self.evidence.names[position]

    def _as_reward(self, sample: Sample, values: Array) -> Array:
        return np.clip(sample.centre + sample.scale * values, *self.problem.family.support).tolist()


def _joints(draws: Sequence[Posterior], rows: Array) -> list[tuple[Array, Array]]:
    """Each draw's means and covariance at the rows. Equal draws are worked out only once."""
    joints = {each: each.joint(rows) for each in dict.fromkeys(draws)}
    return [joints[each] for each in draws]


def _positions(candidates: Array, rows: Array) -> Array:
    index = {key: position for position, key in enumerate(keys(candidates).tolist())}
    return np.array([index[key] for key in keys(rows).tolist()])
