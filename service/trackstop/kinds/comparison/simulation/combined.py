"""A plan for a design with guardrails or a covariate, from the plans of its parts."""

import numpy as np

from trackstop.design.model import Design
from trackstop.kinds.comparison.evidence.scales import fewest_per_arm
from trackstop.kinds.comparison.simulation.forecast import imagined_lengths, outlook, within_budget
from trackstop.simulation.results import Plan
from trackstop.simulation.scenario import Scenario
from trackstop.stats.claims.pairs import Claims
from trackstop.stats.data.totals import Totals
from trackstop.stats.numerics.arrays import TINY, Array, quiet
from trackstop.stats.values import LARGEST_COUNT

TOLERANCE = 1e-4
# Imagined runs times arms.
CELLS = 200_000


@quiet
def combined_plan(scenario: Scenario) -> Plan:
    """Each arm needs the most that any part asks of it. No lower bound is worked out."""
    design, truth = scenario.design, scenario.truth
    harmful = [each.losses() > each.design.goal.margin / 2 for each in scenario.guards]
    out = np.any([np.zeros(truth.means.shape, dtype=bool), *harmful], axis=0)
    answer = design.question.answer(truth, out)
    # A harmful arm that the answer beats anyway is settled on the reward.
    tempting = out & ~_beaten(design, truth, answer) if scenario.guards else out
    random = np.random.default_rng(0)
    claims = design.question.claims(answer, tempting)
    counts = _counts(design, truth, claims, random, unexplained=1 - scenario.r_squared)
    for guard, harms in zip(scenario.guards, harmful, strict=True):
        idle = ~(answer | (tempting & harms))
        idle[:, design.reference] = False
        claims = guard.design.question.claims(harms, idle)
        counts = np.maximum(counts, _counts(guard.design, guard.truth, claims, random))
        tempting = tempting & ~harms
    counts = np.clip(counts, 1, 1 / TINY)
    if _splits_equally(design):
        counts[:] = counts.max(axis=1, keepdims=True)
    counts, lengths = counts[0], np.maximum(counts[1:].sum(axis=1), design.min_observations)
    expected = min(counts.sum(), design.max_observations or np.inf)
    return Plan(
        weights=(counts / counts.sum()).tolist(),
        expected_observations=round(expected) if expected <= LARGEST_COUNT else None,
        guarantee=design.guarantee,
        **outlook(design, lengths),
    )


def _beaten(design: Design, truth: Totals, answer: Array) -> Array:
    """For the goals that take guardrails, which have one claim about each arm."""
    claims = design.question.claims(answer)
    return claims.margins(*(side.means for side in claims.sides(truth))) > 0


def _counts(
    design: Design,
    truth: Totals,
    claims: Claims,
    random: np.random.Generator,
    unexplained: float = 1,
) -> Array:
    """Each arm's observations until these claims pass: their mean, and then a row for each run.
    A covariate leaves the `unexplained` share of the variance."""
    runs = CELLS // len(design.arms)
    if not claims.needed.any():
        return np.zeros((1 + runs, len(design.arms)))
    weights, time = design.question.optimum(claims, truth, TOLERANCE)
    lengths = np.array([np.inf])
    if time[0] < np.inf:
        plain = _without_covariate(design, unexplained)
        lengths = unexplained * imagined_lengths(plain, truth, claims, weights)
    if _splits_equally(design):
        weights = np.full(weights.shape, 1 / len(design.arms))
    totals = np.append(within_budget(design, lengths), random.choice(lengths, runs))
    return np.where(weights > 0, np.maximum(weights * totals[:, None], fewest_per_arm(design)), 0)


def _without_covariate(design: Design, unexplained: float) -> Design:
    """An observation with the covariate is worth 1/`unexplained` without it, so the minimum and
    the budget grow by as much."""
    fields = {name: getattr(design, name) for name in Design.model_fields}
    for limit in ("min_observations", "max_observations"):
        fields[limit] = fields[limit] and round(fields[limit] / unexplained)
    return Design.model_construct(**fields)


def _splits_equally(design: Design) -> bool:
    return design.sampler.even and not design.sampler.eliminates
