import pytest

from tests.support.servers import Process, ok, problem
from trackstop.settings import Settings, SettingsError

ROOT = "/tools/trackstop"


@pytest.fixture(scope="module")
def prefixed(tmp_path_factory):
    database = str(tmp_path_factory.mktemp("prefixed") / "t.db")
    with Process(database, "--root-path", f"{ROOT}/") as running:
        yield running.api


@pytest.mark.parametrize("passed_on", ["", ROOT])
@pytest.mark.slow
def test_addresses_keep_the_prefix_whether_or_not_the_proxy_strips_it(prefixed, passed_on):
    created = prefixed.post(f"{passed_on}/v1/experiments", json={"arms": ["a", "b"]})
    assert created.headers["location"] == f"{ROOT}/v1/experiments/{ok(created)['id']}"
    assert ok(prefixed.get(f"{passed_on}/openapi.json"))["servers"] == [{"url": ROOT}]
    for path in ("/", "/docs", "/static/main.js", "/readyz"):
        assert prefixed.get(passed_on + path).status_code == 200
    flag = f"{prefixed.base_url}{passed_on}//ofrep/v1/evaluate/flags/{created.json()['id']}"
    assert ok(prefixed.post(flag, json={"context": {"targetingKey": "u"}}))["reason"] == "SPLIT"


@pytest.mark.slow
def test_the_bare_prefix_leads_to_the_dashboard(prefixed):
    assert prefixed.get(ROOT).headers["location"] == f"{ROOT}/"
    problem(prefixed.get(f"{ROOT}v1/experiments"), 404)


@pytest.mark.slow
def test_a_retry_by_the_other_address_counts_once(prefixed):
    path, key = f"{prefixed.create().path}/assignments", {"Idempotency-Key": "once"}
    assert ok(prefixed.post(path, headers=key)) == ok(prefixed.post(ROOT + path, headers=key))


def test_with_no_prefix_the_document_names_no_server(api):
    assert "servers" not in ok(api.get("/openapi.json"))


@pytest.mark.parametrize(("given", "read"), [("/", ""), ("ab", "/ab"), ("/v1/ab/", "/v1/ab")])
def test_a_prefix_is_read_with_or_without_its_slashes(given, read):
    assert Settings.read(root_path=given).root_path == read


@pytest.mark.parametrize("given", ["https://shop.example/ab", "/a b", "/a/../b", "/v1", "/ofrep"])
def test_a_prefix_that_cannot_work_is_refused(given):
    with pytest.raises(SettingsError, match="TRACKSTOP_ROOT_PATH"):
        Settings.read(root_path=given)
