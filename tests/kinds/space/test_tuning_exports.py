"""The files that tuning libraries export, and words in them that look like labels of totals."""

from pathlib import Path

import pytest

from tests.support.servers import ok, problem
from tests.support.spaces import create, upload

CASES = Path(__file__).parents[2] / "transfer/files/cases"
RATE = {"low": 0.001, "high": 1, "log": True}
TUNING = {"lr": RATE, "depth": {"low": 1, "high": 10, "step": 1}}
POOLING = {"pooling": {"choices": ["max", "mean", "sum"]}, "lr": RATE}
FINISHED = {"lr=0.01, depth=4": 0.71, "lr=0.1, depth=6": 0.78}


def read(api, space, text, **options):
    answer = ok(upload(create(api, space), text, **options), 201)
    points = {arm["name"]: arm["sum"] for arm in answer["arms"]}
    return points, {each["cause"]: each["lines"] for each in answer["left_out"]}


def asked(api, space, text, **options):
    question = problem(upload(create(api, space), text, **options), 422)["question"]
    return [each["name"] for each in question["options"]]


def case(name):
    return (CASES / name).read_text()


def test_optunas_export_goes_in_without_its_unfinished_trials(api):
    assert read(api, TUNING, case("optuna_prefix.csv"), reward_column="value") == (FINISHED, {})
    found = read(api, TUNING, case("optuna_pruned.csv"), reward_column="value")
    assert found == (FINISHED, {"unfinished": [3]})
    more = case("optuna_prefix.csv") + "2,,,,FAIL\n3,,0.2,,RUNNING\n4,0.1,7,99,PRUNED\n"
    assert read(api, TUNING, more, reward_column="value") == (FINISHED, {"unfinished": [4, 5, 6]})
    counted, _ = read(
        api, TUNING, case("optuna_pruned.csv"), reward_column="value", unfinished="count"
    )
    assert len(counted) == 3


@pytest.mark.parametrize(("failed", "cause"), [("", "empty_reward"), ("nan", "unfinished")])
def test_scikit_learns_results_go_in_without_their_failed_fits(api, failed, cause):
    text = (
        ",mean_fit_time,param_clf__max_depth,param_lr,params,mean_test_score,rank_test_score\n"
        "0,0.1,4,0.01,\"{'clf__max_depth': 4, 'lr': 0.01}\",0.71,2\n"
        f"1,0.1,-1,0.05,\"{{'clf__max_depth': -1, 'lr': 0.05}}\",{failed},3\n"
        "2,0.1,6,0.1,\"{'clf__max_depth': 6, 'lr': 0.1}\",0.78,1\n"
    )
    options = {"reward_column": "mean_test_score"}
    assert asked(api, TUNING, text, **options) == ["parameter_columns"]
    options["parameter_columns"] = "depth=param_clf__max_depth"
    assert read(api, TUNING, text, **options) == (FINISHED, {cause: [3]})
    columns = ok(upload(create(api, TUNING), text, **options))["columns"]
    assert [each["of"] for each in columns] == ["depth", "lr", None]


def test_another_word_for_failure_is_asked_about(api):
    text = "lr,depth,reward,status\n0.01,4,0.71,done\n0.05,5,0,failed\n0.1,6,0.78,done\n"
    assert asked(api, TUNING, text) == ["unfinished"]
    assert read(api, TUNING, text, unfinished="skip") == (FINISHED, {"unfinished": [3]})


@pytest.mark.parametrize("mapping", [None, "rate=lr", "lr=absent", "lr=depth", "lr=reward"])
def test_a_parameter_with_no_one_column_is_asked_about(api, mapping):
    options = {"parameter_columns": mapping} if mapping else {}
    text = "lr,params_lr,depth,reward\n0.5,0.01,4,0.71\n"
    assert asked(api, TUNING, text, **options)[0] == "parameter_columns"


@pytest.mark.parametrize("space", [POOLING, dict(reversed(POOLING.items()))])
def test_a_choice_named_mean_is_no_row_of_totals(api, space):
    points, left_out = read(api, space, case("choice_named_mean.csv"))
    assert (sorted(points.values()), left_out) == ([0.70, 0.72, 0.85, 0.90], {})
    assert asked(api, space, case("choice_named_mean.csv") + "mean,7,0.5\n") == ["unknown_arms"]
    assert read(api, space, case("choice_named_mean.csv") + "Total,,3.17\n")[1] == {
        "total_row": [6]
    }


def test_a_row_of_totals_is_never_a_point(api):
    expected = {"heat=1200": 7.5, "heat=2000": 6}, {"total_row": [4]}
    text = case("points_total_row.csv")
    assert read(api, {"heat": {"low": 0, "high": 3000}}, text) == expected
    wider = {"heat": {"low": 0, "high": 5000}}
    assert asked(api, wider, text) == ["total_rows"]
    assert read(api, wider, text, total_rows="skip") == expected


def test_comments_and_blank_rows_are_still_left_out_under_their_own_cause(api):
    text = "lr,depth,reward\n0.01,4,0.71\n# second day\n,,\n7,4,\n0.1,6,0.78\n"
    assert read(api, TUNING, text) == (
        FINISHED,
        {"comment": [3], "empty_row": [4], "empty_reward": [5]},
    )
