import pytest

from tests.transfer.files.reading import left_out, refusal, rewards, start, totals
from trackstop.transfer.files import Outcome

DAILY = "Name;Date;# of Views;# of Clicks\r\nX;1.08.2019;100;7\r\nX;2.08.2019;;\r\nX;3.08;50;2\r\n"
DAILY_OPTIONS = {"arm": "green", "reward_column": "# of clicks", "count_column": "# of Views"}


def test_columns_with_the_usual_names_are_found():
    content = "arm,reward,count,sum_squares\ngreen,6,3,14\nblue,2,1,\nblue,0,0,0\n"
    assert list(start(content)) == [
        Outcome(2, "reward", 1, 3, 6, 14, single=False),
        Outcome(3, "reward", 0, 1, 2, None, single=True),
    ]
    assert left_out(content) == {"zero_count": (1, (4,))}


def test_a_count_column_is_not_guessed_beside_a_named_reward():
    content = "arm,count,reward\nblue,10,3\n"
    assert totals(content, reward_column="count") == {"blue": (1, 10)}
    assert totals(content, reward_column="reward") == {"blue": (1, 3)}


def test_daily_totals_of_one_arm_add_up_without_the_blank_day():
    assert totals(DAILY, **DAILY_OPTIONS) == {"green": (150, 9)}
    assert left_out(DAILY, **DAILY_OPTIONS) == {"empty_reward": (1, (3,))}


def test_the_arm_option_does_not_merge_a_file_of_several_arms():
    assert "'green' is a second arm" in refusal("arm,reward\nblue,1\ngreen,0\n", arm="blue")


@pytest.mark.parametrize("count", ["", "-1", "2.5", "1.234", "0", "1e30"])
def test_a_count_must_be_a_number_of_units(count):
    assert refusal(f"arm,reward,count\nblue,1,{count}\n").startswith("Line 2, column 'count'")


def test_unknown_headers_are_listed_with_the_option_to_pass():
    assert refusal("Report\nuser;group;reward\n1;blue;1\n") == (
        "Line 2: no column is named 'arm'. The headers are 'user', 'group', 'reward'. "
        "Pass arm_column (for a one-arm file, arm in place of arm_column)."
    )


def test_two_columns_of_one_name_are_refused():
    assert "columns 2 and 3 are both named 'reward'" in refusal("arm,reward,reward\nblue,1,0\n")


def test_one_column_cannot_serve_two_options():
    assert "for two things" in refusal("arm,n\nblue,1\n", reward_column="n", count_column="n")


def test_a_title_that_repeats_a_column_name_is_not_the_header():
    content = "Sales,,\nday,visits,sales\nMon,40,3\n"
    assert rewards(content, arm="blue", reward_column="sales") == [("blue", 3)]


def test_outcomes_above_the_header_are_not_dropped():
    assert refusal("blue,1\narm,reward\ngreen,0\n").startswith("Line 1: this looks like an outcome")


def test_one_column_per_arm_may_differ_in_length():
    content = "day,Green,blue\n1,1,5\n2,,6\n3,0,\n4,1\n"
    assert totals(content) == {"green": (3, 2), "blue": (2, 11)}
    assert left_out(content) == {"empty_reward": (1, (3,))}
    assert [each.column for each in start(content)][:3] == ["Green", "blue", "blue"]


def test_an_arm_whose_column_is_empty_is_reported():
    assert left_out("blue,green\n1,\n0,\n") == {"empty_reward": (2, (2, 3))}


def test_a_column_of_numbers_under_an_unknown_arm_is_refused():
    assert "'purple' is not an arm" in refusal("blue,green,purple\n1,0,1\n")


def test_a_row_of_data_is_not_taken_for_a_header_of_numbered_arms():
    assert "The headers are 'dose', 'toxic'" in refusal("dose,toxic\n1,0\n1,1\n", ("0", "1"))
    assert "arms_in=header" in refusal("Title\n0,1\n5,6\n", ("0", "1"))
    assert rewards("0,1\n5,6\n", ("0", "1")) == [("0", 5), ("1", 6)]
    assert rewards("Title\n0,1\n5,6\n", ("0", "1"), arms_in="header") == [("0", 5), ("1", 6)]


@pytest.mark.parametrize("last", [",Total,1", "TOTAL:,,1", ",blue Total,1", "Total,All,1"])
def test_a_row_of_totals_is_left_out(last):
    content = f"day,arm,reward\nMon,blue,1\n{last}\n"
    assert totals(content) == {"blue": (1, 1)}
    assert left_out(content) == {"total_row": (1, (3,))}


