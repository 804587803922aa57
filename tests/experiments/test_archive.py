"""Archiving keeps what an experiment found, and drops its units."""

import asyncio
import io

import pytest

from tests.support.histories import DAY, TRIAL, WINDOW, upload
from tests.support.records import (
    all_text,
    assert_verified,
    contents,
    differences,
    dump,
    exact_totals,
    execute,
)
from tests.support.servers import Handle, Threaded, ok, problem, wait_for
from tests.support.stream import UNTIL_CLOSED, Stream, totals
from tests.support.teams import keyed, team
from trackstop.client import Client
from trackstop.experiments.commands import lifecycle
from trackstop.experiments.runtime.service import Service
from trackstop.storage.backup import backup, restore
from trackstop.storage.tables import ABOUT_UNITS


def archive(server, experiment):
    ok(experiment.post("stop"))
    status = ok(experiment.post("archive"), 200)
    server.run(server.service.purge())
    wait_for(lambda: not dump(server.service.database)["deletions"])
    return status


def with_units(api, **design):
    """Ann has converted, Bob's outcome was corrected, and Cy's is awaited. It gives Cy's ask."""
    experiment = api.create(**design)
    ann, bob, cy = (experiment.ask(f"{name}-{experiment.id}") for name in ("ann", "bob", "cy"))
    experiment.tell(ann, 1, id=f"order-{experiment.id}")
    body = {"assignment_id": bob["id"], "reward": 1}
    ok(experiment.post("observations", body, headers={"Idempotency-Key": "1"}))
    experiment.correct(assignment_id=bob["id"], reward=0)
    return experiment, cy


def unchanging(status):
    return status | {"decision": status["decision"] | {"archived": None}}


def test_the_totals_decision_and_timeline_stay_and_the_units_go(server):
    experiment, _ = with_units(server.api)
    ok(experiment.put("monday", {"a": (40, 2), "b": (40, 38)}))
    with Client(server.url) as client:
        client.experiment(experiment.id).stop()
        before, timeline = experiment.read(), ok(experiment.get("timeline"))["items"]
        assert client.experiment(experiment.id).archive("Done.").decision.archived
    assert unchanging(archive(server, experiment)) == unchanging(before)
    latest, *earlier = ok(experiment.get("timeline"))["items"]
    assert (latest["event"], latest["note"]) == ("archive", "Done.")
    assert earlier == [e | {"record": None} if e["event"] == "correction" else e for e in timeline]
    assert f"-{experiment.id}" not in all_text(server.service.database)
    assert experiment.get("report").status_code == 200
    for route in ("assignments", "observations"):
        problem(experiment.get(route), 409, "experiment_archived")
    assert_verified(server.database)


def test_nothing_that_comes_later_changes_the_totals(server):
    experiment, late = with_units(server.api, window=WINDOW)
    server.advance(2 * WINDOW["seconds"])
    experiment.ask("still-open")
    before = archive(server, experiment)
    server.advance(2 * DAY)
    by_assignment = {"assignment_id": late["id"], "reward": 1}
    for refused in (
        experiment.post("observations", by_assignment),
        experiment.post("observations", {"arm": "a", "reward": 1}),
        experiment.post("corrections", by_assignment | {"reason": "late"}),
        experiment.put("monday", {"a": (5, 1)}),
        upload(experiment, "a,1\n"),
        experiment.post("imports?dry_run=true", content="arm,reward\na,1\n"),
        experiment.post("rounds"),
        experiment.post("phases", {}),
        experiment.post("reopen", {"note": "again"}),
        server.api.patch(experiment.path, json={"disabled": ["b"]}),
        server.api.patch(experiment.path, json={"missing": "skip"}),
    ):
        problem(refused, 409, "experiment_archived")
    by_unit = {"unit": late["unit"], "reward": 1}
    assert ok(experiment.post("observations", by_unit), 200)["stored"] is False
    batch = {"observations": [by_unit, by_assignment], "on_error": "skip"}
    answer = ok(experiment.post("observations/batch", batch), 200)
    assert (answer["ignored"], answer["rejected"][0]["code"]) == (1, "experiment_archived")
    assert experiment.read() == before
    assert sum(experiment.column("pending")) == 1
    experiment.change(serve="b", name="Old")
    asked = ok(experiment.post("assignments", {"unit": "dee"}, headers={"Idempotency-Key": "2"}))
    assert (asked["id"], asked["arm"]) == (None, "b")
    assert_verified(server.database)


def test_only_a_stopped_experiment_that_is_no_trial_is_archived_and_only_by_an_admin(database):
    with keyed(database) as server, team(server, "writer", role="write") as writer:
        experiment, trial = server.api.create(), server.api.create("123", **TRIAL)
        problem(experiment.post("archive"), 409, "not_stopped")
        ok(experiment.post("stop")), ok(trial.post("stop"))
        problem(trial.post("archive"), 409, "cannot_archive")
        problem(writer.post(f"{experiment.path}/archive"), 403)
        problem(experiment.post("archive", headers={"If-Match": '"e1"'}), 412)
        assert not experiment.decision()["archived"]


