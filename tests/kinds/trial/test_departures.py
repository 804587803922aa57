"""A trial stays safe when its patients do not come in tidy cohorts."""

import json

import pytest

from tests.support.doses import by_arm, create, design_for, eager, patients, record
from tests.support.records import assert_verified, execute
from tests.support.servers import Handle, Threaded, ok, problem


@pytest.mark.parametrize(
    ("history", "dose"),
    [
        ("1NNN 2TTNN", "1"),
        ("1NNN 2NNTT", "2"),
        ("1NNN 5TT", "2"),
        ("1NNN 2NN", "2"),
        ("1NNN 2TNNN", "2"),
        ("1NNN 2NNN 3NNN 1N", "4"),
        ("1NNN 2NNN 3NNN 1NT", "4"),
        ("1NNN 2NNN 3NNN 1NNN", "2"),
        ("1NNN 2NNN 3N 1N 3NN", "4"),
    ],
)
def test_the_next_dose_after_patients_posted_by_dose(api, history, dose):
    trial = create(api)
    assert by_arm(trial, history)["next_dose"] == dose
    assert trial.ask()["arm"] == dose


@pytest.mark.parametrize(
    ("rule", "history"), [("boin", "1N 2N 3N 1N"), ("tite_crm", "1NNN 2NNN 3NNN 1N")]
)
def test_one_extra_patient_does_not_move_a_trial_with_cohorts_of_one(api, rule, history):
    assert by_arm(create(api, rule, {"cohort_size": 1}), history)["next_dose"] == "4"


@pytest.mark.parametrize("rule", ["boin", "tite_boin", "crm", "three_plus_three", "boin12"])
@pytest.mark.parametrize(("history", "highest"), [("1NNN 5TTN", "2"), ("4TTN", "1")])
def test_after_a_jump_that_proves_toxic_no_untried_dose_is_skipped(api, rule, history, highest):
    trial = create(api, rule)
    assert record(trial, history)["next_dose"] <= highest


def test_the_summary_and_the_pathways_know_that_a_jump_is_taken_back(api):
    trial = create(api)
    record(trial, "1NNN 5???")
    paths = ok(trial.get("pathways", cohorts=1))["items"]
    assert [path["next_dose"] for path in paths] == ["5", "5", "2", "2"]
    assert "nobody has had" in record(trial, "5TTN")["summary"]
    assert [record(trial, each)["next_dose"] for each in ("2NNN", "3NNN")] == ["3", "4"]
    assert "cohort 3" not in trial.warnings()["protocol_deviation"]


def test_a_trial_goes_down_one_level_from_a_start_above_the_lowest_dose(api):
    assert record(create(api, settings={"start": "4"}), "4TTN")["next_dose"] == "3"


@pytest.mark.parametrize("way", ["by dose", "log"])
def test_a_full_cohort_after_a_short_one_is_not_split_into_a_deviation(api, way):
    trial = create(api)
    ok(trial.post("cohorts", {"arm": "1", "patients": [{"unit": "P1", "reward": 0}]}), 201)
    if way == "log":
        ok(api.post(f"{trial.path}/imports", content="unit,arm,reward\nP2,1,0\nP3,1,0\nP4,1,0\n"))
    else:
        trial.feed(**{"1": [0, 0, 0]})
    assert [each["patients"] for each in trial.read()["cohorts"]] == [1, 3]
    assert not trial.warnings()


def test_the_rest_of_a_cohort_whose_first_outcomes_ended_the_trial_is_no_deviation(api):
    trial = create(api, "three_plus_three")
    assert record(trial, "1NNN 2TT")["stop"]
    assert record(trial, "2N")["warnings"] == []
    record(trial, "1NNN")
    assert "3 patients entered after the stop" in trial.warnings()["protocol_deviation"]


def test_an_open_assignment_says_that_the_trial_has_been_halted(api):
    trial = create(api)
    trial.ask("P1")
    ok(trial.post("stop"))
    assert trial.ask("P1")["warnings"][0]["code"] == "trial_stopped"


def test_an_extra_patient_at_a_low_dose_leaves_the_open_cohort_open(api):
    trial = create(api)
    by_arm(trial, "1NNN 2NNN 3N 1N")
    assert [(each["arm"], each["round"]) for each in trial.ask_many(2)] == [("3", 3)] * 2
    assert [each["backfill"] for each in trial.read()["cohorts"]] == [False] * 3 + [True]
    assert not trial.warnings()


def test_a_cohort_stops_filling_at_a_toxicity_and_goes_on_if_the_rest_are_spared(api):
    trial = eager(api, settings={"cohort_size": 4})
    by_arm(trial, "1NNNN")
    first, *others = (trial.ask(unit) for unit in "abc")
    trial.tell(first, 1)
    problem(trial.post("assignments"), 409, "awaiting_outcomes")
    assert trial.ask("b")["warnings"][0]["code"] == "assigned_dose_too_high"
    for each in others:
        trial.tell(each, 0)
    assert trial.ask()["round"] == 2


def test_a_part_entered_cohort_holds_a_stop_that_its_other_patients_could_avert(api):
    trial, closed = eager(api), eager(api)
    for each in (trial, closed):
        decision = by_arm(each, "1TTN 1T")
        assert (decision["stop"], decision["next_dose"]) == (False, None)
        assert "close" in problem(each.post("assignments"), 409)["detail"]
    assert by_arm(trial, "1NN")["next_dose"] == "1"
    assert ok(closed.post("cohorts/close"))["decision"]["reason"] == "no_safe_dose"


