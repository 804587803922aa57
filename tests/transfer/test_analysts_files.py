"""Files as pandas, R and spreadsheets save them, and what an import says of them."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.servers import ok, problem
from tests.transfer.files.formats.test_parquet import parquet
from trackstop.client import ApiError, Client
from trackstop.transfer.files.cells.names import from_spreadsheet_text, spreadsheet_text

CASES = Path(__file__).with_name("files") / "cases"


def send(experiment, content, **options):
    return experiment.post("imports", content=content, params=options)


def totals(answer):
    return {arm["name"]: (arm["sum"], arm["observations"]) for arm in answer["arms"]}


def imported(experiment, content, **options):
    return totals(ok(send(experiment, content, **options), 201))


def asked(experiment, content, **options):
    question = problem(send(experiment, content, **options), 422, "invalid_file")["question"]
    return question | {"options": {each["name"]: each["values"] for each in question["options"]}}


def case(name):
    return (CASES / name).read_bytes()


def test_a_table_saved_with_its_index_is_asked_for_its_columns(api):
    experiment = api.create("01")
    question = asked(experiment, case("pandas_index.csv"))
    assert (question["line"], question["headers"]) == (1, ["treatment", "converted"])
    assert list(question["options"]) == ["arm_column", "reward_column", "arm", "arms_in"]
    assert asked(experiment, case("pandas_default_index.csv"))["headers"] == ["item", "click"]
    columns = {"arm_column": "treatment", "reward_column": "converted"}
    found = imported(experiment, case("pandas_index.csv"), **columns)
    assert found == {"0": (60, 200), "1": (20, 200)}


def test_a_repeated_user_id_is_asked_about(api):
    experiment = api.create()
    question = asked(experiment, case("repeated_user_id.csv"))
    assert question["column"] == "user_id"
    assert question["options"] == {"repeats": ["first", "last", "sum", "max", "separate"]}
    assert "Pass" not in question["cause"]
    found = imported(experiment, case("repeated_user_id.csv"), repeats="first")
    assert found == {"a": (30, 100), "b": (14, 100)}


def test_inch_marks_swallow_no_rows(api):
    experiment = api.create()
    question = asked(experiment, case("stray_quotes.tsv"))
    assert (question["line"], question["options"]) == (2, {"quotes": ["enclosing", "literal"]})
    found = imported(experiment, case("stray_quotes.tsv"), quotes="literal")
    assert found == {"a": (1, 2), "b": (1, 2)}


def test_a_last_row_that_is_rated_average_counts(api):
    assert imported(api.create(), case("last_row_average.csv")) == {"a": (1, 2), "b": (1, 2)}


def test_the_answer_names_every_column_and_shows_a_misspelt_metric(api):
    experiment = api.create(metrics=[{"name": "refund"}, {"name": "return"}])
    content = "unit,arm,reward,Refund,retrun\nu1,a,1,1,0\nu2,a,1,,0\nu3,b,0,0,1\n"
    dry, real = ok(send(experiment, content, dry_run=True)), ok(send(experiment, content), 201)
    for answer in (dry, real):
        assert [tuple(each.values()) for each in answer["columns"]] == [
            ("unit", "unit", None),
            ("arm", "arm", None),
            ("reward", "reward", None),
            ("Refund", "metric", "refund"),
        ]
        assert answer["unread_columns"] == ["retrun"]
        assert [(each["name"], each["column"], totals(each)) for each in answer["metrics"]] == [
            ("refund", "Refund", {"a": (1, 1), "b": (0, 1)}),
            ("return", None, {}),
        ]
    alone = ok(send(experiment, "arm,back\nb,1\n", metric="return", reward_column="back"))
    assert [each["column"] for each in alone["metrics"]] == [None, "back"]
    wide = ok(send(experiment, "B,a\n1,0\n"))["columns"]
    assert [(each["role"], each["of"]) for each in wide] == [("reward", "b"), ("reward", "a")]


def test_the_client_has_the_question_and_the_columns(server):
    with Client(server.url) as client:
        experiment = client.create(["a", "b"])
        with pytest.raises(ApiError) as refusal:
            experiment.import_file(b"arm,won\na,1\n")
        assert refusal.value.question["options"] == [{"name": "reward_column", "values": []}]
        answer = experiment.import_file(b"arm,won\na,1\n", reward_column="won")
    assert [(each.name, each.role) for each in answer.columns] == [
        ("arm", "arm"),
        ("won", "reward"),
    ]


def test_a_refusal_that_no_option_settles_has_no_question(api):
    assert "question" not in problem(send(api.create(), "arm,reward\na,high\n"), 422)


def test_a_file_counts_once_whether_or_not_it_is_compressed(api):
    experiment, content = api.create(), parquet(arm=["a", "b", "b"], reward=[1, 0, 1])
    assert imported(experiment, gzip.compress(content)) == {"a": (1, 1), "b": (1, 2)}
    assert ok(send(experiment, content), 200)["duplicates"] == 3


@pytest.mark.parametrize("bad", ["\\u0000", "\\ud800"])
def test_text_that_cannot_be_stored_never_fails_the_server(api, bad):
    experiment = api.create()
    problem(send(experiment, f'{{"arm": "a", "reward": 1, "unit": "u{bad}"}}'), 422, "invalid_file")
    assert asked(experiment, f'{{"arm": "{bad}", "reward": 1}}')["column"] == "arm"
    assert len(asked(experiment, f'{{"arm": "a", "x{bad}": 1}}')["headers"]) == 2
    answer = ok(send(experiment, f'{{"arm": "a", "reward": 1, "x{bad}": 1}}'), 201)
    assert len(answer["unread_columns"]) == 1


@pytest.mark.parametrize(
    ("content", "options", "advised"),
    [
        ("arm,reward\na,2\n", {}, ["count_column"]),
        ("arm,reward,n\na,2,1\n", {"count_column": "n"}, []),
        ("arm,reward,count\na,2,1\n", {}, []),
        ("arm,reward,n\na,2,5\n", {"weight_column": "n"}, []),
        ("arm,reward\na,2\n", {"each_row": "unit"}, []),
        ("a,b\n2,0\n", {}, []),
        ("arm,reward,n\na,3,2\n", {"count_column": "n"}, ["weight_column"]),
    ],
)
def test_a_reward_that_does_not_fit_is_advised_only_what_could_help(api, content, options, advised):
    refusal = problem(send(api.create(), content, **options), 422)
    assert [each["name"] for each in refusal.get("question", {}).get("options", [])] == advised
    assert ("count_column" in refusal["detail"]) == (advised == ["count_column"])


def test_a_date_is_told_its_form_and_not_another_date(api):
    rules = {"sampling": {"rule": "tite_boin", "window_days": 28}, "max_observations": 12}
    trial = api.create(["low", "high"], goal={"kind": "dose", "target": 0.3}, **rules)
    refusal = problem(send(trial, "unit,arm,reward,started_at\nP1,low,0,14/01/2026\n"), 422)
    assert "'14/01/2026'" in refusal["detail"]
    assert "YYYY-MM-DD" in refusal["detail"]
    assert "2026-" not in refusal["detail"]


def test_no_delimiter_makes_a_formula_of_an_export_and_it_comes_back_whole(api):
    names = ["a;=1+1;b", "c\t@SUM(A1)", 'd;"=2', "e\n-3", "f;'g; h"]
    arms = [{"name": name, "payload": "x;=4+4;y"} for name in names]
    experiment = api.create(arms, name="n;=5+5;m")
    experiment.feed(**{name: [1] * count for count, name in enumerate(names, 1)})
    text = experiment.get("export").text
    for delimiter in ",;\t":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        cells = [cell.lstrip('" ') for row in rows for cell in row]
        assert [cell for cell in cells if cell.startswith(("=", "@", "-3"))] == []
    arm = next(row for row in csv.DictReader(io.StringIO(text)) if row["record"] == "arm")
    assert json.loads(arm["detail"]) == {"payload": "x;=4+4;y"}
    expected = {name: (count, count) for count, name in enumerate(names, 1)}
    assert imported(api.create(names), text) == expected


@given(st.text(";'\"=- \t\na"))
def test_the_escape_can_always_be_undone(text):
    assert from_spreadsheet_text(spreadsheet_text(text)) == text
