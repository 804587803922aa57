"""The saved page in a real browser: it loads nothing, can be read, and prints on two sheets."""

import re

import pytest

from tests.dashboard.conftest import browser, server  # noqa: F401
from tests.support import reports
from tests.support.browser import HOSTILE, barriers, fits_the_screen

pytestmark = pytest.mark.usefixtures("heavy_work_in_threads")


def sheets(shown):
    return [len(re.findall(rb"/Type\s*/Page\b", shown.pdf(format=f))) for f in ("A4", "Letter")]


@pytest.mark.parametrize(
    ("build", "most"),
    [(reports.decided, 1), (reports.crowded, 2), (reports.tree, 1), (reports.trial, 2)],
)
def test_a_report_prints_on_a_page_or_two(browser, api, build, most):  # noqa: F811
    (experiment := build(api)).change(name=HOSTILE)
    page, loaded = browser.new_page(), []
    page.on("request", loaded.append)
    page.set_content(experiment.get("report").text)
    assert page.get_by_role("heading", level=1).inner_text() == HOSTILE
    assert page.get_by_role("img").count() == 1
    assert max(sheets(page)) <= most
    assert barriers(page) == {}
    page.set_viewport_size({"width": 390, "height": 800})
    assert fits_the_screen(page)
    assert loaded == []
    page.close()
