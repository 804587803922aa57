"""The rules' tables, selections and operating characteristics against the R packages'."""

from typing import get_args

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.optimize import isotonic_regression

from tests.support.doses import (
    BF_BOIN,
    REFERENCE,
    RULES,
    backfill_simulation,
    design_for,
    distances,
    scenarios,
    simulation_for,
)
from trackstop.design.model import Design
from trackstop.kinds.trial.dosing.cohorts import Course, Patient
from trackstop.kinds.trial.dosing.estimates import isotonic
from trackstop.kinds.trial.dosing.replay import replay
from trackstop.kinds.trial.dosing.rules import AnyDoseRule
from trackstop.kinds.trial.simulation import awaited
from trackstop.kinds.trial.simulation.clinic import Clinic
from trackstop.planning.characteristics import Simulation, characteristics


def design(rule, settings=None, budget=30):
    return Design(**design_for(rule, settings, budget))


def simulated(rule, means, runs=2000, **more):
    return characteristics(Simulation(design=design(rule), means=means, runs=runs, **more))


def test_every_rule_is_listed_for_the_tests_of_safety():
    rules = {rule.model_fields["rule"].default for rule in get_args(AnyDoseRule)}
    assert rules == set(RULES), "add the rule to RULES in tests/support/doses.py"


def test_the_isotonic_fit_is_scipys():
    random = np.random.default_rng(0)
    rates, weights = random.random((200, 6)), random.integers(0, 4, (200, 6))
    for rate, weight, fit in zip(rates, weights, isotonic(rates, weights), strict=True):
        expected = isotonic_regression(rate[weight > 0], weights=weight[weight > 0]).x
        assert fit[weight > 0] == pytest.approx(expected)
        assert np.isnan(fit[weight == 0]).all()


@pytest.mark.parametrize("known", REFERENCE["boin_options"]["tables"]["rows"])
def test_boins_tables(known):
    protocol = design("boin", known["settings"], 18).protocol
    limits = tuple(vars(protocol.boundaries()).values())
    assert limits == pytest.approx((known["lambda_e"], known["lambda_d"]), abs=1e-8)
    for column in known.keys() - {"settings", "lambda_e", "lambda_d"}:
        assert [getattr(row, column) for row in protocol.table()] == known[column]


@pytest.mark.parametrize("case", REFERENCE["boin_options"]["selection"]["cases"])
def test_boins_selections(case):
    counts = list(enumerate(zip(case["patients"], case["dlts"], strict=True)))
    protocol = design("boin", case["settings"] | {"doses": len(counts)}, 90).protocol
    treated = [Patient(1, dose, dose, each < y) for dose, (n, y) in counts for each in range(n)]
    standing, expected = replay(protocol, Course(treated)), case["expected"]
    assert standing.selection(protocol) == (expected["selected"] and expected["selected"] - 1)
    if expected.get("estimates_2dp"):
        rates = np.array(expected["estimates_2dp"], dtype=float)
        assert protocol.estimates(standing.data)[0] == pytest.approx(rates, abs=5e-3, nan_ok=True)


@pytest.mark.parametrize("known", REFERENCE["tite_boin"]["table"]["rows"])
def test_tite_boins_table_and_its_decisions(known):
    protocol = design("tite_boin", {"start": "3"}).protocol
    n, y, pending = known["patients"], known["dlts"], known["pending"]
    rows = {(row.patients, row.toxicities, row.pending): row for row in protocol.pending_table()}
    row = rows[n, y, pending * (known["decision"] != "eliminate")]
    changes = {name: known.get(f"{name}_from_F") for name in ("stay", "up")}
    assert row.decision == known["decision"]
    assert (row.stay_from, row.up_from) == pytest.approx(tuple(changes.values()), abs=1e-4)

    def decision(followed):
        treated = [Patient(1, 2, 2, each < y) for each in range(n - pending)]
        treated += [Patient(1, 2, 2, None, started=-28 * followed / max(pending, 1))] * pending
        standing = replay(protocol, Course(treated, closed=[1]))
        moved = ("down", "stay", "up")[standing.dose - 1] if standing.places else "suspend"
        return "eliminate" if standing.ceiling == 2 else moved

    assert decision(0) == known["decision"]
    for name, followed in changes.items():
        assert followed is None or decision(followed - 1e-3) != name == decision(followed + 1e-3)


