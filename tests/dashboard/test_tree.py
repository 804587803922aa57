import numpy as np
from playwright.sync_api import expect

from benchmarks.trees.shapes import game
from tests.support.browser import HOSTILE, create, region, start
from tests.support.servers import Handle, ok


def test_a_tree_is_created_from_its_lines_and_followed_to_its_move(page, api):
    page.set_viewport_size({"width": 400, "height": 800})
    page.goto("/#/new")
    start(page, "other", {"Goal": ("move",), "Name": "tree"})
    page.locator("[name=arms]").fill("a\na / b")
    expect(page.locator(".field:has([name=arms]) .error")).to_contain_text("repeats or continues")
    arms = [f"{HOSTILE} / phone", f"{HOSTILE} / desk", "__proto__"]
    page.locator("[name=arms]").fill("\n".join(arms))
    create(page)
    expect(region(page, "Moves").get_by_role("row")).to_have_count(2)

    ok(
        Handle(api, "tree").put(
            "all", dict(zip(arms, [(500, 400), (500, 300), (500, 100)], strict=True))
        )
    )
    chosen = region(page, "Moves").get_by_role("row").first
    expect(chosen).to_contain_text(f"{HOSTILE} Chosen")
    expect(chosen.get_by_role("button")).to_have_text([HOSTILE, "desk"])
    expect(chosen).to_contain_text("60.0%")
    expect(region(page, "Moves").get_by_role("row").last).to_contain_text("__proto__ Settled")
    expect(region(page, "Verdict")).to_contain_text("1 of 2")
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


def test_ten_thousand_leaves_are_explored_a_position_at_a_time(page, api):
    tree, means = game(np.zeros((20, 25, 20)))
    experiment = api.create(list(means), goal={"kind": "move", "tree": tree})
    ok(experiment.put("some", {"7.3.5": (900, 450), "7.3.6": (50, 10), "7.4.0": (10, 8)}))
    page.goto(f"/#/experiments/{experiment.id}")
    explorer = region(page, "Where the playouts went")
    busiest = explorer.locator(".shares li").first
    expect(busiest).to_contain_text("960 playouts · value 50.0%")
    explorer.get_by_role("button", name="7", exact=True).click()
    expect(explorer).to_contain_text("The opponent moves")
    expect(explorer).to_contain_text("1–10 of 25")
    region(page, "Moves").get_by_role("button", name="5", exact=True).first.click()
    expect(busiest).to_have_text("5 Expected900 playouts · value 50.0%")
    assert page.locator("body *").count() < 1500
