"""Starting afresh in a new phase, and archiving what has ended."""

from playwright.sync_api import expect

from tests.support.browser import answer, button, fill, press, region, visit
from tests.support.servers import ok


def test_a_phase_adds_a_variant_and_the_earlier_one_can_only_be_read(page, api):
    experiment = api.create("abc")
    experiment.put("day", {"a": (5000, 500), "b": (5000, 510), "c": (5000, 200)})
    visit(page, experiment)
    press(page, "New phase")
    answer(page, "Start the phase", {"Variants to add": "d", "Reason": "A new idea"})
    expect(region(page, "Timeline")).to_contain_text("Added “d”. Retired “c”: A new idea")
    expect(region(page, "Variants").get_by_role("row", name="Retired")).to_contain_text("c")

    press(page, "New phase")
    page.get_by_text("Mend the design").click()
    answer(page, "Start the phase", {"Smallest difference that matters": "2"})
    assert experiment.read()["design"]["goal"]["epsilon"] == 0.02
    region(page, "Phases").get_by_role("link", name="Phase 1").click()
    expect(region(page, "Verdict")).to_contain_text("after 15,000 visitors")
    expect(page.locator(".title .badge")).to_have_text("Ended")
    expect(region(page, "Timeline")).to_contain_text("Ended: A new idea")
    expect(page.get_by_role("main").get_by_role("button")).to_have_text(["Export", "Share"])


def test_an_archived_experiment_keeps_its_result_and_offers_nothing_that_is_refused(page, api):
    experiment = api.create()
    experiment.feed(a=[0] * 50, b=[1] * 50)
    visit(page, experiment)
    press(page, "Archive")
    fill(page, {"Reason": "Rolled out"})
    answer(page, "Archive for good")
    expect(page.locator(".title")).to_contain_text("Archived")
    expect(region(page, "Verdict")).to_contain_text("Choose “b”")
    expect(region(page, "Timeline")).to_contain_text("Archived: Rolled out")
    for name in ("Upload", "New phase", "Archive"):
        expect(button(page, name)).to_be_hidden()


def test_a_phase_gives_late_outcomes_more_time_to_be_reported(page, api):
    experiment = api.create(window={"seconds": 1800, "grace_seconds": 60})
    visit(page, experiment)
    press(page, "New phase")
    page.get_by_text("Mend the design").click()
    expect(page.get_by_label("Time to convert")).to_have_value("30 minutes")
    answer(page, "Start the phase", {"Extra time to report": "2 hours"})
    window = experiment.read()["design"]["window"]
    assert (window["seconds"], window["grace_seconds"]) == (1800, 7200)


def test_an_elimination_is_in_the_timeline_of_its_own_phase(page, api):
    experiment = api.create()
    experiment.put("day", {"a": (9000, 900), "b": (9000, 900)})
    ok(experiment.post("phases", {"add_arms": ["c"]}))
    experiment.put("next", {"a": (5000, 500), "b": (5000, 500), "c": (5000, 200)})
    visit(page, experiment)
    events = region(page, "Timeline").get_by_role("listitem")
    expect(events).to_contain_text(["Eliminated c", "Started phase 2"])
    expect(region(page, "Allocation")).to_contain_text("Against an equal splitno difference")
