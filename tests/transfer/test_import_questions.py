"""Files that an import must ask about, dry runs, the list of imports, and counting a file once."""

import json
import random
from pathlib import Path

import pytest

from tests.support.servers import ok, problem

CASES = Path(__file__).parent / "files" / "cases"
SEGMENTS = "Segment,Visit,Order,count\na,1,0,1\nb,0,0,1\na,1,1,1\n"
COLUMNS = {"arm_column": "segment", "reward_column": "visit"}
BLANKS = "arm,reward\na,1\nb,\nb,0\n"


def send(experiment, content, **options):
    return experiment.post("imports", content=content, params=options)


def totals(experiment):
    return [(arm["observations"], arm["sum"]) for arm in experiment.read()["arms"]]


@pytest.mark.parametrize(
    ("name", "reward", "options", "answer", "right"),
    [
        ("repeated_unit", {}, {}, {"repeats": "max"}, [(10, 2), (10, 1)]),
        (
            "count_column",
            {"family": "poisson"},
            {"reward_column": "orders"},
            {"count_column": "count"},
            [(5000, 300), (1000, 150)],
        ),
        (
            "blank_revenue",
            {"family": "bounded", "low": 0, "high": 50},
            {},
            {"empty": "zero"},
            [(400, 1639), (400, 4199)],
        ),
        (
            "frequency",
            {},
            {"arm_column": "Headline", "reward_column": "Click", "count_column": "Rate"},
            {"weight_column": "Rate", "count_column": None},
            [(1000, 14), (1000, 8)],
        ),
        ("unassigned", {}, {}, {"unknown_arms": "skip"}, [(1, 1), (1, 0)]),
    ],
)
def test_a_doubtful_file_names_the_option_that_reads_it(api, name, reward, options, answer, right):
    experiment = api.create(reward=reward or {"family": "bernoulli"})
    content = (CASES / f"{name}.csv").read_bytes()
    refusal = problem(send(experiment, content, **options), 422, "invalid_file")
    assert f"{next(iter(answer))}=" in refusal["detail"]
    assert totals(experiment) == [(0, 0), (0, 0)]
    ok(send(experiment, content, **{k: v for k, v in (options | answer).items() if v}), 201)
    assert totals(experiment) == right


@pytest.mark.parametrize("ending", ["\n", ",\n"])
def test_a_grand_total_is_left_out(api, ending):
    experiment = api.create()
    content = (CASES / "grand_total.csv").read_text().replace("\n", ending)
    options = {"arm_column": "Variant", "reward_column": "Key events"}
    answer = ok(send(experiment, content, count_column="Total users", **options), 201)
    assert {"cause": "total_row", "rows": 1, "lines": [4]} in answer["left_out"]
    assert totals(experiment) == [(1000, 41), (1000, 80)]


def test_weights_give_the_evidence_of_the_rows_that_they_stand_for(api):
    table = [("a", 1, 30), ("a", 5, 12), ("b", 2, 25), ("b", 4, 20)]
    weighted, spelt = (api.create(reward={"family": "gaussian"}) for _ in range(2))
    content = "arm,reward,n\n" + "".join(f"{arm},{x},{n}\n" for arm, x, n in table)
    ok(send(weighted, content, weight_column="n"), 201)
    ok(send(spelt, "arm,reward\n" + "".join(f"{arm},{x}\n" * n for arm, x, n in table)), 201)
    assert weighted.decision() == spelt.decision()


def test_a_sum_of_clicks_that_is_no_click_names_the_cure(api):
    refusal = problem(send(api.create(), "unit,arm,reward\nu,a,1\nu,a,1\n", repeats="sum"), 422)
    assert "repeats=max" in refusal["detail"]


