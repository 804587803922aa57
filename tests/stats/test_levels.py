"""The fit of arm effects plus round levels."""

import numpy as np
import pytest

from trackstop.stats.data.levels import levelled
from trackstop.stats.data.totals import Totals


def fitted(counts, means, start):
    cells = Totals(counts[None], means[None], 0 * means[None])
    return levelled(cells, 0.0, start[None])[0]


@pytest.mark.parametrize("arms", [2, 3, 6, 9])
def test_it_is_least_squares_however_far_the_weights_move(arms):
    random = np.random.default_rng(arms)
    counts = np.where(np.arange(12)[:, None] % arms == np.arange(arms), 10_000.0, 20.0)
    means = random.normal(size=(12, 1)) + random.normal(size=(12, arms)) / 10
    columns = np.hstack([np.tile(np.eye(arms), (12, 1)), np.eye(12).repeat(arms, axis=0)])
    roots = np.sqrt(counts).ravel()
    exact = np.linalg.lstsq(columns * roots[:, None], means.ravel() * roots)[0][:arms]
    for start in (np.zeros(arms), np.average(means, axis=0, weights=counts)):
        found = fitted(counts, means, start)
        assert found - found[0] == pytest.approx(exact - exact[0], abs=1e-6)
        assert counts.sum(axis=0) @ found == pytest.approx((counts * means).sum())


def test_arms_that_share_no_round_keep_the_gap_that_they_started_with():
    counts = np.array([[700.0, 300, 0, 0, 0], [0, 0, 900, 0, 0], [0, 0, 0, 110, 0]])
    means = np.array([[0.1, 0.3, 0, 0, 0], [0, 0, 0.7, 0, 0], [0, 0, 0, 0.9, 0]])
    found = fitted(counts, means, means.sum(axis=0))
    assert found[:4] == pytest.approx([0.1, 0.3, 0.7, 0.9])
    assert np.isfinite(found[4])
