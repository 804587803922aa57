"""The flags document over HTTP: its keys, its caching, and what it keeps to itself."""

import pytest

from tests.support.sdk import BOUGHT
from tests.support.servers import Process, Threaded, ok, problem, wait_for
from tests.support.teams import ROOT_KEY, keyed


def site_key(server, name, prefix=None, role="site"):
    made = server.api.post("/v1/keys", json={"name": name, "role": role, "prefix": prefix})
    return f"/api/features/{ok(made, 201)['secret']}"


def test_it_holds_the_experiments_whose_reward_is_an_event(api):
    arms = [{"name": "off", "payload": False}, {"name": "on", "payload": {"size": 2}}]
    fed, posted = api.create(arms, reward=BOUGHT), api.create()
    features = ok(api.get("/api/features/anything"))["features"]
    assert posted.id not in features
    [rule] = features[fed.id]["rules"]
    assert features[fed.id]["defaultValue"] is False
    assert (rule["key"], rule["phase"], rule["hashAttribute"]) == (fed.id, "1", "id")
    assert rule["variations"] == [False, {"size": 2}]
    assert rule["meta"] == [{"key": "off"}, {"key": "on"}]
    api.delete(fed.path)
    assert fed.id not in ok(api.get("/api/features/anything"))["features"]


def test_any_page_may_read_it_and_a_cdn_may_keep_it(database):
    with keyed(database, api_keys=f"{ROOT_KEY},page:site:k") as server:
        api = server.api
        experiment = api.create(reward=BOUGHT)
        first = api.get("/api/features/k")
        plain = api.get("/api/features/k", headers={"Accept-Encoding": "gzip;q=0"})
        assert (first.headers["content-encoding"], first.content) == ("gzip", plain.content)
        assert "content-encoding" not in plain.headers
        held = {"If-None-Match": first.headers["etag"], "Origin": "https://shop.example"}
        experiment.ask("ann")
        experiment.change(name="Nothing that an SDK needs")
        again = api.get("/api/features/k", headers=held)
        assert (again.status_code, again.content) == (304, b"")
        for answer in (first, again):
            assert answer.headers["access-control-allow-origin"] == "*"
            assert answer.headers["vary"] == "Accept-Encoding"
            assert answer.headers["cache-control"].startswith("public")
        experiment.pause()
        assert api.get("/api/features/k", headers=held).status_code == 200
        asked = {"Origin": "https://shop.example", "Access-Control-Request-Method": "GET"}
        assert api.options("/api/features/k", headers=asked).status_code == 200


def test_a_server_with_no_keys_shows_it_only_to_the_origins_listed(database):
    with Threaded(database, cors_origins="https://shop.example") as server:
        for origin, is_allowed in (("https://shop.example", True), ("https://any.example", False)):
            answer = server.api.get("/api/features/k", headers={"Origin": origin})
            assert answer.headers.get("access-control-allow-origin") == (
                origin if is_allowed else None
            )


def test_a_replica_gives_every_change_at_once_under_the_same_tag(database):
    with Threaded(database) as one, Threaded(database) as other:
        tags = []

        def compare():
            mine, theirs = (each.api.get("/api/features/k") for each in (one, other))
            assert (mine.headers["etag"], mine.text) == (theirs.headers["etag"], theirs.text)
            tags.append(mine.headers["etag"])

        compare()
        experiment = one.api.create(reward=BOUGHT)
        compare()
        for change in ({"paused": True}, {"serve": "b"}):
            experiment.change(**change)
            compare()
        assert len(set(tags)) == 4
        other.api.delete(experiment.path)
        compare()
        assert tags[-1] == tags[0]


def test_it_takes_only_a_site_key_and_keeps_to_its_prefix(database):
    with keyed(database) as server:
        for name in ("shop-a", "blog-a"):
            server.api.create(id=name, reward=BOUGHT)
        shop, every = site_key(server, "shop", "shop-"), site_key(server, "every")
        before = server.api.get(shop)
        assert list(ok(before)["features"]) == ["shop-a"]
        assert list(ok(server.api.get(every))["features"]) == ["shop-a", "blog-a"]
        server.api.create(id="blog-b", reward=BOUGHT)
        assert server.api.get(shop).headers["etag"] == before.headers["etag"]
        server.api.create(id="shop-b", reward=BOUGHT)
        assert list(ok(server.api.get(shop))["features"]) == ["shop-a", "shop-b"]

        for stronger in (site_key(server, "reader", role="read"), "/api/features/root-secret"):
            problem(refused := server.api.get(stronger), 403, "site_key_required")
            assert refused.headers["cache-control"] == "no-store"
        for wrong in (f"{shop}x", "/api/features/é😀"):
            problem(server.api.get(wrong), 401)
        server.api.delete("/v1/keys/shop")
        problem(server.api.get(shop), 401)


@pytest.mark.slow
def test_the_key_reaches_neither_the_log_nor_the_metrics(tmp_path):
    keys = {"TRACKSTOP_API_KEYS": "page:site:hunter1,ops:admin:hunter2"}
    statuses = {
        "/api/features/hunter1": 200,
        "/api/features/hunter2": 403,
        "/api/features/hunter1/": 404,
        "/sub/hunter1": 404,
        "/wrong/api/features/hunter1": 404,
    }
    with Process(str(tmp_path / "t.db"), env=keys) as server:
        assert {path: server.api.get(path).status_code for path in statuses} == statuses
        metrics = server.api.get("/metrics", headers={"X-API-Key": "hunter2"}).text
        wait_for(lambda: "/wrong/api/features/{key}" in server.log())
        assert "/api/features/{key}" in metrics
        assert "hunter" not in metrics + server.log()


def test_it_names_no_unit_and_forgets_an_erased_override(api):
    experiment = api.create(reward=BOUGHT)
    untouched = api.get("/api/features/k").text
    experiment.ask("bob@shop.example")
    experiment.change(overrides={"ann@shop.example": "b"})
    document = api.get("/api/features/k").text
    assert document != untouched
    assert "shop.example" not in document
    ok(api.post("/v1/erasures", json={"unit": "ann@shop.example"}))
    assert api.get("/api/features/k").text == untouched


@pytest.mark.parametrize(
    ("design", "pointer"),
    [
        ({"arms": [str(arm) for arm in range(101)]}, "/reward"),
        ({"audience": {"id": {"$in": ["ann"]}}}, "/audience"),
        ({"audience": {"round": 1}}, "/audience"),
        ({"audience": {"email": {"$regex": "@shop"}}}, "/audience"),
        ({"layer": {"id": "cart", "from": 0.5, "to": 0.5}}, "/layer"),
    ],
)
def test_what_cannot_be_published_is_refused(api, design, pointer):
    sent = {"arms": ["a", "b"], "reward": BOUGHT} | design
    refusal = problem(api.post("/v1/experiments", json=sent), 422)
    assert refusal["errors"][0]["pointer"] == pointer
