import pytest

from tests.support.doses import RULES, create, days_ago, patients, record
from tests.support.records import assert_verified
from tests.support.servers import ok, problem

FIRST = "unit,arm,reward\nP1,1,0\nP2,1,0\nP3,1,0\n"
GROWN = FIRST + "P4,2,0\nP5,2,1\nP6,2,0\n"


def send(trial, content, **options):
    return trial.api.post(f"{trial.path}/imports", content=content, params=options)


def counts(answer):
    return answer["accepted"], answer["duplicates"]


def test_a_growing_log_counts_each_patient_once(server):
    trial = create(server.api)
    first = ok(send(trial, FIRST), 201)
    assert counts(ok(send(trial, GROWN, dry_run=True))) == (3, 3)
    grown = ok(send(trial, GROWN), 201)
    assert (counts(grown), grown["warnings"], grown["decision"]["next_dose"]) == ((3, 3), [], "2")
    assert counts(ok(send(trial, GROWN + "\n"), 200)) == (0, 6)
    trial.correct(observation_id=first["id"], void=True)
    assert trial.column("observations")[:2] == [0, 3]
    assert counts(ok(send(trial, GROWN), 201)) == (3, 3)
    trial.correct(observation_id=grown["id"], void=True)
    assert not any(trial.column("observations"))
    assert_verified(server.database)


def test_the_list_of_imports_counts_only_the_outcomes_that_each_added(api):
    trial = create(api)
    answers = [ok(send(trial, log), 201) for log in (FIRST, FIRST + "P4,2,\n", GROWN)]
    for imports in (answers, ok(trial.get("imports"))["items"]):
        assert [each["accepted"] for each in imports] == [3, 0, 3]


def test_a_log_changes_no_recorded_outcome_and_undoes_no_correction(api):
    trial = create(api)
    ok(send(trial, FIRST, repeats="max"), 201)
    refused = problem(send(trial, GROWN.replace("P2,1,0", "P2,1,1")), 409, "reward_conflict")
    assert "Line 3" in refused["detail"]
    one, two, _ = patients(trial)
    trial.correct(assignment_id=one["assignment_id"], reward=1)
    trial.correct(assignment_id=two["assignment_id"], void=True)
    assert counts(ok(send(trial, GROWN), 201)) == (3, 3)
    assert (trial.column("observations")[0], trial.column("sum")[0]) == (2, 1)


def test_a_log_answers_the_patients_who_were_enrolled(api):
    trial = create(api)
    ok(trial.post("assignments/batch", {"units": ["P1", "P2", "P3"]}))
    problem(send(trial, GROWN.replace("P3", "Q3")), 409, "awaiting_outcomes")
    assert counts(ok(send(trial, GROWN), 201)) == (6, 0)
    assert [each["patients"] for each in trial.read()["cohorts"]] == [3, 3]


def test_a_log_with_no_units_is_told_so_and_asked_if_it_seems_to_have_grown(api):
    trial, first = create(api), "arm,reward\n1,0\n1,1\n1,0\n"
    assert ok(send(trial, first), 201)["warnings"][0]["code"] == "patients_without_unit"
    assert "nothing was added" in ok(send(trial, first), 200)["warnings"][0]["message"]
    problem(send(trial, first + "1,0\n"), 409, "patients_may_repeat")
    assert counts(ok(send(trial, first + "1,0\n", repeats="separate"), 201)) == (4, 0)


@pytest.mark.parametrize("log", ["arm,reward\n1,0\n1,\n", FIRST + ",1,\n"])
def test_a_patient_with_no_outcome_and_no_unit_is_left_out_only_on_request(api, log):
    trial = create(api)
    assert "empty=skip" in problem(send(trial, log), 422, "invalid_file")["detail"]
    codes = [each["code"] for each in ok(send(trial, log, empty="skip"), 201)["warnings"]]
    assert "patients_without_outcome" in codes


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("arm,reward\n1,0\n1,0\n1,0\n", "arm,reward\n1,0\n1,1\n1,0\n2,0\n"),
        ("arm,reward\n1,0\n1,0\n1,0\n", GROWN.replace("P2,1,0", "P2,1,1")),
        (FIRST.replace("P2", "Q2"), GROWN),
    ],
    ids=["a late toxicity", "ids and a late toxicity", "an id mended in the log"],
)
def test_a_log_that_was_edited_between_uploads_does_not_count_twice(api, first, second):
    trial = create(api)
    ok(send(trial, first), 201)
    problem(send(trial, second), 409, "patients_may_repeat")


def test_a_log_does_not_repeat_patients_who_were_posted_without_ids(api):
    trial = create(api)
    record(trial, "1NNN")
    problem(send(trial, GROWN), 409, "patients_may_repeat")
    assert counts(ok(send(trial, "unit,arm,reward\nP4,2,0\n"), 201)) == (1, 0)


