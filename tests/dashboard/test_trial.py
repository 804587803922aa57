"""A clinician runs a whole trial in the browser."""

from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.support import browser as pages
from tests.support.browser import press
from tests.support.doses import create, patients
from tests.support.servers import Handle, ok

LOW = "Examplinib 10 mg/m² twice daily on days 1 to 14"
MIDDLE = "Examplinib 20 mg/m² <img src=x onerror=alert(1)> twice daily"
HIGH = "Examplinib 40 mg/m² twice daily on days 1 to 14"


def submit(page, button, action, values, rows=()):
    """Open a dialog, fill it in and send it."""
    press(page, button)
    dialog = page.get_by_role("dialog")
    scopes = [dialog.get_by_role("group", name=f"Patient {n + 1}") for n in range(len(rows))]
    for scope, fields in zip([dialog, *scopes], [values, *rows], strict=True):
        for label, value in fields.items():
            control = scope.get_by_label(label, exact=True)
            if control.evaluate("control => control.tagName") == "SELECT":
                control.select_option(value)
            else:
                control.fill(value)
    press(dialog, action)
    return dialog


def row(unit, toxicity, **more):
    return {"Patient id": unit, "Dose-limiting toxicity": toxicity} | more


def test_a_trial_from_its_first_patient_to_a_corrected_selection(page, api):
    goal = {"kind": "dose", "target": 0.3}
    trial = api.create(
        [LOW, MIDDLE, HIGH],
        goal=goal,
        max_observations=4,
        sampling={"rule": "boin", "min_evaluable": 1},
    )
    page.goto(f"/#/experiments/{trial.id}")
    verdict, listed = (page.get_by_role("region", name=name) for name in ("Verdict", "Patients"))
    expect(page.get_by_role("region", name="What comes next")).to_contain_text("End, with no dose")

    dialog = submit(page, "Enrol a patient", "Enrol", {"Patient id": "P1"})
    expect(dialog).to_contain_text(f"Treat P1 with {LOW}")
    press(dialog, "Done")
    expect(listed).to_contain_text("P1")
    submit(page, "Enrol a patient", "Enrol", {"Patient id": "p 1"})
    expect(dialog).to_contain_text("“P1” is already in cohort 1")
    press(dialog, "Cancel")
    expect(submit(page, "Enter outcome: P1", "Record outcome", {})).to_contain_text("Choose the")
    dialog.get_by_label("Dose-limiting toxicity").select_option("No toxicity")
    press(dialog, "Record outcome")
    submit(page, "Close the cohort", "Close cohort", {"Reason": "Slow accrual"})
    expect(verdict).to_contain_text(f"Treat the next patient with “{MIDDLE}”")
    expect(verdict).to_contain_text("at or below the escalation boundary")

    cohort = [row("P2", "Toxicity"), row("P3", "No toxicity"), row("P4", "No toxicity")]
    submit(page, "Enter a cohort", "Record cohort", {}, cohort)
    expect(verdict).to_contain_text(f"selects “{MIDDLE}”")
    changes = {"Dose-limiting toxicity": "Toxicity", "Reason": "Grade 4 on review"}
    submit(page, "Correct: P3", "Record correction", changes)
    expect(verdict).to_contain_text(f"The data now select “{LOW}”")
    expect(listed.get_by_role("row", name="P3")).to_contain_text("Grade 4 on review")

    submit(page, "Amend the size", "Amend", {"Patients in all": "9", "Reason": "Amendment 1"})
    expect(verdict).to_contain_text(f"Treat the next patient with “{LOW}”")
    submit(page, "Enter a cohort", "Record cohort", {"Dose given": HIGH}, [row("P5", "")])
    expect(dialog).to_contain_text(f"Say why “{HIGH}” was given")
    assert [each["reward"] for each in patients(trial)] == [0, 1, 1, 0]
    expect(page.get_by_role("region", name="Toxicity by dose")).to_contain_text(HIGH)


def test_follow_up_is_shown_and_cannot_be_ended_early(page, api, provoked):
    provoked.add("422")
    trial = create(api, "tite_boin", {"min_evaluable": 1})
    page.goto(f"/#/experiments/{trial.id}")
    starts = (str(date.today() - timedelta(days)) for days in (40, 10))
    cohort = [row(unit, "", **{"Started on": day}) for unit, day in zip("ab", starts, strict=True)]
    submit(page, "Enter a cohort", "Record cohort", {}, cohort)
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("Suspended")
    expect(page.get_by_role("region", name="Patients")).to_contain_text("Overdue")
    spared = {"Dose-limiting toxicity": "No toxicity"}
    dialog = submit(page, "Enter outcome: b", "Record outcome", spared)
    expect(dialog).to_contain_text("only once follow-up has ended")
    press(dialog, "Cancel")
    submit(page, "Enter outcome: a", "Record outcome", spared)
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("next patient with “2”")


