import io
import os
import re
import subprocess
import sys
import uuid
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import pytest

import trackstop.client
from trackstop.client import ApiError, Client, ClientError, UnreachableError, transport
from trackstop.experiments.schemas import replies
from trackstop.kinds.comparison.results.schemas import Results
from trackstop.transfer import import_list


class Network(httpx.HTTPTransport):
    """Records requests and, if lossy, loses each first answer after the server has given it."""

    def __init__(self, lossy=False):
        super().__init__(verify=False)
        self.lossy, self.requests = lossy, []

    def handle_request(self, request):
        self.requests.append(request)
        response = super().handle_request(request)
        if self.lossy and len(self.requests) % 2:
            response.read()
            raise httpx.ReadError("lost")
        return response


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(transport, "time", SimpleNamespace(sleep=waits.append))
    return waits


def scripted(*responses, **options):
    """An experiment on an imagined server that gives these answers, and the requests it gets."""
    requests = []

    def answer(request):
        requests.append(request)
        response = responses[min(len(requests), len(responses)) - 1]
        if isinstance(response, Exception):
            raise response
        return response

    client = Client("http://server.invalid/base", transport=httpx.MockTransport(answer), **options)
    return client.experiment("x"), requests


def fields(kind):
    return [name for name in kind.__dataclass_fields__ if name != "raw"]


def test_every_field_of_an_answer_is_one_that_the_server_sends():
    sent = vars(replies) | {"Status": replies.ExperimentStatus, "Imported": import_list.Imported}
    sent["Results"] = Results
    for name in trackstop.client.__all__:
        if hasattr(kind := getattr(trackstop.client, name), "__dataclass_fields__"):
            assert set(fields(kind)) <= sent[name].model_fields.keys()


def test_the_client_imports_none_of_the_servers_libraries():
    script = "import sys, trackstop.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "scipy", "pydantic", "fastapi", "sqlalchemy", "uvicorn"}.isdisjoint(loaded)


def test_the_examples_in_the_guide_run(server, monkeypatch, capsys):
    monkeypatch.setenv("TRACKSTOP_URL", server.url)
    guide = (Path(__file__).parents[2] / "docs/reference/client.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", guide, re.DOTALL):
        exec(example, {"show": lambda arm: arm == "green"})
    chosen, listed, refused = capsys.readouterr().out.splitlines()
    assert "'footer', 'checkout'" in listed
    assert chosen.startswith("Choose “green”")
    assert f"# {refused}\n" in guide


