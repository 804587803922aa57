"""Mending a patient's record, and keeping one patient from counting twice."""

from pathlib import Path

import pytest

from tests.support.doses import by_arm, create, days_ago, design_for, patients
from tests.support.records import all_text, assert_verified
from tests.support.servers import Threaded, ok, problem

CASES = Path(__file__).parent / "cases"
DOSES = ["10mg", "20mg", "40mg"]


def cohort(trial, dose, *units, **more):
    listed = [{"unit": unit, "reward": int(unit.endswith("T"))} | more for unit in units]
    return trial.post("cohorts", {"arm": dose, "patients": listed})


def send(trial, content, **options):
    return trial.api.post(f"{trial.path}/imports", content=content, params=options)


def in_milligrams(api, rule="boin"):
    return api.create(**design_for(rule, budget=30) | {"arms": DOSES})


def test_doses_out_of_order_are_refused(api):
    request = design_for("boin") | {"arms": ["10mg", "100mg", "20mg"]}
    assert "/arms" in problem(api.post("/v1/experiments", json=request), 422)["detail"]


def test_another_spelling_of_an_id_is_refused_on_every_route(api):
    trial = create(api)
    trial.tell(trial.ask("P01"), 0)
    for answer in (
        trial.post("assignments", {"unit": "p01"}),
        trial.post("assignments/batch", {"units": ["P2", "p2"]}),
        cohort(trial, "1", "P1"),
        cohort(trial, "1", "P2", "p02"),
        send(trial, "unit,arm,reward\nP01,1,0\np01,1,0\n"),
    ):
        problem(answer, 409, "patients_may_repeat")
    assert len(patients(trial)) == 1


def test_a_row_that_repeats_a_recorded_patient_is_refused_or_named(api):
    trial = create(api)
    ok(cohort(trial, "1", "P1", "P2T", "P3"), 201)
    assert "P3" in problem(cohort(trial, "1", "P3", "P4", "P5"), 409, "cohort_conflict")["detail"]
    assert ok(cohort(trial, "1", "P4"), 201)["repeated"] == []
    assert ok(cohort(trial, "1", "P4", "P5"), 201)["repeated"] == ["P4"]


@pytest.mark.parametrize("again", [0, 1])
def test_an_outcome_can_be_taken_back_and_given_again(server, again):
    trial = create(server.api)
    ok(cohort(trial, "1", "P1", "P2", "P3"), 201)
    decision = trial.correct(assignment_id=patients(trial)[2]["assignment_id"], pending=True)[
        "decision"
    ]
    assert (decision["next_dose"], decision["pending"], decision["observations"]) == (None, 1, 2)
    assert patients(trial)[2]["corrections"][0]["changes"] == {"reward": [0, None]}
    answer = ok(trial.post("observations", {"unit": "P3", "reward": again}), 201)
    assert answer["decision"]["next_dose"] == "21"[again]
    ok(trial.post("observations", {"unit": "P3", "reward": again}), 200)
    assert trial.column("sum")[0] == again
    assert_verified(server.database)


def test_an_outcome_by_dose_can_be_taken_back_too(server):
    trial = create(server.api)
    by_arm(trial, "1NNT")
    trial.correct(observation_id=patients(trial)[2]["observation_id"], pending=True)
    problem(trial.post("assignments"), 409, "awaiting_outcomes")
    assert by_arm(trial, "1N")["next_dose"] == "2"
    assert_verified(server.database)


def test_an_id_is_mended_on_the_record_and_erased_with_its_patient(database):
    with Threaded(database) as server:
        trial = create(server.api)
        wrong, _ = trial.ask("Smiht-7"), trial.ask("P2")
        body = {"assignment_id": wrong["id"], "reason": "Mistyped"}
        problem(trial.post("corrections", body | {"unit": "P2"}), 409, "unit_taken")
        problem(trial.post("corrections", body | {"unit": "p2"}), 409, "patients_may_repeat")
        ok(trial.post("corrections", body | {"unit": "Smith-7"}), 201)
        assert trial.ask("Smith-7")["id"] == wrong["id"]
        problem(trial.post("observations", {"unit": "Smiht-7", "reward": 0}), 422, "unknown_unit")
        assert patients(trial)[0]["corrections"][0]["changes"] == {"unit": ["Smiht-7", "Smith-7"]}
        assert "Smiht-7" in trial.get("export").text
        ok(server.api.post("/v1/erasures", json={"unit": "Smith-7"}))
        assert "Smi" not in all_text(server.service.database)
        assert patients(trial)[0]["unit"] is None
    assert_verified(database)


