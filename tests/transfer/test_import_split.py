"""A file may say which split its arms were meant to have."""

import pytest

from tests.support.histories import TRIAL
from tests.support.records import assert_verified
from tests.support.servers import ok, problem
from trackstop.cli import main

UNEVEN = "arm,reward\n" + "a,0\n" * 90 + "a,1\n" * 10 + "b,0\nb,1\n" * 450


def upload(experiment, **query):
    return experiment.post("imports", content=UNEVEN, params=query)


@pytest.mark.parametrize("split", ["a=1,b=9", "a=1, b=9.0", '{"a": 1, "b": 9}'])
def test_an_uneven_file_decides_with_its_split_and_the_split_is_kept(server, split):
    experiment = server.api.create()
    assert ok(upload(experiment, split=split), 201)["decision"]["confident"]
    assert ok(upload(experiment, split=split), 200)["accepted"] == 0
    shares = {"a": 1, "b": 9}
    assert ok(experiment.get("imports"))["items"][0]["split"] == shares
    rows = [each for each in experiment.exported() if each["record"] == "import"]
    assert [each["detail"]["split"] for each in rows] == [shares] * 2
    assert_verified(server.database)


@pytest.mark.parametrize("query", [{}, {"split": "a=1,b=2"}], ids=str)
def test_a_file_that_misses_its_split_is_held_until_it_is_sent_again(api, query):
    experiment = api.create()
    imported = ok(upload(experiment, **query), 201)
    assert imported["decision"]["held"]
    assert [*experiment.warnings()] == ["sample_ratio_mismatch"]
    problem(upload(experiment, split="a=1,b=9"), 409, "imported_differently")
    experiment.correct(observation_id=imported["id"], void=True)
    assert ok(upload(experiment, split="a=1,b=9"), 201)["decision"]["confident"]


@pytest.mark.parametrize(
    "split", ["", "a", "a=1", "a=1,x=1", "a=1,b=-1", "a=1,b=nan", "a=1,a=2,b=1", "{a: 1}"]
)
def test_a_bad_split_is_refused(api, split):
    experiment = api.create()
    assert problem(upload(experiment, split=split), 422)["errors"][0]["pointer"] == "/split"
    assert experiment.decision()["observations"] == 0


def test_a_trial_takes_no_split(api):
    assert "take split" in problem(upload(api.create(**TRIAL), split="a=1,b=9"), 422)["detail"]


def test_the_command_passes_the_split_on(server, tmp_path):
    experiment = server.api.create()
    (file := tmp_path / "uneven.csv").write_text(UNEVEN)
    arguments = [experiment.id, str(file), "--split", "a=1,b=9", "--url", server.url]
    assert main(["import", *arguments]) == 0
    assert experiment.decision()["confident"]
