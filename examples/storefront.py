"""A small shop that tests its button through GrowthBook's and Segment's own packages.

It starts a trackstop server on a scratch database, serves the shop, and sends it made-up visitors
until the test has an answer. Open the shop to be one of them, and the dashboard to watch.

    make shop
"""

import argparse
import asyncio
import contextlib
import html
import os
import random
import socket
import subprocess
import sys
import tempfile
import uuid
from typing import Annotated

import httpx
import uvicorn
from fastapi import Cookie, FastAPI
from fastapi.responses import HTMLResponse
from growthbook import InMemoryStickyBucketService

from trackstop.client import AsyncClient

# Each label, and the share of the made-up visitors who buy when they see it.
BUYERS = {"Buy now": 0.10, "Buy now, with free delivery": 0.25, "Submit order": 0.05}
USUAL = "Buy now"
PAGE = """<!doctype html><html lang="en"><title>The teapot shop</title>
<h1>A teapot, €24</h1><form method="post" action="/orders"><button>{label}</button></form>"""


def shop(recipe) -> FastAPI:
    """All that a site needs: show a flag where it matters, and report what people do."""
    app = FastAPI()

    @app.get("/")
    async def product(visitor: Annotated[str | None, Cookie()] = None) -> HTMLResponse:
        visitor = visitor or str(uuid.uuid4())
        label = await recipe.show("button", USUAL, visitor)
        page = HTMLResponse(PAGE.format(label=html.escape(label)))
        page.set_cookie("visitor", visitor, max_age=365 * 86_400, httponly=True)
        return page

    @app.post("/orders")
    async def order(visitor: Annotated[str, Cookie()]) -> HTMLResponse:
        recipe.analytics.track(
            anonymous_id=visitor, event="Order Completed", properties={"revenue": 24}
        )
        return HTMLResponse("<!doctype html><title>Thank you</title><p>Thank you.")

    return app


async def send_visitors(url: str) -> None:
    async with httpx.AsyncClient(base_url=url, trust_env=False) as browser:
        while True:
            await asyncio.sleep(0.02)
            browser.cookies.clear()
            label = (await browser.get("/")).text.partition("<button>")[2].partition("<")[0]
            if random.random() < BUYERS[label]:
                await browser.post("/orders")


async def run(url: str, shop_port: int) -> None:
    # The guide's recipe, unchanged. A server with no keys takes any text for one.
    os.environ.update(TRACKSTOP_URL=url, TRACKSTOP_SITE_KEY="any", TRACKSTOP_API_KEY="any")
    from trackstop.recipes import async_python as recipe

    async with AsyncClient(url, retries=8) as client:
        # A real test leaves out the last two: its window is then a day, and it runs for a week.
        experiment = await client.create(
            list(BUYERS),
            id="button",
            reward={"event": "Order Completed"},
            window={"seconds": 5, "grace_seconds": 3},
            min_seconds=0,
        )
        # One process may keep sticky arms in memory. Several need a store that they share.
        await recipe.start(InMemoryStickyBucketService())
        server = uvicorn.Server(uvicorn.Config(shop(recipe), port=shop_port, log_level="warning"))
        serving = asyncio.create_task(server.serve())
        while not server.started:
            await asyncio.sleep(0.05)
        print(f"The shop is at http://127.0.0.1:{shop_port}, and the dashboard at {url}")
        crowd = asyncio.create_task(send_visitors(f"http://127.0.0.1:{shop_port}"))
        while not (decision := await experiment.decision()).stop:
            print(f"{decision.observations} visitors counted, {decision.pending} more seen")
            await asyncio.sleep(3)
        crowd.cancel()
        print(f"{decision.summary}\nThe shop shows it within two minutes. Ctrl-C ends it.")
        await serving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000, help="trackstop's (default: 8000)")
    parser.add_argument("--shop-port", type=int, default=8001, help="the shop's (default: 8001)")
    options = parser.parse_args()
    try:
        # Opening each port shows that it is free, and turns a 0 into one that the system picks.
        with (
            socket.create_server(("127.0.0.1", options.port)) as first,
            socket.create_server(("127.0.0.1", options.shop_port)) as second,
        ):
            options.port, options.shop_port = first.getsockname()[1], second.getsockname()[1]
    except OSError as error:
        parser.error(f"{error.strerror}: choose other ports with --port and --shop-port")
    # The scratch server takes none of the settings of a real one.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("TRACKSTOP_")}
    with tempfile.TemporaryDirectory() as folder:
        serve = [sys.executable, "-m", "trackstop", "serve", "--port", str(options.port)]
        serve += ["--database", f"{folder}/shop.db", "--log-level", "warning"]
        with subprocess.Popen(serve, env=plain) as server, contextlib.suppress(KeyboardInterrupt):
            try:
                asyncio.run(run(f"http://127.0.0.1:{options.port}", options.shop_port))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
