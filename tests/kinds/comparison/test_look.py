"""Looks: the published statistics, and what a round's certificates hand to the next look."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.stats.parts import (
    FAMILIES,
    design_of,
    drawn,
    finding_for,
    first_look,
    label,
    table_of,
    totals_of,
)
from trackstop.kinds.comparison.allocation.weights import needs_of
from trackstop.kinds.comparison.look import take_look
from trackstop.kinds.comparison.schedule import next_look

REFERENCE = json.loads((Path(__file__).parents[2] / "reference/statistics.json").read_text())


def looks(design, *steps):
    """The look after each further round of (counts, means). An arm that gets none rests."""
    rounds, look = [], None
    for counts, means in steps:
        rounds.append(totals_of(counts, means))
        table = table_of(design, *rounds)
        if look is not None:
            resting = rounds[-1].counts == 0
            certificates = (look.reward.certificates(resting),)
            table = replace(table, resting=resting, certificates=certificates)
        yield (look := take_look(design, table, detailed=True))


def shown(design, counts, means, variances=0.0, answer=None):
    return finding_for(design, table_of(design, totals_of(counts, means, variances)), answer)


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: f"{row['reward']['family']}")
@pytest.mark.parametrize("threshold", ["informational", "heuristic"])
def test_the_statistic_and_threshold_match_the_reference(row, threshold):
    counts = np.array(row["counts"])
    design = design_of(
        len(counts), reward=row["reward"], delta=row["delta"], stopping={"threshold": threshold}
    )
    look = first_look(design, totals_of(counts, row["sums"] / counts))
    finding = shown(design, counts, row["sums"] / counts)
    assert finding.statistic == pytest.approx(row["statistic"], abs=1e-6)
    assert finding.threshold == pytest.approx(row[threshold], abs=1e-6)
    assert look.confident[0] == (row["statistic"] > row[threshold])


def test_an_eliminated_arm_that_rests_stays_out_even_if_the_others_fall_below_it():
    design = design_of(3)
    first, second = looks(design, (500, [0.5, 0.49, 0.2]), ([9000, 9000, 0], [0.1, 0.15, 0]))
    assert first.eliminated(design).tolist() == [[False, False, True]]
    assert needs_of(design, first).active.tolist() == [[True, True, False]]
    assert second.reward.answer.tolist() == [[False, True, False]]


def test_an_eliminated_arm_that_gets_new_data_is_weighed_afresh():
    design = design_of(3)
    _, second = looks(design, (500, [0.5, 0.49, 0.2]), (9000, [0.5, 0.49, 0.6]))
    assert second.reward.answer.tolist() == [[False, False, True]]


def test_with_epsilon_a_settled_arm_only_rests_and_a_new_leader_starts_afresh():
    design = design_of(3, goal={"epsilon": 0.02})
    first, second = looks(design, (2000, [0.5, 0.5, 0.45]), (2000, [0.49, 0.49, 0.55]))
    assert needs_of(design, first).active.tolist() == [[True, True, False]]
    assert not first.eliminated(design).any()
    assert second.reward.answer[0, 2]
    assert not second.reward.certified.any()


def test_an_arm_that_two_others_beat_stays_out_when_the_top_two_change():
    design = design_of(4, goal={"kind": "top", "count": 2})
    _, second = looks(
        design, (500, [0.6, 0.5, 0.49, 0.2]), ([100, 100, 100, 0], [0.6, 0.4, 0.6, 0])
    )
    assert second.reward.answer.tolist() == [[True, False, True, False]]
    assert second.eliminated(design).tolist() == [[False, False, False, True]]


def test_a_treatment_that_has_beaten_the_control_keeps_its_place():
    design = design_of(3, goal={"kind": "control", "control": "blue"})
    _, second = looks(design, (500, [0.3, 0.5, 0.3]), ([5000, 0, 5000], [0.32, 0, 0.2]))
    assert second.confident[0]
    assert second.reward.answer.tolist() == [[False, True, False]]


def test_a_threshold_that_depends_on_time_alone_lets_no_arm_rest():
    design = design_of(3, stopping={"threshold": "heuristic"})
    first, second = looks(design, (500, [0.5, 0.5, 0.2]), (5000, [0.5, 0.2, 0.529]))
    assert first.reward.certified.tolist() == [[False, False, True]]
    assert needs_of(design, first).active.all()
    assert second.reward.certified.tolist() == [[False, True, False]]
    assert not second.eliminated(design).any()


def test_a_published_race_is_next_judged_when_every_arm_has_had_its_turn():
    design = design_of(3, sampling={"rule": "racing"}, stopping={"threshold": "heuristic"})
    look = first_look(design, totals_of([101, 100, 100], [0.55, 0.45, 0.45]))
    due = next_look(design, look, np.array([301.0]))[0]
    assert (due > 301, due % 3) == (True, 0)


@pytest.mark.parametrize("rule", ["chernoff", "intervals"])
def test_a_published_race_drops_its_worst_arm_once_a_lap(rule):
    stopping = {"rule": rule, "threshold": "heuristic"}
    design = design_of(5, sampling={"rule": "racing"}, stopping=stopping)
    means, laps = [0.9, 0.3, 0.1, 0.4, 0.2], (100, [1, 1, 0, 1, 1], [1, 1, 0, 1, 0])
    found = looks(design, *((counts, means) for counts in laps))
    dropped = [np.flatnonzero(each.eliminated(design)).tolist() for each in found]
    assert dropped == [[2], [2, 4], [1, 2, 4]]


@pytest.mark.parametrize("was_proven", [True, False])
def test_a_certificate_of_the_asymptotic_test_alone_lapses_once_the_proof_applies(was_proven):
    design, first = design_of(3), totals_of(500, [0.5, 0.49, 0.2])
    table, resting = table_of(design, first), np.array([[False, False, True]])
    reward = replace(table.measures[0], lawless=not was_proven)
    certificate = take_look(design, replace(table, measures=(reward,))).reward.certificates(resting)
    assert certificate.evidence[0, 2] > 0
    # On these data alone, the third arm is not beaten.
    table = table_of(design, totals_of(500, [0.5, 0.49, 0.48]))
    look = take_look(design, replace(table, resting=resting, certificates=(certificate,)))
    assert look.eliminated(design)[0, 2] == was_proven


def test_the_risk_is_that_of_the_data_as_they_are_now():
    design, steps = design_of(2, delta=1e-6), ((1000, 0.55), (2000, 0.56), (3000, 0.505))
    first, second, third = (shown(design, count, [mean, 0.5]).risk for count, mean in steps)
    assert second < first < third == 1


def test_nothing_passes_before_the_minimum():
    totals = totals_of([[499, 500], [500, 500]], [0.9, 0.1])
    look = first_look(design_of(2, min_observations=1000), totals)
    assert look.reward.certified.any(axis=1).tolist() == look.confident.tolist() == [False, True]


def test_a_claim_that_once_passed_must_pass_again_while_its_arms_play():
    first, later = looks(design_of(2), (500, [0.6, 0.4]), (50_000, [0.5, 0.5]))
    assert (first.confident[0], later.confident[0]) == (True, False)


def test_a_given_answer_is_weighed_even_when_the_data_contradict_it():
    finding = shown(design_of(2), 5000, [0.6, 0.4], answer=np.array([[False, True]]))
    assert (finding.recommendation, finding.statistic, finding.risk) == (1, 0, 1)


@pytest.mark.parametrize("sd", [1.0, None])
def test_rewards_near_a_billion_give_the_evidence_of_rewards_near_zero(sd):
    design = design_of(2, reward={"family": "gaussian", "sd": sd})

    def risk(level):
        pilot, rest = (totals_of(n, level + np.array([0.35, 0]), 1) for n in (3, 400))
        return finding_for(design, table_of(design, rest, pilot=pilot)).risk

    assert risk(0) < design.delta
    assert risk(1e9) == pytest.approx(risk(0), rel=0.01)


@pytest.mark.parametrize("family", FAMILIES, ids=label)
def test_ten_thousand_arms_are_weighed_and_the_hopeless_go(family):
    means = np.full((1, 10_000), 0.6)
    means[0, :40] = 0.1
    design = design_of(10_000, reward=family)
    look = first_look(design, drawn(family, np.random.default_rng(0), 1000, means))
    assert look.eliminated(design)[0, :40].all()
    assert look.eliminated(design)[0, 40:].mean() < design.delta
    assert not look.confident[0]
