"""Phases in the rest of the product: the audit trail, keys, webhooks, erasure and backups."""

import csv

import pytest

from tests.support.phases import earlier, start
from tests.support.records import all_text, assert_verified, differences, dump, execute
from tests.support.servers import Handle, Threaded, ok, problem
from tests.support.teams import Receiver, keyed, team
from tests.support.webhooks import deliveries, subscribe
from trackstop.client import Client
from trackstop.storage.backup import backup, restore


def two_phases(api, **design):
    experiment = api.create(**design)
    experiment.tell(experiment.ask("old"), 1)
    experiment.change(note="Looks fine.")
    start(experiment, add_arms=["c"], design={"delta": 0.01}, note="One more.")
    experiment.tell(experiment.ask("new"), 0)
    return experiment


def test_the_timeline_goes_back_through_every_phase_whatever_the_page_size(server):
    with Client(server.url) as client:
        experiment = client.experiment(two_phases(server.api).id)
        assert experiment.start_phase(redraw=True).decision.phase == 3
        assert [each["redraw"] for each in experiment.phases()] == [False, False, True]
        assert client.experiment(experiment.phases()[0]["id"]).decision().observations == 1
        events = list(experiment.timeline())
    assert [(each["phase"], each["event"]) for each in events] == [
        *((3, "phase"), (2, "stop"), (2, "phase"), (1, "stop"), (1, "note"))
    ]
    change = {"number": 2, "added": ["c"], "retired": [], "design": {"delta": 0.01}}
    assert events[2]["value"] == change | {"redraw": False}
    assert (events[2]["note"], events[2]["previous"]) == ("One more.", f"{experiment.id}~1")
    paged, cursor = [], {}
    while cursor is not None:
        page = ok(Handle(server.api, experiment.id).get("timeline", limit=1, **cursor))
        paged += page["items"]
        cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert paged == events


@pytest.mark.usefixtures("heavy_work_in_threads")
def test_the_export_holds_every_phase_and_only_the_last_ones_rows_are_counted(api):
    experiment = two_phases(api)
    rows = experiment.exported()
    outcomes = [(r["phase"], r["unit"], r["counted"]) for r in rows if r["record"] == "observation"]
    assert outcomes == [(1, "old", False), (2, "new", True)]
    ends = [r["record"] for r in rows if r["record"] in ("design", "phase_end", "end")]
    assert ends == ["design", "phase_end", "design", "end"]
    assert [r["unit"] for r in earlier(experiment).exported() if r["counted"]] == ["old"]
    table = csv.DictReader(experiment.get("export").text.splitlines())
    assert [row["phase"] for row in table] == [str(row["phase"]) for row in rows]


@pytest.mark.usefixtures("heavy_work_in_threads")
@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_the_export_imports_as_its_last_phase_unless_it_was_cut_short(api, kind):
    lines = two_phases(api).get("export", format=kind).text.splitlines(keepends=True)
    copy = api.create("abc")
    first_end = next(number for number, line in enumerate(lines) if "phase_end" in line)
    for length in (first_end + 1, len(lines) - 1):
        assert copy.post("imports", content="".join(lines[:length])).status_code == 422
    assert copy.post("imports", content="".join(lines)).status_code == 201
    assert sum(copy.column("observations")) == 1


@pytest.mark.slow
def test_a_team_reaches_only_its_own_phases_and_its_webhook_hears_of_no_stop(database):
    with (
        keyed(database, webhook_hosts="127.0.0.1") as server,
        Receiver() as receiver,
        team(server, "us", "us-") as us,
        team(server, "shop", "us-", role="write") as shop,
    ):
        hook = subscribe(us, receiver.url)
        ours, theirs = two_phases(us, id="us-1"), two_phases(server.api, id="them-1")
        assert earlier(ours).decision()["observations"] == 1
        problem(us.get(f"{theirs.path}~1"), 404)
        problem(us.post(f"{theirs.path}/phases", json={}), 404)
        problem(shop.post(f"{ours.path}/phases", json={}), 403)
        ok(ours.post("stop"))
        start(ours)
        assert [each["event"] for each in reversed(deliveries(us, hook))] == [
            *("phase.started", "experiment.stopped", "phase.started", "experiment.reopened")
        ]
        told = receiver.events(1)[0]["data"]
        assert (told["experiment"], told["phase"], told["decision"]["stop"]) == ("us-1", 2, False)


@pytest.mark.slow
def test_erasure_and_deletion_reach_every_phase(database):
    unit = "ann@example.org"
    with Threaded(database) as server:
        experiment, key = server.api.create(), {"Idempotency-Key": "k"}
        experiment.ask(unit)
        start(experiment)
        late = {"unit": unit, "reward": 1, "id": f"{unit}:1"}
        ok(experiment.post("observations", late, headers=key), 201)
        start(experiment, redraw=True)
        experiment.ask(unit)
        experiment.change(overrides={unit: "a"})
        start(experiment)
        erased = ok(server.api.post("/v1/erasures", json={"unit": unit}))
        assert erased["experiments"] == [experiment.id]
        assert unit not in all_text(server.service.database)
        assert sum(earlier(experiment).column("sum")) == 1
        assert_verified(database)
        assert server.api.delete(experiment.path).status_code == 204
        problem(server.api.get(earlier(experiment).path), 404)
        server.run(server.service.purge())
        assert not any(dump(server.service.database).values())
        start(server.api.create(id=experiment.id))


@pytest.mark.slow
def test_a_restored_backup_goes_on_where_its_phases_were(database, tmp_path):
    with Threaded(live := str(tmp_path / "live.db")) as server:
        experiment = two_phases(server.api)
        waiting = experiment.ask("waiting")
        start(experiment)
        backup(live, tmp_path / "saved.db")
    restore(tmp_path / "saved.db", database)
    with Threaded(database) as server:
        experiment = Handle(server.api, experiment.id)
        assert experiment.ask("waiting") == waiting
        experiment.tell(waiting, 1)
        assert sum(earlier(experiment, 2).column("sum")) == 1
    assert_verified(database)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "found"),
    [
        ("UPDATE assignments SET unit = 'old' WHERE unit = 'new'", "enrolled in an earlier phase"),
        ("DELETE FROM experiments WHERE id = 'e~1'", "earlier phases is missing"),
        ("DELETE FROM experiments WHERE id = 'e'", "later phases are missing"),
        ("UPDATE rounds SET number = 9 WHERE experiment = 1", "do not follow round 9"),
    ],
)
def test_verify_notices_phases_that_no_longer_fit_together(tmp_path, damage, found):
    with Threaded(database := str(tmp_path / "live.db")) as server:
        two_phases(server.api, id="e", rounds="manual")
    execute(database, damage)
    assert found in " ".join(differences(database))
