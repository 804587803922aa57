"""What every goal owes: claims that make its answer right, and an honest count of them."""

from itertools import combinations

import numpy as np
import pytest

from tests.stats.parts import GOALS, design_of, first_look, label, totals_of
from trackstop.kinds.comparison.allocation.weights import needs_of
from trackstop.stats.goals.dose import Dose

every_goal = pytest.mark.parametrize("goal", GOALS, ids=label)
ARMS = 4


def answers(goal, means):
    means = np.atleast_2d(means)
    question = design_of(means.shape[1], goal=goal).question
    return question, question.answer(totals_of(1e6, means), np.zeros(means.shape, dtype=bool))


def truths(goal, count):
    """Means on a coarse grid, so that ties and gaps near epsilon are common."""
    means = 0.27 + 0.015 * np.random.default_rng(0).integers(0, 5, (count, ARMS))
    return np.sort(means) if isinstance(goal, Dose) else means


@every_goal
def test_the_answer_at_the_true_means_is_right_and_all_its_claims_hold(goal):
    for means in truths(goal, 15):
        question, answer = answers(goal, means)
        claims = question.claims(answer)
        margins = claims.margins(means[claims.first], means[claims.second])
        assert (margins[claims.needed] > -1e-12).all()
        assert not goal.wrong(question.names, answer, means).any()


@every_goal
def test_no_more_false_claims_than_the_multiplicity_are_needed_to_block_every_wrong_answer(goal):
    question, possible = answers(goal, np.random.default_rng(1).uniform(0.1, 0.5, (500, ARMS)))
    possible = np.unique(possible, axis=0)
    claims, blocked = question.claims(possible), 0
    for means in truths(goal, 15):
        false = claims.margins(means[claims.first], means[claims.second]) < 1e-12
        sign = claims.second_sign + 0 * claims.first
        names = np.stack([claims.first, claims.second, sign], axis=-1)
        if isinstance(goal, Dose):
            names[..., :2].sort()
        errors = [
            set(map(tuple, names[row][false[row] & claims.needed[row]]))
            for row in np.flatnonzero(goal.wrong(question.names, possible, means))
        ]
        candidates, blocked = set().union(*errors), blocked + len(errors)
        size = min(goal.multiplicity(ARMS), len(candidates))
        assert any(all(e & set(some) for e in errors) for some in combinations(candidates, size))
    assert blocked


@every_goal
def test_every_arm_is_sampled_at_first_since_no_claim_passes_until_each_has_data(goal):
    design = design_of(ARMS, goal=goal)
    active = needs_of(design, first_look(design, totals_of([0] * ARMS, 0))).active
    assert active.all(), "a goal whose claims leave an arm out must set explores_every_arm"


@every_goal
def test_clear_means_give_a_confident_answer_that_is_right(goal):
    design, means = design_of(ARMS, goal=goal), np.array([0.2, 0.29, 0.45, 0.6])
    look = first_look(design, totals_of(50_000, means))
    assert look.confident.all()
    assert not goal.wrong(design.names, look.reward.answer, means).any()
    assert not (look.reward.answer & look.eliminated(design)).any()


@pytest.mark.parametrize(
    ("goal", "selected", "recommended"),
    [
        ({"kind": "best"}, None, 2),
        ({"kind": "best", "direction": "minimize"}, None, 1),
        ({"kind": "top", "count": 2}, [2, 3], 2),
        ({"kind": "control", "control": "blue"}, [2, 3], 2),
        ({"kind": "control", "control": "blue", "epsilon": 0.5}, [2], 2),
        ({"kind": "control", "control": "arm 2"}, [], 2),
        ({"kind": "dose", "target": 0.15}, None, 0),
    ],
)
def test_a_goal_reports_its_set_and_the_one_arm_to_choose(goal, selected, recommended):
    design, means = design_of(ARMS, goal=goal), np.array([[0.3, 0.2, 0.6, 0.4]])
    found = first_look(design, totals_of(50_000, means)).reward
    chosen = design.goal.selected(found.answer, found.certified)
    assert (chosen if chosen is None else np.flatnonzero(chosen).tolist()) == selected
    assert design.goal.recommend(design.names, found.answer, found.certified, means) == recommended


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ({"epsilon": 1}, "smaller than the range"),
        ({"kind": "top", "count": 4}, "below the number of arms"),
        ({"kind": "control", "control": "red"}, "not one of the arms"),
        ({"kind": "dose", "target": 1}, "strictly between"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused_with_its_cause(goal, cause):
    with pytest.raises(ValueError, match=cause):
        design_of(ARMS, goal=goal)
