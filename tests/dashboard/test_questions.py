"""A warning's question, its answers, and what a verdict assumes."""

from playwright.sync_api import expect

from tests.support.browser import answer, barriers, button, fits_the_screen, press, region, visit
from tests.support.servers import ok, wait_for


def test_a_held_experiment_asks_and_its_answer_ends_it(page, api):
    experiment = api.create()
    for day in ("monday", "tuesday"):
        experiment.put(day, {"a": (500, 50), "b": (500, 80)})
    visit(page, experiment)
    expect(page.locator(".badge")).to_have_text("Held")
    expect(page.locator("main .notice")).to_contain_text("Question. ")
    assert barriers(page) == {}
    press(page, experiment.decision()["warnings"][0]["fixes"][0]["label"])
    answer(page, "Give this answer", {"Reason": "Two days"})
    expect(page.locator(".badge")).to_have_text("Decided")
    assumed = region(page, "Verdict").get_by_role("listitem")
    expect(assumed).to_have_count(len(experiment.decision()["assumes"]))
    expect(assumed).to_contain_text(["counts different units"])
    said = "Answered that no two totals, files or outcomes count the same units: Two days"
    events = region(page, "Timeline").get_by_role("listitem")
    expect(events).to_contain_text(["Ended", "The hold ended", said, "Held after 2,000 visitors"])


def test_each_answer_has_a_button_and_a_window_takes_another_length(page, server):
    experiment = server.api.create()
    bought = experiment.ask_many(400)[::4]
    experiment.tell_many([{"assignment_id": each["id"], "reward": 1} for each in bought])
    server.advance(2 * 86_400)
    [warning] = wait_for(lambda: experiment.decision()["warnings"])
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, experiment)
    expect(page.locator(".answers button")).to_have_count(len(warning["fixes"]))
    assert fits_the_screen(page)
    press(page, warning["fixes"][0]["label"])
    answer(page, "Give this answer", {"Time to convert": "36 hours"})
    assert experiment.read()["design"]["window"]["seconds"] == 36 * 3600
    expect(region(page, "Timeline")).to_contain_text("Answered that the time to convert is")
    expect(page.locator(".answers")).to_have_count(0)


def test_an_intended_split_is_typed_and_never_suggested(page, api):
    experiment = api.create()
    experiment.put("day", {"a": (9000, 900), "b": (1000, 200)})
    visit(page, experiment)
    press(page, "The split was meant to be uneven")
    expect(page.get_by_label("Share of “a”")).to_have_value("")
    answer(page, "Give this answer", {"Share of “a”": "90", "Share of “b”": "10"})
    expect(page.locator(".badge")).to_have_text("Decided")
    expect(region(page, "Design")).to_contain_text("“a” 90%, “b” 10%")
    expect(button(page, "Accept")).to_be_hidden()


def test_the_timeline_has_words_for_refused_outcomes_that_were_sent_again(page, api):
    experiment = api.create()
    assert experiment.post("observations", {"arm": "a", "reward": 7}).status_code == 422
    experiment.change(resent=True)
    visit(page, experiment)
    expect(region(page, "Timeline")).to_contain_text("every refused outcome was sent again")


def test_the_timeline_has_words_for_a_sync(page, api):
    experiment = api.create(reward={"event": "Buy"})
    times = {"first_at": "2024-03-01T01:00Z", "last_at": "2024-03-01T23:00Z"}
    for size in (10, 30):
        arms = [{"arm": arm, "count": size, "sum": 2} | times for arm in "ab"]
        basis = ok(experiment.get("warehouse"))["basis"]
        body = {"basis": basis, "periods": [{"name": "day", "arms": arms}]}
        ok(api.put(f"{experiment.path}/warehouse", json=body))
    visit(page, experiment)
    synced = "Synced from the warehouse: 60 visitors with a sum of 4, in place of 20 visitors"
    expect(region(page, "Timeline")).to_contain_text(synced)
