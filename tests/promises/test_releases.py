"""Programs written against a release keep working, and its data keep opening.

The only breaks allowed are those that CHANGELOG.md lists. To make one on purpose, add a row under
the coming release that says what changed and what a caller must do. Below the table, copy each line
that these tests or `test_signatures.py` report into a comment of its own:

    | A plan no longer has `days`. | Divide `observations` by your daily traffic. |

    <!-- allows: POST /v1/plans: 200/application/json/days is gone -->

A `*` stands for any text, which helps when a field appears in many routes. A comment that matches
no break fails too. A change of behaviour that these tests cannot see needs the row alone.
"""

import copy
import json
import random
import sqlite3
from contextlib import closing

import pytest
from standardwebhooks import Webhook

from tests.promises import changelog, signatures, site, warehouse
from tests.promises.compatibility import breaks
from tests.promises.freezing import KEPT
from tests.promises.kinds import KINDS, ask_of, enrol, play, right_answers
from tests.promises.release import RELEASED, SETTINGS, flags, write
from tests.support.records import assert_verified, execute
from tests.support.servers import Handle, Timeless, ok, problem
from tests.support.teams import Receiver, bearer
from trackstop import client
from trackstop.api.application import create_app
from trackstop.experiments.schemas.clock import as_datetime
from trackstop.settings import Settings
from trackstop.storage.backup import restore

STORED = "stored "
# These hold a summary as well as posted outcomes, so they may be asked whether the two overlap.
MIXED = ("best", "manual")
each_release = pytest.mark.parametrize(
    "release", sorted(RELEASED.iterdir()), ids=lambda path: path.name
)


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def document():
    return json.loads(json.dumps(create_app(Settings()).openapi()))


@each_release
def test_no_route_or_field_has_broken(release, document):
    assert changelog.unlisted(release.name, breaks(recorded(release, "openapi"), document)) == []


def lost_flags(release):
    now = flags()
    for command, names in recorded(release, "flags").items():
        for name in names:
            if name not in now.get(command, ()):
                yield f"trackstop {command} {name} is gone"


@each_release
def test_no_command_or_flag_has_gone(release):
    assert changelog.unlisted(release.name, lost_flags(release)) == []


def test_the_changelog_allows_no_break_that_was_not_made(document):
    found = []
    for release in RELEASED.iterdir():
        found += breaks(recorded(release, "openapi"), document)
        found += lost_flags(release)
        found += signatures.breaks(recorded(release, "client"), signatures.of_package(client))
    # Changes to what is stored show only once a frozen database has been opened.
    patterns = [each for each in changelog.patterns_since("1.0.0") if STORED not in each]
    unused = [each for each in patterns if not any(changelog.matches(each, one) for one in found)]
    assert unused == []


def test_a_listed_break_is_allowed_only_against_earlier_releases(tmp_path, monkeypatch):
    monkeypatch.setattr(changelog, "CHANGELOG", tmp_path / "CHANGELOG.md")
    changelog.CHANGELOG.write_text("## 1.10.0\n- Days go.\n  <!-- allows: */days is gone -->\n")
    found = ["GET /a: 200/days is gone", "GET /a: 200/weekdays is gone"]
    assert changelog.unlisted("1.9.0", found) == found[1:]
    assert changelog.unlisted("1.10.0", found) == found


@pytest.mark.parametrize(
    ("path", "value", "found"),
    [
        ("paths|/v1/plans", None, "is gone"),
        ("paths|/v1/plans|post|x-role", "admin", "higher role"),
        ("components|schemas|Decision|properties|risk", None, "/risk is gone"),
        ("components|schemas|Decision|properties|stop|type", "string", "/stop changed its type"),
        ("components|schemas|Decision|required", [], "no longer required"),
        ("components|schemas|NewObservation|required", ["reward", "id"], "/id is now required"),
        ("components|schemas|NewExperiment|properties|arms|maxItems", 9, "tighter maxItems"),
        ("components|schemas|Chernoff|properties|threshold|enum", ["mixture"], "fewer values"),
        (
            "components|schemas|Poisson|properties|family|const",
            "counts",
            "/reward changed its type",
        ),
        ("components|schemas|Decision|properties|extra", {"type": "string"}, None),
        ("components|schemas|NewExperiment|properties|arms|maxItems", 10**6, None),
    ],
)
def test_the_check_tells_a_break_from_an_addition(document, path, value, found):
    *parents, last = path.split("|")
    place = changed = copy.deepcopy(document)
    for name in parents:
        place = place[name]
    place[last] = value
    if value is None:
        del place[last]
    faults = list(breaks(document, changed))
    assert any(found in fault for fault in faults) if found else faults == []


