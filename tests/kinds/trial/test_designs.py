"""Each decision of the R packages, through the service."""

import pytest

from tests.support.doses import REFERENCE, cohorts_of, create, days_ago, patients, published, record
from tests.support.records import assert_verified
from tests.support.servers import Threaded, ok, problem

DAY = 86_400


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The rules cannot tell one database from another."""
    with Threaded(f"sqlite:///{tmp_path_factory.mktemp('designs') / 'trackstop.db'}") as running:
        yield running
        assert_verified(running.database)


def cases(section, kind="cases"):
    found = REFERENCE[section][kind]
    return pytest.mark.parametrize("case", found["cases"] if isinstance(found, dict) else found)


def level(name):
    return name and int(name)


def lowest_eliminated(status):
    return next((int(arm["name"]) for arm in status["arms"] if arm["eliminated"]), None)


def figures(status, name):
    return [dose[name] for dose in status["trial"]["doses"]]


@cases("boin_options")
def test_boin(api, case):
    trial, expected = published(api, "boin", case["settings"]), case["expected"]
    decision, status = record(trial, case["history"]), trial.read()
    if expected["action"] == "stop":
        assert (decision["stop"], level(decision["recommendation"])) == (True, expected["selected"])
        return
    assert level(decision["next_dose"]) == expected["next_dose"]
    assert status["trial"]["places"] == expected["next_cohort_size"]
    assert (lowest_eliminated(status), decision["warnings"]) == (expected["lowest_eliminated"], [])


@cases("boin_options")
def test_boin_asks_for_the_same_cohorts(api, case):
    trial = published(api, "boin", case["settings"])
    for dose, outcomes in cohorts_of(case["history"]):
        for asked, (toxicity, _) in zip(trial.ask_many(len(outcomes)), outcomes, strict=True):
            assert asked["arm"] == dose
            trial.tell(asked, toxicity)
    assert level(trial.decision()["next_dose"]) == case["expected"].get("next_dose")


@cases("tite_boin")
def test_tite_boin(server, case):
    trial, expected = published(server.api, "tite_boin", case["settings"]), case["expected"]
    current = case["current_dose"] - 1
    for dose in sorted(range(5), key=lambda dose: dose == current):
        waiting, toxic = case["pending_follow_up"][dose], case["dlts"][dose]
        spared = case["patients"][dose] - toxic - len(waiting)
        listed = [{"started_at": days_ago(server, days)} for days in waiting]
        if listed := listed + [{"reward": 1}] * toxic + [{"reward": 0}] * spared:
            ok(trial.post("cohorts", {"arm": str(dose + 1), "patients": listed}), 201)
    status = trial.read()
    assert level(trial.decision()["next_dose"]) == expected["next_dose"]
    assert lowest_eliminated(status) == expected["lowest_eliminated"]
    assert status["trial"]["suspended"] == (expected["action"] == "suspend")
    assert status["decision"]["stop"] == (expected["action"] == "stop_no_dose")
    if "effective_n" in expected:
        effective = figures(status, "effective_patients")[current]
        assert effective == pytest.approx(expected["effective_n"], abs=1e-4)
    if expected["action"] == "stop_and_select":
        server.advance(28 * DAY)
        for each in filter(lambda each: each["pending"], patients(trial)):
            decision = trial.tell({"id": each["assignment_id"]}, 0)["decision"]
        assert (decision["reason"], decision["recommendation"]) == ("converged", "2")


def past_any_review(trial):
    """The packages go straight on after two toxicities in two at the lowest dose."""
    decision = trial.decision()
    return ok(trial.post("reopen", {"note": "Reviewed"})) if decision["held"] else decision


def check_model(status, expected):
    found = status["trial"]["model"] | {
        "rates": [arm["estimate"] for arm in status["arms"]],
        "lower_90": figures(status, "model_low"),
        "upper_90": figures(status, "model_high"),
        "prob_lowest_too_toxic": figures(status, "chance_too_toxic")[0],
    }
    for name, value in found.items():
        assert value == pytest.approx(expected[name], abs=1e-4), name


@cases("crm")
def test_crm(api, case):
    trial, expected = published(api, "crm", case["settings"], 90), case["expected"]
    record(trial, case["history"])
    decision = past_any_review(trial)
    check_model(trial.read(), expected)
    assert level(decision["next_dose"]) == case["not_from_a_peer"]["next_dose_with_coherence"]
    assert decision["stop"] == expected["safety_rule_fires"]
    assert decision["stop"] or level(decision["current_selection"]) == expected["model_dose"]


@cases("crm", "trial_paths")
def test_whole_crm_trials(api, case):
    trial = published(api, "crm", case["settings"], 24)
    for cohort in case["history"].split():
        assert trial.decision()["next_dose"] == cohort[0]
        decision = record(trial, cohort)
    assert (decision["reason"], level(decision["recommendation"])) == ("budget", case["selected"])
    assert list(trial.warnings()) == ["no_safety_stop"]


@cases("tite_crm")
def test_tite_crm(server, case):
    trial, expected = published(server.api, "tite_crm", case["settings"]), case["expected"]
    followed, window = iter(case["follow_up"]), case["settings"]["window"]
    for dose, outcomes in cohorts_of(case["history"]):
        listed = [
            {"started_at": days_ago(server, days), "reward": y if y or days >= window else None}
            for (y, _), days in zip(outcomes, followed, strict=False)
        ]
        ok(trial.post("cohorts", {"arm": dose, "patients": listed}))
    decision = past_any_review(trial)
    check_model(status := trial.read(), expected)
    assert level(decision["next_dose"]) == expected["next_dose_no_skipping"]
    assert (decision["stop"], status["trial"]["suspended"]) == (
        False,
        expected["safety_rule_fires"],
    )


@cases("three_plus_three")
def test_three_plus_three(api, case):
    trial, expected = published(api, "three_plus_three", case["settings"], None), case["expected"]
    decision = record(trial, case["history"])
    assert level(decision["next_dose"]) == expected.get("next_dose")
    assert (decision["stop"], decision["warnings"]) == (expected["action"] == "stop", [])
    assert not decision["stop"] or level(decision["recommendation"]) == expected["selected"]


@cases("boin12")
def test_boin12(api, case):
    expected = case["expected"] | case.get("not_from_a_peer", {})
    size = sum(map(str.isalpha, case["history"])) if "selected" in expected else 36
    trial = published(api, "boin12", case["settings"], size)
    decision, status = record(trial, case["history"]), trial.read()
    assert level(decision["next_dose"]) == expected.get("next_dose")
    assert decision["stop"] == (expected.get("next_dose") is None)
    assert not decision["stop"] or level(decision["recommendation"]) == expected.get("selected")
    names = {"prob_too_toxic": "chance_too_toxic", "prob_futile": "chance_futile"}
    for name in expected.keys() & {"desirability", *names}:
        assert figures(status, names.get(name, name)) == pytest.approx(expected[name], abs=1e-6)


def test_time_alone_changes_a_timed_trials_stored_decision(server):
    trial = create(server.api, "tite_boin")
    record(trial, "1NNN")
    assert record(trial, "2TN?")["next_dose"] == "1"
    server.advance(20 * DAY)
    assert trial.decision()["next_dose"] == "1"
    server.advance(3 * DAY)
    assert trial.decision()["next_dose"] == "2"
    looks = [each["next_dose"] for each in ok(trial.get("history"))["items"]]
    assert looks == ["2", "1", "2"]


@pytest.mark.parametrize("rule", ["tite_boin", "tite_crm"])
def test_an_overdue_outcome_stays_missing_and_no_dose_is_selected_without_it(server, rule):
    trial = create(server.api, rule, {"cohort_size": 3}, 3)
    record(trial, "1NN?")
    server.advance(400 * DAY)
    late = patients(trial)[2]
    assert (late["overdue"], late["reward"], late["follow_up_days"]) == (True, None, 28)
    assert late["assignment_id"] in trial.warnings()["outcome_overdue"]
    assert (trial.decision()["stop"], trial.decision()["pending"]) == (False, 1)
    assert trial.tell({"id": late["assignment_id"]}, 1)["decision"]["reason"] == "budget"


def test_a_timed_trial_enrols_while_outcomes_are_pending_and_records_no_deviation(server):
    trial, asked = create(server.api, "tite_boin"), []
    for _ in range(3):
        asked.append(trial.ask())
        server.advance(14 * DAY)
    assert "suspended" in problem(trial.post("assignments"), 409, "awaiting_outcomes")["detail"]
    for each in asked[:2]:
        trial.tell(each, 0)
    assert (trial.ask()["arm"], trial.warnings()) == ("2", {})
    server.advance(DAY)
    assert trial.tell(asked[2], 1)["decision"]["next_dose"] == "2"
    assert "protocol_deviation" not in trial.warnings()


def test_no_toxicity_before_the_windows_end_is_refused(server):
    trial = create(server.api, "tite_crm")
    early = {"arm": "1", "patients": [{"reward": 0, "started_at": days_ago(server, 5)}]}
    problem(trial.post("cohorts", early), 422, "follow_up_incomplete")
    correction = {"assignment_id": trial.ask()["id"], "reward": 0, "reason": "Seen today"}
    problem(trial.post("corrections", correction), 422, "follow_up_incomplete")
    ok(trial.post("corrections", correction | {"started_at": days_ago(server, 30)}), 201)


def test_a_selected_dose_that_nobody_had_is_flagged(api):
    trial = published(api, "crm", budget=3)
    assert int(record(trial, "1NNN")["recommendation"]) > 1
    assert "untried_dose_selected" in trial.warnings()


@pytest.mark.parametrize("rule", ["crm", "tite_crm"])
def test_a_running_trial_recommends_no_dose_that_nobody_had(api, rule):
    trial = published(api, rule)
    decision = record(trial, "1NNN")
    assert (decision["recommendation"], decision["current_selection"]) == ("1", "5")
    assert "“5”" in trial.warnings()["untried_dose_selected"]
    assert ok(trial.get("history"))["items"][-1]["recommendation"] == "1"
    ok(trial.post("stop"))
    assert "untried_dose_selected" in trial.warnings()


@pytest.mark.parametrize(
    ("history", "following", "selected"),
    [("1NNN 2TNN 2TNNN", None, "1"), ("1NNN 2TNN 2NNNN", "3", "2"), ("1NNNN", "2", "1")],
)
def test_three_plus_three_after_uneven_cohorts(api, history, following, selected):
    decision = record(create(api, "three_plus_three"), history)
    assert (decision["next_dose"], decision["recommendation"]) == (following, selected)
