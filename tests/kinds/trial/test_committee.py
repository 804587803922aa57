"""Amendments, the committee's dose, backfill, expansions and the report."""

from collections import Counter

import pytest

from tests.support.doses import RULES, create, design_for, patients, record
from tests.support.records import assert_verified
from tests.support.servers import Handle, Threaded, ok, problem

HALF = {"name": "2.5", "after": "2"}


def amend(trial, **change):
    return trial.post("amendments", {"reason": "Safety review"} | change)


def expand(trial, arms, patients, **more):
    stage = {"kind": "expansion", "arms": list(arms), "patients": patients, "reason": "Part 2"}
    return trial.post("stages", stage | more)


def ended(api):
    trial = create(api, budget=9)
    assert record(trial, "1NNN 2NNN 3NTN")["recommendation"] == "3"
    return trial


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_takes_an_added_dose_and_its_past_stands(server, rule):
    trial = create(server.api, rule, {"cohort_size": 3})
    record(trial, "1NNN 2NNE 3TTT")
    before = trial.read()["cohorts"][:2]
    status = ok(amend(trial, add_dose=HALF | {"payload": {"pills": 5}}), 201)
    names = ["1", "2", "2.5", "3", "4", "5"]
    assert [arm["name"] for arm in status["arms"]] == names
    assert [arm["name"] for arm in status["design"]["arms"]] == names
    assert [arm["eliminated"] for arm in status["arms"]] == [False] * 3 + [True] * 3
    assert (status["cohorts"][:2], status["decision"]["stop"]) == (before, False)
    assert "cohort 3" not in trial.warnings().get("protocol_deviation", "")
    assert status["decision"]["next_dose"] in (("1", "2", "2.5") if "crm" in rule else ("2.5",))
    listed = [{"unit": "P", "reward": 1}]
    ok(trial.post("cohorts", {"arm": "2.5", "patients": listed}), 201)
    assert trial.ask("P")["payload"] == {"pills": 5}
    assert trial.column("sum") == [0, 0, 1, 3, 0, 0]
    assert_verified(server.database)


def test_an_amended_trial_goes_on_after_a_restart_and_is_exported(database):
    with Threaded(database) as server:
        record(trial := create(server.api), "1NNN 2NNN")
        ok(amend(trial, add_dose=HALF), 201)
        trial.change(accept=["baseline_moved"])
        first = trial.ask()
    with Threaded(database) as server:
        trial = Handle(server.api, trial.id)
        for each in (first, *trial.ask_many(2)):
            assert each["arm"] == "2.5"
            trial.tell(each, 0)
        assert (trial.decision()["next_dose"], trial.warnings()) == ("3", {})
        trial.correct(assignment_id=first["id"], reward=1)
        assert ok(trial.get("timeline"))["items"][0]["value"]["arm"] == "2.5"
        (added,) = (each for each in trial.exported() if each.get("event") == "add_dose")
        assert (added["detail"]["dose"]["name"], added["reason"]) == ("2.5", "Safety review")
    assert_verified(database)


@pytest.mark.parametrize("rule", ["boin", "three_plus_three", "boin12", "tite_boin"])
def test_a_lower_dose_resumes_a_trial_that_had_no_safe_one(api, rule):
    trial = create(api, rule)
    assert record(trial, "1TTT")["reason"] == "no_safe_dose"
    ok(amend(trial, add_dose={"name": "0.5", "after": None}), 201)
    assert (trial.ask()["arm"], trial.warnings()) == ("0.5", {})


def test_crms_skeleton_gains_a_value_between_the_neighbours(api):
    trial = create(api, "crm", {"skeleton": [0.1, 0.2, 0.4]})
    skeleton = ok(amend(trial, add_dose=HALF), 201)["design"]["sampling"]["skeleton"]
    assert skeleton == pytest.approx([0.1, 0.2, 0.2969, 0.4], abs=1e-4)


@pytest.mark.parametrize(
    ("change", "status", "code"),
    [
        ({"add_dose": {"name": "2.5", "after": "3"}}, 422, "invalid_amendment"),
        ({"add_dose": {"name": "2", "after": "1"}}, 409, "dose_exists"),
        ({"add_dose": {"name": "9", "after": "8"}}, 422, "unknown_arm"),
        ({"add_dose": HALF, "close_dose": "1"}, 409, "no_dose_left"),
        ({"close_dose": "2", "reason": " "}, 422, "invalid_request"),
        ({}, 422, "invalid_request"),
    ],
)
def test_a_bad_amendment_changes_nothing(api, change, status, code):
    trial = create(api)
    before = trial.get("export").text
    problem(amend(trial, **change), status, code)
    assert trial.get("export").text == before


