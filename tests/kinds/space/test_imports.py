import pytest

from tests.support.servers import ok, problem
from tests.support.spaces import MIXED, create, differences, everywhere, hill, upload


def totals(experiment):
    arms = experiment.read()["arms"]
    return {arm["name"]: (arm["observations"], arm["sum"]) for arm in arms if arm["observations"]}


def test_past_evaluations_count_once_can_decide_and_can_be_voided(server):
    experiment = create(server.api)
    text = "x,reward\n" + "".join(f"{e['point']['x']},{e['reward']}\n" for e in everywhere())
    assert len(ok(upload(experiment, text, dry_run=True), 200)["arms"]) == 21
    assert len(experiment.read()["arms"]) == 1
    imported = ok(upload(experiment, text), 201)
    assert (imported["accepted"], imported["decision"]["reason"]) == (63, "converged")
    assert hill(imported["decision"]["point"]) >= 0.9
    assert ok(upload(experiment, text), 200)["duplicates"] == 63
    assert ok(experiment.get("imports"))["items"][0]["arms"][0]["name"] == "x=5"
    assert experiment.correct(observation_id=imported["id"], void=True)["decision"]["withdrawn"]
    assert differences(server, experiment) == []


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            "Layout;Price;rate;reward\nlist;12,5;0,01;1\nLIST;12,50;1e-2;2\ngrid;7;1;4\nTotal;;;7\n",
            {},
        ),
        ("price,rate,layout,count,reward\n12.5,0.01,list,2,3\n7,1,grid,1,4\n", {}),
        (
            '{"price": 12.5, "rate": 0.01, "layout": "list", "y": 1.5}\n' * 2
            + '{"price": 7, "rate": 1, "layout": "grid", "y": 4}\n'
            + '{"price": 99, "rate": 1, "layout": "grid", "y": 4}\n',
            {"reward_column": "y", "unknown_arms": "skip"},
        ),
    ],
)
def test_files_are_read_as_people_save_them_and_an_export_comes_back(api, text, options):
    experiment = create(api, MIXED)
    ok(upload(experiment, text, **options), 201)
    expected = {
        "price=12.5, rate=0.01, layout=list": (2, 3),
        "price=7, rate=1, layout=grid": (1, 4),
    }
    assert totals(experiment) == expected
    experiment.tell(experiment.ask(), 0.25)
    for kind in ("csv", "jsonl"):
        fresh = create(api, MIXED)
        ok(upload(fresh, experiment.get("export", format=kind).content), 201)
        assert totals(fresh) == totals(experiment)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,reward\n1,0\n1.2,0\n", "Line 3, column 'x': 'x' must be 0 plus whole steps of 0.5"),
        ("x,reward\n1,0\n,0\n", "Line 3, column 'x': 'x' is missing"),
        ("x,reward\nhigh,0\n", "Line 2, column 'x': 'high' is not a number"),
        ("z,reward\n1,0\n", "one for each of 'x'"),
        ("x,score\n1,0\n", "Pass reward_column"),
        ("arm,reward\nblue,0\n", "a point is named like 'x=5'"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(api, text, words):
    experiment = create(api)
    assert words in problem(upload(experiment, text), 422, "invalid_file")["detail"]
    assert len(experiment.read()["arms"]) == 1


def test_a_file_of_too_many_points_is_refused(api):
    experiment = create(api, {"x": {"low": 0, "high": 1e4}})
    rows = [f"{n},0\n" for n in range(1001)]
    refused = problem(upload(experiment, "x,reward\n" + "".join(rows)), 422)
    assert "more than 1,000 distinct points" in refused["detail"]
    problem(upload(experiment, "x,reward\n" + "".join(rows[1:])), 409, "too_many_points")