def test_a_review_lifts_a_hold_and_a_patient_can_be_marked_not_evaluable(page, api):
    trial = create(api)
    page.goto(f"/#/experiments/{trial.id}")
    submit(page, "Enter a cohort", "Record cohort", {}, [row(unit, "Toxicity") for unit in "ab"])
    verdict = page.get_by_role("region", name="Verdict")
    expect(verdict).to_contain_text("Held for review")
    submit(page, "Reopen the trial", "Reopen", {"Reason": "Reviewed"})
    expect(verdict).to_contain_text("next patient with “1”")
    press(page, "Correct: b")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Not evaluable").check()
    pages.fill(dialog, {"Dose-limiting toxicity": ("0",), "Reason": "Took half the doses"})
    press(dialog, "Record correction")
    expect(page.get_by_role("region", name="Patients")).to_contain_text("Evaluable → Not evaluable")
    assert [(each["evaluable"], each["reward"]) for each in patients(trial)] == [
        (True, 1),
        (False, 0),
    ]


def test_a_response_may_be_entered_before_or_after_its_toxicity(page, api):
    trial = create(api, "boin12", {"min_evaluable": 1})
    page.goto(f"/#/experiments/{trial.id}")
    submit(page, "Enter a cohort", "Record cohort", {}, [row("a", "No toxicity")])
    submit(page, "Enter outcome: a", "Record outcome", {"Response": "Response"})
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("1 responded")
    trial.ask("b")
    submit(page, "Enter outcome: b", "Record outcome", {"Response": "Response"})
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert [(each["reward"], each["response"]) for each in patients(trial)] == [(0, 1), (None, 1)]


@pytest.mark.parametrize(
    ("rule", "typed", "stored"),
    [
        ("tite_boin", {}, {"window_days": 28}),
        ("tite_crm", {"Close enough to the target": "4"}, {"half_width": 0.04, "max_pending": 0.5}),
        ("three_plus_three", {}, {"deescalate": False}),
        ("boin12", {"Lowest acceptable response rate": "20"}, {"min_response": 0.2}),
    ],
)
def test_the_form_creates_each_kind_of_trial(page, api, rule, typed, stored):
    page.goto("/#/new")
    pages.start(page, "dose", {"Name": rule, "Doses": "10 mg\n20 mg\n40 mg", "Target": "30"})
    pages.labelled(page, "Method").select_option(rule)
    pages.fill(page, typed)
    pages.create(page)
    sampling = Handle(api, page.url.rpartition("/")[2]).read()["design"]["sampling"]
    assert sampling.items() >= (stored | {"rule": rule}).items()
    expect(page.get_by_role("button", name="Enrol a patient")).to_be_visible()


def test_a_patients_days_are_the_same_in_every_time_zone(browser, server):
    trial = create(server.api, "tite_boin")
    logged = {"unit": "logged", "started_at": "2024-03-01T00:00:00Z"}
    ok(trial.post("cohorts", {"arm": "1", "patients": [logged]}))
    for zone in ("Pacific/Kiritimati", "Pacific/Honolulu"):
        with browser.new_context(timezone_id=zone, reduced_motion="reduce") as context:
            page = context.new_page()
            pages.visit(page, trial)
            if patients(trial)[0]["reward"] is None:
                seen = {"Dose-limiting toxicity": "Toxicity", "Toxicity seen on": "2024-02-29"}
                dialog = submit(page, "Enter outcome: logged", "Record outcome", seen)
                expect(dialog).to_contain_text("Treatment started later, on 1 Mar 2024.")
                pages.answer(page, "Record outcome", {"Toxicity seen on": "2024-03-09"})
            listed = page.get_by_role("row", name="logged")
            expect(listed).to_contain_text("On 9 Mar 2024")
            expect(listed).to_contain_text("From 1 Mar 2024")
    assert patients(trial)[0]["follow_up_days"] == 8.5


def test_the_day_of_a_toxicity_is_corrected(page, api, provoked):
    provoked.add("422")
    trial = create(api, "tite_boin")
    days = {"started_at": "2024-03-01T12:00:00Z", "occurred_at": "2024-03-09T12:00:00Z"}
    ok(trial.post("cohorts", {"arm": "1", "patients": [{"unit": "a", "reward": 1} | days]}))
    pages.visit(page, trial)
    early = {"Toxicity seen on": "2024-02-20", "Reason": "From the chart"}
    dialog = submit(page, "Correct: a", "Record correction", early)
    expect(pages.error_beside(dialog, "Toxicity seen on")).to_contain_text("before treatment")
    pages.answer(page, "Record correction", {"Toxicity seen on": "2024-03-05"})
    listed = pages.region(page, "Patients")
    expect(listed).to_contain_text("Seen on 9 Mar 2024 → Seen on 5 Mar 2024: From the chart")
    expect(pages.region(page, "Timeline")).to_contain_text("toxicity of “a” to 5 Mar 2024")
    assert patients(trial)[0]["follow_up_days"] == 4


