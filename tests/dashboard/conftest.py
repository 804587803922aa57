"""A real headless Chromium, whose every page is watched for errors and for other hosts."""

import os
import re
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.databases import unavailable
from tests.support.servers import Threaded

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
FAILED_REQUEST = re.compile(r"Failed to load resource: (?:.* status of (\d+)|net::(\w+))")


# Playwright keeps an event loop running in the main thread, so it must not outlive its module.
@pytest.fixture(scope="module")
def browser():
    found = (shutil.which(name) for name in PROGRAMS)
    program = os.environ.get("TRACKSTOP_TEST_CHROMIUM") or next(filter(None, found), None)
    if program is None:
        unavailable("Chromium was not found: install it, or set TRACKSTOP_TEST_CHROMIUM")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        yield running
        running.close()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """On SQLite alone. The whole jobs start from `empty`, and run on both databases."""
    with Threaded(f"sqlite:///{tmp_path_factory.mktemp('dashboard') / 'trackstop.db'}") as running:
        yield running


@pytest.fixture
def empty(database):
    with Threaded(database) as running:
        yield running


@pytest.fixture(scope="module")
def profile(browser, server):
    """Shared for its cache. Without animations, a click need not wait for its target to rest."""
    return browser.new_context(base_url=server.url, reduced_motion="reduce")


@pytest.fixture
def provoked():
    """The failures that a test causes on purpose, which the browser itself logs as errors."""
    return set()


@pytest.fixture
def page(profile, provoked):
    faults = []

    def on_console(message):
        failed = FAILED_REQUEST.match(message.text)
        if message.type == "error" and not (failed and (failed[1] or failed[2]) in provoked):
            faults.append(message.text)

    def on_request(request):
        address = urlsplit(request.url)
        if address.scheme not in ("blob", "data") and address.hostname != "127.0.0.1":
            faults.append(f"a request to {request.url}")

    page = profile.new_page()
    page.on("console", on_console)
    page.on("request", on_request)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: (faults.append("a script ran"), dialog.dismiss()))
    yield page
    if not page.is_closed():
        page.evaluate("() => localStorage.clear()")
        page.close()
    profile.set_offline(False)
    assert faults == []
