"""Runs the JavaScript recipes of docs/guides/site.md with the real packages and Chromium."""

import json
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.dashboard.conftest import browser  # noqa: F401
from tests.support.recipes import RECIPES, assert_counted, environment, shop_server
from tests.support.servers import ok, wait_for

HERE = Path(__file__).parent
# It prints what each visitor sees. Sessions come in and go out as JSON, as from a session store.
BACKEND = """
import { analytics, visit } from "./node.js";
const { sessions, buyers } = JSON.parse(process.argv[2]), shown = {};
for (const [id, session] of Object.entries(sessions)) {
  const country = id === "luc" ? "FR" : "DE";
  shown[id] = visit(Number(id) || id, session, { country }).getFeatureValue("checkout", "none");
}
for (const anonymousId of buyers) analytics.track({ anonymousId, event: "Order Completed" });
await analytics.closeAndFlush();
console.log(JSON.stringify([shown, sessions]));
"""
VISIT = """async (buys) => {
  const { flags, analytics } = await (await import("./bundle.js")).visit({ country: "DE" });
  const shown = flags.getFeatureValue("checkout", "none");
  if (buys) await analytics.track("Order Completed", { revenue: 24 });
  return [analytics.user().anonymousId(), shown];
}"""


@pytest.fixture
def server(tmp_path):
    (tmp_path / "node_modules").symlink_to(HERE / "node_modules")
    (tmp_path / "package.json").write_text('{"type": "module"}')
    with shop_server(tmp_path) as running:
        yield running


def test_node_records_what_it_shows_and_keeps_arms_through_a_pause(server, tmp_path):
    shutil.copy(RECIPES / "node.js", tmp_path)
    (tmp_path / "backend.js").write_text(BACKEND)

    def run(sessions, buyers=()):
        job = json.dumps({"sessions": sessions, "buyers": buyers})
        command = ["node", tmp_path / "backend.js", job]
        return json.loads(subprocess.check_output(command, env=environment(server.url)))

    shown, sessions = run({str(n): {} for n in range(1, 31)} | {"luc": {}}, ["1", "2", "luc"])
    server.checkout.pause()
    assert run(sessions | {"new": {}})[0] == shown | {"new": "blue"}
    assert shown.pop("luc") == "blue"
    assert_counted(server, shown, ["1", "2"])


def test_node_takes_up_a_change_without_a_restart(server, tmp_path):
    (tmp_path / "node.js").write_text((RECIPES / "node.js").read_text().replace("30_000", "50"))
    (tmp_path / "watch.js").write_text("""
      import { visit } from "./node.js";
      const shown = () => visit("luc", {}).getFeatureValue("checkout", "none");
      for (const arm of ["blue", "red"]) {
        while (shown() !== arm) await new Promise((resolve) => setTimeout(resolve, 20));
        console.log(arm);
      }
    """)
    command = ["timeout", "30", "node", tmp_path / "watch.js"]
    with subprocess.Popen(command, env=environment(server.url), stdout=subprocess.PIPE) as backend:
        assert backend.stdout.readline() == b"blue\n"
        server.checkout.change(serve="red")
        assert backend.stdout.read() == b"red\n"


@pytest.fixture
def new_visitor(browser, server, tmp_path):  # noqa: F811
    """Opens the shop's page, which is on another origin than the server, in a fresh profile."""
    recipe = (RECIPES / "browser.js").read_text().replace("SITE_KEY", "site-secret")
    (tmp_path / "site.js").write_text(recipe.replace("http://127.0.0.1:8000", f"{server.url}/ab"))
    (tmp_path / "index.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    bundle = [HERE / "node_modules/.bin/esbuild", "site.js", "--bundle", "--format=esm"]
    subprocess.run([*bundle, "--outfile=bundle.js"], cwd=tmp_path, check=True)
    handler, pages, strangers = partial(SimpleHTTPRequestHandler, directory=tmp_path), [], []

    def keep_to_loopback(route):
        strangers.append(route.request.url)
        route.abort()

    def opened():
        pages.append(page := browser.new_page())
        # A function in place of the pattern would hold up every request until the page's next call.
        page.route(re.compile(r"^(?!http://127\.0\.0\.1:)"), keep_to_loopback)
        page.goto(f"http://127.0.0.1:{files.server_port}")
        return page

    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        yield opened
        for page in pages:
            page.close()
        files.shutdown()
    assert strangers == []


def come_back(page, minutes):
    page.clock.set_system_time(page.evaluate("Date.now()") / 1000 + 60 * minutes)
    page.reload()


def test_a_browser_records_what_it_shows_and_a_login_enrols_nobody_twice(server, new_visitor):
    pages = [new_visitor() for _ in range(4)]
    shown = dict(page.evaluate(VISIT, number < 2) for number, page in enumerate(pages))
    login = """async () => {
      const { flags, analytics } = await (await import("./bundle.js")).visit({ country: "DE" });
      await analytics.identify("user-7");
      flags.getFeatureValue("checkout", "none");
    }"""
    pages[0].reload()
    pages[0].evaluate(login)
    assert_counted(server, shown, list(shown)[:2])


def test_a_browser_keeps_its_arm_through_a_pause_and_an_outage_and_obeys_serve(server, new_visitor):
    while (first := (page := new_visitor()).evaluate(VISIT, False))[1] == "blue":
        pass
    server.checkout.pause()
    come_back(page, 2)
    assert page.evaluate(VISIT, False) == first
    assert new_visitor().evaluate(VISIT, False)[1] == "blue"

    page.route(f"{server.url}/**", lambda route: route.abort())
    come_back(page, 24 * 60)
    assert page.evaluate(VISIT, False) == first
    with page.expect_event("requestfailed", lambda sent: "Order" in (sent.post_data or "")):
        page.evaluate("""async () => {
          const { analytics } = await (await import("./bundle.js")).visit();
          analytics.track("Order Completed");
        }""")
    # The library now puts the purchase back in its queue.
    page.wait_for_timeout(200)
    page.unroute(f"{server.url}/**")

    server.checkout.change(serve="blue")
    come_back(page, 2)

    def shown_now():
        return page.evaluate(VISIT, False)[1]

    # On a busy machine the fresh flags may miss the first page, and then reach the next.
    wait_for(lambda: shown_now() == "blue")
    # The purchase that could not be sent is sent from a later page.
    wait_for(lambda: "Order Completed" in str(ok(server.api.get("/v1/events"))), 30)
