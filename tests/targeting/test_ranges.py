"""Sharing buckets out among arms."""

import numpy as np
import pytest

from trackstop.targeting.hash import BUCKETS
from trackstop.targeting.ranges import RANGES_PER_ARM, arm_at, shared_out, spans, weights_of


def owners(ranges):
    starts, ends, arms = np.array(spans(ranges)).T
    return np.repeat(arms, ends - starts)


@pytest.mark.parametrize("arms", [2, 3, 10, 100])
def test_ranges_give_the_weights_and_move_no_more_buckets_than_they_must(arms):
    random, before = np.random.default_rng(arms), shared_out([1] * arms)
    for _ in range(40):
        weights = random.dirichlet(np.full(arms, 0.5)) * (random.random(arms) < 0.8)
        weights[random.integers(arms)] += 1e-9
        weights /= weights.sum()
        after = shared_out(weights.tolist(), before)
        real = np.array(weights_of(after, arms))
        assert (np.bincount(owners(after), minlength=arms) / BUCKETS == real).all()
        assert ((real > 0) == (weights > 0)).all()
        assert np.abs(real - weights).max() <= 2 / BUCKETS
        assert len(after) <= RANGES_PER_ARM * arms
        if len(before) <= (RANGES_PER_ARM - 1) * arms:
            least = np.abs(real - weights_of(before, arms)).sum() / 2
            assert (owners(after) != owners(before)).mean() == pytest.approx(least)
        before = after


def test_the_same_weights_move_nothing():
    ranges = shared_out([0.2, 0.7, 0.1], shared_out([1, 1, 1]))
    assert shared_out([0.2, 0.7, 0.1], ranges) == ranges


def test_a_range_holds_its_start_and_not_its_end():
    ranges = shared_out([0.25, 0, 0.75])
    assert [arm_at(ranges, each) for each in (0, 2499, 2500, 9999)] == [0, 0, 2, 2]