def test_a_log_that_still_has_a_mistyped_id_does_not_bring_it_back(api):
    trial, log = create(api, settings={"cohort_size": 1}), "unit,arm,reward\nQ1,1,0\n"
    ok(send(trial, log), 201)
    trial.correct(assignment_id=patients(trial)[0]["assignment_id"], unit="P1")
    assert "used to be" in problem(send(trial, log), 409, "patients_may_repeat")["detail"]


def test_separate_patients_are_still_matched_by_their_ids_and_awaited(api):
    trial, log = create(api), "unit,arm,reward\nP2,1,0\nP3,1,"
    record(trial, "1N")
    assert ok(send(trial, log, repeats="separate"), 201)["decision"]["pending"] == 1
    assert counts(ok(send(trial, log + "0", repeats="separate"), 201)) == (1, 1)


def test_voiding_an_import_leaves_the_patients_who_were_enrolled_before_it(server):
    trial = create(server.api)
    ok(trial.post("assignments/batch", {"units": ["P1", "P2", "P3"]}))
    wrong = ok(send(trial, GROWN.replace("P1,1,0", "P1,1,1")), 201)
    decision = trial.correct(observation_id=wrong["id"], void=True)["decision"]
    assert (decision["pending"], decision["observations"], decision["next_dose"]) == (3, 0, None)
    right = ok(send(trial, GROWN), 201)
    assert (counts(right), trial.column("sum")[:2]) == ((6, 0), [0, 1])
    assert trial.correct(observation_id=right["id"], void=True)["decision"]["pending"] == 3
    assert_verified(server.database)


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_an_export_holds_every_patient_and_adds_none_to_its_own_trial(server, kind):
    trial, copy = create(server.api, "tite_boin"), create(server.api, "tite_boin")
    assert counts(ok(send(copy, trial.get("export", format=kind).content), 200)) == (0, 0)
    ok(send(trial, "unit,arm,reward,evaluable\n=P1,1,0,1\nP2,1,0,0\nP3,1,0,1\nP4,1,1,1\n"), 201)
    trial.correct(assignment_id=patients(trial)[3]["assignment_id"], reward=0)
    trial.ask("P5")
    server.advance(5 * 86_400)
    export = trial.get("export", format=kind).content
    assert counts(ok(send(trial, export), 200)) == (0, 4)
    ok(send(copy, export), 201)
    facts = ("unit", "cohort", "arm", "reward", "pending", "evaluable")
    ours, theirs = ([[p[fact] for fact in facts] for p in patients(t)] for t in (trial, copy))
    assert (len(ours), theirs) == (5, ours)
    assert patients(copy)[4]["started_at"] == patients(trial)[4]["started_at"]
    assert_verified(server.database)


def test_an_export_of_patients_without_ids_is_not_added_to_its_own_trial(api):
    trial, copy = create(api), create(api)
    record(trial, "1NNN")
    problem(send(trial, trial.get("export").content), 409, "patients_may_repeat")
    record(trial, "2NT?")
    ok(send(copy, trial.get("export").content), 201)
    assert copy.read()["cohorts"] == trial.read()["cohorts"]


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_an_export_brings_back_uneven_cohorts_backfill_and_responses(api, kind):
    trial, copy = create(api, "boin12"), create(api, "boin12")
    record(trial, "1NE 2NNEB 3EEN")
    record(trial, "1EN", backfill=True)
    ok(send(copy, trial.get("export", format=kind).content), 201)
    assert copy.read()["cohorts"] == trial.read()["cohorts"]
    assert copy.read()["trial"] == trial.read()["trial"]


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule != "boin12"])
def test_a_logs_patients_in_follow_up_are_awaited_until_it_gives_their_outcomes(server, rule):
    settings = {"max_pending": 0.5} if rule == "tite_crm" else {}
    trial, log = create(server.api, rule, settings), FIRST + "P4,2,\nP5,2,NA\nP6,2,\n"
    answer = ok(send(trial, log), 201)
    assert (counts(answer), answer["warnings"], answer["decision"]["pending"]) == ((3, 0), [], 3)
    problem(trial.post("assignments"), 409, "awaiting_outcomes")
    assert counts(ok(send(trial, log), 200)) == (0, 3)
    server.advance(28 * 86_400)
    assert counts(ok(send(trial, GROWN), 201)) == (3, 3)
    assert [each["reward"] for each in patients(trial)] == [0, 0, 0, 0, 1, 0]
    assert_verified(server.database)