def test_merged_patients_keep_the_order_of_the_file(api):
    trial = api.create(("1", "2"), goal={"kind": "dose", "target": 0.3}, max_observations=30)
    rows = [f"p{n},{1 + n // 3},0\n" for n in range(6)]
    content = "unit,arm,reward\n" + "".join(rows) + "p5,2,1\n"
    ok(send(trial, content, repeats="max"), 201)
    cohorts = [(each["dose"], each["toxicities"]) for each in trial.read()["cohorts"]]
    assert cohorts == [("1", 0), ("2", 1)]
    assert ok(send(trial, content, repeats="last"), 200)["duplicates"] == 6
    assert "would drop this toxicity" in send(trial, content, repeats="first").text
    problem(send(trial, content, repeats="separate"), 409, "imported_differently")
    assert ok(trial.get("imports"))["items"][0]["arms"][1]["sum"] == 1


def test_a_dry_run_answers_the_totals_and_stores_nothing(api):
    experiment = api.create()
    before = experiment.get("export").text.splitlines()[:-1]
    dry = ok(send(experiment, BLANKS, dry_run="true"), 200)
    assert dry["arms"] == [
        {"name": "a", "observations": 1, "sum": 1},
        {"name": "b", "observations": 1, "sum": 0},
    ]
    assert experiment.get("export").text.splitlines()[:-1] == before
    real = ok(send(experiment, BLANKS, dry_run="false"), 201)
    assert dry == real | {"dry_run": True, "decision": dry["decision"]}
    assert ok(send(experiment, BLANKS, dry_run="true"), 200)["duplicates"] == 2


def test_imports_are_listed_in_order_with_whether_each_is_void(api):
    experiment = api.create()
    first = ok(send(experiment, BLANKS, empty="skip"), 201)
    experiment.correct(observation_id=first["id"], void=True)
    ok(send(experiment, SEGMENTS, **COLUMNS), 201)
    ok(send(experiment, BLANKS, empty="zero"), 201)
    page = ok(experiment.get("imports", limit=2))
    rest = ok(experiment.get("imports", cursor=page["next_cursor"]))
    items = page["items"] + rest["items"]
    assert [(each["void"], each["accepted"]) for each in items] == [
        (True, 2),
        (False, 3),
        (False, 3),
    ]
    assert (items[0]["options"], rest["next_cursor"]) == ({"empty": "skip"}, None)
    assert all(items[0][key] == first[key] for key in ("id", "arms", "left_out"))


def test_the_export_says_how_a_file_was_read(api):
    experiment = api.create()
    answer = ok(send(experiment, BLANKS, empty="skip"), 201)
    records = map(json.loads, experiment.get("export", format="jsonl").text.splitlines())
    details = [each["detail"] for each in records if each["record"] == "import"]
    assert details == [{"options": {"empty": "skip"}, "left_out": answer["left_out"]}] * 2


RESPELLINGS = [
    {"arm_column": "Segment"},
    {"reward_column": " VISIT"},
    {"count_column": "count"},
    {"decimal": ".", "encoding": "utf8", "total_rows": "skip"},
    {"empty": "zero", "repeats": "separate", "unknown_arms": "skip"},
]


@pytest.mark.parametrize("options", RESPELLINGS)
def test_a_file_counts_once_however_its_options_are_spelt(api, options):
    experiment = api.create()
    first = ok(send(experiment, SEGMENTS, **COLUMNS), 201)
    again = ok(send(experiment, SEGMENTS, **COLUMNS | options), 200)
    assert (again["id"], again["duplicates"]) == (first["id"], 3)
    assert totals(experiment) == [(2, 2), (1, 0)]


def test_another_reading_of_the_same_rewards_must_replace_the_first(api):
    experiment = api.create()
    first = ok(send(experiment, BLANKS), 201)
    refusal = problem(send(experiment, BLANKS, empty="zero"), 409, "imported_differently")
    assert first["id"] in refusal["detail"]
    assert totals(experiment) == [(1, 1), (1, 0)]


def log(units):
    return "unit,arm,reward\n" + "".join(f"u{n},{'ab'[n % 2]},{int(n % 3 == 0)}\n" for n in units)


