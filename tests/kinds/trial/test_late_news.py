"""Outcomes that come late, early, out of turn or not at all."""

import pytest

from tests.support.doses import by_arm, create, days_ago, eager, patients, record
from tests.support.records import assert_verified
from tests.support.servers import ok, problem

DAY = 86_400


@pytest.mark.parametrize("how", ["posted", "corrected", "voided"])
def test_news_of_an_earlier_patient_cuts_the_open_cohort_whenever_it_happened(server, how):
    trial = eager(server.api, "tite_boin")
    first, second, third = trial.ask_many(3)
    server.advance(29 * DAY)
    trial.tell(first, 1), trial.tell(third, 0)
    if how != "posted":
        trial.tell(second, 0)
    trial.ask("P4")
    server.advance(DAY)
    assert trial.decision()["next_dose"] == "1"
    if how == "posted":
        trial.tell(second, 1)
    else:
        trial.correct(
            assignment_id=second["id"], **{"void": True} if how == "voided" else {"reward": 1}
        )
    assert "suspended" in problem(trial.post("assignments"), 409, "awaiting_outcomes")["detail"]
    assert "P4" in trial.warnings()["assigned_dose_too_high"]


def test_tite_crm_enrols_nobody_while_an_outcome_is_overdue(server):
    trial = create(server.api, "tite_crm")
    first = trial.ask()
    server.advance(29 * DAY)
    assert "overdue" in problem(trial.post("assignments"), 409, "awaiting_outcomes")["detail"]
    assert (trial.decision()["next_dose"], trial.read()["trial"]["suspended"]) == (None, True)
    trial.tell(first, 0)
    assert trial.ask()["arm"] == "2"
    assert not trial.warnings().keys() - {"untried_dose_selected"}


@pytest.mark.parametrize("rule", ["tite_boin", "tite_crm"])
def test_no_route_takes_no_toxicity_inside_an_enrolled_patients_window(server, rule):
    trial = create(server.api, rule)
    asked = trial.ask("P1")
    for route, body in (
        ("observations", {"unit": "P1", "reward": 0}),
        ("observations", {"arm": "1", "reward": 0}),
        ("observations/batch", {"observations": [{"assignment_id": asked["id"], "reward": 0}]}),
        ("cohorts", {"arm": "1", "patients": [{"unit": "P1", "reward": 0}]}),
    ):
        problem(trial.post(route, body), 422, "follow_up_incomplete")
    log = server.api.post(f"{trial.path}/imports", content="unit,arm,reward\nP1,1,0\n")
    problem(log, 422, "follow_up_incomplete")
    server.advance(40 * DAY)
    seen_early = {"unit": "P1", "reward": 0, "occurred_at": days_ago(server, 30)}
    problem(trial.post("observations", seen_early), 422, "follow_up_incomplete")
    trial.tell(asked, 0)
    refused = problem(trial.post("observations", {"unit": "P1", "reward": 1}), 409)
    assert "refund" not in refused["detail"]


def test_an_earlier_start_can_come_with_the_outcome(server):
    trial = create(server.api, "tite_boin", {"cohort_size": 1})
    trial.ask("P1")
    dated = {"unit": "P1", "reward": 0, "started_at": days_ago(server, 30)}
    ok(trial.post("cohorts", {"arm": "1", "patients": [dated]}), 201)
    assert (trial.decision()["next_dose"], trial.warnings()) == ("2", {})


def test_a_start_that_is_corrected_to_a_later_day_resumes_follow_up(server):
    trial = create(server.api, "tite_boin", budget=2)
    asked, other = trial.ask_many(2)
    trial.correct(assignment_id=asked["id"], reward=0, started_at=days_ago(server, 30))
    trial.correct(assignment_id=asked["id"], started_at=days_ago(server, 0))
    decision = trial.tell(other, 1)["decision"]
    assert (decision["stop"], patients(trial)[0]["pending"]) == (False, True)
    server.advance(29 * DAY)
    assert (trial.decision()["stop"], patients(trial)[0]["overdue"]) == (False, True)
    assert "outcome_before_window_end" in trial.warnings()
    assert_verified(server.database)
    assert trial.correct(assignment_id=asked["id"], reward=0)["decision"]["reason"] == "budget"
    assert not trial.warnings()


