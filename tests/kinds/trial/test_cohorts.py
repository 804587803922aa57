import json

import pytest

from tests.support.doses import RULES, by_arm, create, days_ago, patients, record
from tests.support.records import differences, execute
from tests.support.servers import Threaded, ok, problem
from trackstop.client import Client


def amend(trial, budget, note="Amendment 2", **more):
    return trial.api.patch(trial.path, json={"max_observations": budget, "note": note} | more)


def trail(trial, kind):
    lines = map(json.loads, trial.get("export", format="jsonl").iter_lines())
    return [line for line in lines if line["record"] == kind]


def test_cohorts_of_any_size_are_decided_on_whole_at_the_dose_that_was_given(api):
    trial = create(api, settings={"min_evaluable": 1})
    assert [record(trial, each)["next_dose"] for each in ("1N", "2NNNNT")] == ["2", "3"]
    assert record(trial, "2NN", note="Liver enzymes rose")["next_dose"] == "3"
    assert [each["patients"] for each in trial.read()["cohorts"]] == [1, 5, 2]
    assert "cohort 3 was given “2”" in trial.warnings()["protocol_deviation"]
    last = trail(trial, "trial")[-1]
    assert (last["event"], last["round"], last["reason"]) == ("cohort", 3, "Liver enzymes rose")


def test_a_backfill_counts_and_does_not_move_the_trial(api):
    trial = create(api)
    record(trial, "1NNN 2NNN 3NNN")
    decision = record(trial, "1NNT", backfill=True)
    assert (decision["next_dose"], decision["warnings"]) == ("4", [])
    assert trial.column("observations")[0] == 6
    assert [each["backfill"] for each in patients(trial)] == [False] * 9 + [True] * 3


def test_closing_a_cohort_decides_on_its_present_size(api):
    trial = create(api)
    problem(trial.post("cohorts/close"), 409, "no_open_cohort")
    first, second = trial.ask_many(2)
    trial.tell(first, 0)
    assert ok(trial.post("cohorts/close", {"note": "Slow"}), 200)["decision"]["next_dose"] is None
    assert trial.tell(second, 0)["decision"]["next_dose"] == "2"
    problem(trial.post("cohorts/close"), 409, "no_open_cohort")
    by_arm(trial, "1N")
    assert [each["patients"] for each in trial.read()["cohorts"]] == [2, 1]


def test_a_patient_who_is_enrolled_already_counts_once(api):
    trial = create(api)
    trial.ask("a"), trial.ask("b")
    cohort = {"arm": "1", "patients": [{"unit": unit, "reward": 0} for unit in "abc"]}
    assert ok(trial.post("cohorts", cohort), 201)["decision"]["next_dose"] == "2"
    ok(trial.post("cohorts", cohort), 200)
    problem(trial.post("cohorts", cohort | {"arm": "2"}), 409, "dose_conflict")
    trial.ask_many(3)
    assert record(trial, "2NNN")["pending"] == 0
    cohort["patients"][2]["unit"] = "d"
    problem(trial.post("cohorts", cohort), 409, "cohort_conflict")
    assert trial.column("observations")[:2] == [3, 3]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("first", "backfill"), [("1???", False), ("1T??", False), ("1???", True)])
def test_a_cohort_with_no_units_that_is_sent_again_with_outcomes_counts_once(
    server, rule, first, backfill
):
    trial = create(server.api, rule)
    record(trial, first, backfill=backfill)
    server.advance(28 * 86_400)
    decision = record(trial, "1TNN", backfill=backfill)
    assert (decision["observations"], decision["pending"]) == (3, 0)


@pytest.mark.parametrize(("rule", "pending"), [("boin", 2), ("tite_boin", 3)])
def test_a_lone_outcome_answers_a_patient_with_no_unit_unless_cohorts_overlap(api, rule, pending):
    assert record(create(api, rule), "1??? 1T")["pending"] == pending


