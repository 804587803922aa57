"""A clinician runs a whole trial in the browser."""

from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.support import browser as pages
from tests.support.browser import press
from tests.support.doses import create, patients
from tests.support.servers import Handle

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
    expect(dialog).to_contain_text("Say why it was given")
    assert [each["reward"] for each in patients(trial)] == [0, 1, 1, 0]
    expect(page.get_by_role("region", name="Toxicity by dose")).to_contain_text(HIGH)


def test_follow_up_is_shown_and_cannot_be_ended_early(page, api):
    trial = create(api, "tite_boin", {"min_evaluable": 1})
    page.goto(f"/#/experiments/{trial.id}")
    starts = (str(date.today() - timedelta(days)) for days in (40, 10))
    cohort = [row(unit, "", **{"Started on": day}) for unit, day in zip("ab", starts, strict=True)]
    submit(page, "Enter a cohort", "Record cohort", {}, cohort)
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("Suspended")
    expect(page.get_by_role("region", name="Patients")).to_contain_text("Overdue")
    spared = {"Dose-limiting toxicity": "No toxicity"}
    dialog = submit(page, "Enter outcome: b", "Record outcome", spared)
    expect(dialog).to_contain_text("days of 28")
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
    dialog.get_by_label("Reason").fill("Took half the doses")
    press(dialog, "Record correction")
    expect(page.get_by_role("region", name="Patients")).to_contain_text("Evaluable → Not evaluable")
    assert [each["evaluable"] for each in patients(trial)] == [True, False]


def test_a_response_may_be_entered_after_its_toxicity(page, api):
    trial = create(api, "boin12", {"min_evaluable": 1})
    page.goto(f"/#/experiments/{trial.id}")
    submit(page, "Enter a cohort", "Record cohort", {}, [row("a", "No toxicity")])
    submit(page, "Enter outcome: a", "Record outcome", {"Response": "Response"})
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("1 responded")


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
