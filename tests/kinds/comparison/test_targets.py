from typing import get_args

import numpy as np
import pytest

from tests.stats.parts import table_of, totals_of
from trackstop.design.model import Design
from trackstop.design.parts import AnySampling
from trackstop.kinds.comparison.allocation.fixed_order import Target, next_in_order
from trackstop.kinds.comparison.allocation.rounds import opening
from trackstop.kinds.comparison.allocation.weights import allocate, needs_of, target_weights
from trackstop.kinds.comparison.look import take_look
from trackstop.kinds.comparison.simulation.simulator import solve
from trackstop.stats.numerics.arrays import fill, picker
from trackstop.stats.sampling.base import SamplingRule

RULES = [rule() for rule in get_args(get_args(AnySampling)[0]) if issubclass(rule, SamplingRule)]
RULES = [rule.model_dump() for rule in RULES] + [{"rule": "top_two", "leader": "optimistic"}]
GOALS = [
    {"kind": "best", "epsilon": 0.01},
    {"kind": "top", "count": 2},
    {"kind": "control", "control": "b"},
    {"kind": "dose", "target": 0.33},
]
MEANS = (0.2, 0.3, 0.35, 0.4)

every_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: str(list(rule.values())))


class Experiment:
    """Four Bernoulli arms, looked at once, whose assignments then pile up unanswered."""

    def __init__(self, counts=0, means=MEANS, **design) -> None:
        self.design = Design(arms=list("abcd"), **design)
        counts = np.zeros((1, 4)) + counts
        self.table = table_of(self.design, totals_of(counts, np.array([means]) * (counts > 0)))
        self.look = take_look(self.design, self.table)
        self.needs, self.pending = needs_of(self.design, self.look), np.zeros((1, 4))
        self.target = target_weights(self.design, self.needs)
        self.random = np.random.default_rng(0)

    def ask(self, count: int) -> np.ndarray:
        rest = self.pending, np.array([count]), lambda: self.random
        if self.design.stopper.as_published:
            totals, active = self.table.measures[0].totals, self.needs.active
            drawn, _ = next_in_order(self.design, totals, active, Target.blank(4), *rest)
        else:
            drawn = allocate(self.design, self.needs, self.target, *rest)
        self.pending += drawn
        return drawn[0]

    def round_weights(self, size: int) -> np.ndarray:
        known = self.design, self.table, self.look, self.needs, self.pending
        return opening(*known, np.array([size])).weights[0]


@every_rule
@pytest.mark.parametrize("counts", [0, (1, 0, 3, 0), 40, (900, 20, 300, 10), 10**9])
def test_the_draws_add_up_to_what_was_asked(rule, counts):
    needs_one_leader = rule.get("leader") == "optimistic" or rule["rule"] == "thompson"
    for goal in [{}, GOALS[0]] if needs_one_leader else [{}, *GOALS]:
        experiment = Experiment(counts, sampling=rule, goal=goal)
        for count in (1, 2, 7, 300):
            drawn = experiment.ask(count)
            assert drawn.dtype.kind == "i"
            assert (drawn.sum(), drawn.min() >= 0) == (count, True)


@every_rule
def test_an_eliminated_arm_gets_nothing_unless_the_split_is_uniform(rule):
    experiment = Experiment((100, 1000, 1000, 1000), (0.01, 0.39, 0.38, 0.4), sampling=rule)
    assert experiment.look.reward.certified[0].tolist() == [True, False, False, False]
    drawn = sum(experiment.ask(count) for count in (1, 1, 50, 100_000))
    assert (drawn[0] > 0) == (rule["rule"] == "uniform")


@every_rule
def test_an_arm_with_many_pending_assignments_waits(rule):
    experiment = Experiment(100, sampling=rule)
    experiment.pending[0, 3] = 1000
    assert experiment.ask(100)[3] == 0


@every_rule
def test_asks_with_no_reward_are_spread_evenly(rule):
    experiment = Experiment(sampling=rule)
    assert sum(experiment.ask(1) for _ in range(100)).tolist() == [25] * 4


