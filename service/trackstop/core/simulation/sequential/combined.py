"""A plan for a design with guardrails or a covariate, from the plans of its parts."""

import numpy as np

from trackstop.core.claims.pairs import Claims
from trackstop.core.data.totals import Totals
from trackstop.core.design.model import Design
from trackstop.core.numerics.arrays import TINY, Array, quiet
from trackstop.core.simulation.results import Plan
from trackstop.core.simulation.scenario import Scenario
from trackstop.core.simulation.sequential.forecast import expected_observations
from trackstop.core.values import LARGEST_COUNT

TOLERANCE = 1e-4


@quiet
def combined_plan(scenario: Scenario) -> Plan:
    """Each arm needs the most that any part asks of it. No lower bound is worked out."""
    design, truth = scenario.design, scenario.truth
    harmful = [each.losses() > each.design.goal.margin / 2 for each in scenario.guards]
    out = np.any([np.zeros(truth.means.shape, dtype=bool), *harmful], axis=0)
    answer = design.question.answer(truth, out)
    # A harmful arm that the answer beats anyway is settled on the reward.
    tempting = out & ~_beaten(design, truth, answer)
    counts = _counts(design, truth, design.question.claims(answer, tempting))
    counts = counts * (1 - scenario.r_squared)
    for guard, harms in zip(scenario.guards, harmful, strict=True):
        idle = ~(answer | (tempting & harms))
        idle[:, design.reference] = False
        claims = guard.design.question.claims(harms, idle)
        counts = np.maximum(counts, _counts(guard.design, guard.truth, claims))
        tempting = tempting & ~harms
    counts = np.clip(counts[0], 1, 1 / TINY)
    if design.sampler.even and not design.sampler.eliminates:
        counts[:] = counts.max()
    expected = min(counts.sum(), design.max_observations or np.inf)
    return Plan(
        weights=(counts / counts.sum()).tolist(),
        expected_observations=round(expected) if expected <= LARGEST_COUNT else None,
        guarantee=design.guarantee,
    )


def _beaten(design: Design, truth: Totals, answer: Array) -> Array:
    claims = design.question.claims(answer)
    return claims.margins(*(side.means for side in claims.sides(truth))) > 0


def _counts(design: Design, truth: Totals, claims: Claims) -> Array:
    """Each arm's likely observations until these claims pass."""
    if not claims.needed.any():
        return np.zeros(truth.means.shape)
    weights, time = design.question.optimum(claims, truth, TOLERANCE)
    total = expected_observations(design, truth, claims, weights) if time[0] < np.inf else np.inf
    return np.where(weights > 0, weights * total, 0)
