"""What the verdict leads with, and how it copies and prints."""

from playwright.sync_api import expect

from tests.support.browser import button, region, visit
from tests.support.servers import ok
from tests.support.spaces import create


def test_an_arm_that_a_guardrail_rules_out_is_shown_by_its_harm(page, api):
    refund = {"name": "refund", "direction": "minimize", "margin": 0.01}
    experiment = api.create(metrics=[refund])
    arms = [
        {"arm": arm, "count": 20_000, "sum": sold, "metrics": {"refund": {"sum": refunded}}}
        for arm, sold, refunded in [("a", 2000, 400), ("b", 3600, 2000)]
    ]
    ok(api.put(f"{experiment.path}/summaries/day", json={"arms": arms}))
    visit(page, experiment)
    verdict = region(page, "Verdict")
    expect(verdict).to_contain_text("Ruled out b changes refund by +8.0 pp")
    expect(verdict).not_to_contain_text("lift")
    expect(verdict.get_by_role("button")).to_have_text(["Keep “a” for everyone"])


def test_a_top_two_names_both(page, api):
    experiment = api.create("abcd", goal={"kind": "top", "count": 2})
    experiment.put("day", {"a": (5000, 500), "b": (5000, 900), "c": (5000, 950), "d": (5000, 480)})
    visit(page, experiment)
    expect(page.locator(".figures dd").first).to_contain_text("b")
    expect(page.locator(".figures dd").first).to_contain_text("c")
    expect(page.locator(".gain .pair")).to_contain_text(["c 19.0% against a", "b 18.0% against a"])


def test_a_pause_and_one_arm_for_everyone_are_never_hidden_and_the_page_prints(page, api):
    experiment = api.create()
    experiment.put("day", {"a": (3750, 375), "b": (3750, 385)})
    experiment.ask_many(2)
    visit(page, experiment)
    verdict = region(page, "Verdict")
    expect(verdict).to_contain_text("7,500 (2 pending)")
    expect(region(page, "Allocation")).to_contain_text("Against serving b to all")
    page.emulate_media(media="print")
    expect(page.get_by_role("button")).to_have_count(0)
    expect(verdict.locator(".fill")).to_have_css("print-color-adjust", "exact")
    page.emulate_media(media="screen")

    experiment.change(serve="a")
    expect(verdict).to_contain_text("Nobody is being enrolled")
    expect(verdict).not_to_contain_text("Still needed")
    experiment.put("day", {"a": (9000, 900), "b": (1000, 200)})
    experiment.change(serve=None, paused=True)
    expect(page.locator(".badge")).to_have_text(["Held", "Paused"])
    expect(button(page, "Resume")).to_be_visible()


def test_a_price_keeps_its_cents_and_its_row_is_marked(page, api):
    experiment = create(api, {"price": {"low": 99.99, "high": 199.99, "step": 50}})
    prices = {99.99: 0.1, 149.99: 0.9, 199.99: 0.2}
    experiment.tell_many([{"point": {"price": x}, "reward": y} for x, y in prices.items()] * 5)
    visit(page, experiment)
    expect(page.locator(".figures dd").first).to_have_text("price=149.99")
    expect(region(page, "Points").locator("tr:has(.tag)")).to_contain_text("price=149.99")


def test_those_who_were_pending_at_the_stop_are_no_longer_once_they_count(page, api):
    experiment = api.create()
    late = experiment.ask_many(3)
    ok(experiment.post("stop", {}))
    visit(page, experiment)
    verdict = region(page, "Verdict")
    expect(verdict).to_contain_text("(3 pending)")
    experiment.tell_many([{"assignment_id": each["id"], "reward": 1} for each in late])
    expect(verdict).to_contain_text("3 more visitors counted after the stop")
    expect(verdict).not_to_contain_text("pending")