def test_open_assignments_at_a_dose_that_a_correction_eliminates_are_named(api):
    trial = create(api)
    by_arm(trial, "1NNN 2NNN")
    asked = [trial.ask(unit) for unit in ("P7", "P8")]
    assert "warnings" not in asked[0]
    for each in patients(trial)[3:6]:
        trial.correct(observation_id=each["observation_id"], reward=1)
    message = trial.warnings()["assigned_dose_eliminated"]
    assert all(each["id"] in message and each["unit"] in message for each in asked)
    (warning,) = trial.ask("P7")["warnings"]
    assert (warning["code"], "P7" in warning["message"]) == ("assigned_dose_eliminated", True)
    assert ok(trial.get("assignments", unit="P7"))["items"][0]["warnings"] == [warning]
    problem(trial.post("assignments"), 409, "awaiting_outcomes")
    for each in asked:
        trial.correct(assignment_id=each["id"], void=True)
    assert (trial.decision()["next_dose"], trial.warnings()) == ("1", {})


def test_a_cohort_stops_filling_when_a_correction_takes_back_the_step_to_it(api):
    trial = create(api)
    by_arm(trial, "1NNN 2NNN")
    trial.ask("P7")
    trial.correct(observation_id=patients(trial)[3]["observation_id"], reward=1)
    problem(trial.post("assignments"), 409, "awaiting_outcomes")
    assert trial.ask("P7")["warnings"][0]["code"] == "assigned_dose_too_high"
    assert "P7" in trial.warnings()["assigned_dose_too_high"]


@pytest.mark.parametrize(("dose", "following"), ["13", "32"])
def test_a_toxicity_at_another_dose_is_recorded_while_outcomes_are_awaited(api, dose, following):
    trial = create(api)
    by_arm(trial, "1NNN")
    asked = trial.ask_many(3)
    assert by_arm(trial, f"{dose}T")["pending"] == 3
    assert "outcome_without_assignment" in trial.warnings()
    for each in asked:
        decision = trial.tell(each, 0)["decision"]
    assert (decision["next_dose"], sum(trial.column("sum"))) == (following, 1)
    assert "outcome_without_assignment" not in trial.warnings()


def test_without_pooling_toxicities_below_the_current_dose_warn_and_then_eliminate(api):
    trial = eager(api)
    by_arm(trial, "1NNN 2NNN 3NNN")
    assert record(trial, "2TTT", backfill=True)["next_dose"] == "4"
    assert "3 of 6" in trial.warnings()["lower_dose_toxic"]
    assert record(trial, "2TT", backfill=True)["next_dose"] == "1"
    assert record(trial, "2NNNNNN", backfill=True)["next_dose"] == "1"
    assert "backfill" in trial.warnings()["protocol_deviation"]


def test_a_correction_after_the_stop_shows_what_the_data_select_now(api):
    trial = create(api, budget=6)
    assert by_arm(trial, "1NNN 2TNN")["current_selection"] == "2"
    problem(trial.post("reopen", {"note": "Why not"}), 409, "cannot_reopen")
    last = patients(trial)[-1]["observation_id"]
    decision = trial.correct(observation_id=last, reward=1)["decision"]
    assert (decision["recommendation"], decision["current_selection"]) == ("2", "1")
    assert decision["summary"].startswith("Withdrawn. The data now select “1”, which differs")
    assert (decision["withdrawn"], list(trial.warnings())) == (True, ["no_longer_supported"])
    decision = ok(trial.post("reopen", {"note": "Corrected"}))
    assert (decision["reason"], decision["recommendation"]) == ("budget", "1")


def test_a_stop_that_a_correction_undoes_can_be_reopened(api):
    trial = create(api, "three_plus_three")
    assert by_arm(trial, "1NNN 2TTN")["recommendation"] == "1"
    trial.correct(observation_id=patients(trial)[3]["observation_id"], reward=0)
    assert "trial_would_go_on" in trial.warnings()
    assert ok(trial.post("reopen", {"note": "Not related to the drug"}))["next_dose"] == "2"


def test_a_trial_halted_by_hand_recommends_nothing(api):
    trial = create(api)
    by_arm(trial, "1NNN 2NNT")
    decision = ok(trial.post("stop"))
    assert (decision["recommendation"], decision["current_selection"]) == (None, "2")
    assert "recommends no dose" in decision["summary"]


def test_no_dose_experiment_drops_an_unknown_units_outcome(api):
    assay = api.create(goal={"kind": "dose", "target": 0.3}, sampling={"rule": "tracking"})
    assay.pause()
    problem(assay.post("observations", {"unit": "P1", "reward": 1}), 422, "unknown_unit")


@pytest.mark.parametrize("rule", ["boin", "crm"])
def test_creating_a_trial_again_may_leave_out_its_settings_but_not_change_them(api, rule):
    trial = create(api, rule, {"start": "2", **({"guess": 2} if rule == "crm" else {})})
    again = design_for(rule, budget=30) | {"id": trial.id}
    ok(api.post("/v1/experiments", json=again), 200)
    ok(api.post("/v1/experiments", json=trial.read()["design"] | {"id": trial.id}), 200)
    again["sampling"]["start"] = "1"
    problem(api.post("/v1/experiments", json=again), 409, "design_conflict")


def test_a_stored_decision_that_is_due_is_renewed_before_anyone_reads_it(database):
    """The upgrade leaves every stored trial due, with its old decision."""
    with Threaded(database) as server:
        trial = create(server.api)
        stale = json.dumps(by_arm(trial, "1NNN 2TTNN") | {"next_dose": "2"})
    execute(
        database,
        f"UPDATE states SET due_at = 0, decision = '{stale.replace('%', '')}', "
        """progress = replace(progress, '"due_at":null', '"due_at":0')""",
    )
    with Threaded(database) as server:
        assert Handle(server.api, trial.id).decision()["next_dose"] == "1"
    assert_verified(database)