def test_the_client_covers_every_route(server):
    network, design = Network(), {"arms": ["a", "b"]}
    with Client(server.url, transport=network) as client:
        experiment = client.create([{"name": "a", "payload": [1]}, "b"], rounds="manual")
        ann = experiment.assign("ann")
        assert (ann.payload, ann.unit) == ({"a": [1], "b": None}[ann.arm], "ann")
        seen = experiment.observe(np.float32(1), unit="ann", occurred_at=datetime.now(UTC))
        assert experiment.correct("typo", observation_id=seen.id, reward=0).observations == 1
        assert experiment.observe_batch([{"arm": "b", "reward": True}]).accepted == 1
        assert experiment.put_summary("..", [{"arm": "a", "count": 4, "sum": 2}]).observations == 6
        assert experiment.open_round() == experiment.allocation(2)
        assert len(experiment.assign_batch(1001)) == len(list(experiment.assignments(pending=True)))
        assert [each["reward"] for each in experiment.observations(unit="ann")] == [0]
        assert experiment.import_file(b"x\n1\nNA\n", arm="b", reward_column="x").left_out[0].rows
        dry = experiment.import_file(b"arm,reward\na,1\na,\n", dry_run=True, empty="zero")
        assert (dry.dry_run, dry.arms[0].observations, dry.arms[0].sum) == (True, 2, 1)
        assert [(each["accepted"], each["void"]) for each in experiment.imports()] == [(1, False)]
        experiment.export(exported := io.BytesIO(), format="jsonl")
        assert exported.getvalue().startswith(b'{"record":"design"')
        assert [arm.observations for arm in experiment.status().arms] == (
            [5, 2] if ann.arm == "a" else [4, 3]
        )
        assert experiment.results(provisional=True).segments[0].arms[1].name == "b"
        assert client.flag(experiment.id, "ann")["variant"] == ann.arm
        assert experiment.id in [flag["key"] for flag in client.flags("ann")]
        assert experiment.update(name="Mine", paused=True).decision.state == "paused"
        assert not experiment.observe(1, assignment_id=experiment.assign().id).stored
        assert [each.created_at.tzinfo for each in client.experiments(q="mine")] == [UTC]
        assert experiment.stop("enough") == experiment.decision()
        assert experiment.history()[-1]["note"] == "enough"
        assert experiment.reopen("too soon").state == "running"
        assert next(experiment.timeline())["note"] == "too soon"
        assert client.overview(words="MINE")["total"] == 1
        twin = experiment.clone(delta=0.01)
        assert twin.update(serve="b").serve == twin.assign(uuid.uuid4()).arm == "b"
        assert twin.update(coverage=0.5).serve == "b"
        assert twin.update(serve=None).serve is None
        assert twin.start_phase(add_arms=["new"]).decision.phase == len(twin.phases()) == 2
        experiment.delete()
        fed = client.create(["a", "b"], reward={"family": "bernoulli", "event": "Paid"})
        assert client.features("any")[fed.id]["defaultValue"] == "a"
        arm = {"arm": "a", "count": 4, "sum": 2, "first_at": 1.7e9, "last_at": 1.7e9}
        totals = {"basis": fed.warehouse_plan()["basis"], "periods": [{"name": "1", "arms": [arm]}]}
        assert fed.put_warehouse_totals(totals)["observations"] == 4
        assert fed.clear_warehouse_totals()["observations"] == 0
        fed.stop()
        assert fed.archive("Done").decision.stop
        search = client.create(space={"x": {"low": 0, "high": 1}}, max_observations=5)
        assert search.observe(1, point=search.assign().point).decision.point.keys() == {"x"}
        assert len(search.surface("x")["mean"]) == 101
        trial = client.create(["1", "2"], goal={"kind": "dose", "target": 0.3}, max_observations=9)
        assert trial.record_cohort("1", [{"reward": 0}] * 2).next_dose == trial.assign().arm == "2"
        assert trial.close_cohort().pending == trial.patients()[2]["pending"] == 1
        assert [path["next_dose"] for path in trial.pathways(1)] == ["2", "1"]
        trial.correct("Left", assignment_id=trial.patients()[2]["assignment_id"], evaluable=False)
        added = trial.amend_doses("Slower", add_dose={"name": "0.5", "after": None})
        assert [arm.name for arm in added.arms] == ["0.5", "1", "2"]
        assert trial.stop("Enough", selected="1").recommendation == "1"
        assert trial.start_expansion(["1"], 6, "More", strata=["lung"]).trial["places"] == 6
        assert trial.assign(stratum="lung").arm == "1"
        assert "## Expansion" in trial.report("markdown")
        assert len(client.plan(design, np.array([0.1, 0.9]))["weights"]) == 2
        with pytest.raises(ApiError, match="/runs"):
            client.simulate(design, [0.1, 0.9], runs=0)
        assert (client.is_alive(), client.is_ready(), "# HELP" in client.metrics()) == (True,) * 3
    called = [f"{each.method} {each.url.path}" for each in network.requests]
    for path, operations in server.app.openapi()["paths"].items():
        # The calls for teams and for events are tested beside their routes.
        own = (
            each for each in operations if operations[each]["tags"] not in (["Teams"], ["Events"])
        )
        for method in own:
            route = f"{method.upper()} {re.sub('{.*?}', '[^/]+', path)}"
            assert any(re.fullmatch(route, each) for each in called), route


def test_a_question_is_answered_with_its_fix_and_an_answer_can_be_taken_back(server):
    totals = [{"arm": "a", "count": 500, "sum": 50}, {"arm": "b", "count": 500, "sum": 80}]
    with Client(server.url) as client:
        experiment = client.create(
            ["a", "b"], covariate={"low": 0, "high": 1}, stopping={"rule": "betting"}
        )
        status = experiment.update(missing="skip", covariate={"before_assignment": True})
        assert status.design["missing"] == "skip"
        assert status.design["covariate"]["before_assignment"]
        design = experiment.update(missing=None, window={"seconds": 60}).design
        assert (design["missing"], design["window"]["seconds"]) == (None, 60)
        experiment = client.create(["a", "b"])
        experiment.put_summary("monday", totals)
        decision = experiment.put_summary("tuesday", totals)
        [fix] = decision.warnings[0].fixes
        assert (decision.held, fix.patch) == (True, {"totals": "separate"})
        decision = experiment.update(**fix.patch).decision
        assert decision.confident
        assert any("different units" in each for each in decision.assumes)