@pytest.mark.parametrize(
    ("second", "status", "code"),
    [
        ({"unit": "new"}, 422, "invalid_request"),
        ({"reward": 2}, 422, "invalid_reward"),
        ({"response": 2}, 422, "invalid_response"),
        ({"unit": "OLD"}, 409, "patients_may_repeat"),
        ({"started_at": "2999-01-01T00:00:00Z"}, 422, "starts_in_future"),
        ({"unit": "old", "reward": 1}, 409, "reward_conflict"),
    ],
)
def test_one_bad_patient_refuses_the_whole_cohort(api, second, status, code):
    trial = create(api)
    trial.tell(trial.ask("old"), 0)
    before = trial.get("export").text
    body = {"arm": "1", "patients": [{"unit": "new", "reward": 0}, second]}
    problem(trial.post("cohorts", body), status, code)
    assert trial.get("export").text == before


def test_only_a_trial_has_these_routes(api):
    plain = api.create()
    for answer in (
        plain.post("cohorts", {"arm": "a", "patients": [{}]}),
        plain.post("cohorts/close"),
        plain.post("observations", {"arm": "a", "reward": 1, "response": 1}),
        plain.get("patients"),
        plain.get("pathways"),
        amend(plain, 9),
        plain.post("amendments", {"close_dose": "a", "reason": "Why"}),
        plain.post("stages", {"arms": ["a"], "patients": 9, "reason": "Why"}),
        plain.post("stop", {"selected": "a"}),
        plain.post("assignments", {"backfill": True}),
        plain.post("corrections", {"assignment_id": "1-a", "evaluable": False, "reason": "Why"}),
    ):
        problem(answer, 409, "not_a_trial")


def test_a_budget_is_amended_on_the_record(api):
    trial = create(api, budget=6)
    assert record(trial, "1NNN 2NNN")["reason"] == "budget"
    problem(amend(trial, 5), 409, "budget_below_enrolment")
    for refused in (amend(trial, 9, " "), amend(trial, 1001), amend(trial, 9, paused=True)):
        problem(refused, 422, "invalid_amendment")
    status = ok(amend(trial, 12))
    assert (status["design"]["max_observations"], status["trial"]["planned_budget"]) == (12, 6)
    assert (status["decision"]["next_dose"], status["decision"]["remaining"]) == ("3", 6)
    ok(amend(trial, 7))
    problem(trial.post("assignments/batch", {"count": 2}), 409, "too_few_places")
    assert ok(amend(trial, 6))["decision"]["reason"] == "budget"
    assert [each["detail"]["max_observations"] for each in trail(trial, "trial")[2:]] == [12, 7, 6]
    notes = [each["note"] for each in ok(trial.get("history"))["items"] if each["event"] == "amend"]
    assert notes[0] == "From 6 to 12 patients. Amendment 2"


def test_a_response_is_awaited_may_follow_its_toxicity_and_can_be_corrected(api):
    trial = create(api, "boin12")
    for unit in "abc":
        trial.tell(trial.ask(unit), 0)
    assert "response" in problem(trial.post("assignments"), 409, "awaiting_outcomes")["detail"]
    for unit, response in zip("abc", (1, 1, 0), strict=True):
        sent = {"unit": unit, "reward": 0, "response": response}
        decision = ok(trial.post("observations", sent), 201)["decision"]
    assert decision["next_dose"] == "1"
    problem(trial.post("observations", sent | {"response": 1}), 409, "response_conflict")
    for each in patients(trial)[:2]:
        decision = trial.correct(assignment_id=each["assignment_id"], response=0)["decision"]
    assert decision["next_dose"] == "2"
    assert patients(trial)[0]["corrections"][0]["changes"] == {"response": [1, 0]}


def test_a_toxicity_ends_follow_up_when_it_occurred(server):
    trial = create(server.api, "tite_crm")
    times = {"started_at": days_ago(server, 20), "occurred_at": days_ago(server, 8)}
    ok(trial.post("cohorts", {"arm": "1", "patients": [{"reward": 1} | times]}), 201)
    assert patients(trial)[0]["follow_up_days"] == pytest.approx(12, abs=0.01)