@pytest.mark.parametrize("grown", [range(150), range(149, -1, -1)], ids=["oldest", "newest"])
def test_a_log_that_has_grown_is_refused_until_the_first_is_voided(api, grown):
    experiment = api.create()
    first = ok(send(experiment, log(n for n in grown if n < 100)), 201)["id"]
    for options in ({}, {"dry_run": True}):
        refused = problem(send(experiment, log(grown), **options), 409, "units_may_repeat")
        assert first in refused["detail"]
    experiment.correct(observation_id=first, void=True)
    ok(send(experiment, log(grown)), 201)
    ok(send(experiment, log(range(150, 250))), 201)
    ok(send(experiment, log(range(200, 250)), repeats="separate"), 201)
    assert experiment.decision()["observations"] == 300


@pytest.mark.parametrize("column", ["unit", "user_id"])
def test_files_that_share_only_units_in_their_middles_are_refused(api, column):
    def named(*parts):
        return log(n for part in parts for n in part).replace("unit", column)

    experiment = api.create()
    ok(send(experiment, named(range(1500))), 201)
    returning = named(range(2000, 2700), range(700, 850), range(2700, 3400))
    problem(send(experiment, returning), 409, "units_may_repeat")
    ok(send(experiment, named(range(2000, 3400))), 201)


def test_labels_and_row_numbers_are_not_units_that_two_files_share(api):
    def rows(first):
        lines = (f"{n},u{first + n},{'xyz'[n % 3]},{'ab'[n % 2]},0\n" for n in range(60))
        return "id,user_id,unit,arm,reward\n" + "".join(lines)

    experiment = api.create()
    ok(send(experiment, rows(0)), 201)
    assert "unit_column" in problem(send(experiment, rows(60)), 409, "units_may_repeat")["detail"]
    ok(send(experiment, rows(60), unit_column="user_id"), 201)
    ok(send(experiment, rows(120).replace("id,", "line,", 1)), 201)


def numbered(seed, size, column="id"):
    arms = random.Random(seed).choices("ab", k=size)
    return f"{column},arm,reward\n" + "".join(f"{n},{arm},0\n" for n, arm in enumerate(arms, 1))


@pytest.mark.parametrize("column", ["id", "user_id"])
def test_each_days_file_may_number_its_rows_afresh_but_may_not_grow(api, column):
    experiment = api.create()
    for day in range(3):
        ok(send(experiment, numbered(day, 200, column)), 201)
    problem(send(experiment, numbered(1, 300, column)), 409, "units_may_repeat")
    header, *rows = numbered(1, 300, column).splitlines()
    problem(send(experiment, "\n".join([header, *rows[::-1]])), 409, "units_may_repeat")


def test_numbers_in_the_column_of_units_are_units_whatever_their_arms(api):
    experiment = api.create()
    ok(send(experiment, numbered(0, 200, "unit")), 201)
    problem(send(experiment, numbered(1, 200, "unit")), 409, "units_may_repeat")


def test_row_numbers_are_not_the_enrolled_units_that_have_those_ids(api):
    experiment = api.create(window={"seconds": 60})
    rows = [f"{n},{experiment.ask(str(n))['arm']},0\n" for n in range(1, 21)]
    problem(send(experiment, "id,arm,reward\n" + "".join(rows)), 409, "units_may_repeat")
    ok(send(experiment, numbered(0, 40)), 201)


def test_repeated_ids_are_found_in_a_long_file_that_is_sorted_by_arm(api):
    rows = (f"v{arm}{n // 2},{arm},{n // 2 % 2}\n" for arm in "ab" for n in range(2100))
    refused = problem(send(api.create(), "vid,arm,reward\n" + "".join(rows)), 422)
    assert refused["question"]["column"] == "vid"


def test_a_file_of_units_that_count_already_is_refused(api):
    windowed, answered, waiting = api.create(window={"seconds": 60}), api.create(), api.create()
    for each in (windowed, answered, waiting):
        each.ask("u1")
    answered.tell(answered.ask("u1"), 1)
    for each in (windowed, answered):
        assert "'u1'" in problem(send(each, log(range(4))), 409, "units_may_repeat")["detail"]
    assert ok(send(waiting, log(range(4))), 201)["accepted"] == 4
