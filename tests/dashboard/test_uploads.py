"""Files with guardrails, files that have grown, and a trial's log of patients."""

import re

from playwright.sync_api import expect

from tests.support.browser import choose_file, fill, labelled, press, region, visit
from tests.support.doses import patients
from tests.support.spaces import create


def upload(page, header, rows):
    press(page, "Upload")
    choose_file(page, "\n".join([header, *rows]))
    return page.get_by_role("dialog")


def add(dialog, what):
    press(dialog, f"Add {what}")
    expect(dialog).to_contain_text(f"Added {what}.")
    press(dialog, "Done")


def test_a_guardrail_comes_in_a_file_of_its_own_and_a_grown_file_is_refused(page, api, provoked):
    provoked |= {"409", "422"}
    latency = {"name": "latency", "reward": {"family": "numeric"}, "direction": "minimize"}
    experiment = api.create(metrics=[latency | {"margin": 50}])
    visit(page, experiment)
    outcomes = [f"u{n},{'ab'[n % 2]},{int(n % 5 == 0)}" for n in range(120)]
    dialog = upload(page, "unit,arm,reward", outcomes[:100])
    expect(dialog).to_contain_text("only from a column with its own name: “latency”")
    add(dialog, "100 visitors")

    upload(page, "unit,arm,latency", [f"u{n},{'ab'[n % 2]},{300 + n}" for n in range(100)])
    fill(dialog, {"Column with the outcome": "latency"})
    press(dialog, "Preview")
    expect(dialog).to_contain_text("Answer “Column with the number of visitors” below.")
    fill(dialog, {"The file holds": ("latency",)})
    press(dialog, "Preview")
    expect(dialog.locator("tbody td:last-child")).to_contain_text(["349", "350"])
    expect(dialog.locator("tbody")).not_to_contain_text("%")
    add(dialog, "100 values of “latency”")
    expect(region(page, "Timeline")).to_contain_text("with a metric alone")
    assert [each["latency"]["mean"] for each in experiment.column("metrics")] == [349, 350]
    assert experiment.column("observations") == [50, 50]

    upload(page, "unit,arm,reward", outcomes)
    expect(dialog).to_contain_text("Void that upload in the timeline")
    expect(dialog).to_contain_text("use “Count each by itself” under “Several rows of one visitor”")
    expect(labelled(dialog, "Several rows of one visitor")).to_be_visible()


def test_a_trial_is_told_of_the_patients_in_follow_up(page, api, provoked):
    provoked |= {"422"}
    goal = {"kind": "dose", "target": 0.3}
    trial = api.create(["low", "high"], goal=goal, max_observations=12)
    visit(page, trial)
    dialog = upload(page, "patient,arm,reward", ["P1,low,0", "P2,low,", "P3,low,"])
    expect(dialog).to_contain_text("Line 3")
    fill(dialog, {"An empty outcome means": ("skip",)})
    press(dialog, "Preview")
    expect(dialog).to_contain_text("The patients have no ids")
    expect(dialog).to_contain_text("The trial will not wait for the rows with no outcome")
    fill(dialog, {"Column with the patient's id": "patient", "An empty outcome means": ("",)})
    press(dialog, "Preview")
    expect(dialog).to_contain_text("This would add 1 patient and 2 with no outcome.")
    expect(dialog.locator(".notice")).to_have_count(0)
    add(dialog, "1 patient and 2 with no outcome")
    assert [each["reward"] for each in patients(trial)] == [0, None, None]

    log = ["P1,low,0", "P2,low,0", "P3,low,0"]
    upload(page, "unit,arm,reward", log)
    expect(dialog).to_contain_text("Patients are matched by their ids")
    expect(dialog).not_to_contain_text("count twice")
    add(dialog, "2 patients")
    add(upload(page, "unit,arm,reward", [*log, "P4,high,"]), "1 patient with no outcome")
    assert [each["reward"] for each in patients(trial)] == [0, 0, 0, None]
    upload(page, "unit,arm,reward", [*log, "P4,high,"])
    expect(dialog).to_contain_text("This file already counts")


