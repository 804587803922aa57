import mimetypes

from tests.support.servers import problem


def test_a_script_keeps_its_type_whatever_the_system_calls_it(api, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert api.get("/static/main.js").headers["content-type"] == "text/javascript; charset=utf-8"


def test_an_asset_outside_the_dashboard_is_not_served(api, tmp_path):
    (outside := tmp_path / "outside.js").write_text("private")
    for name in (str(outside), "..%2F" * 30 + str(outside)[1:], "a%00.js", "a" * 5000 + ".js"):
        problem(api.get(f"/static/{name}"), 404, "not_found")


def test_head_has_no_body_and_an_answer_of_the_api_is_not_compressed(api):
    assert (api.head("/").status_code, api.head("/").content) == (200, b"")
    assert "content-encoding" not in api.get("/metrics").headers


def test_an_unchanged_file_leaves_the_connection_usable(api):
    held = {"If-None-Match": api.get("/").headers["etag"]}
    assert [api.get("/", headers=held).status_code for _ in range(20)] == [304] * 20
