import io
import tracemalloc

import pytest
from pydantic import ValidationError

from tests.transfer.files.reading import ARMS, left_out, refusal, rewards, start
from trackstop.transfer.files import Layout, read_outcomes

ACCENTED = ("blue", "grün")
CLEAN = "arm,reward\nblue,1234.5\ngrün,-2\n"
EXPECTED = [("blue", 1234.5), ("grün", -2)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace("\n", ",,\n") + ",,,\n\n",
        "arm;reward\nblue;1.234,5\ngrün;-2\n",
        "sep=;\narm;reward\nblue;1234,5\ngrün;−2\n",
        ' Arm , REWARD \n "BLUE" , "1,234.5" \nGru\u0308n , -2 \n',
        'Spring test, final\n"Exported" today;by me\n\n' + CLEAN,
        "```csv\n# a note, with, commas\n" + CLEAN + "# the end, at, last\n```\n",
        "arm,reward\nblue,1234.5\n\ufeffarm,reward\ngrün,-2\n",
        'note,,reward,arm\n"two\nlines",,1234.5,blue\n5" screen,,-2,grün\n',
        '{"arm": "blue", "reward": 1234.5}\n\n{"reward": "-2", "arm": "gr\\u00fcn", "x": []}',
        '// saved today\n{"Arm": "blue", "Reward": 1.2345e3}\n{"Arm": "grün", "Reward": -2}\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert rewards(content, ACCENTED) == EXPECTED


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_the_encoding_is_found_from_the_content(encoding):
    assert rewards(CLEAN.encode(encoding), ACCENTED) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_any_byte_order_mark_is_recognised(encoding):
    assert rewards(f"\ufeff{CLEAN}".encode(encoding), ACCENTED) == EXPECTED


@pytest.mark.parametrize("options", [{}, {"unknown_arms": "skip"}])
def test_a_first_accent_far_into_the_file_is_utf_8_or_needs_the_option(options):
    content = "arm,reward,note\n" + f"blue,1,{'x' * 1000}\n" * 300 + "grün,2,\n"
    assert rewards(content, ACCENTED, **options)[-1] == ("grün", 2)
    assert "encoding" in refusal(content.encode("cp1252"), ACCENTED, **options)
    assert rewards(content.encode("cp1252"), ACCENTED, encoding="cp1252")[-1] == ("grün", 2)


def test_an_accent_that_ends_the_file_is_read():
    assert rewards("reward,arm\n1,café".encode("cp1252"), ("café", "thé")) == [("café", 1)]


@pytest.mark.parametrize("damage", [b"\xff", b"\xe9", b"\x81", b"\xe2\x82"])
@pytest.mark.parametrize("arm", ["café", "voilà", "синий", "对照", "乙", "Å"])
@pytest.mark.parametrize("rows", [1, 9000])
def test_a_damaged_byte_in_an_unread_column_changes_nothing(damage, arm, rows):
    row = f"?;{arm};1\xa0234,5 €\n".encode()
    content = "note;arm;coût\n".encode() + row.replace(b"?", damage) + row * (rows - 1)
    assert rewards(content, (arm, "b"), reward_column="coût") == [(arm, 1234.5)] * rows


def test_a_damaged_byte_garbles_no_header_or_total():
    content = "note,arm,乙\n".encode() + b"\xff," + "café,1\n合計,,1\n".encode()
    assert rewards(content, ("café", "thé"), reward_column="乙") == [("café", 1)]
    assert "pass the file's encoding" in refusal(content, reward_column="乙")


def test_a_damaged_byte_in_a_column_that_is_read_is_named():
    assert refusal(b"arm,reward\nblue,1\xff\n").startswith("Line 2, column 'reward'")


@pytest.mark.parametrize(
    ("saved", "named"), [("utf-8-sig", "cp1251"), ("utf-16", "utf-8"), ("utf-16-be", "utf-16")]
)
def test_what_the_bytes_show_wins_over_the_option(saved, named):
    assert rewards(CLEAN.encode(saved), ACCENTED, encoding=named) == EXPECTED


@pytest.mark.parametrize("named", ["utf-16", "utf-32"])
def test_a_wrong_encoding_is_refused(named):
    assert "no column is named" in refusal(CLEAN, ACCENTED, encoding=named)


def test_another_encoding_can_be_named():
    content, arms = "arm,reward\nсиний,1\n".encode("cp1251"), ("синий", "белый")
    assert "encoding" in refusal(content, arms)
    assert rewards(content, arms, encoding="windows-1251") == [("синий", 1)]


@pytest.mark.parametrize(
    "options", [{"encoding": "zlib"}, {"encoding": "idna"}, {"arm": "a", "arm_column": "b"}]
)
def test_options_that_make_no_sense_are_refused(options):
    with pytest.raises(ValidationError):
        Layout(**options)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"", "empty"),
        (b"arm,reward\n", "no outcomes"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "xls"),
        (b"%PDF-1.7", "PDF"),
        (b"\x28\xb5\x2f\xfd", "zstd"),
        (b'[\n {"arm": "blue", "reward": 1}]', "JSON array"),
        (b"<!DOCTYPE html><p>Sign in", "HTML"),
        (b'--abc\r\nContent-Disposition: form-data; name="file"', "multipart"),
        (bytes(range(256)), "not text"),
    ],
)
def test_what_is_not_a_table_is_named(content, named):
    assert named in refusal(content)