@pytest.mark.parametrize("rule", RULES)
def test_no_rule_gives_or_selects_a_closed_dose_or_one_above_it(api, rule):
    trial = create(api, rule, {"cohort_size": 3})
    record(trial, "1NNE 2NNE 3NNE")
    status = ok(amend(trial, close_dose="3"), 201)
    assert [dose["closed"] for dose in status["trial"]["doses"]] == [False] * 2 + [True] * 3
    assert int(status["decision"]["next_dose"] or 0) < 3
    assert int(status["decision"]["current_selection"]) < 3
    assert "“3”" not in trial.warnings().get("protocol_deviation", "") or rule == "boin12"


def test_a_dose_that_was_left_below_closes_alone_and_is_passed_over(api):
    trial = create(api)
    record(trial, "1NNN 2NNN 3NNN")
    assert ok(amend(trial, close_dose="2"), 201)["decision"]["next_dose"] == "4"
    assert record(trial, "4TTT 3TTT")["next_dose"] == "1"
    assert record(trial, "1NNN")["next_dose"] == "3"


def test_a_patient_who_waits_for_a_dose_that_closes_is_warned(api):
    trial = create(api)
    record(trial, "1NNN")
    trial.ask("P4")
    ok(amend(trial, close_dose="2"), 201)
    assert trial.ask("P4")["warnings"][0]["code"] == "assigned_dose_eliminated"
    problem(trial.post("assignments"), 409, "awaiting_outcomes")


@pytest.mark.parametrize("budget", [9, 30])
def test_the_committees_dose_is_recorded_beside_the_designs(server, budget):
    trial = create(server.api, budget=budget)
    record(trial, "1NNN 2NNN 3NTN")
    problem(trial.post("stop", {"selected": "4"}), 409, "dose_untried")
    decision = ok(trial.post("stop", {"selected": "2", "note": "Exposure is flat above it."}))
    assert (decision["stop"], decision["recommendation"], decision["current_selection"]) == (
        True,
        "2",
        "3",
    )
    committee = trial.read()["trial"]["committee"]
    assert (committee["selected"], committee["design_selection"]) == ("2", "3")
    assert_verified(server.database)
    decision = record(trial, "2TTTTT", backfill=True)
    assert (decision["recommendation"], decision["withdrawn"]) == (None, True)
    problem(trial.post("stop", {"selected": "2"}), 409, "dose_ruled_out")
    ok(trial.post("reopen", {"note": "New toxicities"}))
    assert trial.read()["trial"]["committee"] is None


def test_backfill_goes_to_the_highest_safe_and_active_dose_up_to_its_cap(server):
    trial, backfill = (
        create(server.api, settings={"backfill": {"cap": 5}}, budget=12),
        {"backfill": True},
    )
    record(trial, "1NNN 2NNN")
    cohort = trial.ask_many(3)
    assert (
        "response"
        in problem(trial.post("assignments", backfill), 409, "no_backfill_dose")["detail"]
    )
    trial.correct(assignment_id=patients(trial)[0]["assignment_id"], response=1)
    problem(trial.post("assignments/batch", backfill | {"count": 5}), 409, "too_few_places")
    extra = ok(trial.post("assignments/batch", backfill | {"count": 3}), 201)["assignments"]
    assert [each["arm"] for each in extra] == ["2", "2", "1"]
    for each in cohort:
        decision = trial.tell(each, 0)["decision"]
    # The escalation neither waits for the backfill nor gives it any of its budget.
    assert (decision["next_dose"], trial.read()["trial"]["places"]) == ("4", 3)
    assert record(trial, "4NTN")["stop"] is False
    for each in extra:
        decision = trial.tell(each, 0)["decision"]
    assert (decision["reason"], decision["observations"], decision["warnings"]) == (
        "budget",
        15,
        [],
    )
    assert_verified(server.database)


def test_a_toxic_dose_takes_no_backfill_and_other_designs_take_none_by_asking(api):
    trial = create(api, settings={"backfill": {"needs_response": False}})
    record(trial, "1NNN 2NNN 3NNN 4NTN")
    assert trial.read()["trial"]["backfill_dose"] == "3"
    trial.ask_many(3)
    record(trial, "3TTT", backfill=True)
    assert ok(trial.post("assignments", {"backfill": True}), 201)["arm"] == "2"
    problem(create(api).post("assignments", {"backfill": True}), 422, "no_backfill")


def test_an_expansion_needs_an_ended_trial_and_doses_that_were_shown_safe(api):
    trial = create(api)
    record(trial, "1NNN 2NNN 3TTT")
    problem(expand(trial, "2", 9), 409, "trial_running")
    ok(trial.post("stop"))
    problem(expand(trial, "23", 9), 409, "dose_ruled_out")
    problem(expand(ended(api), "4", 9), 409, "dose_untried")
    assert ok(expand(trial, "2", 9), 201)["decision"]["next_dose"] == "2"


def test_a_voided_patient_of_the_escalation_has_no_part_in_an_expansion(api):
    trial = create(api)
    record(trial, "1NNN 2NNN")
    trial.correct(assignment_id=(voided := trial.ask())["id"], void=True)
    ok(trial.post("stop"))
    ok(expand(trial, "12", 4), 201)
    asked = trial.ask_many(4)
    assert sorted(each["arm"] for each in asked) == ["1", "1", "2", "2"]
    assert asked[0]["round"] > voided["round"]