@pytest.mark.parametrize("rule", ["boin", "tite_boin", "boin12"])
def test_the_trial_stays_below_a_dose_whose_backfill_calls_for_leaving_it(api, rule):
    trial = create(api, rule, {"toxicity_cutoff": 0.99} if rule == "boin12" else {})
    record(trial, "1NNN 2NNNNNNNNE")
    decision = record(trial, "3BBE", backfill=True)
    assert int(decision["next_dose"]) < 3
    assert "2 of 3" in decision["summary"]
    assert "stays below" in trial.warnings()["toxicity_outside_cohorts"]


def test_one_cohort_below_such_a_dose_lets_the_rule_return_to_it(api):
    trial = create(api)
    by_arm(trial, "1NNN 2NNN")
    asked = trial.ask_many(3)
    by_arm(trial, "4TT")
    spared = ok(trial.get("pathways", cohorts=2))["items"][0]
    assert [step["next_dose"] for step in spared["steps"]] == ["3", "4"]
    for each in asked:
        trial.tell(each, 0)
    for each in trial.ask_many(3):
        assert each["arm"] == "3"
        decision = trial.tell(each, 0)["decision"]
    assert decision["next_dose"] == "4"
    assert "2 of 2" in trial.warnings()["toxicity_outside_cohorts"]


def test_pathways_foresee_that_the_trial_will_stay_below(api):
    trial = create(api)
    record(trial, "1NNN")
    record(trial, "4TT", backfill=True)
    spared = ok(trial.get("pathways", cohorts=3))["items"][0]
    assert [step["next_dose"] for step in spared["steps"]] == ["3", "3", "4"]


def test_a_toxicity_after_a_dosing_error_keeps_the_trial_below_that_dose(api):
    trial = create(api)
    record(trial, "1NNN 2NNN")
    wrong = patients(trial)[-1]["assignment_id"]
    assert trial.correct(assignment_id=wrong, arm="3", reward=1)["decision"]["next_dose"] == "2"


def test_going_down_passes_a_dose_whose_backfill_calls_for_leaving_it(api):
    trial = create(api)
    record(trial, "1NNN 2NNN 3NNN 4TTN")
    assert record(trial, "3TTT", backfill=True)["next_dose"] == "2"


def test_an_ordinary_return_to_a_toxic_dose_is_the_rules_and_is_mentioned(api):
    decision = record(create(api), "1NNN 2TTN 1NNN")
    assert (decision["next_dose"], decision["warnings"]) == ("2", [])
    assert "2 of 3 had a toxicity at “2”" in decision["summary"]


def test_a_cohort_that_was_cut_is_judged_as_it_is_and_its_stop_can_be_undone(api):
    trial = eager(api)
    for toxicity in (1, 1, 0, 1):
        decision = trial.tell(trial.ask(), toxicity)["decision"]
    assert decision["reason"] == "no_safe_dose"
    by_arm(trial, "1NN")
    assert ok(trial.post("reopen", {"note": "Two more had been treated"}))["next_dose"] == "1"


def test_the_time_of_a_toxicity_is_corrected_until_another_is_posted(server):
    trial = create(server.api, "tite_boin")
    asked = trial.ask("P1")
    server.advance(20 * DAY)
    first, second, third = (days_ago(server, days) for days in (15, 8, 3))

    def correct(**fields):
        return trial.post("corrections", {"assignment_id": asked["id"], "reason": "Chart"} | fields)

    def followed():
        return round(patients(trial)[0]["follow_up_days"])

    problem(correct(occurred_at=first), 422, "no_toxicity")
    ok(trial.post("observations", {"unit": "P1", "reward": 1, "occurred_at": first}))
    posted = patients(trial)[0]["occurred_at"]
    problem(correct(occurred_at=first, reward=0), 422, "no_toxicity")
    for days in (25, -1):
        problem(correct(occurred_at=days_ago(server, days)), 422, "invalid_onset")
    problem(correct(occurred_at=first, started_at=second), 422, "invalid_onset")
    assert followed() == 5

    ok(correct(occurred_at=second))
    [patient] = patients(trial)
    assert followed() == 12
    assert patient["corrections"][0]["changes"] == {"occurred_at": [posted, patient["occurred_at"]]}
    [exported] = [row for row in trial.exported() if row.get("event") == "onset"]
    assert exported["occurred_at"][:19] == patient["occurred_at"][:19]

    ok(correct(pending=True))
    assert patients(trial)[0]["occurred_at"] is None
    ok(trial.post("observations", {"unit": "P1", "reward": 1, "occurred_at": third}))
    assert followed() == 17
    assert_verified(server.database)
