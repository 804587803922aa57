import datetime
import io
import tracemalloc
import zipfile

import openpyxl
import pytest

from tests.transfer.files.reading import refusal, rewards, totals
from trackstop.transfer.files.formats import workbook as limits

TABLE = [["arm", "reward"], ["blue", 1], ["green", 0]]
SHEET = "xl/worksheets/sheet1.xml"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def archive(parts):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in parts.items():
            packed.writestr(name, data)
    return saved.getvalue()


def edited(content, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as packed:
        parts = {name: packed.read(name) for name in packed.namelist()}
    assert old in parts[SHEET]
    return archive(parts | {SHEET: parts[SHEET].replace(old, new)})


def test_stored_numbers_keep_their_value_beside_typed_text():
    rows = [["Spring"], [], [None, "Arm", "Reward"]]
    rows += [[None, 1, reward] for reward in (1.234, "1.234", "2,5", True, 1e-7, None)]
    found = rewards(workbook(Data=[*rows, [None, "Total", 9]]), ("1", "2"))
    assert found == [("1", reward) for reward in (1.234, 1234, 2.5, 1, 1e-7)]


def test_the_one_sheet_with_outcomes_is_found():
    assert rewards(workbook(Notes=[["Read me"]], Data=TABLE)) == [("blue", 1), ("green", 0)]


def test_several_sheets_with_outcomes_need_the_sheet_option():
    content = workbook(May=TABLE, June=[["arm", "reward"], ["green", 5]])
    assert (
        refusal(content) == "The sheets 'May', 'June' all hold outcomes. Pass sheet to choose one."
    )
    assert rewards(content, sheet="june") == [("green", 5)]
    assert "Sheets: 'May', 'June'" in refusal(content, sheet="July")


def test_a_reward_that_became_a_date_is_refused():
    content = workbook(Data=[*TABLE, ["blue", datetime.date(2024, 5, 1)]])
    assert refusal(content).startswith("Line 4, column 'reward': '2024-05-01")


@pytest.mark.parametrize("options", [{}, {"empty": "zero"}, {"empty": "skip"}])
def test_a_formula_with_no_stored_value_is_never_an_empty_cell(options):
    content = workbook(Data=[*TABLE, ["blue", "=1+1"]])
    assert refusal(content, **options).startswith("Line 4, column 'reward': this formula has no")


def test_such_a_formula_matters_only_in_a_column_that_is_read():
    rows = [["unit", "arm", "reward", "note"], ["u1", "blue", 1, "=1+1"]]
    assert totals(workbook(Data=rows)) == {"blue": (1, 1)}
    for row in (["=A2", "blue", 1], ["u2", "=B2", 1]):
        content = workbook(Data=[*rows, row])
        assert "formula" in refusal(content, unknown_arms="skip", repeats="first")


def test_stored_results_are_read_unless_all_are_the_zeros_of_a_workbook_never_calculated():
    content = workbook(Data=[["arm", "reward"], ["blue", "=1+1"], ["green", "=1-1"]])
    zero = edited(content, b"<f>1-1</f><v />", b"<f>1-1</f><v>0</v>")
    assert "formula" in refusal(edited(zero, b"<v />", b"<v>0</v>"))
    assert rewards(edited(zero, b"<v />", b"<v>2</v>")) == [("blue", 2), ("green", 0)]
    blank = edited(zero, b'"B2"><f>1+1</f><v />', b'"B2" t="str"><f>1+1</f><v></v>')
    assert rewards(blank, empty="zero") == [("blue", 0), ("green", 0)]


@pytest.mark.parametrize(
    ("before", "filler", "limit"),
    [
        (b"</row></sheetData>", b"<c/>", "16,384"),
        (b"</row></sheetData>", b'<c r="C3"/>', "16,384"),
        (b"</c></row></sheetData>", b"<v/>", "300,000"),
        (b"</sheetData>", b"<c/>", "300,000"),
    ],
)
def test_a_flood_of_empty_cells_is_refused_as_it_is_read(before, filler, limit):
    content = edited(workbook(Data=TABLE), b'<dimension ref="A1:B3" />', b"")
    content = edited(content, before, filler * 1_000_000 + before)
    tracemalloc.start()
    try:
        assert limit in refusal(content)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_a_sheet_that_understates_its_size_is_read_whole():
    content = edited(workbook(Data=TABLE), b'ref="A1:B3"', b'ref="A1:B2"')
    assert rewards(content) == [("blue", 1), ("green", 0)]


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"content.xml": ""}, "ods"),
        ({"data.csv": ""}, "zip archive"),
        ({"xl/workbook.xml": ""}, "damaged"),
    ],
)
def test_other_archives_are_named(parts, named):
    assert named in refusal(archive(parts))


def test_a_damaged_workbook_is_refused():
    content = workbook(Data=TABLE)
    assert "damaged" in refusal(content[:-100])
    assert "damaged" in refusal(edited(content, b"</sheetData>", b""))


@pytest.mark.parametrize(
    ("limit", "part"), [("MAX_UNPACKED_BYTES", SHEET), ("MAX_SHARED_BYTES", "xl/styles.xml")]
)
def test_a_workbook_that_unpacks_too_large_is_not_opened(monkeypatch, limit, part):
    monkeypatch.setattr(limits, limit, 1_000_000)
    assert "limit of 1 MB" in refusal(archive({part: " " * 1_000_001}))


def test_a_far_off_row_does_not_keep_the_reader_busy():
    content = edited(workbook(Data=TABLE), b'<row r="3"', b'<row r="999999999"')
    assert "limit of 1,048,576 rows" in refusal(content)
