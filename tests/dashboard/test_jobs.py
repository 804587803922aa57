"""Whole jobs, from an empty server of each kind to the end."""

import csv

from playwright.sync_api import expect

from tests.support.browser import (
    answer,
    choose_file,
    create,
    export,
    fill,
    press,
    region,
    start,
    visit,
)
from tests.support.servers import Handle

DAY = 86_400


def test_an_ab_test_from_the_question_to_the_rollout(page, empty):
    page.goto(empty.url)
    page.get_by_role("link", name="Create the first one").click()
    start(
        page,
        "conversions",
        {"Name": "Café checkout", "Variants": "blue\ngreen", "Conversion rate today": "10%"}
        | {"Smallest difference that matters": "0.5%", "Time to convert": "7 days"},
    )
    page.get_by_text("Payloads", exact=True).click()
    fill(page, {"Payload of “green”": '{"colour": "#0a0"}'})
    sentences = create(page)
    assert "A difference below 0.5 percentage points does not matter" in sentences
    assert "Visitors have 7 days to convert" in sentences
    experiment = Handle(empty.api, "cafe-checkout")
    design = experiment.read()["design"]
    assert (design["goal"]["epsilon"], design["window"]["seconds"]) == (0.005, 7 * DAY)
    assert (design["on_stop"], design["min_seconds"]) == ("if_confident", 7 * DAY)
    assert design["arms"][1]["payload"] == {"colour": "#0a0"}

    asked = experiment.ask_many(2000)
    for arm, every in [("blue", 10), ("green", 4)]:
        buyers = [each for each in asked if each["arm"] == arm][::every]
        experiment.tell_many([{"assignment_id": each["id"], "reward": 1} for each in buyers])
    verdict = region(page, "Verdict")
    expect(verdict).to_contain_text("2,000 pending")
    expect(verdict).to_contain_text("No winner is named before")
    empty.advance(7 * DAY + 60)
    experiment.ask_many(10)
    empty.advance(8 * DAY)
    expect(verdict).to_contain_text("Choose “green”")
    lift, gain = (experiment.column(name)[1] for name in ("lift", "difference"))
    expect(verdict).to_contain_text(f"+{lift['adjusted']:.1%} lift")
    expect(verdict).to_contain_text(f"range +{100 * gain['low']:.1f} pp to")
    expect(verdict).not_to_contain_text("no range yet")
    press(page, "Roll out to everyone")
    answer(page, "Apply", {"Reason": "It won"})
    expect(region(page, "Timeline").get_by_role("listitem").first).to_contain_text("It won")
    assert experiment.read()["serve"] == "green"
    page.close()


def test_an_upload_is_asked_about_previewed_interrupted_counted_once_and_voided(
    page, empty, provoked
):
    provoked |= {"422", "ERR_CONNECTION_RESET"}
    experiment = empty.api.create()
    rows = [f"u{n},{'ab'[n % 2]},{int(n % 10 == 0 or n % 4 == 1)}" for n in range(400)]
    visit(page, experiment)
    dialog, timeline = page.get_by_role("dialog"), region(page, "Timeline")
    press(page, "Upload")
    choose_file(page, "\n".join(["unit,variant,bought", *rows, "u2,a,1", "u400,b,"]))
    expect(dialog).to_contain_text("no column is named 'arm' or 'reward'", ignore_case=True)
    fill(dialog, {"Column with the variant": "variant", "Column with the outcome": "bought"})
    press(dialog, "Preview")
    expect(dialog).to_contain_text("a unit counts once. Answer “Several rows of one visitor”")
    fill(dialog, {"Several rows of one visitor": ("max",)})
    press(dialog, "Preview")
    expect(dialog.locator("tbody tr")).to_have_text(["a2004120.5%", "b20010050.0%"])
    expect(dialog).to_contain_text("1 row with no outcome (line 403)")

    def cut_on_the_way_back(route):
        route.fetch(post_data=content)
        route.abort("connectionreset")

    content = "\n".join(["unit,variant,bought", *rows, "u2,a,1", "u400,b,"])
    for cut, counted in [
        (lambda route: route.abort("connectionreset"), 0),
        (cut_on_the_way_back, 200),
    ]:
        page.route("**/imports?*", cut, times=1)
        with page.expect_event("requestfailed", lambda request: "imports" in request.url):
            press(dialog, "Add 400 visitors")
        expect(dialog).to_contain_text("The upload was interrupted")
        assert experiment.column("observations") == [counted, counted]
    press(dialog, "Add 400 visitors")
    expect(dialog).to_contain_text("had already arrived")
    press(dialog, "Done")
    expect(page.locator(".badge")).to_have_text("Decided")
    counted = [row for row in csv.DictReader(export(page, "csv")) if row["counted"] == "true"]
    assert {row["arm"]: row["count"] for row in counted} == {"a": "200", "b": "200"}

    experiment.post("imports", content="arm,reward\na,0\nb,0\n")
    expect(region(page, "Verdict")).to_contain_text("2 more visitors counted after the stop")
    expect(timeline.get_by_role("listitem").first).to_contain_text("After the stop")
    press(timeline.get_by_role("listitem").filter(has_text="Added 400"), "Void")
    answer(page, "Void it", {"Reason": "Last year's file"})
    expect(page.locator(".badge")).to_have_text("Withdrawn")
    expect(page.locator(".decided, [role=progressbar], .tag.lead")).to_have_count(0)
    press(page, "Reopen and go on")
    answer(page, "Reopen", {"Reason": "The right file is coming"})
    expect(page.locator(".badge")).to_have_text("Running")
    events = ["Reopened: The right", "Last year's file", "Added 2", "Ended", "Added 400", "Created"]
    expect(timeline.get_by_role("listitem")).to_contain_text(events)
    page.close()
