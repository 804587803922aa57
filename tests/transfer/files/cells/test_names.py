import csv
import io
import json

import pytest

from tests.transfer.files.reading import left_out, refusal, rewards, start
from trackstop.transfer.files import spreadsheet_text

EXPORT_COLUMNS = ["record", "sequence", "at", "id", "unit", "round"]
EXPORT_COLUMNS += ["arm", "reward", "count", "sum_squares", "counted"]
AWKWARD = ("=1+1", "'=1+1", "''", "+x", "-x", "@x", "\tx", "\rx", " x", "x", "X", 'a,"b"\n', "Sum")


def csv_export(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, EXPORT_COLUMNS)
    writer.writeheader()
    writer.writerows({**each, "arm": spreadsheet_text(each["arm"])} for each in records)
    return text.getvalue()


def json_export(records):
    return "".join(json.dumps(dict.fromkeys(EXPORT_COLUMNS) | each) + "\n" for each in records)


def test_an_exact_name_wins_over_another_letter_case():
    assert rewards("arm,reward\nab,1\nAB ,2\n", ("AB", "ab")) == [("ab", 1), ("AB", 2)]
    assert "could be any of the arms 'AB', 'ab'" in refusal("arm,reward\nAb,1\n", ("AB", "ab"))


def test_numbered_arms_survive_a_spreadsheet():
    content = "arm;reward\n1.0;1\n2,50;2\n7;3\n"
    assert rewards(content, ("1", "2.5", "007")) == [("1", 1), ("2.5", 2), ("007", 3)]
    assert "could be any" in refusal("arm;reward\n1.000;1\n", ("1", "1000"))


def test_an_unknown_arm_is_refused_with_its_place():
    assert refusal("arm,reward\nblue,1\nred,\n") == (
        "Line 3, column 'arm': 'red' is not an arm. The arms are 'blue', 'green'. "
        "Correct it, or pass unknown_arms=skip to leave such rows out."
    )
    assert "the arm is empty" in refusal("arm,reward\n,1\n")
    assert "'red' is not an arm" in refusal("reward\n1\n", arm="red")


def test_a_message_shortens_values_and_escapes_control_characters():
    message = refusal("arm,reward\n\x1b[2J" + "x" * 5000 + ",1\n")
    assert "\x1b" not in message
    assert len(message) < 200


@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@x", "\tx", "\rx", " =1", "'x"])
def test_text_that_could_be_a_formula_gains_an_apostrophe(text):
    assert spreadsheet_text(text) == "'" + text


@pytest.mark.parametrize("text", ["", "blue", "a=b", "<b>"])
def test_other_text_is_written_as_it_is(text):
    assert spreadsheet_text(text) == text


@pytest.mark.parametrize("export", [csv_export, json_export])
def test_every_arm_comes_back_from_an_export(export):
    content = export([{"arm": arm, "reward": 1, "count": 1, "counted": True} for arm in AWKWARD])
    assert [arm for arm, _ in rewards(content, AWKWARD)] == list(AWKWARD)


@pytest.mark.parametrize("export", [csv_export, json_export])
@pytest.mark.parametrize("options", [{}, {"reward_column": "reward"}])
def test_only_the_counted_rows_of_an_export_count(export, options):
    content = export(
        [
            {"record": "assignment", "arm": "blue", "counted": False},
            {"record": "observation", "arm": "gone", "reward": 9, "count": 1, "counted": False},
            {"unit": "total", "arm": "blue", "reward": 1.234, "count": 1, "counted": True},
            {"arm": "green", "reward": 6, "count": 3, "sum_squares": 14, "counted": True},
        ]
    )
    outcomes = start(content, **options)
    assert [(o.arm, o.count, float(o.total), o.sum_squares, o.single) for o in outcomes] == [
        (0, 1, 1.234, None, True),
        (1, 3, 6, 14, False),
    ]
    [skipped] = outcomes.left_out
    assert (skipped.cause, skipped.rows) == ("not_counted", 2)


def test_an_export_with_nothing_counted_is_not_an_error():
    assert left_out(csv_export([{"arm": "blue", "counted": "false"}])) == {"not_counted": (1, (2,))}


@pytest.mark.parametrize("export", [csv_export, json_export])
def test_an_export_that_was_cut_short_is_refused(export):
    design, end = ({"record": record, "arm": "", "counted": False} for record in ("design", "end"))
    outcome = {"record": "observation", "arm": "blue", "reward": 1, "count": 1, "counted": True}
    for cut in ([design], [design, outcome], [design, outcome, end, design, outcome]):
        assert "cut short: it has no end row" in refusal(export(cut))
    for whole in ([design, outcome, end], [end, outcome, design], [outcome]):
        assert rewards(export(whole)) == [("blue", 1)]


@pytest.mark.parametrize(
    "content",
    [
        'arm,reward\n10,0\n"1,000",1\n',
        'arm,reward\n1,0\n"1,000",1\n',
        "arm\treward\n1,000\t1\n",
        "arm;reward\n10;0\n1.000;1\n",
        '{"arm": "1,000", "reward": 1}',
        '10,100,"1,000"\n0,0,1\n',
    ],
)
def test_a_thousand_is_not_credited_to_the_dose_one(content):
    assert "000' is not an arm" in refusal(content, ("1", "10", "100"))
    assert rewards(content.replace("\n1,0\n", "\n"), ("10", "100", "1000"))[-1] == ("1000", 1)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("arm,reward\n10,0\n1.000,1\n", {}),
        ("arm;reward\n10,000;0\n1,000;1\n", {}),
        ("arm;reward\n0,5;0\n1,000;1\n", {}),
        ("arm;reward\n10;0,5\n1,000;1\n", {}),
        ("arm;reward\n1,000;1\n", {"decimal": ","}),
    ],
)
def test_a_dose_may_have_three_decimals(content, options):
    assert rewards(content, ("0.5", "1", "10"), **options)[-1] == ("1", 1)
    assert "is not an arm" in refusal("arm,reward\n1.000,1\n", ("10", "1000"))
