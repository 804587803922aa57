"""Runs the recipe in docs/reference/openfeature.md in Chromium, with the real web provider."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.dashboard.conftest import browser  # noqa: F401
from tests.support.servers import Threaded, ok

HERE = Path(__file__).parent
RECIPE = re.search(
    r"```js\n(.*?)```", (HERE.parents[1] / "docs/reference/openfeature.md").read_text(), re.S
)
VISIT = """async ([url, visitor, flag, fallback, exposed]) => {
  const { OpenFeature } = await import("@openfeature/web-sdk");
  const { connect } = await import("./experiments.js");
  const expose = await connect(url, "shop-secret", visitor);
  const shown = exposed ? await expose(flag, fallback) : null;
  const client = OpenFeature.getClient();
  const read = typeof fallback === "boolean" ? "getBooleanValue" : "getStringValue";
  return [shown, client[read](flag, fallback)];
}"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The origin of the shop's pages, which is not trackstop's."""
    folder = tmp_path_factory.mktemp("shop")
    shutil.copy(HERE / "openfeature.html", folder / "index.html")
    (folder / "node_modules").symlink_to(HERE / "node_modules")
    (folder / "experiments.js").write_text(RECIPE[1])
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{files.server_port}"
        files.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    database = str(tmp_path_factory.mktemp("flags") / "t.db")
    keys = ("shop:site:shop-secret", "ops:admin:ops-secret")
    with Threaded(database, api_keys=keys, root_path="/ab") as running:
        running.api.headers["X-API-Key"] = "ops-secret"
        yield running


@pytest.fixture
def page(browser, shop):  # noqa: F811
    with browser.new_page() as opened:
        opened.goto(shop)
        yield opened


@pytest.fixture
def visit(page, server):
    """What a visitor is shown, and what the provider then tells the rest of the page."""

    def run(experiment, visitor, fallback="none", *, exposed=True, path="/ab"):
        return page.evaluate(VISIT, [server.url + path, visitor, experiment.id, fallback, exposed])

    return run


def recorded(experiment):
    return {each["unit"]: each["arm"] for each in ok(experiment.get("assignments"))["items"]}


def drawing_first(server, arm, **design):
    """A new experiment whose first visitor gets this arm. The same id gives the same draws."""
    while (probe := server.api.create(**design)).ask()["arm"] != arm:
        pass
    server.api.delete(probe.path)
    return server.api.create(id=probe.id, **design)


def test_each_visitor_sees_the_recorded_arm_and_the_better_arm_wins(server, visit):
    experiment, seen = server.api.create(["blue", "green"]), {}
    while not experiment.decision()["stop"]:
        visitor = f"visitor-{len(seen)}"
        seen[visitor], elsewhere = visit(experiment, visitor)
        assert seen[visitor] == elsewhere == recorded(experiment)[visitor]
        ok(experiment.post("observations", {"unit": visitor, "reward": int(elsewhere == "green")}))
    assert set(seen.values()) == {"blue", "green"}
    assert experiment.decision()["recommendation"] == "green"
    assert visit(experiment, "latecomer") == ["green", "green"]


def test_an_earlier_page_neither_enrols_nor_leaves_its_fallback_behind(server, visit, page):
    experiment = drawing_first(server, "a", fallback_arm="b")
    assert visit(experiment, "ann", exposed=False) == [None, "b"]
    assert recorded(experiment) == {}
    page.reload()
    assert visit(experiment, "ann") == ["a", "a"]
    page.reload()
    assert visit(experiment, "ann", exposed=False) == [None, "a"]
    assert recorded(experiment) == {"ann": "a"}


@pytest.mark.parametrize("path", ["", "/", "/ab/"])
def test_a_boolean_flag_at_any_spelling_of_the_address(server, visit, path):
    arms = [{"name": "false", "payload": False}, {"name": "true", "payload": True}]
    experiment = drawing_first(server, "false", arms=arms)
    assert visit(experiment, 17, True, path=path) == [False, False]


def test_a_visitor_with_no_id_gets_fallbacks(server, visit):
    experiment = server.api.create(fallback_arm="b")
    assert visit(experiment, "") == ["none", "b"]
    assert recorded(experiment) == {}


def test_the_recorded_arm_is_shown_even_if_the_provider_cannot_refresh(server, visit, page):
    experiment = drawing_first(server, "a", fallback_arm="b")
    page.route("**/evaluate/flags", lambda route: route.abort())
    assert visit(experiment, "ann")[0] == recorded(experiment)["ann"] == "a"


def test_the_page_works_while_the_server_is_unreachable(server, visit, page):
    page.route("**/ofrep/**", lambda route: route.abort())
    assert visit(server.api.create(), "ann") == ["none", "none"]
