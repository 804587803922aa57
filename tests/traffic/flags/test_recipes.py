"""The guide's recipes. Those in JavaScript are run from .ci/node, which needs Node."""

import json
import signal
import subprocess
import sys

import httpx
import pytest

from tests.support.recipes import (
    RECIPES,
    ROOT,
    assert_counted,
    environment,
    printed_in_the_guide,
    shop_server,
)
from tests.support.servers import problem

# It prints what thirty Germans and a Frenchman see, before and after a pause.
BACKEND = """
import asyncio, json, os
import httpx
from growthbook import InMemoryStickyBucketService
from trackstop.recipes.async_python import SERVER, analytics, flags, show, start

async def visits():
    seen = {str(n): await show("checkout", "none", n, country="DE") for n in range(1, 31)}
    return seen, await show("checkout", "none", "luc", country="FR")

async def main():
    await start(InMemoryStickyBucketService())
    while os.environ["WAIT"] and await show("checkout", "none", None) == "none":
        await asyncio.sleep(0.05)
    first = await visits()
    if os.environ["WAIT"]:
        for buyer in ("1", "2", "luc"):
            analytics.track(anonymous_id=buyer, event="Order Completed")
        analytics.flush()
        admin = {"X-API-Key": "root-secret"}
        httpx.patch(f"{SERVER}/v1/experiments/checkout", json={"paused": True}, headers=admin)
        await flags.set_payload(httpx.get(f"{SERVER}/api/features/site-secret").json())
    print(json.dumps([first, await visits(), await show("checkout", "none", "new", country="DE")]))
    await flags.close()

asyncio.run(main())
"""


def run_backend(url, *, is_up):
    settings = environment(url) | {"WAIT": "yes" if is_up else ""}
    return json.loads(subprocess.check_output([sys.executable, "-c", BACKEND], env=settings))


def test_the_guide_prints_the_recipes_that_the_server_hands_out(api):
    printed = printed_in_the_guide("js") + printed_in_the_guide("python")
    for name in ("browser.js", "node.js", "async_python.py"):
        assert api.get(f"/recipes/{name}").text == (RECIPES / name).read_text()
        assert (RECIPES / name).read_text() in printed
    problem(api.get("/recipes/other.js"), 404)


@pytest.mark.slow
def test_python_records_what_it_shows_and_keeps_arms_through_a_pause(tmp_path):
    with shop_server(tmp_path) as server:
        (shown, abroad), (again, _), newcomer = run_backend(server.url, is_up=True)
        assert (again, abroad, newcomer) == (shown, "blue", "blue")
        assert_counted(server, shown, ["1", "2"])


@pytest.mark.slow
def test_python_starts_with_its_defaults_while_the_server_is_down(tmp_path):
    with shop_server(tmp_path) as server:
        pass
    (shown, _), _, _ = run_backend(server.url, is_up=False)
    assert set(shown.values()) == {"none"}


@pytest.mark.slow
def test_the_example_shop_finds_its_best_button():
    command = [sys.executable, "-u", ROOT / "examples/storefront.py"]
    command += ["--port", "0", "--shop-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as shop:
        try:
            address = next(shop.stdout).removeprefix("The shop is at ").partition(",")[0]
            verdict = next(line for line in shop.stdout if "Choose" in line)
            page = httpx.get(address, trust_env=False)
        finally:
            shop.send_signal(signal.SIGINT)
            shop.stdout.read()
    assert "free delivery" in verdict
    assert ("<button>" in page.text, shop.returncode) == (True, 0)