def test_the_export_still_imports_to_the_same_totals(server):
    experiment, _ = with_units(server.api, reward={"family": "gaussian", "sd": 1})
    experiment.feed(a=[0.1, 2.5], b=[1e9 + 0.25])
    ok(upload(experiment, "a,3\n"))
    archive(server, experiment)
    rows = experiment.exported()
    assert {row["record"] for row in rows if row["counted"]} == {"archived"}
    assert {"import", "correction", "checkpoint", "end"} <= {row["record"] for row in rows}
    copy = server.api.create(reward={"family": "gaussian", "sd": 1})
    ok(copy.post("imports", content=io.BytesIO(experiment.get("export").content)), 201)
    assert exact_totals(server, copy) == exact_totals(server, experiment)


def test_earlier_phases_and_the_inbox_go_too(server):
    stream = Stream(server)
    experiment = stream.create()
    stream.expose(experiment, "first")
    stream.send(stream.event("first"))
    server.advance(UNTIL_CLOSED)
    ok(experiment.post("phases", {"add_arms": ["c"]}))
    stream.site.fetch()
    stream.expose(experiment, "second")
    earlier = Handle(server.api, f"{experiment.id}~1")
    problem(earlier.post("archive"), 409, "phase_over")
    before = archive(server, experiment)
    stream.expose(experiment, "second", "third")
    stream.send(stream.event("second"), stream.event("first", ago=UNTIL_CLOSED))
    ok(server.api.post("/v1/exclusions", json={"units": ["first"], "reason": "staff"}))
    server.advance(UNTIL_CLOSED)
    assert (experiment.read(), totals(earlier)) == (before, (1, 1))
    assert earlier.decision()["archived"]
    ok(earlier.get("results")), ok(experiment.get("results", provisional=True))
    assert stream.reasons(experiment, unit="third") == ["not_enrolling"]
    assert stream.reasons(experiment, unit="first") == ["archived"]
    rows = dump(server.service.database)
    keys = {row.key for row in rows["experiments"] if row.id.startswith(experiment.id)}
    for name in ("assignments", "observations", "events", "asides", "inbox", "listeners"):
        assert keys.isdisjoint(row.experiment for row in rows[name]), name
    assert ok(server.api.post("/v1/erasures", json={"unit": "second"}))["experiments"] == []
    assert_verified(server.database)


@pytest.mark.parametrize("then", ["restart", "delete"])
def test_units_that_are_still_being_removed_are_never_seen(database, then, tmp_path, monkeypatch):
    monkeypatch.setattr(lifecycle, "PURGED_AT_ONCE", 1)
    with monkeypatch.context() as patch:
        patch.setattr(Service, "start", lambda service: asyncio.sleep(0))
        with Threaded(database) as server:
            experiment, late = with_units(server.api)
            ok(experiment.post("stop"))
            before = ok(experiment.post("archive"))
            assert dump(server.service.database)["assignments"]
            experiment.change(overrides={late["unit"]: "a"})
            experiment.change(overrides={})
            assert experiment.ask(late["unit"])["id"] is None
            assert not [row for row in experiment.exported() if row["unit"]]
            assert experiment.read() == before
            assert_verified(database)
            backup(database, tmp_path / "copy.db")
            if then == "delete":
                assert server.api.delete(experiment.path).status_code == 204
    restore(tmp_path / "copy.db", restored := str(tmp_path / "restored.db"))
    with Threaded(database if then == "delete" else restored) as server:
        wait_for(lambda: not dump(server.service.database)["deletions"])
        rows = contents(server.database)
        assert not any(rows[table.name] for table in ABOUT_UNITS)
        assert len(rows["experiments"]) == (then == "restart")
        assert then == "delete" or Handle(server.api, experiment.id).read() == before


@pytest.mark.parametrize(
    ("damage", "found"),
    [
        ("UPDATE cells SET content = replace(content, '\"0.sum\":1', '\"0.sum\":2')", "changed"),
        ("DELETE FROM corrections", "should have kept"),
        ("INSERT INTO asides SELECT key, 1, '{}' FROM experiments", "still has units"),
        ("UPDATE states SET decision = replace(decision, 'manual', 'budget')", "reason"),
    ],
)
def test_verify_notices_damage_to_an_archive(tmp_path, damage, found):
    with Threaded(file := str(tmp_path / "t.db")) as server:
        archive(server, with_units(server.api)[0])
    execute(file, damage)
    [difference] = differences(file)
    assert found in difference


@pytest.mark.slow
def test_every_kind_but_a_trial_reads_the_same_afterwards(saved, tmp_path):
    restore(saved, file := str(tmp_path / "t.db"))
    with Threaded(file) as server:
        server.advance(10 * DAY)
        goal = {"kind": "move", "tree": {"left": "a", "right": "b"}}
        tree = server.api.create(goal=goal)
        tree.tell(tree.ask(), 1)
        names = {each["id"] for each in ok(server.api.get("/v1/experiments"))["items"]} - {"trial"}
        for experiment in (Handle(server.api, name) for name in sorted(names)):
            ok(experiment.post("stop"))
            before = experiment.read()
            archive(server, experiment)
            server.advance(DAY)
            assert unchanging(experiment.read()) == unchanging(before)
            counted = sum(row["count"] for row in experiment.exported() if row["counted"])
            assert counted == sum(experiment.column("observations"))
            assert experiment.get("report").status_code == 200
    assert_verified(file)