def test_the_export_of_a_trial_whose_patients_are_all_in_follow_up_can_be_added(page, api):
    design = {"goal": {"kind": "dose", "target": 0.3}, "max_observations": 12}
    first, second = (api.create(["low", "high"], **design) for _ in range(2))
    for unit in ("P1", "P2"):
        first.ask(unit=unit)
    visit(page, second)
    header, *rows = first.get("export").text.splitlines()
    add(upload(page, header, rows), "2 patients with no outcome")
    assert [each["reward"] for each in patients(second)] == [None, None]


def test_a_question_about_a_space_comes_forward_as_its_field(page, api, provoked):
    provoked |= {"422"}
    visit(page, create(api))
    dialog = upload(page, "knob,reward,status,note", ["1,0.5,done,", "2,0,failed,", "3,0.7,done,"])
    expect(dialog).to_contain_text("Answer “Columns of the settings” below.")
    fill(dialog, {"Columns of the settings": "x=knob"})
    press(dialog, "Preview")
    expect(dialog).to_contain_text("Line 3, column “status”")
    fill(dialog, {"Runs that did not finish": ("skip",)})
    press(dialog, "Preview")
    expect(dialog).to_contain_text("Not read: “note”.")
    expect(dialog).to_contain_text("1 row of runs that failed, were pruned or have not ended")
    expect(dialog.locator("tbody th")).to_have_text(["x=1", "x=3"])


def test_the_preview_shows_each_metric_and_misses_a_misspelt_one(page, api):
    visit(page, api.create(metrics=[{"name": "signup"}, {"name": "share"}]))
    dialog = upload(page, "arm,reward,signup,shaer", ["a,1,1,0", "b,0,0,1"])
    expect(dialog).to_contain_text("Metric “signup”")
    expect(dialog.locator("tbody tr")).to_have_count(4)
    expect(dialog).to_contain_text("The file has no column for “share”.")
    expect(dialog).to_contain_text("Not read: “shaer”.")


def test_a_trials_log_is_asked_for_its_starts_and_its_order(page, api, provoked):
    provoked |= {"422"}
    design = {"goal": {"kind": "dose", "target": 0.3}, "max_observations": 12}
    trial = api.create(["low", "high"], sampling={"rule": "boin", "window_days": 28}, **design)
    visit(page, trial)
    rows = [f"P{n},low,0,2024-03-0{n}" for n in (4, 3, 2, 1)]
    dialog = upload(page, "unit,arm,reward,visit date", rows)
    expect(dialog).to_contain_text("Use “Column with the start of treatment”")
    fill(dialog, {"Column with the start of treatment": "none"})
    press(dialog, "Preview")
    expect(dialog).to_contain_text("“The last treated is at the top” under “Order of the patients”")
    fill(dialog, {"Order of the patients": ("newest_first",)})
    press(dialog, "Preview")
    add(dialog, "4 patients")
    assert [each["unit"] for each in patients(trial)] == ["P1", "P2", "P3", "P4"]


def test_a_row_that_may_be_a_known_patient_is_named_and_can_be_called_new(page, api, provoked):
    provoked |= {"409"}
    trial = api.create(["low", "high"], goal={"kind": "dose", "target": 0.3}, max_observations=12)
    visit(page, trial)
    add(upload(page, "unit,arm,reward", ["P1,low,0", "P2,low,0"]), "2 patients")
    dialog = upload(page, "unit,arm,reward", ["P1,low,0", "Q7,low,0"])
    expect(dialog).to_contain_text(re.compile("Line 3 may be .*P2"))
    fill(dialog, {"Several rows of one patient": ("separate",)})
    press(dialog, "Preview")
    add(dialog, "1 patient")
    assert [each["unit"] for each in patients(trial)] == ["P1", "P2", "Q7"]