@pytest.mark.parametrize("known", REFERENCE["crm"]["skeletons"]["cases"])
def test_calibrated_skeletons(known):
    settings = {"half_width": known["halfwidth"], "guess": known["prior_mtd"]}
    made = design("crm", settings | {"target": known["target"], "doses": known["doses"]})
    assert made.sampling.skeleton == pytest.approx(known["skeleton"], abs=1e-8)


def test_boin12s_ranks():
    table = design("boin12", {"target": 0.35}).protocol.desirability_table()
    found = [[row.patients, row.toxicities, row.responses, row.rank] for row in table]
    assert [row for row in found if row[0] <= 6] == REFERENCE["boin12"]["rank_table"]["rows"]


@pytest.mark.parametrize(("section", "known"), list(scenarios()))
def test_operating_characteristics(section, known):
    runs = 1000 if "crm" in section else 3000
    found = characteristics(Simulation(**simulation_for(section, known), runs=runs))
    errors, patients = distances(known, found)
    assert (errors < 4, patients < 0.8) == (True, True)
    assert found.exact == (section == "three_plus_three")
    if found.exact:
        assert [100 * x for x in found.selection] == pytest.approx(known["selected_pct"], abs=1e-4)
        assert found.mean_toxicities == pytest.approx(known["dlts"], abs=1e-4)
    if "duration_days" in known:
        error = known["duration_sd"] * (1 / runs + 1 / known["trials"]) ** 0.5
        assert found.mean_duration_days == pytest.approx(known["duration_days"], abs=4 * error)


@pytest.mark.parametrize("known", BF_BOIN["scenarios"])
def test_backfill_against_the_bfboin_package(known):
    """The allowances are about three standard errors of the two simulations together."""
    found = characteristics(Simulation(**backfill_simulation(known), runs=2000))
    assert 100 * found.correct_selection == pytest.approx(known["correct_pct"], abs=5.5)
    assert 100 * found.overdose_selection == pytest.approx(known["overdose_pct"], abs=3.8)
    assert found.mean_observations == pytest.approx(known["patients"], abs=1)
    assert found.mean_duration_days / 30 == pytest.approx(known["months"], abs=0.5)


def test_where_every_dose_is_too_toxic_only_a_stop_is_correct():
    found = simulated("boin", (0.6, 0.7, 0.8, 0.9, 0.95))
    assert found.error_rate == found.overdose_selection == pytest.approx(sum(found.selection))
    assert 0.005 < found.error_rate < 0.05
    assert (found.undecided_rate, found.correct_selection) == (0, found.no_selection)
    assert found.patients_overdosed == pytest.approx(found.mean_observations)


def test_overdoses_lie_above_the_right_dose():
    found = simulated("boin", (0.05, 0.15, 0.33, 0.45, 0.6))
    assert found.correct_selection == found.selection[2]
    assert found.overdose_selection == pytest.approx(sum(found.selection[3:]))
    assert found.patients_overdosed == pytest.approx(sum(found.mean_counts[3:]))
    assert found.correct_selection + found.error_rate + found.undecided_rate == pytest.approx(1)


def test_a_duration_is_the_enrolment_and_the_waiting():
    """Five cohorts enter over 20 days each. The next arrival after a window is 30 days on."""
    found = simulated("three_plus_three", (0,) * 5, accrual_rate=0.1, arrivals="fixed")
    assert found.mean_duration_days == pytest.approx(5 * 20 + 4 * 30 + 28)


@pytest.mark.parametrize(
    ("cut", "correct"), [("certain", 0.532), ("eliminated", 0.551), ("eager", 0.38)]
)
def test_what_each_cut_costs_when_the_top_dose_is_right(cut, correct):
    request = {"design": design("boin", {"cut": cut}), "means": (0.05, 0.1, 0.15, 0.2, 0.3)}
    found = characteristics(Simulation(**request, runs=10_000))
    assert found.correct_selection == pytest.approx(correct, abs=0.015)


