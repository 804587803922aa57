"""What every stopping rule provides."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.data.totals import Totals
from trackstop.stats.families.base import Family
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.goals.base import Goal
from trackstop.stats.numerics.arrays import Array
from trackstop.stats.numerics.logsums import mix
from trackstop.stats.question.question import Guarantee, Question
from trackstop.stats.question.rules import MethodName, Sampling, Stopping
from trackstop.stats.stopping.mixture import WITNESSES, pair_evidence

# Beyond this many arms, differences come from the arms' own intervals, which is quicker.
MOST_INVERTED_ARMS = 200


class Standing(NamedTuple):
    """Where one claim stands now, for a forecast."""

    score: float
    """Its margin, in standard errors."""
    shortfall: float
    """The log evidence that it lacks."""
    scale: float
    """The standard errors in an effect whose size, as the prior measures it, is 1."""
    observations: float
    """Of all the arms."""


class StoppingRule(Stopping):
    """A stopping rule weighs the evidence for claims. A claim passes at log(1/δ)."""

    method: ClassVar[MethodName] = "sequential"
    allows_drift: ClassVar[bool] = False
    """Whether its proof lets the baseline move."""
    honours: ClassVar[frozenset[str]] = frozenset(
        {"metrics", "segments", "covariate", "min_seconds", "split"}
    )

    @property
    def as_published(self) -> bool:
        """Whether it is one of the paper's own thresholds. Such a design runs exactly as the paper
        says: its arms come in a fixed order, and no test within rounds is added."""
        return False

    def guarantee(self, question: Question) -> Guarantee:
        return "proven"

    def check_covariate(self, family: Family) -> None:
        if family.guarantee == "proven":
            raise ValueError(
                "this rule's proof cannot use a covariate: choose the betting or group_sequential "
                "stopping rule, or the numeric family"
            )

    def check_guardrails(self, sampling: Sampling) -> None:
        if self.as_published:
            raise ValueError("a guardrail needs the mixture threshold")
        if not sampling.has_weights:
            raise ValueError(
                "a guardrail needs the tracking, thompson, racing or uniform sampling rule"
            )

    def weigh_score(
        self,
        question: Question,
        errors: Array,
        weights: Array,
        counts: Array,
        total: Array,
        arms: Array,
    ) -> Array | None:
        """The log evidence when two arms lie so many standard errors apart within rounds, whose w
        add up to `weights`. The two have `counts` of the `total` observations, which so many `arms`
        share. None leaves that to the bets of the test within rounds."""
        return None

    def estimates(self, question: Question, data: Dataset) -> Totals:
        """The means that the answer and the sampling follow."""
        totals = data.totals
        if data.adjustment is not None:
            means = np.clip(totals.means + data.adjustment.shifts, *question.family.support)
            totals = replace(totals, means=means)
        return question.family.estimates(totals)

    def ceiling(self, question: Question, statistic: Array, observations: Array) -> Array:
        """Roughly the most evidence that a claim with Chernoff's statistic Z can have.

        Claims far below the level are not weighed, which can delay a stop but never cause one.
        """
        return 1.5 * statistic - np.log(question.goal.multiplicity(question.arms))

    def passing_scores(self, question: Question, now: Standing, growths: Array) -> Array:
        """For a forecast: about where a claim will pass once its data have grown by each multiple.
        A score is that multiple times the margin, in the standard errors of today."""
        stakes, shares = now.scale * np.array(question.prior.sizes), question.prior.size_shares
        logs = np.log(shares) - stakes**2 / 2 * np.append(1, growths)[:, None]
        goal = mix(logs[:1] + stakes * now.score)[0] + now.shortfall
        # The mixture passes a little before its best bet would, and a Newton step finds where.
        scores = ((goal - logs[1:]) / stakes).min(axis=1)
        evidence, terms, total = mix(logs[1:] + stakes * scores[:, None])
        return scores - (evidence - goal) * total / (terms @ stakes)

    def interval_level(self, question: Question, observations: Array) -> Array:
        """The level β of the divergence intervals that steer `lucb`."""
        return np.log(
            2 * question.arms * (np.log(np.maximum(observations, 1)) + 1) / question.delta
        )

    @abstractmethod
    def weigh(
        self,
        question: Question,
        data: Dataset,
        estimates: Totals,
        claims: Claims,
        statistic: Array,
        floor: float,
    ) -> Array:
        """The log evidence for a flat list of claims, net of their multiplicity.

        A result at or above the floor is never overstated; one below it may be an estimate.
        """

    def inverts_differences(self, question: Question) -> bool:
        """Whether to find a difference's interval with `weigh_pairs`, or from the arms' own."""
        return question.arms <= MOST_INVERTED_ARMS and question.family.inverts_differences

    def weigh_pairs(
        self, question: Question, data: Dataset, estimates: Totals, claims: Claims, floor: float
    ) -> Array:
        """The log evidence for claims with any offset, before they share δ."""
        return pair_evidence(question, data, estimates, claims, floor)


class ThresholdRule(StoppingRule):
    """A rule that compares divergences with a threshold β."""

    threshold: Literal["mixture", "informational", "heuristic"] = "mixture"
    """`mixture` is proven for every family and goal. `informational` is proven only for the best
    Bernoulli arm and needs far more observations. `heuristic` is not proven."""

    @property
    def as_published(self) -> bool:
        return self.threshold != "mixture"

    def check(self, sampling: Sampling, arms: int, family: Family, goal: Goal) -> None:
        super().check(sampling, arms, family, goal)
        if family.guarantee != "proven" and self.threshold != "mixture":
            raise ValueError("numeric rewards have a test of their own: leave out the threshold")

    def guarantee(self, question: Question) -> Guarantee:
        textbook = isinstance(question.family, Bernoulli) and question.goal.pools_witnesses
        if self.threshold == "mixture" or (self.threshold == "informational" and textbook):
            return question.family.guarantee
        return "heuristic"

    def ceiling(self, question: Question, statistic: Array, observations: Array) -> Array:
        if self.threshold != "mixture":
            return statistic - self.penalty(question, observations)
        if question.family.estimates_variance:
            return super().ceiling(question, statistic, observations)
        pooled = min(WITNESSES, question.arms - 1) if question.goal.pools_witnesses else 1
        return statistic + np.log(pooled / question.goal.multiplicity(question.arms))

    def interval_level(self, question: Question, observations: Array) -> Array:
        if self.threshold == "mixture":
            return super().interval_level(question, observations)
        return self.penalty(question, observations) - np.log(question.delta)

    def passing_scores(self, question: Question, now: Standing, growths: Array) -> Array:
        if self.threshold == "mixture":
            return super().passing_scores(question, now, growths)
        level = self.interval_level(question, now.observations * growths)
        return np.sqrt(2 * level * growths)

    def penalty(self, question: Question, observations: Array) -> Array:
        """β − log(1/δ) for the two thresholds that depend on time alone."""
        observations = np.maximum(observations, 1)
        if self.threshold == "informational":
            return np.log(2 * (question.arms - 1) * observations)
        return np.log(np.log(observations) + 1)