def test_the_patient_list_has_follow_up_and_each_correction(server):
    trial = create(server.api, "tite_boin")
    listed = [{"unit": "a", "started_at": days_ago(server, 10)}, {"unit": "b", "reward": 0}]
    ok(trial.post("cohorts", {"arm": "1", "patients": listed}), 201)
    other = patients(trial)[1]["assignment_id"]
    trial.correct(assignment_id=other, reward=1, arm="2", author="Safety review")
    trial.correct(assignment_id=other, void=True)
    first, second = patients(trial)
    assert (first["pending"], first["follow_up_days"]) == (True, pytest.approx(10, abs=0.01))
    changes = [each["changes"] for each in second["corrections"]]
    assert changes == [{"arm": ["1", "2"], "reward": [0, 1]}, {"void": [False, True]}]
    assert second["corrections"][0]["author"] == "Safety review"


@pytest.mark.parametrize("rule", RULES)
def test_each_pathway_is_what_the_trial_then_does(api, rule):
    trial = create(api, rule, {"cohort_size": 3}, 12)
    record(trial, "1NEN 2NT?")
    paths = ok(trial.get("pathways", cohorts=2))["items"]
    assert len({json.dumps(path) for path in paths}) == len(paths) > 4
    for path in (paths[1], paths[-1]):
        copy = create(api, rule, {"cohort_size": 3}, 12)
        record(copy, "1NEN")
        for number, step in enumerate(path["steps"]):
            for place, result in enumerate(step["results"]):
                toxic, responded, both = (
                    result[k] or 0 for k in ("toxicities", "responses", "both")
                )
                letters = "B" * both + "T" * (toxic - both) + "E" * (responded - both)
                known = "" if number or place else "NT"
                letters = known + letters.ljust(result["patients"], "N")
                decision = record(copy, result["dose"] + letters)
            assert (decision["next_dose"], decision["reason"]) == (step["next_dose"], step["stop"])
            assert not step["stop"] or decision["recommendation"] == step["selection"]


def test_pathways_start_with_the_first_cohort_and_are_limited(api):
    trial = create(api)
    paths = ok(trial.get("pathways", cohorts=1))["items"]
    assert [path["next_dose"] for path in paths] == ["2", "1", "1", None]
    assert len(ok(trial.get("pathways"))["items"]) == 13
    problem(create(api, "boin12").get("pathways", cohorts=3), 422, "too_many_pathways")


def test_the_client_runs_a_trial(server):
    with Client(server.url) as client:
        trial = client.experiment(create(server.api, "boin12").id)
        listed = [{"unit": "a", "reward": 0, "response": 0}]
        assert trial.record_cohort("1", listed).current_selection == "1"
        trial.observe(0, unit=trial.assign("b").unit, response=1)
        assert (
            trial.close_cohort("Slow").next_dose
            == trial.pathways(1)[0]["steps"][0]["results"][0]["dose"]
        )
        trial.correct(
            "Scan read again", assignment_id=trial.patients()[0]["assignment_id"], response=1
        )
        assert [each["response"] for each in trial.patients()] == [1, 1]
        assert trial.amend_budget(33, "Extended").trial["budget"] == 33


@pytest.mark.parametrize(
    ("damage", "found"),
    [
        ("DELETE FROM trial_events WHERE event = 'backfill'", "number of records"),
        ("UPDATE trial_events SET event = 'cohort'", "next_dose is stored as '3'"),
        ("UPDATE trial_events SET cohort = 9 WHERE cohort = 1", "cohort that is missing"),
    ],
)
def test_verify_notices_a_damaged_event(tmp_path, damage, found):
    with Threaded(database := f"sqlite:///{tmp_path / 'trial.db'}") as server:
        record(trial := create(server.api), "1NNN 2NNN")
        record(trial, "1NNN", backfill=True)
    assert not differences(database)
    execute(database, damage)
    assert found in " ".join(differences(database))