def test_cutting_cohorts_short_overdoses_fewer_patients():
    rates = (0.3, 0.42, 0.52, 0.62, 0.7)
    request = {"design": design("tite_boin", {"cut": "eager"}), "means": rates, "runs": 2000}
    whole, cut = (
        characteristics(Simulation(**request, cut_cohorts=each)) for each in (False, True)
    )
    assert cut.patients_overdosed < whole.patients_overdosed - 0.5


@pytest.mark.parametrize("cut", [None, "certain", "eliminated", "eager"])
@pytest.mark.parametrize("rule", ["boin", "crm", "three_plus_three", "boin12"])
def test_the_simulator_runs_the_trial_that_the_service_would(rule, cut):
    """Every path of a small trial, asked for in whole cohorts or one patient at a time."""
    protocol, rates = (
        design(rule, {"doses": 3, "cut": cut or "certain"}, 7).protocol,
        np.array([0.2, 0.35, 0.5]),
    )
    treated, selected = np.zeros(3), np.zeros(3)

    def follow(patients, chance, places=0, newcomer=None):
        if not places:
            standing = replay(protocol, Course(patients, reviewed=True))
            if standing.ending:
                treated[:] += chance * standing.data.patients[0]
                selected[:] += chance * (np.arange(3) == standing.selection(protocol))
                return
            places = 1 if cut else standing.places
            newcomer = Patient(standing.cohort, standing.dose, standing.dose, None, 0, asked=True)
        for toxicity, share in enumerate((1 - rates[newcomer.given], rates[newcomer.given])):
            more = [*patients, newcomer._replace(toxicity=toxicity)]
            follow(more, chance * share, places - 1, newcomer)

    follow([], 1.0)
    trials = awaited.listed(protocol, rates, Clinic(cut_cohorts=bool(cut)))
    assert trials.mean(trials.counts) == pytest.approx(treated)
    assert trials.mean(trials.answer) == pytest.approx(selected)


@pytest.mark.parametrize("rule", RULES)
def test_a_stored_design_reads_back_the_same(rule):
    made = design(rule, {"half_width": 0.04, "guess": "2"} if "crm" in rule else {})
    assert Design.model_validate_json(made.model_dump_json()).sampling == made.sampling


@pytest.mark.parametrize(
    ("rule", "settings", "cause"),
    [
        ("boin", {"p_safe": 0.28}, "at most 0.27"),
        ("boin", {"p_toxic": 0.32}, "at least 0.33"),
        ("boin", {"extra_safe_offset": 0.1}, "without extra_safe"),
        ("boin", {"converge_at": 9, "max_per_dose": 12}, "one setting"),
        ("tite_boin", {"max_pending": 0.7}, "0.65"),
        ("tite_crm", {"max_patients": 201}, "at most 200"),
        ("crm", {"skeleton": [0.1, 0.2], "doses": 3}, "each of the 3"),
        ("crm", {"skeleton": [0.1, 0.1]}, "rise strictly"),
        ("crm", {"skeleton": [0.1, 0.2], "guess": 1}, "either skeleton"),
        ("crm", {"half_width": 0.3}, "below 0.3"),
        ("crm", {"half_width": 0.29, "doses": 40}, "too wide"),
        ("crm", {"guess": 6}, "level from 1 to 5"),
        ("three_plus_three", {"cohort_size": 4}, "equal to 3"),
    ],
)
def test_settings_that_make_no_sense_are_refused(rule, settings, cause):
    with pytest.raises(ValidationError, match=cause):
        design(rule, settings)


@pytest.mark.parametrize(
    ("rule", "more", "cause"),
    [
        ("boin12", {}, "responses needs"),
        ("boin", {"responses": (0.5,) * 5}, "does not weigh"),
        ("boin", {"late_share": 0.7}, "timed design"),
        ("tite_crm", {"accrual_rate": 100}, "patients a day"),
        ("tite_crm", {"window_days": 7}, "design's own"),
    ],
)
def test_suppositions_that_a_design_cannot_use_are_refused(rule, more, cause):
    with pytest.raises(ValidationError, match=cause):
        simulated(rule, (0.1,) * 5, **more)
