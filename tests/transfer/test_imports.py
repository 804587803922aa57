import csv
import http.client
import io
import random

import openpyxl
import pytest

from tests.support.records import exact_totals
from tests.support.servers import Handle, Threaded, ok, problem, wait_for
from trackstop.api.routes import files
from trackstop.transfer import parsing, room

ROWS = "arm,reward\na,1\nb,0\na,0\nb,\n"
GAUSSIAN = {"family": "gaussian"}
DOSES = ("1", "2", "3")
TRIAL = {"goal": {"kind": "dose", "target": 0.3}, "max_observations": 30}


def send(experiment, content, headers=None, **options):
    return experiment.post("imports", content=content, params=options, headers=headers)


def totals(experiment):
    return [(arm["observations"], arm["sum"]) for arm in experiment.read()["arms"]]


def test_a_file_adds_its_outcomes_and_says_what_it_left_out(api):
    experiment = api.create()
    answer = ok(send(experiment, ROWS), 201)
    assert answer["id"].startswith("import-")
    assert (answer["accepted"], answer["duplicates"]) == (3, 0)
    assert answer["left_out"] == [{"cause": "empty_reward", "rows": 1, "lines": [5]}]
    assert answer["decision"] == experiment.decision()
    assert totals(experiment) == [(2, 1), (1, 0)]


def test_the_same_file_counts_once_until_it_is_voided(api):
    experiment = api.create()
    first, again = ok(send(experiment, ROWS), 201), ok(send(experiment, ROWS), 200)
    assert (again["id"], again["accepted"], again["duplicates"]) == (first["id"], 0, 3)
    for _ in range(2):
        experiment.correct(observation_id=first["id"], void=True)
        assert totals(experiment) == [(0, 0), (0, 0)]
        assert ok(send(experiment, ROWS), 201)["accepted"] == 3
        ok(send(experiment, ROWS), 200)
        assert totals(experiment) == [(2, 1), (1, 0)]


def test_other_options_make_another_import(api):
    experiment = api.create()
    for arm, column in (("a", "old"), ("b", "new")):
        options = {"arm": arm, "reward_column": column, "count_column": "visits"}
        ok(send(experiment, "day;visits;old;new\n1;100;7;9\n2;50;3;6\n", **options), 201)
    assert totals(experiment) == [(150, 10), (150, 15)]


def test_an_idempotency_key_replays_the_answer_and_refuses_another_file(api):
    experiment, key = api.create(), {"Idempotency-Key": "k"}
    first, again = send(experiment, ROWS, key), send(experiment, ROWS, key)
    assert ok(again, 201) == ok(first, 201)
    assert again.headers["idempotent-replayed"] == "true"
    problem(send(experiment, ROWS + "a,1\n", key), 422, "idempotency_key_reused")
    problem(send(experiment, ROWS, key, decimal="."), 422, "idempotency_key_reused")


@pytest.mark.usefixtures("heavy_work_in_threads")
def test_a_file_gives_exactly_the_totals_of_its_rows_posted_as_observations(server, monkeypatch):
    monkeypatch.setattr(parsing, "DIFFERENT_REWARDS", 7)
    chance = random.Random(1)
    cells = [f"{chance.gauss(1e9, 1):.12f}" for _ in range(200)] + ["0.1", "0.2", "1e-9", "0"] * 5
    rows = [(chance.choice("ab"), cell) for cell in cells]
    posted, imported = server.api.create(reward=GAUSSIAN), server.api.create(reward=GAUSSIAN)
    posted.tell_many([{"arm": arm, "reward": float(cell)} for arm, cell in rows])
    ok(send(imported, "arm,reward\n" + "\n".join(map(",".join, rows))))
    assert exact_totals(server, posted) == exact_totals(server, imported) != {}


def test_an_error_after_the_last_outcome_still_refuses_the_whole_file(api):
    experiment = api.create(reward=GAUSSIAN)
    problem(send(experiment, "reward\n3\n4\n5\n12\n", arm="a"), 422, "invalid_file")
    assert totals(experiment) == [(0, 0), (0, 0)]


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_workbooks_and_large_files_are_read_by_another_process(api):
    experiment, workbook, content = api.create(), openpyxl.Workbook(), io.BytesIO()
    for row in (["a", "b"], [1, 0], [True, 1]):
        workbook.active.append(row)
    workbook.save(content)
    ok(send(experiment, content.getvalue()), 201)
    refusal = problem(send(experiment, "arm,reward\n" + "a,1\n" * 20_000 + "c,1"), 422)
    assert refusal["detail"].startswith("Line 20002, column 'arm'")
    assert totals(experiment) == [(2, 2), (2, 1)]


@pytest.mark.parametrize(("skewed", "offset"), [(True, 0), (True, 1e9), (False, 0), (False, 1e9)])
def test_imported_rewards_are_checked_for_skew(api, skewed, offset):
    experiment, chance = api.create(reward=GAUSSIAN), random.Random(2)
    draw = chance.lognormvariate if skewed else chance.gauss
    rows = [f"a,{offset + draw(0, 1)}\nb,{offset + 50 + draw(0, 1)}\n" for _ in range(200)]
    ok(send(experiment, "arm,reward\n" + "".join(rows)))
    assert ("skewed_rewards" in experiment.warnings()) == skewed


