"""What release 1.1.0 had stopped or summed up comes through the migration as it was."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from tests.conftest import empty_database
from tests.support.databases import KINDS
from tests.support.records import assert_verified
from tests.support.servers import Handle, Threaded, ok
from trackstop.experiments.queries.experiments import load
from trackstop.experiments.records.store import Store
from trackstop.experiments.schemas.clock import system_clock
from trackstop.storage.backup import restore
from trackstop.storage.database import Database

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).with_name("finished")
FROZEN = json.loads((FOLDER / "experiments.json").read_text(encoding="utf-8"))
BEFORE = FROZEN["experiments"]
STOPPED = [name for name, each in BEFORE.items() if each["decision"]["stop"]]
ANSWER = (
    "state",
    "reason",
    "recommendation",
    "selected",
    "withdrawn",
    "observations",
    "guarantee",
    "statistic",
    "risk",
)


@pytest.fixture(scope="module", params=KINDS)
def server(request, tmp_path_factory):
    with empty_database(request, tmp_path_factory.mktemp("finished")) as url:
        restore(FOLDER / "database.sqlite", url)
        assert_verified(url)
        migrated = Threaded(url)
        migrated.offset = FROZEN["clock"] - system_clock()
        with migrated:
            yield migrated
        assert_verified(url)


def moments(server, name):
    with closing(Database(server.database)) as database, database.snapshot() as queries:
        return load(Store(queries, 0), name).ledger.moments()


def test_every_arm_keeps_its_totals(api):
    for name, before in BEFORE.items():
        for column in ("name", "observations", "sum", "pending"):
            assert Handle(api, name).column(column) == [e[column] for e in before["arms"]], name


@pytest.mark.parametrize("name", STOPPED)
def test_a_stopped_experiment_keeps_its_answer(api, name):
    now, before = Handle(api, name).read(), BEFORE[name]
    expected = {field: before["decision"][field] for field in ANSWER}
    if name == "space":
        expected["reason"] = "converged"
    assert {field: now["decision"][field] for field in ANSWER} == expected
    assert now["decision"]["confident"] == (
        expected["reason"] == "confident" and not expected["withdrawn"]
    )
    assert now["serve"] == before["serve"]
    if name not in ("trial", "tree"):
        (served,) = (arm["name"] for arm in before["arms"] if arm["weight"] == 1)
        # A withdrawn answer is no longer served.
        assert Handle(api, name).ask()["arm"] == ("a" if expected["withdrawn"] else served)


@pytest.mark.parametrize("name", ["assigned", "method-1", "betting", "top", "control", "uneven"])
def test_a_late_outcome_withdraws_no_earlier_stop(api, name):
    experiment = Handle(api, name)
    experiment.feed(b=[1])
    assert experiment.decision()["confident"], experiment.warnings()


def test_later_data_that_contradict_an_earlier_stop_withdraw_it(api):
    experiment = Handle(api, "uneven")
    assert ok(experiment.put("later", {"a": (9000, 4000), "b": (9000, 900)}))["decision"][
        "withdrawn"
    ]


def test_a_correction_can_still_withdraw_an_earlier_stop(api):
    decision = ok(Handle(api, "confident").put("all", {"a": (1000, 100), "b": (1000, 101)}))
    assert decision["decision"]["withdrawn"]


def test_a_summary_keeps_its_covariate(server):
    experiment = Handle(server.api, "covariate")
    rows = [row for row in experiment.exported() if row["counted"]]
    for arm, kept in zip("ab", moments(server, "covariate"), strict=True):
        joint = kept.joint()
        sent = [row["covariate"] for row in FROZEN["covariates"] if row["arm"] == arm]
        assert (joint.reward, joint.covariate.size) == (kept.tally(0), 600)
        assert joint.covariate.total == sum(each["sum"] for each in sent)
        assert joint.products == sum(each["sum_products"] for each in sent)
    assert [row["covariate"] for row in rows] == [row["covariate"] for row in FROZEN["covariates"]]


def test_a_summary_keeps_its_rounding_and_is_held_until_its_sums_come(server):
    experiment = Handle(server.api, "rounded")
    for kept in moments(server, "rounded"):
        assert float(kept["0.rounding"]) == pytest.approx(1_000_003 * 0.005)
        assert float(kept["1.rounding"]) == pytest.approx(90_001 * 0.005)
    assert (experiment.decision()["held"], [*experiment.warnings()]) == (True, ["rounded_means"])
    exact = {"a": (1_000_003, 100_000), "b": (1_000_003, 110_000)}
    assert ok(experiment.put("all", exact))["decision"]["confident"]


def test_a_late_value_is_still_kept_aside_and_accepted(server):
    assert [each.count("1.refused.sum") for each in moments(server, "late")] == [0, 7]
    assert Handle(server.api, "late").read()["accept"] == ["outcomes_refused"]


def test_windows_that_a_jump_of_the_clock_had_frozen_close(server):
    server.advance(7200)
    decision = Handle(server.api, "jumped").decision()
    assert (decision["observations"], decision["pending"]) == (4, 1)


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ("units_switched", "missing_outcomes"),
        ("repeated_events", "missing_outcomes"),
        ("mostly_clipped", "mostly_clipped"),
    ],
)
def test_a_hold_of_which_only_a_count_was_kept_still_stands(api, before, now):
    assert before in [each["code"] for each in BEFORE[before]["decision"]["warnings"]]
    experiment = Handle(api, before)
    assert (experiment.decision()["held"], [*experiment.warnings()]) == (True, [now])


def test_accepting_one_warning_does_not_end_the_hold_of_another(api):
    assert BEFORE["accepted_another"]["decision"]["held"]
    experiment = Handle(api, "accepted_another")
    assert (experiment.decision()["held"], [*experiment.warnings()]) == (True, ["missing_outcomes"])


def test_files_stay_in_doubt_whichever_of_the_clipped_ones_are_voided(api):
    assert BEFORE["clipped_files"]["decision"]["held"]
    experiment = Handle(api, "clipped_files")
    for each in ok(experiment.get("imports"))["items"]:
        assert "mostly_clipped" in experiment.warnings()
        experiment.correct(observation_id=each["id"], void=True)
    assert "mostly_clipped" not in experiment.warnings()


def test_newcomers_end_a_test_whose_earlier_units_are_in_doubt(api):
    experiment = Handle(api, "units_switched")
    experiment.change(missing="skip")
    assert not experiment.decision()["stop"]
    # The newcomers favour the other arm, and they alone count.
    asked = experiment.ask_many(200)
    experiment.tell_many([{"assignment_id": e["id"], "reward": e["arm"] == "a"} for e in asked])
    decision = experiment.decision()
    assert (decision["confident"], decision["recommendation"]) == (True, "a")


@pytest.mark.parametrize(
    ("name", "code"), [("accepted", "units_switched"), ("repeated_once", "repeated_events")]
)
def test_a_warning_that_held_nothing_puts_no_unit_in_doubt(server, name, code):
    assert code in [each["code"] for each in BEFORE[name]["decision"]["warnings"]]
    assert [each.count("0.switched.count") for each in moments(server, name)] == [0, 0]


def test_refused_outcomes_hold_a_stop_until_they_are_corrected(api):
    experiment = Handle(api, "outcomes_refused")
    assert BEFORE[experiment.id]["decision"]["held"]
    assert experiment.decision()["held"]
    # Each of these was posted as 0.9, and then refused as 0.1.
    for each in ok(experiment.get("assignments", limit=200))["items"]:
        if each["arm"] == "b":
            decision = experiment.correct(assignment_id=each["id"], reward=0.1)["decision"]
    assert (decision["confident"], decision["recommendation"]) == (True, "a")
