"""Connecting a site with nothing but the code that the set-up page shows."""

import os
import subprocess
import sys
import textwrap

from playwright.sync_api import expect

from tests.support.browser import (
    HOSTILE,
    answer,
    barriers,
    create,
    fill,
    fits_the_screen,
    labelled,
    press,
    region,
    start,
    visit,
)
from tests.support.servers import Handle, ok
from tests.support.stream import ORDER, UNTIL_CLOSED, Stream
from tests.support.teams import keyed

# A shop in which most of those who see "green" order, and few of the others.
SHOP = """
import asyncio
from growthbook import InMemoryStickyBucketService

async def main():
    sticky, revenue, country = InMemoryStickyBucketService(), 40, "DE"
{start}
    for number in range(600):
        visitor, device = f"visitor-{{number}}", ["phone", "laptop"][number // 10 % 2]
{show}
        if number % 10 < (8 if variant == "green" else 1):
{track}
{flush}

asyncio.run(main())
"""


def open_setup(page, language):
    page.get_by_role("link", name="Set-up").click()
    fill(page, {"Language": (language,)})
    return region(page, "Connect your code").locator("pre")


def run_shop(folder, recipe, show, track, flush, key):
    *start, show = show.splitlines()
    parts = {"start": ("\n".join(start), 4), "show": (show, 8), "track": (track, 12)}
    parts["flush"] = flush, 4
    code = {name: textwrap.indent(text, " " * depth) for name, (text, depth) in parts.items()}
    (folder / "experiments.py").write_text(recipe)
    (folder / "shop.py").write_text(SHOP.format(**code))
    environment = {"TRACKSTOP_API_KEY": key}
    subprocess.run(
        [sys.executable, "shop.py"], cwd=folder, env=environment, check=True, timeout=120
    )


def test_from_an_empty_server_to_a_shared_result(page, database, tmp_path, provoked):
    provoked |= {"401", "422"}
    with keyed(database) as server:
        page.goto(server.url)
        press(page, "Enter a key")
        answer(page, "Use this key", {"Key": "root-secret"})
        page.get_by_role("link", name="Create the first one").click()
        start(page, "revenue", {"Name": "Basket", "Variants": "blue\ngreen"})
        fill(page, {"How outcomes arrive": ("events",), "Event": ORDER})
        fill(page, {"Cap on one visitor's revenue": "50", "Revenue per visitor today": "4"})
        fill(page, {"Only visitors for whom": "country = DE, AT", "Minimum duration": "0"})
        fill(page, {"Divide the results by": "device"})
        sentences = create(page)
        assert f"the sum of “revenue” over their “{ORDER}” events" in sentences
        assert "country is “DE” or “AT”" in sentences

        page.get_by_role("link", name="Connect your code").click()
        press(page, "Make a site key")
        key = region(page, "Site key").locator("pre").inner_text()
        page.reload()
        code = open_setup(page, "Python, with asyncio")
        expect(code.nth(1)).to_contain_text(key)
        arrived = region(page, "What has arrived")
        expect(arrived).to_contain_text(f"No event named “{ORDER}” has arrived yet.")
        run_shop(tmp_path, *code.all_inner_texts()[1:], "root-secret")
        fill(arrived, {"Find a visitor by id": "visitor-0"})
        expect(arrived.locator("tbody td:last-child")).to_contain_text(
            ["It will count when", "It enrolled"]
        )
        assert barriers(page) == {}

        page.get_by_role("link", name="Results").click()
        segments = region(page, "Segments")
        expect(segments).to_contain_text("Provisional")
        expect(segments.locator(".group")).to_have_count(2)
        server.advance(UNTIL_CLOSED)
        expect(region(page, "Verdict")).to_contain_text("Choose “green”")
        assert barriers(page) == {}
        press(page, "Share")
        summary = page.get_by_role("dialog").locator("pre").first
        expect(summary).to_contain_text("Choose “green”")
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        press(page, "Copy the summary")
        assert page.evaluate("navigator.clipboard.readText()") == summary.text_content()
        with page.expect_download() as download:
            press(page, "Download the report")
        assert "Choose “green”" in download.value.path().read_text(encoding="utf-8")
        page.close()


