"""Looks: the published statistics, and what one look hands to the next."""

import json
from pathlib import Path

import numpy as np
import pytest
from trackstop.kinds.comparison.checks.conditions import Conditions
from trackstop.kinds.comparison.evidence.look import take_look
from trackstop.kinds.comparison.evidence.memory import Memory, open_claims
from trackstop.kinds.comparison.evidence.weighing import weigh_answer

from tests.stats.parts import FAMILIES, design_of, drawn, first_look, label, totals_of
from trackstop.stats.data.dataset import Dataset

REFERENCE = json.loads((Path(__file__).parents[2] / "reference/statistics.json").read_text())


def looks(design, *steps):
    """The look after each (counts, means) in turn."""
    memory = Memory.blank(design)
    for counts, means in steps:
        look = take_look(design, Dataset(totals_of(counts, means)), memory)
        memory = look.memory
        yield look


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: f"{row['reward']['family']}")
@pytest.mark.parametrize("threshold", ["informational", "heuristic"])
def test_the_statistic_and_threshold_match_the_reference(row, threshold):
    counts = np.array(row["counts"])
    design = design_of(
        len(counts), reward=row["reward"], delta=row["delta"], stopping={"threshold": threshold}
    )
    look = first_look(design, totals_of(counts, row["sums"] / counts))
    assert look.statistic[0] == pytest.approx(row["statistic"], abs=1e-6)
    assert look.threshold[0] == pytest.approx(row[threshold], abs=1e-6)
    assert look.confident[0] == (row["statistic"] > row[threshold])


def test_an_eliminated_arm_stays_out_even_if_it_comes_to_lead():
    design = design_of(3)
    first, second = looks(design, (500, [0.5, 0.49, 0.2]), ([9000, 9000, 500], [0.1, 0.15, 0.2]))
    assert first.memory.eliminated.tolist() == [[False, False, True]]
    assert open_claims(design, first.memory)[1].tolist() == [[True, True, False]]
    assert second.confident[0]
    assert second.memory.answer.tolist() == [[False, True, False]]


def test_with_epsilon_a_settled_arm_only_rests_and_a_new_leader_starts_afresh():
    design = design_of(3, goal={"epsilon": 0.02})
    first, second = looks(
        design, (2000, [0.5, 0.5, 0.45]), ([3000, 3000, 2000], [0.44, 0.44, 0.45])
    )
    assert open_claims(design, first.memory)[1].tolist() == [[True, True, False]]
    assert not first.memory.eliminated.any()
    assert second.memory.answer[0, 2]
    assert not second.memory.certified.any()


def test_an_arm_that_two_others_beat_stays_out_when_the_top_two_change():
    design = design_of(4, goal={"kind": "top", "count": 2})
    _, second = looks(design, (500, [0.6, 0.5, 0.49, 0.2]), (600, [0.6, 0.49, 0.5, 0.55]))
    assert second.memory.answer.tolist() == [[True, False, True, False]]
    assert second.memory.eliminated.tolist() == [[False, False, False, True]]


def test_a_treatment_that_has_beaten_the_control_keeps_its_place():
    design = design_of(3, goal={"kind": "control", "control": "blue"})
    _, second = looks(design, (500, [0.3, 0.5, 0.3]), ([5000, 500, 5000], [0.51, 0.5, 0.3]))
    assert second.confident[0]
    assert second.memory.answer.tolist() == [[False, True, False]]


def test_a_threshold_that_depends_on_time_alone_remembers_nothing():
    design = design_of(3, stopping={"threshold": "heuristic"})
    first, second = looks(design, (500, [0.5, 0.5, 0.2]), (600, [0.5, 0.2, 0.5]))
    assert first.memory.certified.tolist() == [[False, False, True]]
    assert second.memory.certified.tolist() == [[False, True, False]]
    assert not second.memory.eliminated.any()


def test_racing_judges_only_when_every_arm_has_had_its_turn():
    design = design_of(2, sampling={"rule": "racing"}, stopping={"threshold": "heuristic"})
    steps = (100, [0.5, 0.5]), ([101, 100], [0.9, 0.1]), (101, [0.9, 0.1])
    assert [look.confident[0] for look in looks(design, *steps)] == [False, False, True]


@pytest.mark.parametrize("rule", ["chernoff", "intervals"])
def test_a_published_race_drops_its_worst_arm_once_a_lap(rule):
    stopping = {"rule": rule, "threshold": "heuristic"}
    design, means = design_of(5, sampling={"rule": "racing"}, stopping=stopping), [9, 3, 1, 4, 2]
    steps = (100, [0.5] * 5), *((lap, np.divide(means, 10)) for lap in (101, 103, 104))
    dropped = [np.flatnonzero(each.memory.eliminated).tolist() for each in looks(design, *steps)]
    assert dropped == [[], [2], [1, 2, 4], [1, 2, 3, 4]]


def test_the_risk_never_rises_while_the_answer_stands():
    steps = (1000, [0.53, 0.5]), (2000, [0.54, 0.5]), (3000, [0.505, 0.5])
    risks = [look.risk[0] for look in looks(design_of(2, delta=1e-6), *steps)]
    assert 1 >= risks[0] > risks[1] == risks[2]


def test_nothing_passes_or_is_remembered_before_the_minimum():
    early, later = looks(design_of(2, min_observations=1000), (499, [0.9, 0.1]), (500, [0.5, 0.5]))
    assert not early.confident[0]
    assert later.risk[0] == 1


def test_a_look_after_the_stop_still_has_its_numbers():
    _, later = looks(design_of(2), (500, [0.6, 0.4]), (5000, [0.5, 0.5]))
    assert later.confident[0]
    assert later.statistic[0] >= later.threshold[0]


def test_a_given_answer_is_weighed_even_when_the_data_contradict_it():
    answer = np.array([[False, True]])
    design, data = design_of(2), Dataset(totals_of(5000, [0.6, 0.4]))
    blank = Memory.blank(design)
    look = weigh_answer(design, data, blank, Conditions.of(design, blank.doubts, 0), answer=answer)
    assert (look.confident[0], look.statistic[0], look.risk[0]) == (False, 0, 1)


@pytest.mark.parametrize("sd", [1.0, None])
def test_rewards_near_a_billion_give_the_evidence_of_rewards_near_zero(sd):
    design = design_of(2, reward={"family": "gaussian", "sd": sd})
    near, far = (
        first_look(design, totals_of(400, level + np.array([0.25, 0]), 1), unit=(level, 1))
        for level in (0, 1e9)
    )
    assert near.confident[0]
    assert far.risk[0] == pytest.approx(near.risk[0], rel=0.01)


@pytest.mark.parametrize("family", FAMILIES, ids=label)
def test_ten_thousand_arms_are_weighed_and_the_hopeless_go(family):
    means = np.full((1, 10_000), 0.6)
    means[0, :40] = 0.1
    design = design_of(10_000, reward=family)
    look = first_look(design, drawn(family, np.random.default_rng(0), 1000, means))
    assert look.memory.eliminated[0, :40].all()
    assert look.memory.eliminated[0, 40:].mean() < design.delta
    assert look.statistic[0] < look.threshold[0]
