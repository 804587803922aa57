"""What the default settings do where a trial could otherwise expose patients needlessly."""

import pytest

from tests.support.doses import (
    RULES,
    by_arm,
    cohorts_of,
    create,
    days_ago,
    patients,
    published,
    record,
)
from tests.support.servers import ok, problem

DAY = 86_400


def asked(trial, history):
    """One patient at a time, each of whom must be given the dose in the history."""
    for dose, outcomes in cohorts_of(history):
        for toxicity, _ in outcomes:
            assignment = trial.ask()
            assert assignment["arm"] == dose
            decision = trial.tell(assignment, toxicity)["decision"]
    return decision


@pytest.mark.parametrize(
    ("cut", "history", "following", "eliminated"),
    [
        ("certain", "1NNN 2T", "2", False),
        ("certain", "1NNN 2TT", "1", False),
        # Two in four would go down, but two in the planned six would stay.
        ("certain", "1NNN 2NTN 2T", "2", False),
        # Three in four would eliminate, but three in the planned six would not.
        ("certain", "1NNN 2TNT 1NNN 2T", "1", False),
        ("certain", "1NNN 2TNT 1NNN 2T 1NNN", "2", False),
        ("eliminated", "1NNN 2TT", "2", False),
        ("eliminated", "1NNN 2TNT 1NNN 2TT", "1", True),
        ("eager", "1NNN 2T", "1", False),
        ("eager", "1NNN 2NT 1NNN 2T 1NNN 2T", "1", True),
    ],
)
def test_when_a_cohort_is_cut(api, cut, history, following, eliminated):
    trial = create(api, settings={"cut": cut})
    assert asked(trial, history)["next_dose"] == following
    assert trial.column("eliminated")[1] == eliminated


@pytest.mark.parametrize("enter", [asked, by_arm, record])
def test_two_toxicities_in_two_at_the_lowest_dose_hold_for_a_review(api, enter):
    trial = create(api)
    decision = enter(trial, "1TT")
    assert (decision["held"], decision["stop"], decision["next_dose"]) == (True, False, None)
    assert "review_needed" in trial.warnings()
    assert "review" in problem(trial.post("assignments"), 409, "not_enrolling")["detail"]
    decision = ok(trial.post("reopen", {"note": "Neither was related to the drug."}))
    assert (decision["held"], decision["next_dose"]) == (False, "1")
    problem(trial.post("reopen", {"note": "Again"}), 409, "cannot_reopen")


def test_the_third_patient_ends_the_hold_either_way(api):
    assert by_arm(create(api), "1TTN")["next_dose"] == "1"
    assert by_arm(create(api), "1TTT")["reason"] == "no_safe_dose"


@pytest.mark.parametrize("rule", ["boin", "tite_boin"])
def test_backfill_toxicities_are_pooled_with_the_current_dose(api, rule):
    trial = create(api, rule)
    record(trial, "1NNN 2NNN 3NNN")
    decision = record(trial, "2TTT", backfill=True)
    assert (decision["next_dose"], "pooled" in decision["summary"]) == ("3", True)
    assert record(trial, "2T", backfill=True)["next_dose"] == "1"


@pytest.mark.parametrize("rule", RULES)
def test_no_rule_goes_up_past_a_toxic_backfill(api, rule):
    trial = create(api, rule)
    record(trial, "1NNE 2NNE 3NNE")
    record(trial, "2TTT", backfill=True)
    assert int(record(trial, "2T", backfill=True)["next_dose"] or 0) < 3


def test_a_toxic_backfill_cuts_the_open_cohort_above_it(api):
    trial = create(api, settings={"doses": 3})
    asked(trial, "1NNN 2NNN 3N")
    assert record(trial, "2TTTT", backfill=True)["next_dose"] == "1"


def test_corrections_at_a_lower_dose_are_pooled_too(api):
    trial = create(api)
    record(trial, "1NNN 2NNN 3NNN")
    for each in patients(trial)[3:5]:
        decision = trial.correct(assignment_id=each["assignment_id"], reward=1)["decision"]
    assert decision["next_dose"] == "3"


def test_tite_crm_climbs_only_on_completed_follow_up(server):
    trial = create(server.api, "tite_crm")
    first, *others = (trial.ask() for _ in range(4))
    assert {each["arm"] for each in (first, *others)} == {"1"}
    server.advance(27.5 * DAY)
    trial.tell(first, 0)
    assert [trial.ask()["arm"] for _ in range(2)] == ["2", "2"]