def test_every_operation_has_a_description_and_every_body_an_example(document):
    schemas = document["components"]["schemas"]
    for methods in document["paths"].values():
        for operation in methods.values():
            assert operation["description"]
            for part in (operation.get("requestBody", {}), *operation["responses"].values()):
                schema = part.get("content", {}).get("application/json", {}).get("schema", {})
                for form in schema.get("anyOf", [schema]):
                    if name := form.get("$ref", "").rpartition("/")[2]:
                        assert schemas[name].get("examples"), name


def changed(before, now, where):
    """What an object has lost or altered. It may gain fields, at any depth."""
    if isinstance(before, dict) and isinstance(now, dict):
        for name, value in before.items():
            if name in now:
                yield from changed(value, now[name], f"{where}/{name}")
            else:
                yield f"{where}/{name} is gone"
    elif isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        for position, pair in enumerate(zip(before, now, strict=True)):
            yield from changed(*pair, f"{where}/{position}")
    elif before != now:
        yield f"{where} has another value"


def stored_facts(experiment):
    """What was recorded, as opposed to what a later version may compute better."""
    totals = ("name", "observations", "pending", "sum", "eliminated")
    arms = [[arm[name] for name in totals] for arm in experiment["arms"]]
    decision = [experiment["decision"][name] for name in ("state", "recommendation")]
    return experiment["name"], experiment["created_at"], arms, decision


def figures(experiment):
    """How far the evidence is from a stop, and the risk. No risk says as little as a risk of 1."""
    statistic, threshold, risk = map(experiment["decision"].get, ("statistic", "threshold", "risk"))
    return None if None in (statistic, threshold) else statistic - threshold, risk or 1


@pytest.mark.slow
def test_the_next_release_records_the_client_and_fills_every_column(tmp_path):
    write(release := tmp_path / "999.0.0")
    assert recorded(release, "client") == signatures.of_package(client)
    # An event has an observation's columns, but only a trial's observation names its round.
    assert unused_columns(release / "database.sqlite") == ["events.round"]


def unused_columns(file):
    """Those that hold only nulls, zeros or empty texts."""
    columns = (
        "SELECT own.name, columns.name FROM sqlite_master own, pragma_table_info(own.name) columns"
        " WHERE own.type = 'table'"
    )
    with closing(sqlite3.connect(file)) as saved:
        return [
            f"{table}.{column}"
            for table, column in saved.execute(columns).fetchall()
            if not saved.execute(
                f"SELECT 1 FROM {table} WHERE \"{column}\" NOT IN (0, '')"
            ).fetchone()
        ]


@pytest.mark.slow
@each_release
def test_a_frozen_database_opens_whole_and_every_experiment_finishes(release, database):
    frozen = recorded(release, "experiments")
    # The command would also record that the events of all the time since then are lost.
    restore(release / "database.sqlite", database)
    assert_verified(database)
    with Receiver() as receiver:
        # The receiver that the webhooks named is long gone.
        execute(database, f"UPDATE webhooks SET url = '{receiver.url}'")
        server = Timeless(database, **SETTINGS)
        server.offset = frozen["clock"] - server.start
        with server:
            if "key" in frozen:
                server.api.headers.update(bearer(frozen["key"]))
            check_whole(server.api, release, frozen)
            finish_asked_and_told(server, release, frozen)
            if "site_key" in frozen:
                check_webhooks(receiver, frozen)
                check_what_had_ended(server.api)
                finish_counted(server, frozen)
            server.api.create()
    assert_verified(database)


