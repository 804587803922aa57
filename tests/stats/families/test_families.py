"""What every reward family owes, and what is particular to some."""

from decimal import Decimal

import numpy as np
import pytest

from tests.stats.parts import FAMILIES, design_of, drawn, label, totals_of
from trackstop.stats.bets.prior import Prior
from trackstop.stats.data.dataset import Scale
from trackstop.stats.families.bernoulli import Bernoulli
from trackstop.stats.families.bounded import Bounded
from trackstop.stats.families.convex import ConvexFamily
from trackstop.stats.families.exponential import Exponential
from trackstop.stats.families.gaussian import Gaussian
from trackstop.stats.families.poisson import Poisson

every_family = pytest.mark.parametrize("family", FAMILIES, ids=label)
CONVEX = [each for each in FAMILIES if isinstance(each, ConvexFamily) and not each.needs_pilot]
convex_families = pytest.mark.parametrize("family", CONVEX, ids=label)
both_signs = pytest.mark.parametrize("sign", [1.0, -1.0])

TILTS = np.array([0.01, 0.3, 2.0])
RATING = Bounded(low=1, high=5)


def one_bet(size):
    """A prior under which one arm's evidence is the single bet with this tilt."""
    return Prior(
        sizes=(2 * size,), size_weights=(1.0,), splits=(0.0, 1.0), split_weights=(1.0, 1.0)
    )


def log_wealth(family, totals, point, sign, size):
    count = len(totals.counts)
    unit = Scale(np.full(count, 0.4), np.full(count, 0.8))
    return family.arm_evidence(
        totals, unit, np.full(count, point), np.full(count, sign), one_bet(size), certify=False
    )


@every_family
def test_a_family_survives_being_stored(family):
    stored = design_of(2, reward=family).model_dump(mode="json")["reward"]
    assert design_of(2, reward=stored).reward == family


@every_family
def test_simulated_rewards_have_the_mean_and_variance_that_the_family_states(family):
    totals = drawn(family, np.random.default_rng(0), np.full(20_000, 10), 0.3)
    spread = totals.means.var() * 10
    assert totals.means.mean() == pytest.approx(0.3, abs=0.01)
    assert totals.variances.mean() * 10 / 9 == pytest.approx(spread, rel=0.05)
    assert family.variance(0.3, spread) == pytest.approx(spread, rel=0.05)


@every_family
@both_signs
def test_the_divergence_is_the_integral_of_distance_over_variance(family, sign):
    steps = sign * np.linspace(0, 0.2, 2001)
    integral = np.trapezoid(steps / family.variance(0.3 + steps, 0.5), steps)
    assert family.divergence(0.3, steps[-1], 0.5) == pytest.approx(integral, rel=1e-5)


@every_family
@both_signs
@pytest.mark.parametrize("beyond", [0, 0.1])
def test_a_bet_on_a_false_claim_expects_no_gain(family, sign, beyond):
    totals = drawn(family, np.random.default_rng(1), np.full(40_000, 3), 0.3)[0]
    wealth = np.exp(log_wealth(family, totals, 0.3 + sign * beyond, sign, 0.3))
    assert wealth.mean() < 1 + 4 * wealth.std() / 200
    assert beyond or wealth.mean() > 0.97, "at the boundary a bet should be nearly fair"


@every_family
@both_signs
def test_a_bet_on_a_true_claim_grows(family, sign):
    totals = drawn(family, np.random.default_rng(2), [100_000], 0.5)[0]
    assert log_wealth(family, totals, 0.5 - sign * 0.2, sign, 0.05) > 100


@convex_families
@both_signs
def test_the_slope_of_a_bet_is_its_derivative_and_points_against_the_claim(family, sign):
    totals, points = totals_of(50, 0.4, 0.1), np.linspace(0.05, 0.95, 7)[:, None]
    slopes = family.bet_slope(totals, points, sign, TILTS)
    above, below = (family.bet(totals, points + step, sign, TILTS) for step in (1e-6, -1e-6))
    np.testing.assert_allclose(np.broadcast_to(slopes, above.shape), (above - below) / 2e-6, 1e-5)
    assert (sign * slopes < 0).all()