def test_a_row_of_totals_is_left_out_where_no_arm_column_betrays_it():
    assert totals(DAILY + "Total;;150;9", **DAILY_OPTIONS) == {"green": (150, 9)}
    assert totals(",blue,green\n1,2,3\nMean,2,3\n") == {"blue": (1, 2), "green": (1, 3)}


def test_a_total_amid_outcomes_needs_the_sender_to_choose():
    content = "surgery,arm,reward\ntotal,blue,1\npartial,blue,0\n"
    assert refusal(content).startswith("Line 2, column 'surgery': 'total' marks a row of totals")
    assert totals(content, total_rows="count") == {"blue": (2, 1)}
    assert totals(content, total_rows="skip") == {"blue": (1, 0)}


def test_a_sum_with_no_label_at_the_foot_of_a_column_is_named():
    content = "blue,green\n1,5\n2,5\n4,5\n7,15\n"
    assert refusal(content).startswith("Line 5, column 'blue': '7' is the sum")
    assert totals(content, total_rows="count")["blue"] == (4, 14)


def test_an_arm_may_be_called_total():
    arms = ("Total", "Mean")
    assert rewards("arm,reward\nTotal,1\nmean,0\n", arms) == [("Total", 1), ("Mean", 0)]


def test_the_header_of_the_squares_may_be_written_as_words():
    (outcome,) = start("Arm,Reward,Count,Sum Squares\nblue,6,3,14\n")
    assert outcome.sum_squares == 14


@pytest.mark.parametrize("total", [",9,Grand total", "All,9,,Total:"])
def test_a_total_may_be_labelled_beyond_the_last_column(total):
    content = f"arm,reward\n{total}\nblue,4\ngreen,5\n"
    assert totals(content) == {"blue": (1, 4), "green": (1, 5)}
    assert left_out(content) == {"total_row": (1, (2,))}
    assert "with no column" in refusal("arm,reward\nblue,4,Total\n")


@pytest.mark.parametrize("arm", ["NA", "", "(not set)", "holdout"])
def test_rows_with_no_known_arm_can_be_left_out(arm):
    content = f"arm,reward\nblue,1\n{arm},1\nTotal,2\n"
    assert "unknown_arms=skip" in refusal(content)
    assert totals(content, unknown_arms="skip") == {"blue": (1, 1)}
    assert left_out(content, unknown_arms="skip")["unknown_arm"] == (1, (3,))


def test_skipping_hides_neither_an_ambiguous_arm_nor_a_wrong_file():
    assert "could be any" in refusal("arm,reward\nAb,1\n", ("AB", "ab"), unknown_arms="skip")
    assert "no row has" in refusal("arm,reward\nred,1\n", unknown_arms="skip")


@pytest.mark.parametrize(
    ("content", "arms"),
    [
        ('"","group","y"\n"1",1,0\n"2",0,1\n', ("0", "1")),
        ("group,y\nu0,1,0\nu1,2,1\nu2,2,1\n", ("0", "1")),
        ("0,1\n1,0\n0,0\n", ("0", "1")),
        ("u0,1,0\nu1,0,1\n", ("0", "1")),
        (",shown,bought\n0,True,False\n1,False,False\n", ("true", "false")),
        ("assigned,received,y\nblue,green,1\nblue,blue,0\n", ("blue", "green")),
    ],
)
def test_a_row_of_data_that_names_two_arms_is_never_taken_for_their_header(content, arms):
    assert "Pass arm_column and reward_column" in refusal(content, arms)


def test_the_sender_can_confirm_a_header_of_numbered_arms():
    found = totals("0,1\n1,0\n1,1\n", ("0", "1"), arms_in="header")
    assert found == {"0": (2, 2), "1": (2, 1)}
    assert "no row names two of the arms" in refusal("arm,reward\nblue,1\n", arms_in="header")


def test_an_index_with_no_header_is_explained():
    assert "write.table" in refusal('"arm","reward"\n"1","blue",1\n')


@pytest.mark.parametrize(
    "last", ["blue,Average,3.33", "blue,Mean,3.3333333333333335", "blue,Total,10", "green,Mean,1"]
)
def test_a_labelled_row_that_names_an_arm_is_never_dropped_unasked(last):
    content = f"arm,day,reward\nblue,Mon,1\nblue,Tue,2\nblue,Wed,7\n{last}\n"
    assert refusal(content).startswith("Line 5, column 'day'")
    assert totals(content, total_rows="skip") == {"blue": (3, 10)}


def test_a_rating_of_average_is_an_outcome_unless_it_is_the_mean():
    content = "size,rating,reward\nS,Good,1\nM,Poor,0\nM,Average,0\nL,Good,1\nS,Average,0\n"
    assert totals(content, arm="blue") == {"blue": (5, 2)}
    assert "total_rows" in refusal("blue,green,rating\n1,0,Good\n0,1,Average\n")
