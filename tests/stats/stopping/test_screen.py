"""The quick upper bound on the evidence, which must spare work and change no result."""

import numpy as np
import pytest

from tests.stats.parts import GOALS, design_of, drawn, label
from trackstop.kinds.comparison.evidence import weighing
from trackstop.planning.simulators import simulate
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic
from trackstop.stats.data.dataset import Dataset
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.families.poisson import Poisson
from trackstop.stats.numerics.arrays import quiet
from trackstop.stats.stopping.mixture import boundary_of, pair_evidence
from trackstop.stats.stopping.screen import most_evidence


@pytest.mark.parametrize("goal", GOALS, ids=label)
@pytest.mark.parametrize("family", [Bernoulli(), Poisson()], ids=label)
@quiet
def test_the_bound_is_never_below_the_evidence_and_is_often_near_it(family, goal):
    random, question = np.random.default_rng(0), design_of(3, reward=family, goal=goal).question
    counts = np.ceil(10 ** (random.uniform(0, 9, (60, 1)) + random.uniform(0, 1, (60, 3))))
    level = random.choice([1e-4, 0.02, 0.3, 0.5, 0.98], (60, 1))
    apart = 3 * np.sqrt(level * (1 - level) / counts) * random.normal(size=counts.shape)
    totals = drawn(family, random, counts, np.clip(level + apart, 0, 1))
    claims = question.claims(question.answer(totals, counts < 0))
    claims, data = claims[claims.needed], Dataset(totals)
    most = most_evidence(family, boundary_of(question, data, totals, claims), question.prior.bets)
    excess = most - pair_evidence(question, data, totals, claims, -np.inf)
    assert excess.min() > 0
    assert np.mean(excess < 0.5) > 0.1


@pytest.mark.parametrize(
    "fields", [{}, {"goal": {"kind": "control", "control": "blue", "epsilon": 0.05}}]
)
def test_simulated_runs_end_as_they_would_without_it(fields, monkeypatch):
    case = Scenario(design=design_of(3, **fields), means=[0.3, 0.5, 0.25])
    found = []
    for fewest in (1, np.inf):
        monkeypatch.setattr(weighing, "WORTH_SCREENING", fewest)
        found.append(simulate(case.design, case, 40, 0, Traffic(batch_size=30)).counts)
    assert np.array_equal(*found)
