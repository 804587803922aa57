import json
from pathlib import Path

import pytest

from tests.support.servers import ok, problem

REFERENCE = json.loads((Path(__file__).parents[2] / "reference" / "boin.json").read_text())


def trial(api, target=0.3, patients=30, doses="12345", **rule):
    sampling = {"sampling": {"rule": "boin"} | rule} if rule else {}
    return api.create(
        doses, goal={"kind": "dose", "target": target}, max_observations=patients, **sampling
    )


def treat(experiment, cohort):
    """Ask for a cohort such as "2NTN", check its dose, and post its outcomes."""
    asked = [experiment.ask() for _ in cohort[1:]]
    assert {each["arm"] for each in asked} == {cohort[0]}
    for assignment, outcome in zip(asked, cohort[1:], strict=True):
        experiment.tell(assignment, outcome == "T")
    return asked


def enter(experiment, *cohorts):
    batch = [
        {"arm": cohort[0], "reward": outcome == "T"} for cohort in cohorts for outcome in cohort[1:]
    ]
    return experiment.tell_many(batch)["decision"]


def test_the_published_trial_is_reproduced(api):
    worked, experiment = REFERENCE["trial"], trial(api)
    for cohort in worked["cohorts"]:
        treat(experiment, cohort)
    status = experiment.read()
    assert [int(cohort["next_dose"]) for cohort in status["cohorts"]] == worked["next_dose"]
    decision = status["decision"]
    assert (decision["reason"], decision["recommendation"]) == ("budget", str(worked["selected"]))
    assert (decision["guarantee"], decision["confident"], decision["warnings"]) == (
        "none",
        False,
        [],
    )
    assert experiment.column("eliminated") == [False, False, False, True, True]
    third = status["arms"][2]
    assert (third["mean"], third["low"], third["high"]) == pytest.approx(
        (5 / 18, 0.0969, 0.5348), abs=1e-4
    )
    problem(experiment.post("assignments"), 409, "not_enrolling")


@pytest.mark.parametrize("case", REFERENCE["selection"], ids=lambda case: str(case["toxicities"]))
def test_every_published_selection_is_reproduced(api, case):
    experiment = trial(api, case["target"], sum(case["patients"]), "12345"[: len(case["patients"])])
    doses = enumerate(zip(case["patients"], case["toxicities"], strict=True), 1)
    decision = enter(experiment, *(f"{dose}{'N' * (n - y)}{'T' * y}" for dose, (n, y) in doses))
    assert decision["stop"]
    assert decision["recommendation"] == (case["selected"] and str(case["selected"]))


@pytest.mark.parametrize(
    "table", REFERENCE["boundaries"]["tables"], ids=lambda table: str(table["target"])
)
def test_the_plan_holds_the_published_decision_table(api, table):
    design = {
        "arms": ["1", "2"],
        "goal": {"kind": "dose", "target": table["target"]},
        "max_observations": 30,
    }
    plan = ok(api.post("/v1/plans", json={"design": design}))
    for name, value in plan["boundaries"].items():
        assert value == pytest.approx(table[name], abs=1e-7)
    rows = [
        row
        for row in plan["decision_table"]
        if row["patients"] in REFERENCE["boundaries"]["patients"]
    ]
    for column in ("escalate_at_most", "deescalate_at_least", "eliminate_at_least"):
        assert [row[column] for row in rows] == table[column]


def test_an_eliminated_dose_is_never_assigned_or_recommended(api):
    experiment = trial(api, 0.25, 15)
    for cohort in ("1NNN", "2TTT", "1NNN", "1NNN", "1NNN"):
        treat(experiment, cohort)
        assert experiment.decision()["recommendation"] == "1"
    assert experiment.decision()["stop"]


