"""A plan for a design with guardrails or a covariate, from the plans of its parts."""

import numpy as np

from trackstop.design.model import Design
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
    tempting = out & ~_beaten(design, truth, answer)
    random = np.random.default_rng(0)
    counts = _counts(design, truth, design.question.claims(answer, tempting), random)
    counts = counts * (1 - scenario.r_squared)
    for guard, harms in zip(scenario.guards, harmful, strict=True):
        idle = ~(answer | (tempting & harms))
        idle[:, design.reference] = False
        claims = guard.design.question.claims(harms, idle)
        counts = np.maximum(counts, _counts(guard.design, guard.truth, claims, random))
        tempting = tempting & ~harms
    counts = np.clip(counts, 1, 1 / TINY)
    if design.sampler.even and not design.sampler.eliminates:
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
    claims = design.question.claims(answer)
    return claims.margins(*(side.means for side in claims.sides(truth))) > 0


def _counts(design: Design, truth: Totals, claims: Claims, random: np.random.Generator) -> Array:
    """Each arm's observations until these claims pass: their mean, and then a row for each run."""
    runs = CELLS // len(design.arms)
    if not claims.needed.any():
        return np.zeros((1 + runs, len(design.arms)))
    weights, time = design.question.optimum(claims, truth, TOLERANCE)
    lengths = np.array([np.inf])
    if time[0] < np.inf:
        lengths = imagined_lengths(design, truth, claims, weights)
    totals = np.append(within_budget(design, lengths), random.choice(lengths, runs))
    return np.where(weights > 0, weights * totals[:, None], 0)
