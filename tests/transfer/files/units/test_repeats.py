import random
import tracemalloc

import pytest

from tests.transfer.files.reading import ARMS, left_out, refusal, start, totals

ORDERS = "unit,arm,reward\nu1,blue,2\nu2,green,1\nu1,blue,7\n u1 ,blue,3\nu3,green,\nu3,green,4\n"


def test_a_repeated_unit_is_named_with_both_lines():
    message = refusal(ORDERS)
    assert message.startswith("Line 4, column 'unit': 'u1' is on line 2 too")
    assert "repeats=" in message


@pytest.mark.parametrize(
    ("rule", "blue", "lines"),
    [("first", 2, (4, 5)), ("last", 3, (2, 4)), ("sum", 12, (4, 5)), ("max", 7, (4, 5))],
)
def test_a_units_rows_become_one_outcome(rule, blue, lines):
    assert totals(ORDERS, repeats=rule) == {"blue": (1, blue), "green": (2, 5)}
    assert left_out(ORDERS, repeats=rule)["repeated_unit"] == (2, lines)


def test_separate_rows_all_count():
    assert totals(ORDERS, repeats="separate") == {"blue": (3, 12), "green": (2, 5)}


@pytest.mark.parametrize(
    "name", ["User ID", "user_id", "userId", "userid", "id", "Customer", "user_pseudo_id", "email"]
)
def test_a_column_that_is_named_like_an_id_is_asked_about(name):
    content = ORDERS.replace("unit", name)
    assert refusal(content).startswith(f"Line 4, column {name!r}: 'u1' is on line 2 too")
    assert totals(content, repeats="max")["blue"] == (1, 7)
    assert totals(content, repeats="separate")["blue"] == (3, 12)


@pytest.mark.parametrize("name", ["campaign_id", "user_country", "device", "Kunde"])
def test_another_column_is_checked_only_when_it_is_named(name):
    content = ORDERS.replace("unit", name)
    assert totals(content)["blue"] == (3, 12)
    assert "repeats=" in refusal(content, unit_column=name)
    assert totals(content, unit_column=name, repeats="max")["blue"] == (1, 7)
    assert "Pass unit_column" in refusal(content, repeats="max")


def test_among_several_likely_ids_the_sender_chooses():
    content = "id,user_id,arm,reward\n1,u1,blue,1\n2,u1,blue,1\n3,u2,green,0\n"
    assert "Pass unit_column='user_id' and repeats=" in refusal(content)
    assert "could be in any of 'id', 'user_id'" in refusal(content, repeats="first")
    assert totals(content, unit_column="user_id", repeats="first")["blue"] == (1, 1)
    assert totals(content, unit_column="id")["blue"] == (2, 2)


def test_a_flag_under_such_a_name_is_no_id():
    content = "member,arm,reward\n0,blue,1\n1,blue,0\n0,green,1\n1,green,1\n"
    assert totals(content) == {"blue": (2, 1), "green": (2, 2)}


def test_values_that_repeat_only_within_an_arm_are_asked_about_under_any_name():
    def content(name, modulus):
        rows = (f"k{n % modulus},{ARMS[n % 2]},1\n" for n in range(80))
        return f"{name},arm,reward\n" + "".join(rows)

    assert "Pass unit_column='Kunde' and repeats=" in refusal(content("Kunde", 40))
    assert totals(content("Kunde", 40), unit_column="Kunde", repeats="last")["blue"] == (20, 20)
    for sound in (content("Kunde", 39), content("Kunde", 4), content("day", 40)):
        assert totals(sound)["blue"] == (40, 40)


@pytest.mark.parametrize("unit", ["a\\u0000b", "a\\ud800"])
def test_a_unit_that_cannot_be_stored_is_refused_with_its_line(unit):
    content = f'{{"arm": "blue", "reward": 1, "unit": "{unit}"}}'
    assert refusal(content).startswith("Line 1, column 'unit'")
    assert totals(content, repeats="separate") == {"blue": (1, 1)}


def test_units_are_not_merged_for_bytes_that_could_not_be_read():
    start_of_file = "unit,arm,reward\n" + "".join(f"{n:01000},blue,0\n" for n in range(300))
    content = (start_of_file + "Müller,green,1\nMöller,green,1\n").encode("cp1252")
    assert "pass encoding" in refusal(content, repeats="first")
    assert totals(content, repeats="first", encoding="cp1252")["green"] == (2, 2)


@pytest.mark.parametrize("options", [{}, {"repeats": "sum"}])
def test_rows_with_no_unit_are_not_one_unit(options):
    content = "unit,arm,reward\n" + ",blue,1\nNA,blue,1\nu1,green,\n" * 2 + "u1,green,1\n"
    assert totals(content, **options) == {"blue": (4, 4), "green": (1, 1)}


def test_a_unit_in_two_arms_is_not_added_up():
    content = "unit,arm,reward\nu1,blue,1\nu1,green,0\n"
    assert "repeats=" in refusal(content)
    assert "another arm on line 2" in refusal(content, repeats="max")
    assert totals(content, repeats="first") == {"blue": (1, 1)}


@pytest.mark.parametrize("units", [["ms"] * 4, ["ICU", "ward", "ICU", "ward"]])
def test_a_unit_of_measure_is_no_identifier(units):
    content = "arm,reward,unit\nblue,5,{}\nblue,6,{}\ngreen,7,{}\ngreen,8,{}\n"
    assert totals(content.format(*units)) == {"blue": (2, 11), "green": (2, 15)}
    assert "repeats=" in refusal(content.format(*units), unit_column="unit")
    assert "repeats=" in refusal(content.format("ann", "ann", "bo", "cy"))


def test_rows_of_totals_may_share_a_unit_but_are_not_merged():
    content = "unit,arm,reward,count\ns1,blue,3,10\ns1,blue,4,10\n"
    assert totals(content) == {"blue": (20, 7)}
    assert "stands for several units" in refusal(content, repeats="max")


def test_repeats_are_found_and_merged_however_far_apart():
    once = "unit,arm,reward\n" + "".join(f"u{n},blue,1\n" for n in range(9000))
    assert totals(once) == {"blue": (9000, 9000)}
    assert refusal(once + "u0,blue,1\n").startswith("Line 9002, column 'unit': 'u0' is on line 2")
    chance = random.Random(0)
    rows = [(chance.randrange(300), chance.randrange(99)) for _ in range(1000)]
    content = "unit,arm,reward\n" + "".join(f"{unit},blue,{reward}\n" for unit, reward in rows)
    last = dict(rows)
    assert totals(content, repeats="last") == {"blue": (len(last), sum(last.values()))}


@pytest.mark.parametrize("options", [{}, {"repeats": "max"}])
def test_units_are_not_held_in_memory(options):
    content = "unit,arm,reward\n" + "".join(f"{n:0100},blue,1\n" for n in range(30_000))
    outcomes = start(content, **options)
    tracemalloc.start()
    try:
        assert sum(each.count for each in outcomes) == 30_000
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()