def test_a_randomised_expansion_is_balanced_in_every_block_of_each_stratum(server):
    trial = ended(server.api)
    ok(expand(trial, "23", 24, strata=["lung", "skin"]), 201)
    assert trial.decision()["next_dose"] is None
    problem(trial.post("assignments"), 422, "unknown_stratum")
    drawn = {"lung": [], "skin": []}
    for stratum in ["lung", "skin", "lung"] * 8:
        drawn[stratum].append(ok(trial.post("assignments", {"stratum": stratum}), 201))
    problem(trial.post("assignments", {"stratum": "lung"}), 409, "awaiting_outcomes")
    blocks = [
        "".join(each["arm"] for each in asked[n : n + 4])
        for asked in drawn.values()
        for n in range(0, len(asked), 4)
    ]
    assert {"".join(sorted(block)) for block in blocks} == {"2233"}
    assert len(set(blocks)) > 1
    for each in (*drawn["lung"], *drawn["skin"]):
        decision = trial.tell(each, 0)["decision"]
    assert (decision["reason"], decision["recommendation"], decision["warnings"]) == (
        "budget",
        "2",
        [],
    )
    higher = next(each for each in drawn["skin"] if each["arm"] == "3")
    assert trial.tell(higher, 0, response=1)["decision"]["recommendation"] == "3"
    (stage,) = trial.read()["trial"]["stages"]
    assert stage["strata"] == {"lung": {"2": 8, "3": 8}, "skin": {"2": 4, "3": 4}}
    assert [(dose["patients"], dose["responses"]) for dose in stage["doses"]] == [(12, 0), (12, 1)]
    assert Counter(each["stratum"] for each in patients(trial)) == {None: 9, "lung": 16, "skin": 8}
    assert_verified(server.database)


def test_a_dose_that_fails_its_toxicity_rule_is_dropped_and_never_recommended(server):
    trial, given = ended(server.api), Counter()
    ok(expand(trial, "23", 16), 201)
    for _ in range(16):
        asked = trial.ask()
        given[asked["arm"]] += 1
        decision = trial.tell(asked, int(asked["arm"] == "3"), response=int(asked["arm"] == "3"))[
            "decision"
        ]
    assert (given, decision["recommendation"]) == ({"2": 13, "3": 3}, "2")
    assert "“3”" in trial.warnings()["expansion_dose_failed"]
    assert record(trial, "3NNNNNNNNNNNN")["recommendation"] == "2"
    problem(trial.post("stop", {"selected": "3"}), 409, "dose_ruled_out")
    problem(expand(trial, "3", 9), 409, "dose_ruled_out")
    assert_verified(server.database)


def test_an_expansion_waits_while_its_known_outcomes_fail_and_stops_when_that_is_certain(api):
    trial = ended(api)
    ok(expand(trial, "3", 20, toxicity_stop=0.25), 201)
    asked = trial.ask_many(8)
    for each in asked[5:]:
        decision = trial.tell(each, 1)["decision"]
    assert (decision["stop"], decision["next_dose"], decision["recommendation"]) == (
        False,
        None,
        None,
    )
    assert "suspended" in problem(trial.post("assignments"), 409, "awaiting_outcomes")["detail"]
    for each in asked[3:5]:
        decision = trial.tell(each, 1)["decision"]
    assert (decision["reason"], decision["recommendation"]) == ("no_safe_dose", None)


@pytest.mark.parametrize("rule", RULES)
def test_the_report_has_what_a_meeting_needs_and_runs_no_ones_markup(api, rule):
    trial = api.create(**design_for(rule, {"cohort_size": 3}, 30), name="<script>x</script>")
    record(trial, "1NNE 3NTN")
    trial.ask("<b>|P7")
    ok(amend(trial, close_dose="5"), 201)
    page, text = trial.get("report"), trial.get("report", format="markdown").text
    assert page.headers["content-type"].startswith("text/html")
    summary = trial.decision()["summary"]
    for part in (summary, "Cohort 2 was given “3”", "Pathways", "closed 5", "P7", "medical device"):
        assert part in text
        assert part in page.text
    assert not any(each in page.text + text for each in ("<script>", "<b>"))


def test_the_report_shows_an_expansion_by_dose(api):
    ok(expand(trial := ended(api), "2", 4), 201)
    trial.tell(trial.ask(), 1, response=1)
    assert (
        "| 2 | 1 | 1 of 1 | 100% (2% to 100%) | 1 of 1 |"
        in trial.get("report", format="markdown").text
    )


def test_the_report_gives_a_deviations_note_and_invents_no_start(api):
    trial = create(api)
    record(trial, "1NNN", note="As planned")
    record(trial, "3N", note="Exposure was low")
    text = trial.get("report", format="markdown").text
    assert "noted: Exposure was low" in text
    assert "As planned" not in text
    assert "| – | 2 | 3 | – | no |" in text