def test_a_log_may_have_no_outcome_yet_and_a_lone_low_patient_is_a_backfill(api):
    trial, blank = create(api), "unit,arm,reward\nP1,1,\nP2,1,\nP3,1,\n"
    assert ok(send(trial, blank), 201)["decision"]["pending"] == 3
    ok(send(trial, blank), 200)
    longer = FIRST + "P4,2,0\nP5,2,0\nP6,2,0\nP7,1,"
    ok(send(trial, longer), 201)
    assert ok(send(trial, longer + "0"), 201)["decision"]["next_dose"] == "3"


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("P4,2,\n", {"empty": "zero"}, "missing outcome"),
        ("P1,1,1\n", {"repeats": "first"}, "drop this toxicity"),
        ("P4,2,1\nP4,2,0\n", {"repeats": "last"}, "drop this toxicity"),
        ("P4,2,\nP4,2,\n", {}, "line 5 too"),
    ],
)
def test_no_option_turns_a_gap_or_a_toxicity_into_no_toxicity(api, rows, options, cause):
    refused = problem(send(create(api), FIRST + rows, **options), 422, "invalid_file")
    assert cause in refused["detail"]


def test_a_log_of_visits_keeps_each_patients_toxicity(api):
    trial = create(api)
    ok(send(trial, FIRST + "P1,1,1\nP2,1,\nP4,1,\nP4,1,\n", repeats="max"), 201)
    assert [each["reward"] for each in patients(trial)] == [1, 0, 0, None]


def test_a_timed_trial_reads_the_start(server):
    trial, header = create(server.api, "tite_boin"), "unit,arm,reward,started_at\n"
    problem(send(trial, f"{header}P1,1,0,last week\n"), 422, "invalid_file")
    problem(send(trial, f"{header}P1,1,0,{days_ago(server, 3)}\n"), 422, "follow_up_incomplete")
    ok(send(trial, f"{header}P1,1,0,2020-03-02\n"), 201)
    assert patients(trial)[0]["started_at"] == "2020-03-02T00:00:00Z"


@pytest.mark.parametrize(("before", "after"), [("00", ""), ("P0", "p"), ("P ", "P")])
def test_a_patient_whose_id_a_spreadsheet_has_respelt_does_not_count_twice(api, before, after):
    trial = create(api)
    ok(send(trial, FIRST.replace("P", before)), 201)
    refused = problem(send(trial, GROWN.replace("P", after)), 409, "patients_may_repeat")
    assert f"'{before}1'" in refused["detail"]


def test_a_log_that_has_lost_its_ids_does_not_count_twice(api):
    trial = create(api)
    ok(send(trial, FIRST), 201)
    problem(send(trial, "arm,reward\n1,0\n1,0\n1,0\n2,0\n"), 409, "patients_may_repeat")


@pytest.mark.parametrize("header", ["backfill", "is_backfill", "Back-fill", "Backfilled?"])
def test_a_backfill_column_is_read_however_it_is_spelt(api, header):
    rows = "".join(f"P{n},{dose},0,{int(dose == '4')}\n" for n, dose in enumerate("111222444"))
    answer = ok(send(create(api), f"unit,arm,reward,{header}\n{rows}"), 201)
    assert answer["decision"]["next_dose"] == "3"


@pytest.mark.parametrize("header", ["not_backfill", "eval", "DLT_eval", "assessable"])
def test_a_column_that_may_be_a_flag_is_not_passed_over(api, header):
    refused = problem(send(create(api), f"unit,arm,reward,{header}\nP1,1,0,0\n"), 422)
    assert header in refused["detail"]


@pytest.mark.parametrize("form", ["{}/01/2026", "1/{}/26", "{}-Jan-2026", "{}JAN2026", "2026/1/{}"])
def test_dates_in_any_usual_form_show_that_a_log_is_newest_first(api, form):
    def log(days):
        rows = zip("ABCDEFG", "1112221", map(form.format, days), strict=True)
        return "unit,arm,reward,dosed\n" + "".join(f"{u},{dose},0,{day}\n" for u, dose, day in rows)

    assert "do not rise" in problem(send(create(api), log(range(16, 9, -1))), 422)["detail"]
    ok(send(create(api), log(range(10, 17))), 201)


@pytest.mark.parametrize(
    ("numbers", "doses", "sign"),
    [("7654321", "1222111", "numbers fall"), ("1237456", "1111222", "sorted by dose")],
)
def test_the_patients_numbers_show_that_a_log_is_out_of_order(api, numbers, doses, sign):
    rows = "".join(f"101-00{n},{dose},0\n" for n, dose in zip(numbers, doses, strict=True))
    trial, log = create(api), f"unit,arm,reward\n{rows}"
    assert sign in problem(send(trial, log), 422)["detail"]
    ok(send(trial, log, order="oldest_first"), 201)