def check_whole(api, release, frozen):
    hooks = ok(api.get("/v1/webhooks"))["items"]
    assert [each["id"] for each in hooks] == frozen.get("webhooks", [])
    changes = []
    for before in frozen["experiments"]:
        now = Handle(api, before["id"]).read()
        assert stored_facts(now) == stored_facts(before)
        assert figures(now) == pytest.approx(figures(before)), before["id"]
        changes += changed(before["design"], now["design"], f"{STORED}design")
    if "health" in frozen:
        changes += changed(frozen["health"], [each["health"] for each in hooks], f"{STORED}health")
    for path, before in frozen.get("reads", {}).items():
        changes += changed(before, ok(api.get(path)), STORED + path)
    assert changelog.unlisted(release.name, changes) == []


def finish_asked_and_told(server, release, frozen):
    chance, asked = random.Random(2), {}
    for name in [each["id"] for each in frozen["experiments"] if each["id"] in KINDS]:
        experiment = Handle(server.api, name)
        assert not experiment.decision()["stop"], name
        # The answers that 1.0.0 stored are not replayed, but the unit keeps its assignment.
        retry = experiment.post("assignments", ask_of(experiment, "waiting"), headers=KEPT)
        asked[experiment] = [ok(retry, 200 if release.name == "1.0.0" else 201)]
    for _ in range(40):
        play(server, asked, chance)
        for experiment in asked:
            if experiment.id in MIXED and "running_totals" in experiment.warnings():
                experiment.change(totals="separate")
            if experiment.id == "manual" and not experiment.decision()["stop"]:
                ok(experiment.post("rounds"))
        for experiment in [each for each in asked if each.decision()["stop"]]:
            chosen = experiment.decision()["recommendation"]
            assert chosen in right_answers(experiment), experiment.id
            del asked[experiment]
        if not (asked := {experiment: enrol(experiment, 100, chance) for experiment in asked}):
            break
    assert not [each.id for each in asked]


def check_webhooks(receiver, frozen):
    """The message that waited is sent, and signed with the old secret and the new."""
    (event,), ((headers, body),) = receiver.events(1), receiver.received
    assert (event["type"], event["data"]["experiment"]) == ("experiment.stopped", "archived")
    headers = {name.lower(): value for name, value in headers.items()}
    sent_at = as_datetime(int(headers["webhook-timestamp"]) * 10**6)
    signed = {
        Webhook(secret).sign(headers["webhook-id"], sent_at, body.decode())
        for secret in frozen["webhook_secrets"]
    }
    assert signed == set(headers["webhook-signature"].split())


def check_what_had_ended(api):
    problem(api.get("/v1/experiments/deleted"), 404)
    archived = Handle(api, "archived")
    assert (archived.decision()["archived"], archived.ask()["arm"]) == (True, "c")
    # An outcome goes to the phase that enrolled its unit.
    earlier = Handle(api, "phased~1")
    before = sum(earlier.column("observations"))
    ok(Handle(api, "phased").post("observations", {"unit": "early", "reward": 1}))
    assert sum(earlier.column("observations")) == before + 1


def finish_counted(server, frozen):
    """The experiments that are fed by events, or by a warehouse."""
    experiments = [Handle(server.api, name) for name in ("warehouse", *site.DESIGNS)]
    assert not any(each.decision()["stop"] for each in experiments)
    warehouse.count(server, experiments[0], frozen["key"], 900)
    shop = site.Shop(server, frozen["site_key"], random.Random(3))
    with closing(shop.api):
        for _ in range(20):
            shop.visit(150)
            server.advance(4 * 3600)
            if all(each.decision()["stop"] for each in experiments):
                break
    for experiment in experiments:
        decision = experiment.decision()
        assert (decision["confident"], decision["recommendation"]) == (True, "c"), decision