def test_a_patient_who_cannot_be_evaluated_stays_on_the_record(server):
    trial = create(server.api)
    ok(cohort(trial, "1", "P1", "P2T"), 201)
    ok(cohort(trial, "1", "P3", evaluable=False), 201)
    third = patients(trial)[2]
    assert (third["evaluable"], third["void"], third["reward"]) == (False, False, 0)
    assert trial.column("observations")[0] == 2
    assert [each["evaluable"] for each in trial.exported() if each["record"] == "patient"] == [
        True,
        True,
        False,
    ]
    problem(cohort(trial, "1", "P3", evaluable=True), 409, "evaluable_conflict")
    trial.correct(assignment_id=third["assignment_id"], reward=1, evaluable=False)
    assert "P3" in trial.warnings()["toxicity_not_counted"]
    trial.correct(assignment_id=third["assignment_id"], evaluable=True)
    assert (trial.column("observations")[0], trial.column("sum")[0]) == (3, 2)
    assert patients(trial)[2]["corrections"][-1]["changes"] == {"evaluable": [False, True]}
    assert_verified(server.database)


def test_a_late_toxicity_counts_in_a_patient_who_had_dropped_out(server):
    trial = create(server.api)
    ok(cohort(trial, "1", "P1", "P2"), 201)
    ok(cohort(trial, "1", "P3", evaluable=False), 201)
    answer = trial.correct(assignment_id=patients(trial)[2]["assignment_id"], reward=1)
    assert (answer["decision"]["next_dose"], trial.column("sum")[0]) == ("1", 1)
    assert patients(trial)[2]["evaluable"]
    assert_verified(server.database)


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [("P-01", "P01", 409), ("101-007", "101_7", 409), ("1-11", "11-1", 201)],
)
def test_a_separator_makes_no_new_patient_unless_it_parts_numbers(api, first, second, status):
    trial = create(api)
    trial.ask(first)
    assert trial.post("assignments", {"unit": second}).status_code == status


def test_a_pending_patient_who_cannot_be_evaluated_is_replaced(api):
    trial = create(api)
    first, *_ = trial.ask_many(3)
    trial.correct(assignment_id=first["id"], evaluable=False)
    assert trial.ask()["round"] == 1
    late = trial.post("observations", {"assignment_id": first["id"], "reward": 1})
    assert "not evaluable" in problem(late, 409)["detail"]


@pytest.mark.parametrize("rule", ["tite_boin", "boin"])
def test_a_log_that_is_sorted_newest_first_is_read_by_its_dates(api, rule):
    trial = in_milligrams(api, rule)
    decision = ok(send(trial, (CASES / "log_newest_first.csv").read_bytes()), 201)["decision"]
    assert (decision["next_dose"], decision["warnings"]) == ("10mg", [])


@pytest.mark.parametrize("units", [("P6", "P5", "P4", "P3", "P2", "P1"), "uzvywx"])
def test_a_log_with_no_dates_that_seems_to_run_backwards_is_asked_about(api, units):
    trial, rows = in_milligrams(api), ("20mg,0", "20mg,1", "20mg,1", *["10mg,0"] * 3)
    log = "unit,arm,reward\n" + "".join(f"{u},{row}\n" for u, row in zip(units, rows, strict=True))
    assert "order=newest_first" in problem(send(trial, log), 422, "invalid_file")["detail"]
    assert ok(send(trial, log, order="newest_first"), 201)["decision"]["next_dose"] == "10mg"


def test_numbered_cohorts_put_a_log_in_order(api):
    log = "unit,arm,reward,cohort\nc,20mg,1,2\nd,20mg,1,2\ne,20mg,0,2\na,10mg,0,1\nb,10mg,0,1\n"
    assert ok(send(in_milligrams(api), log), 201)["decision"]["next_dose"] == "10mg"


def test_a_start_column_under_another_name_is_asked_about(server):
    trial, day = in_milligrams(server.api, "tite_boin"), days_ago(server, 10)[:10]
    log = f"unit,arm,reward,first dose\nP1,10mg,0,{day}\nP2,10mg,0,{day}\nP3,10mg,0,{day}\n"
    assert "start_column" in problem(send(trial, log), 422, "invalid_file")["detail"]
    problem(send(trial, log, start_column="dosed"), 422, "invalid_file")
    problem(send(trial, log, start_column="First Dose"), 422, "follow_up_incomplete")
    ok(send(trial, log.replace(",0,", ",,"), start_column="first dose"), 201)
    assert 10 <= patients(trial)[0]["follow_up_days"] < 11


@pytest.mark.parametrize("unit", [{"unit_column": "patient"}, {}])
def test_a_logs_evaluable_column_is_read(server, unit):
    trial, log = in_milligrams(server.api), (CASES / "not_evaluable.csv").read_text()
    options = {"arm_column": "dose", "reward_column": "dlt"} | unit
    inverted = send(trial, log.replace("evaluable", "not_evaluable"), **options)
    assert "evaluable" in problem(inverted, 422, "invalid_file")["detail"]
    decision = ok(send(trial, log, **options), 201)["decision"]
    assert (decision["observations"], decision["next_dose"]) == (3, "10mg")
    assert [each["evaluable"] for each in patients(trial)] == [True, False] * 3
    ok(send(trial, log, **options), 200)
    assert_verified(server.database)
