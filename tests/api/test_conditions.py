"""If-Match and HEAD."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.servers import ok, problem
from trackstop.experiments.commands.manage import Change
from trackstop.experiments.commands.precondition import StaleError
from trackstop.experiments.runtime.writer import Writer
from trackstop.experiments.schemas.requests import ExperimentChange
from trackstop.transfer.download import Download

WRITES = {
    "delete": ("DELETE", "", {}),
    "patch": ("PATCH", "", {"json": {"paused": True}}),
    "stop": ("POST", "/stop", {}),
    "clone": ("POST", "/clone", {}),
    "assign": ("POST", "/assignments", {}),
    "assign many": ("POST", "/assignments/batch", {"json": {"count": 2}}),
    "observe": ("POST", "/observations", {"json": {"arm": "a", "reward": 1}}),
    "summary": ("PUT", "/summaries/k", {"json": {"arms": [{"arm": "a", "count": 2, "sum": 1}]}}),
    "import": ("POST", "/imports", {"content": "arm,reward\na,1\nb,0\n"}),
}


def tag(experiment, route=""):
    return experiment.api.get(experiment.path + route).headers["etag"]


def rename(experiment, held, name="new"):
    return experiment.api.patch(experiment.path, json={"name": name}, headers={"If-Match": held})


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("source", ["", "/decision"])
def test_a_write_needs_the_current_tag(api, write, source):
    method, route, options = WRITES[write]
    experiment = api.create()

    def send(held):
        return api.request(method, experiment.path + route, headers={"If-Match": held}, **options)

    stale = tag(experiment, source)
    experiment.feed(a=[1])
    current = tag(experiment, source)
    problem(send(stale), 412, "precondition_failed")
    assert tag(experiment, source) == current
    assert send(current).is_success


def test_a_correction_a_round_and_a_reopening_need_the_current_tag(api):
    experiment = api.create(stopping={"rule": "betting"}, rounds="manual")
    stale = {"If-Match": tag(experiment)}
    told = experiment.tell(experiment.ask(), 1)
    correction = {"observation_id": told["id"], "reward": 0, "reason": "checked"}
    for route, body in (
        ("corrections", correction),
        ("rounds", None),
        ("stop", None),
        ("reopen", {"note": "too soon"}),
    ):
        problem(experiment.post(route, body, headers=stale), 412)
        ok(experiment.post(route, body, headers={"If-Match": tag(experiment)}))


def test_of_racing_puts_that_may_not_replace_a_summary_one_succeeds(api):
    experiment = api.create()

    def put(count):
        body = {"arms": [{"arm": "a", "count": count, "sum": 1}]}
        return api.put(f"{experiment.path}/summaries/k", json=body, headers={"If-None-Match": "*"})

    with ThreadPoolExecutor(6) as pool:
        statuses = [each.status_code for each in pool.map(put, range(1, 7))]
    assert sorted(statuses) == [200] + [412] * 5
    winner = statuses.index(200) + 1
    problem(put(winner), 412, "precondition_failed")
    assert experiment.column("observations") == [winner, 0]


@pytest.mark.parametrize(
    ("write", "held"), [("delete", "*"), ("patch", "*"), ("patch", '"e1"'), ("summary", '"e1"')]
)
def test_if_none_match_is_never_ignored_by_a_change(api, write, held):
    (method, route, options), experiment = WRITES[write], api.create()
    before, headers = tag(experiment), {"If-None-Match": held}
    problem(api.request(method, experiment.path + route, headers=headers, **options), 412)
    assert tag(experiment) == before


def test_if_match_cannot_be_met_by_what_has_no_tag(api):
    problem(api.delete("/v1/webhooks/wh_1", headers={"If-Match": '"e1"'}), 412)
    problem(api.delete("/v1/webhooks/wh_1", headers={"If-Match": "*"}), 404)


def test_the_forms_of_if_match(api):
    experiment = api.create()
    current = tag(experiment)
    for wrong in ("", '""', f"W/{current}", current.strip('"'), tag(experiment, "/history")):
        problem(rename(experiment, wrong), 412)
    changed = rename(experiment, f'"other", {current}')
    assert ok(changed)["name"] == "new"
    assert changed.headers["etag"] == tag(experiment) != current
    ok(rename(experiment, "*"))
    problem(api.delete("/v1/experiments/absent", headers={"If-Match": "*"}), 404)


def test_a_tag_does_not_fit_a_new_experiment_of_the_same_id(api):
    experiment = api.create()
    old = tag(experiment)
    api.delete(experiment.path)
    api.create(id=experiment.id)
    problem(api.delete(experiment.path, headers={"If-Match": old}), 412)


def test_a_retry_is_replayed_although_its_own_write_made_the_tag_stale(api):
    experiment = api.create()
    headers = {"If-Match": tag(experiment), "Idempotency-Key": "once"}
    first, again = (experiment.post("stop", headers=headers) for _ in range(2))
    assert (ok(again), again.headers["idempotent-replayed"]) == (ok(first), "true")


def test_of_many_writers_with_one_tag_only_one_succeeds(api):
    experiment = api.create()
    held = tag(experiment)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda name: rename(experiment, held, name), "abcdefgh"))
    assert sorted(each.status_code for each in answers) == [200] + [412] * 7


def test_writes_that_are_queued_together_see_each_others_change(server):
    experiment = server.api.create()
    expected = frozenset({int(tag(experiment)[2:-1], 16)})
    changes = [Change(experiment.id, ExperimentChange(name=n), expected=expected) for n in "xy"]
    _, second = Writer(server.service.database, server.clock).write(changes)
    assert isinstance(second, StaleError)
    assert experiment.read()["name"] == "x"


@pytest.mark.parametrize("route", ["", "/decision", "/history"])
def test_a_read_checks_its_own_tag(api, route):
    experiment = api.create()
    ok(api.get(experiment.path + route, headers={"If-Match": tag(experiment, route)}))
    problem(api.get(experiment.path + route, headers={"If-Match": '"other"'}), 412)


def test_head_answers_as_get_does_on_every_route(api):
    experiment = api.create()
    paths = ok(api.get("/openapi.json"))["paths"]
    reads = [path for path in paths if "get" in paths[path] and path != "/metrics"]
    assert len(reads) > 8
    for path in (*reads, "/openapi.json", "/docs"):
        for identifier in (experiment.id, "absent"):
            url = path.replace("{id}", identifier)
            sent = {"Sec-Fetch-Site": "cross-site", "Accept-Encoding": "identity"}
            got, head = api.get(url, headers=sent), api.head(url, headers=sent)
            assert (head.status_code, head.content) == (got.status_code, b""), url
            for name in ("etag", "content-type", "content-length"):
                assert head.headers.get(name) == got.headers.get(name), (url, name)
    held = {"If-None-Match": tag(experiment)}
    assert api.head(experiment.path, headers=held).status_code == 304
    assert api.head(f"{experiment.path}/stop").status_code == 405


def test_head_of_an_export_reads_no_records(api, monkeypatch):
    experiment, reads = api.create(), []
    begin = Download.begin
    monkeypatch.setattr(Download, "begin", lambda download: reads.append(1) or begin(download))
    assert {api.head(f"{experiment.path}/export").status_code for _ in range(20)} == {200}
    assert reads == []
    assert (experiment.get("export").status_code, reads) == (200, [1])


def test_a_conditional_archiving_is_safe_to_repeat(api):
    experiment = api.create()
    stale = {"If-Match": tag(experiment)}
    ok(experiment.post("stop"))
    problem(experiment.post("archive", headers=stale), 412)
    current = {"If-Match": tag(experiment)}
    for _ in range(2):
        assert ok(experiment.post("archive", headers=current))["decision"]["archived"]