def test_a_stale_cohort_needs_a_reason_and_a_corrected_dose_moves_its_count(page, api):
    trial = create(api)
    pages.visit(page, trial)
    press(page, "Enter a cohort")
    theirs = [{"unit": unit, "reward": 0} for unit in "abc"]
    ok(trial.post("cohorts", {"arm": "1", "patients": theirs}))
    dialog = page.get_by_role("dialog")
    pages.fill(dialog.get_by_role("group", name="Patient 1"), {"Patient id": "d"})
    press(dialog, "Record cohort")
    expect(dialog).to_contain_text("The rules now call for “2”. Say why “1” was given.")
    assert len(patients(trial)) == 3
    press(dialog, "Cancel")
    submit(page, "Correct: c", "Record correction", {"Dose given": "2", "Reason": "Pharmacy"})
    counts = "Cohort 1 at 1: toxicity in 0 of 2; at 2: toxicity in 0 of 1"
    expect(pages.region(page, "Timeline")).to_contain_text(counts)


def test_every_pathway_is_listed_and_the_marked_dose_is_the_one_that_would_be_selected(page, api):
    trial = create(api, "boin12", {"cohort_size": 4})
    assert len(ok(trial.get("pathways", cohorts=1))["items"]) == 35
    pages.visit(page, trial)
    expect(page.locator(".pathways td div")).to_have_count(35)

    trial = create(api, "crm", {"select_among": "all"})
    decision = trial.feed(**{"1": [0, 0, 0]})
    assert decision["current_selection"] != decision["recommendation"]
    pages.visit(page, trial)
    marked = page.locator(".arms th:has(.tag.lead) bdi")
    expect(marked).to_have_text(decision["current_selection"])


def test_a_trial_from_an_empty_server_through_an_amendment_and_an_expansion(page, empty):
    page.goto(empty.url)
    page.get_by_role("link", name="Create the first one").click()
    pages.start(page, "dose", {"Name": "Phase I", "Doses": "10 mg\n40 mg\n80 mg", "Patients": "18"})
    pages.create(page)
    verdict = pages.region(page, "Verdict")

    def treat(units, toxicities):
        outcomes = ["Toxicity"] * toxicities + ["No toxicity"] * (len(units) - toxicities)
        submit(page, "Enter a cohort", "Record cohort", {}, list(map(row, units, outcomes)))

    treat("abc", 0)
    expect(verdict).to_contain_text("next patient with “40 mg”")
    treat("def", 2)
    expect(verdict).to_contain_text("next patient with “10 mg”")
    added = {"New dose": "20 mg", "Its place": "Just above 10 mg", "Reason": "Too wide a step"}
    submit(page, "Add a dose", "Add the dose", added)
    expect(verdict).to_contain_text("next patient with “20 mg”")
    submit(page, "Close a dose", "Close the dose", {"Dose to close": "40 mg", "Reason": "Safety"})
    expect(pages.region(page, "Doses").get_by_role("row", name="40 mg")).to_contain_text("Closed")
    treat("ghi", 0)
    chosen = {"The committee's dose": "20 mg", "Reason": "Enough is known"}
    submit(page, "Choose the dose", "End on this dose", chosen)
    expect(verdict).to_contain_text("chose “20 mg”")

    press(page, "Start an expansion")
    page.get_by_role("checkbox", name="10 mg").check()
    plan = {"Patients in the expansion": "2", "Strata": "lung, skin", "Reason": "Compare them"}
    pages.answer(page, "Start it", plan)
    expect(verdict).to_contain_text("Drawn at random")
    for unit in "jk":
        dialog = submit(page, "Enrol a patient", "Enrol", {"Patient id": unit, "Stratum": "lung"})
        press(dialog, "Done")
        outcome = {"Dose-limiting toxicity": "No toxicity", "Response": "Response"}
        submit(page, f"Enter outcome: {unit}", "Record outcome", outcome)
    expect(verdict).to_contain_text("The expansion ended after 2 patients")
    expect(pages.region(page, "Expansion")).to_contain_text("2 of 2 enrolled")
    assert pages.barriers(page) == {}
    events = pages.region(page, "Timeline").get_by_role("listitem")
    expect(events.filter(has_text="Too wide a step")).to_have_count(1)
    press(page, "Share")
    expect(page.get_by_role("dialog").locator("pre").first).to_contain_text("expansion ended")
    page.close()