@pytest.mark.parametrize("place", ["summary", "import", "change"])
def test_an_uneven_split_is_declared_wherever_the_data_come(server, place):
    totals = [{"arm": "a,1", "count": 9000, "sum": 900}, {"arm": "b", "count": 1000, "sum": 200}]
    split, file = {"a,1": 0.9, "b": 0.1}, b'arm,count,reward\n"a,1",9000,900\nb,1000,200\n'
    with Client(server.url) as client:
        experiment = client.create(["a,1", "b"])
        if place == "summary":
            experiment.put_summary("all", totals, split=split)
        elif place == "import":
            experiment.import_file(file, split=split)
        else:
            assert experiment.put_summary("all", totals).held
            experiment.update(split=split)
        assert experiment.decision().confident


def test_a_write_whose_answer_is_lost_after_its_commit_counts_once(server):
    with Client(server.url, transport=(network := Network(lossy=True))) as client:
        experiment = client.create(["a", "b"], name="Lossy")
        assert len(list(client.experiments(q="lossy"))) == 1
        experiment.observe(1, arm="a")
        experiment.observe(1, arm="a")
        reader, writer = os.pipe()
        os.write(writer, b"arm,reward\nb,1\n")
        os.close(writer)
        with os.fdopen(reader, "rb") as pipe:
            assert experiment.import_file(pipe).accepted == 1
        experiment.assign()
        decision = experiment.decision()
        assert (decision.observations, decision.pending) == (3, 1)
        experiment.delete()
    assert len(network.requests) == 16


@pytest.mark.parametrize("status", [429, 502, 503, 504])
def test_a_busy_server_is_asked_again_when_it_says_with_the_same_key(status, waits):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=55), usegmt=True)
    busy = [httpx.Response(status, headers={"Retry-After": each}) for each in ("7", later, "?")]
    experiment, requests = scripted(*busy, httpx.Response(201, json={"arm": "a"}))
    assert experiment.assign().arm == "a"
    assert len({each.headers["idempotency-key"] for each in requests}) == 1
    assert requests[0].url.path == "/base/v1/experiments/x/assignments"
    assert waits[1] > 7.25 >= waits[0] >= 7 > waits[2]


def test_retries_end_with_an_error_that_holds_the_key(waits):
    experiment, requests = scripted(httpx.ConnectError("refused"), retries=8)
    with pytest.raises(UnreachableError, match="refused") as caught:
        experiment.assign()
    assert caught.value.idempotency_key == requests[0].headers["idempotency-key"]
    assert len(requests) == 9
    assert waits[0] <= 0.25 < 4 <= waits[-1] <= 8


@pytest.mark.parametrize(
    ("response", "code"),
    [
        (httpx.Response(409, json={"code": "reward_conflict", "new": 1}), "reward_conflict"),
        (httpx.Response(500, text="<html>"), "http_error"),
        (httpx.Response(503, headers={"Retry-After": "3600"}), "http_error"),
    ],
)
def test_other_errors_are_raised_at_once(response, code):
    experiment, requests = scripted(response)
    with pytest.raises(ApiError) as caught:
        experiment.decision()
    assert (caught.value.status, caught.value.code) == (response.status_code, code)
    assert len(requests) == 1


def test_fields_that_a_newer_server_adds_are_kept_and_break_nothing():
    answer = {"stop": True, "state": "archived", "raw": 1, "warnings": [{"code": "c", "new": 2}]}
    decision = scripted(httpx.Response(200, json=answer))[0].decision()
    assert (decision.state, decision.warnings[0].code, decision.raw) == ("archived", "c", answer)


def test_an_answer_from_another_kind_of_server_is_an_error():
    with pytest.raises(ClientError, match="check the URL"):
        scripted(httpx.Response(200, text="<html>"))[0].decision()
