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

import pytest

from tests.promises import changelog, signatures
from tests.promises.compatibility import breaks
from tests.promises.kinds import ANSWERS, enrol, is_trial, play
from tests.promises.release import KEPT, RELEASED, flags
from tests.support.servers import Handle, Threaded, ok
from trackstop import client
from trackstop.api.application import create_app
from trackstop.cli import main
from trackstop.experiments.schemas.clock import system_clock
from trackstop.settings import Settings

STORED_DESIGN = "stored design"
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
    # Changes to stored designs show only once a frozen database has been opened.
    patterns = [each for each in changelog.patterns_since("1.0.0") if STORED_DESIGN not in each]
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
@each_release
def test_a_frozen_database_opens_whole_and_every_experiment_finishes(release, database):
    frozen, chance = recorded(release, "experiments"), random.Random(2)
    assert main(["restore", str(release / "database.sqlite"), "--database", database]) == 0
    server = Threaded(database)
    server.offset = frozen["clock"] - system_clock()
    with server:
        if "key" in frozen:
            server.api.headers["Authorization"] = f"Bearer {frozen['key']}"
        hooks = ok(server.api.get("/v1/webhooks"))["items"]
        assert [each["id"] for each in hooks] == frozen.get("webhooks", [])
        asked = {}
        for before in frozen["experiments"]:
            experiment = Handle(server.api, before["id"])
            now = experiment.read()
            assert stored_facts(now) == stored_facts(before)
            assert figures(now) == pytest.approx(figures(before)), before["id"]
            changes = changed(before["design"], now["design"], STORED_DESIGN)
            assert changelog.unlisted(release.name, changes) == []
            assert not now["decision"]["stop"]
            # The answers that 1.0.0 stored are not replayed, but the unit keeps its assignment.
            retry = experiment.post("assignments", {"unit": "waiting"}, headers=KEPT)
            asked[experiment] = [ok(retry, 200 if release.name == "1.0.0" else 201)]
        for _ in range(40):
            play(server, asked, chance)
            for experiment in asked:
                if experiment.id in MIXED and "running_totals" in experiment.warnings():
                    experiment.change(totals="separate")
            for experiment in [each for each in asked if each.decision()["stop"]]:
                right = {"a", "b"} if is_trial(experiment) else {ANSWERS.get(experiment.id, "c")}
                assert experiment.decision()["recommendation"] in right, experiment.id
                del asked[experiment]
            asked = {experiment: enrol(experiment, 100) for experiment in asked}
        assert not [each.id for each in asked]
        server.api.create()
    assert main(["verify", "--database", database]) == 0