@both_signs
def test_a_bounded_bet_never_exceeds_the_wealth_of_betting_on_each_reward(sign):
    random = np.random.default_rng(3)
    unit = random.beta(*10 ** random.uniform(-1.5, 1, (2, 300, 1)), size=(300, 20))
    unit[0] = unit[0] > 0.5
    rewards, growth = 1 + 4 * unit, np.expm1(TILTS)
    totals = totals_of(20, rewards.mean(axis=1), rewards.var(axis=1))[0, :, None]
    won, null = (unit, 0.25) if sign > 0 else (1 - unit, 0.75)
    exact = np.log((1 + growth * won[..., None]) / (1 + growth * null)).sum(axis=1)
    bound = RATING.bet(totals, np.full((300, 1), 2.0), sign, TILTS)
    assert (bound <= exact + 1e-9).all()
    np.testing.assert_allclose(bound[0], exact[0], atol=1e-9)


@pytest.mark.parametrize(
    "density",
    [lambda x: np.exp(-np.abs(x)), lambda x: np.abs(x) < 1, lambda x: (1 + x**2) ** -2],
    ids=["laplace", "uniform", "student"],
)
def test_a_bet_without_sd_expects_no_gain_from_any_symmetric_unimodal_reward(density):
    rewards = np.linspace(-40, 40, 4001)
    chances = density(rewards) / density(rewards).sum()
    for size, point in [(0.1, 0), (1.0, 0), (5.0, 0), (1.0, 0.5), (5.0, 3)]:
        wealth = np.exp(log_wealth(Gaussian(), totals_of(1, rewards)[0], point, 1.0, size))
        assert chances @ wealth <= 1 + 1e-6


@pytest.mark.parametrize(("sign", "end"), [(1.0, 0.0), (-1.0, 1.0)])
def test_rounding_wins_nothing_at_the_largest_count_and_tilt(sign, end):
    bets = Bernoulli().bet(totals_of(1e12, end), np.array([[end]]), sign, np.array([6.4, 30]))
    assert (bets == 0).all()


@every_family
def test_a_tally_keeps_possible_sums_and_refuses_a_sum_of_nothing(family):
    tally = family.tally(4, Decimal(2), Decimal(2))
    assert (tally.size, tally.mean, tally.variance) == (4, 0.5, 0.25)
    assert family.tally(0, Decimal(0), None).size == 0
    with pytest.raises(ValueError, match="count of 0"):
        family.tally(0, Decimal(1), None)


@pytest.mark.parametrize(
    ("family", "reward", "cause"),
    [
        (Bernoulli(), 0.5, "0 or 1"),
        (Poisson(), 1.5, "whole number"),
        (Poisson(), -1, "at least 0"),
        (Exponential(), 0, "above 0"),
        (RATING, 5.01, "from 1 to 5"),
    ],
)
def test_an_impossible_reward_is_refused_with_its_cause(family, reward, cause):
    family.check(1)
    with pytest.raises(ValueError, match=cause):
        family.check(reward)


@pytest.mark.parametrize(
    ("family", "total", "squares", "cause"),
    [
        (Bernoulli(), "10", None, "impossible for a count of 8"),
        (Bernoulli(), "2.5", None, "whole number"),
        (Poisson(), "2.5", None, "whole number"),
        (Poisson(), "-1", None, "impossible"),
        (Exponential(), "0", None, "above 0"),
        (Gaussian(), "8", None, "needs sum_squares"),
        (Gaussian(), "8", "7", "negative variance"),
        (RATING, "41", "300", "impossible"),
        (RATING, "24", "110", "variance is larger"),
    ],
)
def test_impossible_sums_are_refused_with_their_cause(family, total, squares, cause):
    with pytest.raises(ValueError, match=cause):
        family.tally(8, Decimal(total), squares and Decimal(squares))


@both_signs
def test_evidence_without_sd_is_the_least_over_every_mean_beyond_the_point(sign):
    points = -sign * np.concatenate([np.linspace(0, 5, 200), 10 ** np.linspace(0.7, 8, 200)])
    totals, unit = (
        totals_of(np.full(400, 50), sign * 0.5, 0.1)[0],
        Scale(np.zeros(400), np.ones(400)),
    )
    family, prior = Gaussian(), one_bet(1.4)
    at_each = family.arm_evidence(totals, unit, points, sign, prior, certify=False)
    certified = family.arm_evidence(totals[:1], unit[:1], points[:1], sign, prior)[0]
    assert at_each.min() - 0.05 < certified <= at_each.min() < at_each[0] - 1
