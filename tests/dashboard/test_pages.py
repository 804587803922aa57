import re
from pathlib import Path
from typing import get_args

import pytest

import trackstop
from tests.support.servers import problem
from trackstop.stats.data.doubts import WarningCode
from trackstop.transfer.files import Cause, Layout

DASHBOARD = Path(trackstop.__file__).parent / "dashboard"


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_a_page_may_run_only_the_servers_own_scripts(api, path):
    answer = api.get(path)
    policy = answer.headers["content-security-policy"]
    assert answer.headers["content-type"] == "text/html; charset=utf-8"
    assert {"default-src 'none'", "script-src 'self'"} <= set(policy.split("; "))
    assert "unsafe" not in policy


def test_a_file_is_compressed_on_request_and_not_sent_twice(api):
    packed = api.get("/static/main.js")
    plain = api.get("/static/main.js", headers={"Accept-Encoding": "identity"})
    assert packed.headers["content-encoding"] == "gzip"
    assert "content-encoding" not in plain.headers
    assert packed.content == plain.content
    again = api.get("/static/main.js", headers={"If-None-Match": packed.headers["etag"]})
    assert (again.status_code, again.content) == (304, b"")


@pytest.mark.parametrize("name", ["missing.js", "%00"])
def test_a_file_that_does_not_exist_is_not_found(api, name):
    problem(api.get(f"/static/{name}"), 404)


@pytest.mark.parametrize("name", ["common", "index.html", "../settings.py"])
def test_nothing_but_the_dashboards_assets_is_served(api, name):
    assert (DASHBOARD / name).exists(), (
        "a name that is gone would be refused whatever the server did"
    )
    problem(api.get(f"/static/{name.replace('/', '%2F')}"), 404)


def test_only_the_registrys_folder_asks_which_goal_or_method_a_design_has():
    kinds = [path.stem for path in DASHBOARD.glob("kinds/*/*.js")]
    assert {"boin", "dose"} <= set(kinds)
    asks = re.compile(rf'(?:[=!]==? |case )"(?:{"|".join(kinds)})"')
    scripts = [path.relative_to(DASHBOARD) for path in DASHBOARD.rglob("*.js")]
    outside = [path for path in scripts if path.parts[0] not in ("kinds", "vendor")]
    assert [path for path in outside if asks.search((DASHBOARD / path).read_text("utf-8"))] == []


def test_the_dashboard_knows_every_warning_that_holds_a_stop():
    [listed] = re.findall(r"HOLDING = \[([^]]*)", (DASHBOARD / "common/vocabulary.js").read_text())
    remarks = {"placeholder_units", "leaders_tied", "no_longer_supported", "no_patient_protection"}
    holding = set(get_args(WarningCode)) - remarks - {"baseline_moved", "units_change_arms"}
    assert set(re.findall(r"\w+", listed)) == holding


def test_the_upload_has_a_field_for_every_option_and_words_for_every_omission():
    options, report = (
        (DASHBOARD / f"experiment/upload/{name}.js").read_text("utf-8")
        for name in ("options", "report")
    )
    assert [name for name in Layout.model_fields if f'"{name}"' not in options] == []
    assert [cause for cause in Cause if f"  {cause}: " not in report] == []