def test_lines_are_numbered_as_an_editor_shows_them():
    content = 'Title\n\narm,reward,note\nblue,1,"two\nlines"\ngreen,0,\n'
    assert [each.line for each in start(content)] == [4, 6]
    assert left_out(content) == {"above_header": (1, (1,)), "empty_row": (1, (2,))}


@pytest.mark.parametrize("rest", ['green,0,ok\nblue,1,"fine\n', "green,0,ok\n", ""])
def test_a_stray_quote_does_not_swallow_rows(rest):
    assert refusal('arm,reward,note\nblue,1,"odd\n' + rest).startswith("Line 2: a quote")


@pytest.mark.parametrize("content", ["arm,reward\nblue,1,5\n", "arm,reward,\nblue,1,5,\n"])
def test_an_unquoted_decimal_comma_is_not_cut_off(content):
    assert "leaves '5' with no column" in refusal(content)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"arm": "blue", "reward": 1', "not valid JSON"),
        ("[1]", "not a JSON object"),
        ('{"arm": "blue", "reward": [1]}', "not a number"),
        ('{"arm": "blue", "reward": NaN}', "finite"),
        ('{"arm": "blue", "reward": 1e999}', "finite"),
        pytest.param("[" * 100_000, "nested", id="deep"),
    ],
)
def test_a_bad_json_line_is_named(line, cause):
    message = refusal('{"arm": "blue", "reward": true}\n' + line)
    assert message.startswith("Line 2")
    assert cause in message


def test_a_json_count_that_first_appears_late_is_not_overlooked():
    content = '{"arm": "blue"}\n' * 100 + '{"arm": "blue", "reward": 3, "count": 10}'
    assert [(each.count, each.total) for each in start(content)] == [(10, 3)]


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        pytest.param("arm,reward\n" + "," * 1_000_001, "1,000,000 characters", id="line"),
        pytest.param("arm,reward\n" + f'"{"x" * 999}\n",' * 1001, "1,000,000 char", id="row"),
        pytest.param("arm,reward\nblue," + "1" * 140_000, "131,072 characters", id="cell"),
        pytest.param("arm,reward\n" + "," * 20_000, "16,384", id="columns"),
        pytest.param('{"arm": "' + "x" * 1_000_000, "1,000,000 characters", id="json"),
        pytest.param(
            "{}\n" * 10_001 + "{" + ",".join(f'"{key}":0' for key in range(10_001)) + "}",
            "100,000,000",
            id="sparse",
        ),
    ],
)
def test_each_limit_is_named(content, limit):
    assert limit in refusal(content)


def test_a_file_is_streamed_and_left_open():
    stream = io.BytesIO(b"arm,reward,note\n" + (b"blue,1," + b"x" * 1000 + b"\n") * 5000)
    tracemalloc.start()
    try:
        assert sum(each.total for each in read_outcomes(stream, Layout(), ARMS)) == 5000
        assert tracemalloc.get_traced_memory()[1] < 1_500_000
    finally:
        tracemalloc.stop()
    assert not stream.closed


@pytest.mark.parametrize(
    "rows",
    [
        'blue,"27 inch,x,1\ngreen,24",y,0\n',
        'blue,"27 inch,x,1\ngreen,y,24",0\n',
        'blue,"27,24",1\ngreen,x,y,0\n',
    ],
)
def test_two_stray_quotes_that_pair_up_are_asked_about(rows):
    content = "arm,size,note,reward\n" + rows
    assert refusal(content).startswith("Line 2: a pair of quotes joins")
    assert rewards(content, quotes="literal") == [("blue", 1), ("green", 0)]


def test_a_cell_of_several_lines_that_looks_like_rows_can_be_confirmed():
    content = 'arm,reward,note\nblue,1,"ordered\nred, white, blue"\n'
    assert "quotes=enclosing" in refusal(content)
    assert rewards(content, quotes="enclosing") == [("blue", 1)]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("name", ["c", "a_longer_name_"])
def test_a_header_with_too_many_columns_is_told_so(delimiter, name):
    header = delimiter.join(["arm", "reward", *(f"{name}{n}" for n in range(16_383))])
    assert refusal(header + "\n") == "Line 1: there are more columns than the limit of 16,384."
