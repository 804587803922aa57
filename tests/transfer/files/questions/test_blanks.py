import pytest

from tests.transfer.files.reading import left_out, refusal, totals


def shop(buyers=10, blanks=30, zeros=0, blank=""):
    rows = ["blue,20"] * buyers + [f"blue,{blank}"] * blanks + ["blue,0"] * zeros
    return "\n".join(["arm,reward", *rows, "", ",", "Total,"])


@pytest.mark.parametrize("options", [{}, {"zeros": 1}, {"blank": "NULL"}, {"blank": "-"}])
def test_many_blanks_where_zeros_are_not_written_need_an_answer(options):
    assert refusal(shop(**options)).startswith("Line 12, column 'reward': 30 of 4")
    assert "empty=zero" in refusal(shop(**options))


def test_either_answer_is_followed():
    assert totals(shop(), empty="zero") == {"blue": (40, 200)}
    assert left_out(shop(), empty="zero").keys() == {"empty_row", "total_row"}
    assert totals(shop(), empty="skip") == {"blue": (10, 200)}


@pytest.mark.parametrize(("buyers", "blanks", "zeros"), [(3, 4, 0), (300, 30, 0), (10, 30, 20)])
def test_blanks_that_are_few_or_stand_beside_zeros_are_left_out(buyers, blanks, zeros):
    assert totals(shop(buyers, blanks, zeros)) == {"blue": (buyers + zeros, 20 * buyers)}


def test_the_blanks_of_one_small_arm_are_enough():
    assert "empty=zero" in refusal(shop() + "\ngreen,5" * 1000)


def test_a_blank_stands_for_its_weight():
    content = "arm,reward,n\nblue,20,50\nblue,,950\nblue,,\n"
    assert "950 of 1,000" in refusal(content, weight_column="n")
    assert totals(content, weight_column="n", empty="zero") == {"blue": (1000, 1000)}


def test_a_blank_sum_is_zero_only_where_there_is_a_count():
    content = "day,arm,reward,count\n1,blue,5,100\n2,blue,,80\n3,blue,,\n"
    assert totals(content, empty="zero") == {"blue": (180, 5)}


def test_gaps_in_an_arms_column_are_blanks_and_its_end_is_not():
    content = "blue,green\n" + ",2\n" * 12 + ",\n\n5,2\n,2\n"
    assert "empty=zero" in refusal(content)
    assert totals(content, empty="zero") == {"blue": (14, 5), "green": (15, 28)}