@every_rule
def test_thin_evidence_commits_no_large_batch(rule):
    drawn = Experiment(3, (0, 0, 2 / 3, 1), sampling=rule).ask(10_000)
    assert drawn == pytest.approx(2500, abs=15)


@pytest.mark.parametrize("rule", ["tracking", "greedy", "top_two", "lucb"])
def test_an_adaptive_rule_favours_the_contenders(rule):
    drawn = Experiment(200, (0.3, 0.3, 0.39, 0.4), sampling={"rule": rule}).ask(200)
    assert drawn[2:].sum() > 150


def test_tracking_interleaves_the_arms_in_proportion_to_its_target():
    experiment = Experiment((200, 220, 260, 260), (0.33, 0.35, 0.39, 0.4))
    drawn = sum(experiment.ask(1) for _ in range(60))
    assert drawn == pytest.approx(60 * experiment.target[0], abs=2)


def test_tracking_gives_an_arm_that_lags_its_share_and_no_more():
    experiment = Experiment((900, 900, 100, 900), (0.38, 0.39, 0.39, 0.4))
    assert experiment.ask(50) == pytest.approx(50 * experiment.target[0], abs=1)


def test_the_published_thresholds_serve_the_arm_that_lags_most():
    design = {"stopping": {"threshold": "heuristic"}}
    assert Experiment((900, 900, 600, 900), (0.38, 0.38, 0.39, 0.4), **design).ask(9)[2] == 9


def test_forced_exploration_comes_first():
    design = {"stopping": {"threshold": "heuristic"}, "sampling": {"exploration_offset": 0}}
    assert Experiment((50, 4000, 3000, 3000), **design).ask(20).tolist() == [20, 0, 0, 0]


def test_an_arm_in_doubt_is_not_starved_while_two_others_look_tied():
    experiment = Experiment((300, 300, 90_000, 90_000), (0, 0.003, 0.01, 0.01))
    assert experiment.target[0].min() > 0.03


def test_the_target_tends_to_the_optimal_weights():
    experiment = Experiment(10**7, min_observations=10**9)
    optimal = solve(experiment.design, experiment.needs.estimates).weights
    assert experiment.target == pytest.approx(optimal, rel=0.02)


def test_a_round_starts_equal_and_never_drops_an_active_arm():
    assert Experiment().round_weights(48) == pytest.approx(0.25)
    weights = Experiment(10**5, min_observations=10**9).round_weights(40_000)
    assert weights.sum() == pytest.approx(1)
    assert weights.min() >= 0.05 / 4


def test_a_round_of_betting_is_centred_on_the_latest_outcomes():
    design = Design(arms=["a", "b"], stopping={"rule": "betting"})

    def centre(*rounds):
        look = take_look(design, table := table_of(design, *rounds))
        known = design, table, look, needs_of(design, look), np.zeros((1, 2))
        return opening(*known, np.array([40])).line[0, 0]

    assert centre(totals_of(100, [0.1, 0.1]), totals_of(100, [0.2, 0.4])) == pytest.approx(0.3)
    assert np.isnan(centre(totals_of(0, [0, 0])))


def test_a_batch_is_filled_as_single_draws_would_be():
    random = np.random.default_rng(0)
    deficits, counts = random.normal(0, 5, (50, 6)), random.integers(0, 30, 50)
    deficits[:, 2] = -np.inf
    singly = np.zeros(deficits.shape, dtype=int)
    for turn in range(counts.max()):
        singly += fill(deficits - singly, (counts > turn).astype(int))
    assert (fill(deficits, counts) == singly).all()


@pytest.mark.parametrize("shape", [(3, 4), (3, 4, 2)])
def test_quick_indexing_agrees_with_numpy(shape):
    values, rows = np.random.default_rng(0).random(shape), np.array([2, 0, 2])
    for index in (rows, rows > 0, np.eye(3, 4) > 0, (rows[:, None], rows + 1), (0, rows), 1):
        assert np.array_equal(picker(index)(values), values[index])
