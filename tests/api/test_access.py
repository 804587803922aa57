import pytest

from tests.support.servers import Threaded, ok, problem
from trackstop.api.access.keys import Keys
from trackstop.settings import SettingsError

ROLES = ["read", "write", "admin"]
OPEN = {"/healthz", "/readyz"}
KEY_IN_PATH = {"/api/features/{key}"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = ",".join(f"{role}-key:{role}:s:{role}" for role in ROLES)
    database = str(tmp_path_factory.mktemp("keyed") / "t.db")
    with Threaded(database, api_keys=keys, cors_origins="https://shop.example") as running:
        yield running.api


def bearer(role):
    return {"Authorization": f"Bearer s:{role}"}


def least_role(method, path):
    if path.startswith(("/v1/keys", "/v1/webhooks")):
        return "admin"
    if method == "get" or path in ("/v1/plans", "/ofrep/v1/evaluate/flags"):
        return "read"
    feeds = ("assignments", "observations", "summaries", "rounds", "imports", "ofrep", "cohorts")
    if path.endswith("/warehouse") and method == "put":
        return "write"
    messages = ("batch", "track", "identify", "alias", "page", "screen", "group")
    if path.removeprefix("/v1/") in messages:
        return "write"
    return "write" if any(word in path for word in feeds) else "admin"


def test_every_route_demands_its_role(keyed):
    paths = ok(keyed.get("/openapi.json"))["paths"]
    routes = [
        (method, path) for path in paths.keys() - OPEN - KEY_IN_PATH for method in paths[path]
    ]
    assert len(routes) > 20
    for method, path in routes:
        url = path.format(id="absent", key="k", name="n", unit="u")
        for wrong in ({}, {"X-API-Key": "s:"}, {"Authorization": "Bearer read-key"}):
            refused = keyed.request(method, url, headers=wrong)
            problem(refused, 401)
            assert refused.headers["www-authenticate"] == "Bearer"
        for rank, role in enumerate(ROLES):
            status = keyed.request(method, url, headers=bearer(role)).status_code
            assert status != 401
            assert (status == 403) == (rank < ROLES.index(least_role(method, path))), (method, path)
    assert [keyed.get(path).status_code for path in OPEN] == [200, 200]


def test_a_correction_records_the_name_of_its_key(keyed):
    keyed.headers["X-API-Key"] = "s:admin"
    try:
        experiment = keyed.create()
        experiment.correct(observation_id=experiment.tell(experiment.ask(), 1)["id"], reward=0)
        assert "admin-key" in experiment.get("export", format="jsonl").text
    finally:
        del keyed.headers["X-API-Key"]


@pytest.mark.parametrize("entry", ["hunter2", "me:hunter2", "me:root:hunter2", ":read:hunter2"])
def test_a_malformed_key_is_refused_without_being_shown(entry):
    with pytest.raises(SettingsError, match="entry 2") as raised:
        Keys(["ok:read:x", entry])
    assert "hunter2" not in str(raised.value)


def test_cors_answers_only_listed_origins_and_is_off_by_default(keyed, api):
    def allowed(client, origin):
        asked = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        return client.options("/v1/experiments", headers=asked).headers.get(
            "access-control-allow-origin"
        )

    assert allowed(keyed, "https://shop.example") == "https://shop.example"
    assert allowed(keyed, "https://other.example") is None
    assert allowed(api, "https://shop.example") is None


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("[::1]:8000", 200),
        ("rebound.example", 403),
        ("localhost.example", 403),
        ("127.0.0.1.example", 403),
    ],
)
def test_with_no_keys_only_loopback_names_are_answered(api, host, status):
    assert api.get("/v1/experiments", headers={"Host": host}).status_code == status


def test_with_no_keys_another_site_cannot_write(server):
    experiment = server.api.create()
    for foreign in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        problem(experiment.post("stop", headers=foreign), 403, "cross_site_write")
    assert experiment.decision()["state"] == "running"
    ok(experiment.post("stop", headers={"Origin": server.url}))
