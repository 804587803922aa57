"""Whole searches in the simulator, and single looks at given totals."""

import numpy as np
import pytest

from benchmarks.trees.shapes import PUBLISHED, case
from tests.stats.parts import FAMILIES, label, table_of, totals_of
from trackstop.kinds.comparison.look import judges_of
from trackstop.kinds.tree.search.draws import allocate
from trackstop.kinds.tree.search.game import Game, Proof
from trackstop.kinds.tree.search.weighing import weigh_proof
from trackstop.kinds.tree.structure.move import Move
from trackstop.planning.characteristics import Simulation, characteristics
from trackstop.planning.simulators import plan, simulate
from trackstop.simulation.scenario import Scenario
from trackstop.simulation.traffic import Traffic

COARSE = Traffic(growth=0.1, horizon=200_000)


def look(scenario, counts, means=None, proof=None):
    game = Game(scenario.design)
    means = np.array(scenario.means if means is None else means)
    (judge,) = judges_of(game.design, table_of(game.design, totals_of(counts, means)))
    return weigh_proof(game, judge, proof or Proof.blank(game))


def wrong_share(scenario, endings):
    design = scenario.design
    wrong = design.goal.wrong(design.names, endings.answer, np.array(scenario.means))
    return (wrong & endings.ended("confident")).mean()


@pytest.mark.parametrize("family", FAMILIES, ids=label)
@pytest.mark.parametrize(("direction", "move"), [("maximize", 0), ("minimize", 2)])
def test_every_family_finds_the_move_in_an_uneven_tree(family, direction, move):
    scenario = case([[0.7, [0.2, 0.9]], [[0.4], 0.95], 0.05], 0.05, direction, reward=family)
    endings = simulate(scenario.design, scenario, 4, 0, Traffic(growth=0.25, horizon=200_000))
    assert endings.ended("confident").all()
    assert endings.answer[:, move].all()


def test_the_error_just_past_epsilon_is_within_delta_and_a_lower_level_is_caught(monkeypatch):
    scenario = case([[0.399, 0.9], [0.399, 0.9], [0.5, 0.9]], 0.1, delta=0.2)

    def errors():
        endings = simulate(scenario.design, scenario, 200, 0, COARSE)
        assert endings.ended("confident").all()
        return wrong_share(scenario, endings)

    assert errors() <= 0.2
    monkeypatch.setattr(Move, "multiplicity", lambda goal, arms: 0.05)
    assert errors() > 0.2


def test_one_hidden_refutation_is_found():
    means = np.full((3, 12), 0.5)
    means[1], means[1, 7] = 0.9, 0.35
    means[2] = 0.2
    scenario = case(means)
    endings = simulate(scenario.design, scenario, 30, 0, COARSE)
    assert endings.ended("confident").all()
    assert endings.answer[:, 0].mean() >= 0.9


@pytest.mark.parametrize("epsilon", [0, 0.05])
def test_moves_that_end_in_one_shared_arm_need_no_evidence_between_them(epsilon):
    tree = {"a": {"1": "x", "2": "y"}, "b": {"1": "z", "2": "x"}, "c": "x", "d": "w"}
    design = {"arms": list("xyzw"), "goal": {"kind": "move", "tree": tree, "epsilon": epsilon}}
    scenario = Scenario(design=design, means=[0.5, 0.7, 0.7, 0.2])
    endings = simulate(scenario.design, scenario, 20, 0, COARSE)
    assert endings.ended("confident").all()
    assert not endings.answer[:, 3].any()


def test_a_proof_needs_every_reply_to_the_leader_and_one_to_each_rival():
    scenario = case([[0.7, 0.8], [0.3, 0.9]])
    assert look(scenario, [500, 500, 500, 0]).confident[0]
    assert not look(scenario, [500, 0, 500, 500]).confident[0]
    deeper = case([[[0.7, 0.1]], [[0.3, 0.2], [0.9, 0.9]]])
    assert look(deeper, [500, 0, 500, 500, 0, 0]).confident[0]
    assert not look(deeper, [500, 500, 500, 0, 500, 500]).confident[0]


def test_certificates_last_only_while_their_move_leads():
    scenario = case([0.6, 0.58, 0.3], 0.01)
    proof = look(scenario, 400).proof
    game = Game(scenario.design)
    assert (proof.against_moves(game)[0] >= game.level).tolist() == [True, False, True]
    kept = look(scenario, [400, 400, 1], proof=proof).proof
    assert kept.against_moves(game)[0, 2] >= game.level
    lost = look(scenario, [400, 400, 1], [0.58, 0.6, 0.3], proof=proof).proof
    assert lost.against_moves(game)[0, 2] < game.level


def test_a_batch_is_spread_and_pending_playouts_turn_the_next_one_elsewhere():
    scenario = case(np.random.default_rng(0).random((5, 5, 5)), 0.01)
    game, weighed = Game(scenario.design), look(scenario, 20)
    known = weighed.weigher.estimates, weighed.proof
    first = allocate(game, *known, np.zeros((1, 125)), 500)
    assert first.sum() == 500
    assert (first > 0).sum() > 15
    assert first.max() < 125
    busy = 500.0 * (first == first.max())
    assert allocate(game, *known, busy, 500)[busy > 0].max() < first.max() / 4


def test_the_plan_has_the_published_characteristic_time():
    scenario = case(PUBLISHED)
    found = plan(scenario)
    assert found.characteristic_time == pytest.approx(259.9, abs=0.05)
    assert np.flatnonzero(np.array(found.weights) > 1e-9).tolist() == [0, 1, 2, 3, 6]
    assert found.lower_bound < found.expected_observations < 3000


def test_a_plan_at_depth_one_is_that_of_the_best_arm():
    means = [0.5, 0.3, 0.2]
    flat = plan(Scenario(design={"arms": list("abc"), "delta": 0.1}, means=means))
    found = plan(case(means))
    assert found.characteristic_time == pytest.approx(flat.characteristic_time, rel=1e-5)
    assert found.weights == pytest.approx(flat.weights, abs=1e-4)


def test_a_plan_claims_no_bound_that_it_does_not_have():
    deep = plan(case([[[0.9, 0.1]], [[0.1, 0.2]]]))
    assert (deep.characteristic_time, deep.lower_bound) == (None, None)
    assert deep.expected_observations > 4
    tied = plan(case([[0.5, 0.6], [0.5, 0.7]]))
    assert (tied.characteristic_time, tied.expected_observations) == (None, None)


def test_a_simulation_reports_root_moves_and_takes_delays():
    scenario = case([[0.8, 0.9], [0.2, 0.9], 0.1])
    found = characteristics(
        Simulation(design=scenario.design, means=scenario.means, runs=20, delay=15, batch_size=10)
    )
    assert (found.selection, found.error_rate, len(found.mean_counts)) == ([1, 0, 0], 0, 5)