def test_past_events_suggest_a_cap_and_the_stream_says_why_one_does_not_count(page, empty):
    stream = Stream(empty)
    stream.send(*(stream.event(f"u{n}", revenue=20 + n) for n in range(150)))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{empty.url}/#/new")
    start(page, "revenue", {"Name": "Capped", "Variants": "a\nb", "Revenue per visitor today": "4"})
    expect(labelled(page, "Event")).to_have_value(ORDER)
    expect(labelled(page, "Cap on one visitor's revenue")).to_have_value("200")
    press(page, "Add a guardrail or metric")
    fill(page, {"Metric's name": "refund", "Its kind": ("bernoulli",), "Its event": "Refunded"})
    fill(page, {"Its direction": ("minimize",), "Its own time to happen": "2 weeks"})
    fill(page, {"Harm that rules a variant out": "1"})
    create(page)
    design = Handle(empty.api, "capped").read()["design"]
    assert (design["reward"]["high"], design["reward"]["value"]) == (200, "revenue")
    assert design["metrics"][0]["window"]["seconds"] == 14 * 86_400

    stream.send(stream.event(HOSTILE, HOSTILE), stream.event("stranger", revenue=5))
    page.get_by_role("link", name="Set-up").click()
    arrived = region(page, "What has arrived")
    expect(arrived.locator(".notice")).to_contain_text(f"These have: “{HOSTILE}”")
    expect(arrived.locator("tbody tr").first).to_contain_text("Does not count")
    assert fits_the_screen(page)
    page.get_by_role("link", name="Events").click()
    press(page, "Exclude visitors")
    answer(page, "Exclude them", {"Their ids": "staff/1", "Reason": "Staff"})
    press(page, "Count staff/1 again")
    answer(page, "Count them")
    expect(page.get_by_text("Nobody is excluded.")).to_be_visible()
    page.close()


def test_the_recipes_make_nothing_up_and_leave_room_for_a_later_refund(page, api):
    refund = 'refund "$HOME" `id`'
    experiment = api.create(window={"seconds": 3600}, metrics=[{"name": refund}])
    visit(page, experiment)
    script = "\n".join(open_setup(page, "curl").all_inner_texts())
    shell = {"PATH": os.environ["PATH"]}
    subprocess.run(["bash", "-c", script], env=shell, capture_output=True, check=False)
    assert experiment.decision()["pending"] == 0
    subprocess.run(["bash", "-ec", script], env=shell | {"VISITOR": "ann"}, check=True)
    fill(page, {"Language": ("Python",)})
    exec("\n".join(page.locator(".recipe pre").all_inner_texts()), scope := {"visitor": "bob"})
    scope["experiment"]._transport.http.close()
    recorded = ok(experiment.get("assignments"))["items"]
    assert [(each["reward"], each["metrics"]) for each in recorded] == [(1, {refund: 1})] * 2
    expect(region(page, "What has arrived").locator("tbody th bdi")).to_have_text(["bob", "ann"])
    assert barriers(page) == {}


def test_the_set_up_page_says_that_posts_were_refused(page, api):
    experiment = api.create(reward={"family": "bounded", "low": 0, "high": 10, "clip": False})
    assert experiment.post("observations", {"arm": "a", "reward": 900}).status_code == 422
    visit(page, experiment)
    page.get_by_role("link", name="Set-up").click()
    arrived = region(page, "What has arrived")
    expect(arrived).to_contain_text("An outcome with no visitor's id was refused")
    experiment.ask("ann")
    assert experiment.post("observations", {"unit": "ann", "reward": 900}).status_code == 422
    expect(arrived.get_by_role("row", name="ann")).to_contain_text("1 post refused")
    lost = [{"arm": "a", "reward": 900}] * 200
    assert experiment.post("observations/batch", {"observations": lost}).status_code == 422
    experiment.feed(a=[1, 2] * 50, b=[8, 9] * 50)
    expect(arrived).to_contain_text("Outcomes that could change the answer did not count")