def test_no_cohort_starts_while_an_outcome_is_missing_however_long_it_takes(server):
    experiment = trial(server.api)
    *answered, missing = (experiment.ask(unit) for unit in ("p1", "p2", "p3"))
    for assignment in answered:
        experiment.tell(assignment, 0)
    server.advance(400 * 86_400)
    detail = problem(experiment.post("assignments"), 409, "awaiting_outcomes")["detail"]
    assert missing["id"] in detail
    assert answered[0]["id"] not in detail
    assert experiment.ask("p3") == missing
    experiment.correct(assignment_id=missing["id"], void=True)
    problem(experiment.post("assignments", {"unit": "p3"}), 409, "assignment_void")
    assert experiment.ask("p4")["arm"] == "1"
    ok(experiment.post("observations", {"unit": "p4", "reward": 0}))
    assert experiment.decision()["next_dose"] == "2"


def test_a_batch_cannot_reach_past_the_cohort_or_the_budget(api):
    experiment = trial(api, patients=4, start="2")
    problem(experiment.post("assignments/batch", {"count": 4}), 409, "too_few_places")
    treat(experiment, "2NNN")
    problem(experiment.post("assignments/batch", {"count": 2}), 409, "too_few_places")
    treat(experiment, "3N")
    assert experiment.decision()["reason"] == "budget"


def test_no_safe_dose_recommends_nothing(api):
    experiment = trial(api)
    treat(experiment, "1TTT")
    decision = experiment.decision()
    assert (decision["reason"], decision["recommendation"]) == ("no_safe_dose", None)


def test_the_trial_converges_only_where_the_dose_would_not_change(api):
    experiment = trial(api, max_per_dose=3)
    treat(experiment, "1NNN")
    treat(experiment, "2NTN")
    assert (experiment.decision()["reason"], experiment.decision()["recommendation"]) == (
        "converged",
        "2",
    )


def test_a_trial_under_way_is_entered_as_it_happened_and_goes_on(api):
    experiment = trial(api, 0.33)
    assert enter(experiment, "1NNN", "3NNT", "4NN")["next_dose"] == "4"
    assert (
        "cohort 2 was given “3” where the rules called for “2”"
        in experiment.warnings()["protocol_deviation"]
    )
    treat(experiment, "4N")
    assert experiment.ask()["arm"] == "5"


def test_an_outcome_by_dose_settles_an_open_assignment_there_and_is_refused_above_it(api):
    experiment = trial(api)
    asked = experiment.ask_many(3)
    refused = problem(experiment.post("observations", {"arm": "2", "reward": 0}), 409)
    assert all(each["id"] in refused["detail"] for each in asked)
    assert enter(experiment, "1NNN")["pending"] == 0
    ok(experiment.post("observations", {"assignment_id": asked[0]["id"], "reward": 0}), 200)
    assert experiment.column("observations")[0] == 3


def test_a_correction_replays_the_cohorts(api):
    experiment = trial(api, 0.25)
    treat(experiment, "1NNN")
    second = treat(experiment, "2TTT")
    assert experiment.column("eliminated")[1]
    for patient in second:
        decision = experiment.correct(assignment_id=patient["id"], reward=0)["decision"]
    assert (decision["next_dose"], experiment.column("eliminated")[1]) == ("3", False)
    experiment.correct(assignment_id=second[0]["id"], arm="4")
    assert "given “4”" in experiment.warnings()["protocol_deviation"]
    assert experiment.decision()["next_dose"] == "3"


def test_a_recommended_dose_that_later_data_eliminate_is_withdrawn(api):
    experiment = trial(api, patients=6)
    treat(experiment, "1NNN")
    second = treat(experiment, "2NTT")
    treat_again = experiment.correct(assignment_id=second[1]["id"], reward=0)["decision"]
    assert treat_again["stop"]
    chosen = treat_again["recommendation"]
    decision = enter(experiment, f"{chosen}TTTTTT")
    assert (decision["reason"], decision["recommendation"]) == ("budget", None)
    assert "recommended_dose_eliminated" in experiment.warnings()


def test_a_trial_has_no_fallback_rounds_or_summaries(api):
    experiment = trial(api)
    experiment.pause()
    problem(experiment.post("assignments"), 409, "not_enrolling")
    problem(experiment.post("observations", {"unit": "stranger", "reward": 1}), 422, "unknown_unit")
    problem(experiment.get("allocation"), 409, "no_rounds")
    problem(experiment.put("k", {"1": (3, 0)}), 422, "summary_not_allowed")
