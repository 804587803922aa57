import csv
import io
import json
import threading

import httpx
import pytest

from tests.support.records import exact_totals
from tests.support.servers import ok, problem
from trackstop.transfer import export, trail

TRIAL = {"goal": {"kind": "dose", "target": 0.3}, "max_observations": 30}


@pytest.fixture(autouse=True)
def short_lookups(monkeypatch, heavy_work_in_threads):
    """So that even these small experiments span several."""
    monkeypatch.setattr(trail, "ROWS_PER_LOOKUP", 3)


def rows(experiment):
    response = experiment.get("export")
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(response.text, newline="")))


def of_kind(records, kind, *columns):
    return [tuple(row[name] for name in columns) for row in records if row["record"] == kind]


def copies(server, experiment, arms=("a", "b"), **design):
    """Fresh experiments made from each format of export, whose totals have been checked."""
    made = []
    for kind in ("csv", "jsonl"):
        copy = server.api.create(arms, **design)
        ok(copy.post("imports", content=experiment.get("export", format=kind).content), 201)
        assert exact_totals(server, copy) == exact_totals(server, experiment)
        made.append(copy)
    return made


def test_the_trail_holds_every_kind_of_record_in_order(api):
    experiment = api.create(name="Checkout")
    assignment = experiment.ask("ann")
    experiment.tell(assignment, 0, id="order-1")
    experiment.correct(observation_id="order-1", reward=1, author="Bo", reason="Paid late.")
    ok(experiment.put("monday", {"a": (10, 3), "b": (10, 4)}))
    ok(experiment.post("imports", content="arm,reward\nb,1\n"))
    ok(experiment.post("stop", {"note": "Enough."}))
    records = rows(experiment)
    assert ",".join(records[0]).startswith(
        "record,sequence,at,id,unit,round,arm,reward,count,sum_squares,counted,"
    )
    sequences = [int(row["sequence"]) for row in records]
    assert sequences == sorted(sequences)
    assert set(sequences) == set(range(sequences[-1] + 1))
    assert list(dict.fromkeys(row["record"] for row in records)) == [
        *("design", "arm", "round", "assignment", "observation", "checkpoint"),
        *("correction", "summary", "import", "end"),
    ]
    assert json.loads(records[0]["detail"])["name"] == "Checkout"
    assert of_kind(records, "observation", "id", "unit", "reward", "counted") == [
        ("order-1", "ann", "0", "false")
    ]
    assert of_kind(
        records, "correction", "author", "reason", "previous_reward", "reward", "counted"
    ) == [("Bo", "Paid late.", "0", "1", "true")]
    assert of_kind(records, "checkpoint", "event", "reason")[-1] == ("stop", "Enough.")
    assert records[-1]["summary"] == experiment.decision()["summary"]
    lines = [json.loads(line) for line in experiment.get("export", format="jsonl").iter_lines()]
    assert [line["record"] for line in lines] == [row["record"] for row in records]
    assert all(tuple(line)[:11] == export.MAIN_COLUMNS for line in lines)


@pytest.mark.parametrize("sd", [None, 2])
def test_replaced_corrected_and_voided_records_come_back_as_the_same_totals(server, sd):
    design = {"reward": {"family": "gaussian", "sd": sd}, "min_observations": 100}
    experiment = server.api.create(**design)
    rewards = [1.234, -0.1, 1e-7, 1e9 + 0.5, 1234.0, 0.1 + 0.2]
    experiment.tell_many([{"arm": "a", "reward": x, "id": str(n)} for n, x in enumerate(rewards)])
    experiment.correct(observation_id="1", reward=5)
    experiment.correct(observation_id="1", arm="b")
    experiment.correct(observation_id="4", void=True)
    moved, answered, _ = experiment.ask_many(3)
    experiment.correct(assignment_id=moved["id"], arm="a" if moved["arm"] == "b" else "b")
    experiment.tell(moved, 7.5)
    experiment.correct(assignment_id=answered["id"], reward=2)
    ok(experiment.put("all", {"a": (3, 1, 9), "b": (2, 2, 2)}))
    ok(experiment.put("all", {"a": (7, 1.1) if sd else (7, 1.1, 30)}))
    for content in ("arm,reward\na,9\n", "arm,reward\na,0.1234567890123457\nb,3\n"):
        imported = ok(experiment.post("imports", content=content))
        experiment.correct(observation_id=imported["id"], void=True)
    ok(experiment.post("imports", content=content), 201)
    assert experiment.decision()["observations"] == 16
    copies(server, experiment, **design)


