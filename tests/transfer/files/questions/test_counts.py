import pytest
from pydantic import ValidationError

from tests.transfer.files.reading import refusal, totals
from trackstop.transfer.files import Layout

CLICKS = "arm,reward,{}\nblue,1,14\nblue,0,986\ngreen,1,8\ngreen,0,992\n"


@pytest.mark.parametrize("name", ["count", "N", "Total users", "pageViews", "Besucher"])
def test_a_count_beside_one_row_for_each_arm_needs_an_answer(name):
    content = f'arm,{name},orders\nblue,"5,001",300\ngreen,1000,150\n'
    assert f"count_column={name!r}" in refusal(content, reward_column="orders")
    assert totals(content, reward_column="orders", count_column=name)["blue"] == (5001, 300)
    assert totals(content, reward_column="orders", each_row="unit")["blue"] == (1, 300)


@pytest.mark.parametrize(("name", "green"), [("count", 500), ("visitors", 100)])
def test_daily_totals_with_an_unread_count_need_an_answer(name, green):
    days = (f"{day},blue,{500 + day},30\n{day},green,{green},15\n" for day in range(9))
    assert "count_column=" in refusal(
        f"day,arm,{name},reward2\n" + "".join(days), reward_column="reward2"
    )


@pytest.mark.parametrize(
    "content",
    [
        "user_id,arm,sales,count\n101,blue,3,2\n102,green,5,4\n",
        "arm,sales,ms,page\nblue,1,140,x\nblue,0,210,x\ngreen,1,95,x\ngreen,0,300,x\n",
        "id,arm,sales,age\n101,blue,3,41\n102,green,5,35\n",
        "arm,sales,count\nblue,30,2\nblue,10,1\ngreen,50,4\ngreen,12,1\n",
        "day,arm,sales,visitors\n1,blue,30,500\n1,green,20,510\n2,blue,35,480\n2,green,21,490\n",
    ],
)
def test_other_numbers_beside_single_outcomes_raise_no_question(content):
    found = totals(content, reward_column="sales")
    assert sum(count for count, _ in found.values()) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "options", "blue"),
    [
        (CLICKS.format("count"), {}, (1000, 14)),
        (CLICKS.format("count"), {"reward_column": "reward"}, (1000, 14)),
        (CLICKS.format("Rate"), {}, (1000, 14)),
        ("arm,reward,count\nblue,yes,14\nblue,no,986\ngreen,no,1000\n", {}, (1000, 14)),
        ("arm,reward,count\nblue,0,950\nblue,20,50\ngreen,0,970\ngreen,35,30\n", {}, (1000, 1000)),
        ("reward,count\n1,10\n2,12\n3,11\n", {"arm": "blue"}, (33, 67)),
        (
            "day,arm,reward,count,share\n"
            + "".join(f"{day},blue,1,1{day},1{day}%\n{day},blue,0,90,90%\n" for day in (1, 2)),
            {},
            (203, 23),
        ),
    ],
)
def test_a_table_of_frequencies_needs_its_weights(content, options, blue):
    name = "Rate" if "Rate" in content else "count"
    assert f"weight_column={name!r}" in refusal(content, **options)
    assert totals(content, weight_column=name, **options)["blue"] == blue


def test_sums_that_look_like_frequencies_can_be_confirmed():
    assert totals(CLICKS.format("count"), each_row="sum") == {"blue": (1000, 1), "green": (1000, 1)}


@pytest.mark.parametrize(
    "content",
    [
        "day,arm,reward,count\n1,blue,1,140\n2,blue,0,90\n1,green,1,80\n2,green,0,99\n",
        "arm,reward,count\nblue,3,100\nblue,5,120\ngreen,5,110\ngreen,3,90\n",
        "arm,reward,count\nblue,41,1000\nblue,9,200\ngreen,80,1000\ngreen,17,210\n",
    ],
)
def test_daily_sums_raise_no_question(content):
    assert totals(content) == totals(content, each_row="sum")


def test_a_row_has_one_meaning():
    with pytest.raises(ValidationError):
        Layout(count_column="n", weight_column="m")


@pytest.mark.parametrize("cell", ["", "n/a", "#DIV/0!", "about 5000"])
def test_one_unreadable_count_does_not_silence_the_question(cell):
    content = f"arm,count,orders\nblue,{cell},300\ngreen,1000,150\n"
    assert "count_column='count'" in refusal(content, reward_column="orders")
