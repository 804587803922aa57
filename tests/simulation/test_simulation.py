import json
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks.population import Population
from trackstop.design.model import Design
from trackstop.kinds.comparison.checks import baseline
from trackstop.kinds.comparison.evidence.scales import Scales
from trackstop.planning.characteristics import Simulation, characteristics
from trackstop.planning.simulators import simulate
from trackstop.simulation.traffic import Drift, Traffic

BOIN = json.loads((Path(__file__).parents[1] / "reference" / "boin.json").read_text())
BETTING = {"stopping": {"rule": "betting"}}


def simulation(means=(0.3, 0.5), design=None, **settings) -> Simulation:
    design = {"arms": list(map(str, range(len(means)))), **(design or {})}
    return Simulation(design=design, means=means, **{"runs": 50, "batch_size": 20, **settings})


def run(case: Simulation):
    return simulate(case.design, case, case.runs, case.seed, case.traffic)


def trial(settings: dict, rates: list[float]):
    design = {
        "goal": {"kind": "dose", "target": settings["target"]},
        "sampling": {"rule": "boin", "max_per_dose": settings.get("max_per_dose")},
        "max_observations": settings["max_observations"],
    }
    # The published simulations fill every cohort.
    whole = simulation(rates, design, runs=10_000, batch_size=None, cut_cohorts=False)
    return characteristics(whole)


def test_a_study_finds_the_best_arm_and_its_figures_agree():
    found = characteristics(simulation((0.2, 0.5, 0.3)))
    assert found.selection[1] == pytest.approx(1 - found.error_rate)
    assert (found.error_rate < 0.05, found.undecided_rate) == (True, 0)
    assert sum(found.mean_counts) == pytest.approx(found.mean_observations)
    assert list(found.quantiles.values()) == sorted(found.quantiles.values())


def test_the_seed_decides_the_result():
    assert (
        characteristics(simulation(seed=1))
        == characteristics(simulation(seed=1))
        != characteristics(simulation(seed=2))
    )


def test_progress_counts_every_run():
    heard = []
    characteristics(simulation(), lambda ended, running: heard.append((ended, running)))
    assert heard == sorted(heard)
    assert heard[-1] == (50, 0)


@pytest.mark.slow
def test_track_and_stop_needs_about_its_published_observations():
    design = {"delta": 0.1, "stopping": {"threshold": "heuristic"}}
    found = characteristics(
        simulation((0.3, 0.21, 0.2, 0.19, 0.18), design, runs=400, batch_size=10)
    )
    assert found.mean_observations == pytest.approx(1406, rel=0.1)


@pytest.mark.slow
def test_rare_events_leave_no_long_tail():
    case = simulation((0.0105, 0.01, 0.01, 0.01, 0.01))
    lengths = simulate(case.design, case, 200, 0, Traffic(growth=0.1, horizon=10**8)).counts.sum(1)
    assert np.quantile(lengths, 0.97) < 3 * np.median(lengths)


def test_a_drift_moves_every_arm_from_its_visitor_on():
    design = {"min_observations": 1000, "max_observations": 1000, "sampling": {"rule": "uniform"}}
    sale = {"steps": [{"at": 310, "shift": 1}]}
    cycle = {"steps": [{"at": 70, "shift": 1}], "period": 100}
    assert (run(simulation((0, 0), design, drift=sale)).sums == 345).all()
    assert (run(simulation((0, 0), design, drift=cycle)).sums == 150).all()


def test_drift_steps_may_come_in_any_order():
    drift = Drift(steps=[{"at": 9, "shift": 0}, {"at": 4, "shift": 0.5}])
    assert [(drift.shift(at), drift.lasts(at)) for at in (0, 4, 8)] == [(0, 4), (0.5, 5), (0.5, 1)]


def test_visitors_keep_coming_while_outcomes_are_delayed():
    prompt, late = (
        characteristics(simulation(delay=delay)).mean_observations for delay in (0, 1000)
    )
    assert late - prompt == pytest.approx(1000, abs=80)