def test_what_cannot_be_imported_is_refused_with_the_reason(api):
    experiment = api.create()
    form = experiment.post("imports", files={"file": ("results.csv", ROWS)})
    assert "--data-binary" in problem(form, 415, "unsupported_media_type")["detail"]
    assert "empty" in problem(send(experiment, b""), 422, "invalid_file")["detail"]
    assert problem(send(experiment, ROWS, colum="x"), 422)["errors"][0]["pointer"] == "/colum"
    problem(send(Handle(api, "nothing"), ROWS), 404, "unknown_experiment")


@pytest.fixture
def begin(server):
    """Starts an upload that declares a length, and sends none of it."""
    connections = []

    def begin(experiment, length):
        connections.append(connection := http.client.HTTPConnection(server.url[len("http://") :]))
        headers = {"Content-Length": str(length)}
        connection.request("POST", f"{experiment.path}/imports", headers=headers)
        return connection

    yield begin
    for connection in connections:
        connection.close()
    wait_for(lambda: running(server) == 0)


def running(server):
    return server.app.state.context.room.quota.held.total() // room.LEAST_BYTES


def test_a_file_over_the_limit_is_refused_before_it_is_sent(api, begin, monkeypatch):
    experiment = api.create()
    response = begin(experiment, files.LARGEST_FILE + 1).getresponse()
    assert (response.status, b"536,870,912 bytes" in response.read()) == (413, True)
    monkeypatch.setattr(files, "LARGEST_FILE", 10)
    problem(send(experiment, iter([ROWS.encode()])), 413, "body_too_large")


def test_an_import_that_is_cut_short_adds_nothing(server, begin):
    experiment = server.api.create()
    connection = begin(experiment, 1000)
    connection.send(ROWS.encode())
    wait_for(lambda: running(server) == 1)
    connection.close()
    wait_for(lambda: running(server) == 0)
    assert ok(send(experiment, ROWS), 201)["decision"]["observations"] == 3


def test_an_upload_that_goes_silent_loses_its_place(api, begin, monkeypatch):
    monkeypatch.setattr(files, "SILENCE_SECONDS", 0.05)
    assert begin(api.create(), 1000).getresponse().status == 408


def test_a_file_does_not_land_in_an_experiment_that_was_created_again_meanwhile(server, begin):
    experiment = server.api.create()
    connection = begin(experiment, len(ROWS))
    wait_for(lambda: running(server) == 1)
    server.api.delete(experiment.path)
    server.api.create(("b", "a"), id=experiment.id)
    connection.send(ROWS.encode())
    assert b"experiment_replaced" in connection.getresponse().read()
    assert totals(experiment) == [(0, 0), (0, 0)]


def test_a_trial_keeps_its_rows_in_order_and_voiding_takes_back_only_those(api):
    trial, content = api.create(DOSES, **TRIAL), "arm,reward\n2,0\n2,1\n2,1\n1,0\n1,0\n1,0\n"
    trial.feed(**{"1": [0, 0, 0]})
    answer = ok(send(trial, content, repeats="separate"), 201)
    assert (answer["accepted"], answer["decision"]["next_dose"]) == (6, "2")
    cohorts = [(each["dose"], each["toxicities"]) for each in trial.read()["cohorts"]]
    assert cohorts == [("1", 0), ("2", 2), ("1", 0)]
    assert ok(send(trial, content), 200)["duplicates"] == 6
    trial.feed(**{"2": [0]})
    trial.correct(observation_id=answer["id"], void=True)
    assert totals(trial) == [(3, 0), (1, 0), (0, 0)]
    exported = csv.DictReader(trial.get("export").iter_lines())
    assert [row["arm"] for row in exported if row["counted"] == "true"] == ["1", "1", "1", "2"]


def test_a_trial_refuses_totals_too_many_rows_and_any_file_while_outcomes_are_awaited(api):
    trial = api.create(DOSES, **TRIAL)
    refusal = problem(send(trial, "arm,reward,count\n1,0,3\n"), 422, "invalid_file")
    assert "one row for each patient" in refusal["detail"]
    refusal = problem(send(trial, "arm,reward\n" + "1,0\n" * 2001), 422, "invalid_file")
    assert "at most 2,000" in refusal["detail"]
    assignment = trial.ask()
    refusal = problem(send(trial, "arm,reward\n1,0\n"), 409, "awaiting_outcomes")
    assert assignment["id"] in refusal["detail"]
    trial.tell(assignment, 0)
    problem(send(trial, "arm,reward\n" + "1,0\n" * 2000), 409, "trial_full")
    assert "\nimport," not in trial.get("export").text


def test_importing_needs_the_write_role_and_records_the_key(tmp_path):
    keys = ("ann:admin:A", "wes:write:W", "ray:read:R")
    with Threaded(str(tmp_path / "keys.db"), api_keys=keys) as server:
        server.api.headers["X-API-Key"] = "A"
        experiment = server.api.create()
        server.api.headers["X-API-Key"] = "R"
        problem(send(experiment, ROWS), 403, "forbidden")
        ok(send(experiment, ROWS, {"X-API-Key": "W"}), 201)
        assert '"author":"wes"' in experiment.get("export", format="jsonl").text
        del server.api.headers["X-API-Key"]
        problem(experiment.get("export"), 401, "unauthorized")