@pytest.mark.parametrize("rule", ["chernoff", "betting"])
def test_closed_windows_count_with_their_defaults_and_open_ones_do_not(server, rule):
    experiment = server.api.create(window={"seconds": 600}, stopping={"rule": rule})
    paid, late, void, moved, _ = experiment.ask_many(5)
    experiment.tell(paid, 1)
    experiment.correct(assignment_id=void["id"], void=True)
    server.advance(700)
    experiment.correct(assignment_id=late["id"], reward=1)
    if rule != "betting":
        experiment.correct(assignment_id=moved["id"], arm="a" if moved["arm"] == "b" else "b")
    early, corrected = experiment.ask_many(2)
    experiment.tell(early, 1)
    experiment.correct(assignment_id=corrected["id"], reward=1)
    records = rows(experiment)
    assert of_kind(records, "default", "reward", "counted") == [("0", "true")] * 2
    assert of_kind(records, "observation", "counted") == [("true",), ("false",)]
    copies(server, experiment)


def test_a_trial_comes_back_with_its_patients_in_order(server):
    doses = ("low", "mid", "high")
    trial = server.api.create(doses, **TRIAL)
    cohorts = []
    for outcomes in ([0, 0, 0], [1, 0, 0], [0, 0, 0]):
        cohorts.append(trial.ask_many(3))
        for assignment, outcome in reversed(list(zip(cohorts[-1], outcomes, strict=True))):
            trial.tell(assignment, outcome)
    trial.correct(assignment_id=cohorts[1][0]["id"], reward=0)
    trial.correct(assignment_id=cohorts[1][1]["id"], reward=1)
    records = rows(trial)
    patients = of_kind(records, "patient", "arm", "reward", "round")
    assert [reward for _, reward, _ in patients] == list("000010000")
    assert ("mid",) in of_kind(records, "checkpoint", "next_dose")
    for copy in copies(server, trial, doses, **TRIAL):
        assert of_kind(rows(copy), "patient", "arm", "reward", "round") == patients
        assert copy.read()["cohorts"] == trial.read()["cohorts"]


def test_users_text_is_no_formula_in_csv_and_still_comes_back(server):
    arms = ["=1+1", "'=1+1", " a", "a", "-1", 'x,"y"\r\nz', "Total", "# b", "1.0", "1", "\u2028"]
    experiment = server.api.create(arms)
    experiment.tell(experiment.ask("@unit"), 1, id="+id")
    experiment.correct(observation_id="+id", arm="-1", author="=me", reason="\t=why")
    ok(experiment.put("=key", {arm: (number + 1, 1) for number, arm in enumerate(arms)}))
    cells = [cell for row in rows(experiment) for cell in row.values()]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@", "\t"))]
    copies(server, experiment, arms)


def test_an_experiment_with_no_outcomes_exports_and_imports(server):
    copies(server, server.api.create())


def test_an_unknown_experiment_or_format_is_a_problem(api):
    problem(api.get("/v1/experiments/nothing/export"), 404, "unknown_experiment")
    refusal = problem(api.create().get("export", format="xml"), 422)
    assert refusal["errors"][0]["pointer"] == "/format"


def start_export(experiment):
    request = experiment.api.build_request("GET", f"{experiment.path}/export")
    return experiment.api.send(request, stream=True)


def test_writes_during_an_export_are_not_in_it(api, monkeypatch):
    experiment, written, original = api.create(), threading.Event(), trail.Trail._rounds
    experiment.feed(a=[1])

    def rounds(self):
        written.wait(60)
        yield from original(self)

    monkeypatch.setattr(export, "PIECE_SIZE", 1)
    monkeypatch.setattr(trail.Trail, "_rounds", rounds)
    response = start_export(experiment)
    experiment.feed(b=[1, 1])
    written.set()
    assert response.read().count(b"\nobservation,") == 1


def test_a_failure_midway_does_not_look_like_a_whole_file(api, monkeypatch):
    monkeypatch.setattr(export, "PIECE_SIZE", 1)
    monkeypatch.setattr(trail.Trail, "_end", lambda self: 1 / 0)
    with pytest.raises(httpx.TransportError):
        api.create().get("export")