def test_under_betting_a_late_arm_is_not_taken_for_a_bad_one():
    case = simulation(
        (0.3, 0.3), {**BETTING, "max_observations": 3000}, runs=200, delay=(500, 0), batch_size=100
    )
    assert run(case).eliminated.mean(axis=0).max() < 0.08


def test_betting_and_chernoff_survive_a_sale_that_misleads_pooled_means(monkeypatch):
    def lost(design: dict) -> float:
        sale = {"steps": [{"at": 2000, "shift": 0.5}]}
        design = {**design, "max_observations": 12_000}
        case = simulation((0.1,) * 4, design, runs=200, batch_size=500, drift=sale)
        return run(case).eliminated.mean()

    assert max(lost(BETTING), lost({})) < 0.05
    monkeypatch.setattr(Scales, "_within_rounds", lambda scales, claims: claims.run + np.inf)
    monkeypatch.setattr(baseline, "has_moved", lambda family, measure: False)
    assert lost({}) > 0.05


@pytest.mark.parametrize(
    ("means", "design", "settings", "observations", "undecided"),
    [
        ((0.5, 0.4, 0.3), {"max_observations": 2}, {}, 2, 1),
        ((0, 0), {}, {"batch_size": 10**7}, 10**8, 1),
        ((0.5, 0.4), {"max_observations": 10**12}, {"batch_size": 10**12}, 10**12, 0),
        ((0.5, 0.1), {"max_observations": 400}, {"delay": 10**12}, 400, 0),
        ((1e15, 9e14), {"reward": {"family": "poisson"}}, {"batch_size": 10**6}, 10**6, 0),
        ((1e15, -1e15), {"reward": {"family": "gaussian", "sd": 1e-30}}, {}, 20, 0),
    ],
)
def test_extreme_inputs_end_cleanly(means, design, settings, observations, undecided):
    found = characteristics(simulation(means, design, **settings))
    assert (found.mean_observations, found.undecided_rate) == (observations, undecided)


def test_a_large_offset_changes_nothing():
    design = {"reward": {"family": "gaussian", "sd": 1}}
    near, far = (characteristics(simulation((base, base + 0.25), design)) for base in (0, 1e12))
    assert far.mean_observations == pytest.approx(near.mean_observations, rel=0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"delay": (1, 2, 3)}, "each of the 2 arms"),
        ({"drift": {"steps": [{"at": 1, "shift": 0.6}]}}, "a mean with its drift"),
        ({"means": (0.3,) * 200, "runs": 100_000}, "runs × arms"),
    ],
)
def test_an_impossible_study_is_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        simulation(**settings)


def test_a_population_draws_from_its_own_outcomes():
    world = Population(np.array([1.0, 2.0, 3.0]), np.array([[5, 3, 2], [2, 3, 5]]))
    design = Design(arms=["a", "b"], reward={"family": "bounded", "low": 1, "high": 3})
    outcomes = simulate(design, world, 100, 0, Traffic(batch_size=200))
    assert outcomes.sums.sum(0) / outcomes.counts.sum(0) == pytest.approx([1.7, 2.3], abs=0.03)
    assert outcomes.answer[:, 1].all()


@pytest.mark.parametrize(
    "known", BOIN["published"]["scenarios"], ids=lambda known: str(known["rates"])
)
def test_boin_matches_its_published_scenarios(known):
    found = trial(BOIN["published"], known["rates"])
    assert 100 * (1 - found.error_rate - found.undecided_rate) == pytest.approx(
        known["correct_percent"], abs=2.5
    )
    assert found.mean_observations == pytest.approx(known["mean_patients"], abs=0.6)


def test_boin_matches_the_r_package_dose_by_dose():
    known = BOIN["simulated"]
    found = trial(known, known["rates"])
    assert 100 * np.array(found.selection) == pytest.approx(known["selection_percent"], abs=2.5)
    assert found.mean_counts == pytest.approx(known["mean_patients"], abs=0.6)