@pytest.mark.parametrize("rule", ["boin", "crm", "boin12", "three_plus_three"])
def test_closing_cohorts_of_one_does_not_race_up_the_doses(api, rule):
    trial, given = create(api, rule), []
    for _ in range(4):
        trial.tell(assignment := trial.ask(), 0, response=0)
        trial.post("cohorts/close")
        given.append(assignment["arm"])
    assert "".join(given) == ("1112" if rule == "three_plus_three" else "1122")


def test_titration_is_exempt_from_the_minimum(api):
    assert asked(create(api, settings={"titration": True}), "1N 2N 3N")["next_dose"] == "4"


@pytest.mark.parametrize("rule", ["crm", "tite_crm"])
def test_crm_selects_no_untried_dose_and_none_above_two_toxicities_in_two(api, rule):
    assert record(create(api, rule, budget=3), "1NNN")["recommendation"] == "1"
    history = "1NNNNNNNNN 2NNNNNNNNN 3TT 4NNNNNN"
    assert record(create(api, rule), history)["current_selection"] == "2"
    assert int(record(published(api, rule), history)["current_selection"]) > 3


@pytest.mark.parametrize("rule", ["crm", "tite_crm"])
def test_crm_never_returns_to_three_toxicities_in_three(api, rule):
    history = "1NNN 2NNN 3TTT 2NNNNNNNNNNNN"
    assert record(published(api, rule), history)["next_dose"] == "3"
    assert record(create(api, rule), history)["next_dose"] == "2"


def test_a_sentinel_goes_alone_at_each_new_dose(server):
    trial = create(server.api, settings={"sentinel_days": 2})
    for dose in "12":
        problem(trial.post("assignments/batch", {"count": 2}), 409, "too_few_places")
        first = trial.ask()
        assert "sentinel" in problem(trial.post("assignments"), 409)["detail"]
        assert trial.read()["trial"]["sentinel_until"] is not None
        server.advance(2 * DAY)
        assert trial.decision()["next_dose"] == dose
        for each in (first, *trial.ask_many(2)):
            trial.tell(each, 0)
    assert not trial.warnings()
    record(trial, "3???")
    assert "first patient" in trial.warnings()["protocol_deviation"]


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_can_have_a_window(server, rule):
    trial = create(server.api, rule, {"window_days": 28})
    first = trial.ask("P1")
    server.advance(10 * DAY)
    problem(trial.post("observations", {"unit": "P1", "reward": 0}), 422, "follow_up_incomplete")
    early = {"assignment_id": first["id"], "reward": 0, "reason": "Seen today"}
    problem(trial.post("corrections", early), 422, "follow_up_incomplete")
    server.advance(19 * DAY)
    assert "P1" in trial.warnings()["outcome_overdue"]
    assert trial.tell(first, 0, occurred_at=days_ago(server, 1))["decision"]["observations"] == 1


@pytest.mark.parametrize("rule", ["boin", "tite_boin"])
@pytest.mark.parametrize("budget", [13, 30])
def test_no_dose_is_selected_that_the_trial_would_leave_for_a_lower_ones_sake(api, rule, budget):
    trial = create(api, rule, budget=budget)
    record(trial, "1NNN 2NNN 3NNN")
    # The pool of doses 2 and 3 has 3 toxicities in 9, and then 4 in 10.
    assert record(trial, "2TTT", backfill=True)["current_selection"] == "3"
    assert "lower_dose_toxic" in trial.warnings()
    assert record(trial, "2T", backfill=True)["recommendation"] == "2"


def test_a_review_covers_only_the_dose_that_was_then_the_lowest(api):
    trial = create(api)
    record(trial, "1TT")
    ok(trial.post("reopen", {"note": "Go on."}))
    lower = {"add_dose": {"name": "0", "after": None}, "reason": "Too toxic"}
    ok(trial.post("amendments", lower), 201)
    assert record(trial, "0TT")["held"]
    assert ok(trial.post("reopen", {"note": "Go on again."}))["next_dose"] == "0"


def test_a_sentinel_who_cannot_be_evaluated_is_waited_for_and_replaced_alone(server):
    trial = create(server.api, settings={"sentinel_days": 2})
    trial.correct(assignment_id=trial.ask()["id"], evaluable=False)
    for _ in range(2):
        assert "sentinel" in problem(trial.post("assignments"), 409)["detail"]
        server.advance(2 * DAY)
        problem(trial.post("assignments/batch", {"count": 3}), 409, "too_few_places")
        trial.ask()


def test_a_sentinel_who_drops_out_later_makes_no_deviation(server):
    trial = create(server.api, settings={"sentinel_days": 2})
    first = trial.ask()
    server.advance(2 * DAY)
    trial.ask_many(2)
    trial.correct(assignment_id=first["id"], evaluable=False)
    assert not trial.warnings()
