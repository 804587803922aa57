from decimal import Decimal

import pytest

from tests.transfer.files.reading import left_out, refusal, start, totals


def column(*cells, delimiter=";"):
    return f"arm{delimiter}reward\n" + "".join(f'blue{delimiter}"{cell}"\n' for cell in cells)


def values(content, **options):
    return [each.total for each in start(content, **options)]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("0.1", "0.1"),
        (",5", "0.5"),
        ("0,125", "0.125"),
        ("1234,567", "1234.567"),
        ("337,300.00", "337300"),
        ("1.234.567", "1234567"),
        ("12,34,567.5", "1234567.5"),
        ("1 234,5", "1234.5"),
        ("1\xa0234", "1234"),
        ("1\u202f234,5 €", "1234.5"),
        ("CHF 1’234.50", "1234.5"),
        ("-$1,234.50", "-1234.5"),
        ("$-5", "-5"),
        ("($5.25)", "-5.25"),
        ("5-", "-5"),
        ("−2", "-2"),
        ("1,5E-3", "0.0015"),
        ("1.234e5", "123400"),
        ("12.5%", "0.125"),
        ("１２", "12"),
        ("TRUE", "1"),
        (" no ", "0"),
        ("WAHR", "1"),
    ],
)
def test_a_number_is_read_exactly_however_it_is_dressed(cell, value):
    assert values(column(cell)) == [Decimal(value)]


@pytest.mark.parametrize(
    "cell",
    ["1.08.2019", "1,2,3", "12 34", "1-2", "--5", "(5", "10²", "1_000", "5k", "#DIV/0!", "7:18"],
)
def test_what_only_resembles_a_number_is_refused(cell):
    assert refusal(column(cell)).startswith(f"Line 2, column 'reward': {cell!r} is not a number")


@pytest.mark.parametrize("cell", ["NaN", "Infinity", "-inf", "1e999", "1e-99999"])
def test_a_number_must_be_finite(cell):
    assert "finite" in refusal(column(cell))


@pytest.mark.parametrize("cell", ["", " ", "NA", "n/a", "#N/A", "NULL", "-"])
def test_an_empty_reward_is_left_out_and_never_zero(cell):
    assert totals(column("4", cell)) == {"blue": (1, 4)}
    assert left_out(column("4", cell)) == {"empty_reward": (1, (3,))}


def test_only_the_first_few_lines_left_out_are_kept():
    assert left_out(column("4", *[""] * 9)) == {"empty_reward": (9, (3, 4, 5, 6, 7))}


@pytest.mark.parametrize(("last", "first"), [("2,5", "1234"), ("2.5", "1.234")])
def test_the_last_row_can_settle_the_first(last, first):
    content = column("1.234", *["7"] * 8000, last)
    assert values(content) == [Decimal(first), *[7] * 8000, 2.5]


@pytest.mark.parametrize("content", [column("1.234", "7"), column("1,234", delimiter=",")])
def test_a_column_that_stays_ambiguous_asks_for_the_decimal_option(content):
    assert "decimal=" in refusal(content)
    either = {values(content, decimal=mark)[0] for mark in ".,"}
    assert either == {1234, Decimal("1.234")}


def test_a_machine_written_file_has_decimal_points():
    assert values("arm,reward\nblue,1.234\n") == [Decimal("1.234")]
    assert values('{"arm": "blue", "reward": 1.234}', decimal=",") == [Decimal("1.234")]


def test_a_count_settles_the_file_because_it_is_whole():
    content = 'arm,reward,count\nblue,"1,200","20,000"\nblue,900,"12,345"\n'
    assert totals(content) == {"blue": (32345, 2100)}
    assert totals("arm;reward;count\nblue;1.200;12.345\n") == {"blue": (12345, 1200)}


def test_a_column_with_both_conventions_names_both_lines():
    assert refusal(column("1.5", "2,5")) == (
        "Line 3, column 'reward': '2,5' is not a number with a decimal point, which line 2 has."
    )


def test_the_decimal_option_never_turns_a_fraction_into_thousands():
    assert "the decimal option" in refusal(column("1.5"), decimal=",")


def test_two_currencies_are_not_added():
    assert "is in €, but rows above are in $" in refusal(column("$5", "€5"))


def test_a_lone_column_keeps_its_decimal_commas():
    assert values("reward\n1,5\n2\n", arm="blue") == [1.5, 2]
