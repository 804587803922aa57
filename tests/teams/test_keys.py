import re

import pytest

from tests.support.records import all_text, contents, dump
from tests.support.servers import Api, Threaded, ok, problem, wait_for
from tests.support.teams import ROOT_KEY, Receiver, bearer, keyed, team
from trackstop.api.route import Route
from trackstop.client import Client
from trackstop.storage.backup import backup, restore
from trackstop.storage.database import StorageError
from trackstop.teams import keys

ONE = {"Idempotency-Key": "1"}
REWARD = {"arm": "a", "reward": 1}


@pytest.fixture
def shared(database):
    with keyed(database, webhook_hosts="127.0.0.1") as server:
        yield server


def test_no_route_shows_or_changes_anything_of_another_team(shared):
    """A route that names no experiment must be given a request here, or else be refused."""
    with team(shared, "theirs", "them-") as them, team(shared, "ours", "us-") as us:
        theirs = them.create(id="them-1")
        theirs.tell(theirs.ask("ann"), 1)
        shared.api.create(id="US-them")
        hook = ok(them.post("/v1/webhooks", json={"url": "http://127.0.0.1:1/them"}))["id"]
        key, url = {"name": "wide", "role": "read"}, {"url": "http://127.0.0.1:1/"}
        study = {"design": {"arms": ["a", "b"]}, "means": [0.1, 0.9]}
        tries = {
            "POST /v1/experiments": [({"id": "them-1", "arms": ["a", "b"]}, 403)],
            "GET /v1/experiments": [(None, 200)],
            "POST /ofrep/v1/evaluate/flags": [({"context": {"targetingKey": "ann"}}, 200)],
            "GET /v1/overview": [(None, 200)],
            "POST /v1/plans": [(study, 200)],
            "POST /v1/simulations": [(study | {"runs": 0}, 422)],
            "GET /v1/me": [(None, 200)],
            "GET /api/features/{key}": [(None, 401)],
            "POST /v1/keys": [(key | {"prefix": p}, 403) for p in (None, "", "us", "them-")],
            "GET /v1/keys": [(None, 200)],
            "DELETE /v1/keys/{name}": [(None, 404)],
            "POST /v1/webhooks": [(url | {"prefix": p}, 403) for p in ("us", "them-")],
            "GET /v1/webhooks": [(None, 200)],
            "DELETE /v1/webhooks/{id}": [(None, 404)],
            "GET /v1/webhooks/{id}": [(None, 404)],
            "GET /v1/webhooks/{id}/deliveries": [(None, 404)],
            "POST /v1/webhooks/{id}/test": [(None, 404)],
            "POST /v1/webhooks/{id}/enable": [(None, 404)],
            "POST /v1/webhooks/{id}/rotate": [(None, 404)],
            "POST /v1/erasures": [({"unit": "ann"}, 200)],
            "POST /v1/import": [([], 422)],
            "GET /v1/events": [(None, 200)],
            "GET /v1/events/names": [(None, 200)],
            "GET /v1/exclusions": [(None, 200)],
            "POST /v1/exclusions": [({"units": []}, 422)],
            "DELETE /v1/exclusions/{unit:path}": [(None, 404)],
        }
        # tests/traffic/events shows that what a key does send keeps to its prefix.
        for name in ("batch", "track", "identify", "alias", "page", "screen", "group"):
            tries |= {f"POST /v1/{path}": [([], 422)] for path in (name, name[0])}
        ok(them.post("/v1/track", json={"userId": "ann", "event": "them"}))
        ok(them.post("/v1/exclusions", json={"units": ["k"], "reason": "them"}))
        theirs.decision()
        before = dump(shared.service.database)
        routes = [each for each in shared.app.routes if isinstance(each, Route) and each.role]
        assert len(routes) > 35
        for route in routes:
            [method] = route.methods - {"HEAD"}

            def send(name, body=None, method=method, route=route):
                path = re.sub(r"{id.*?}", name, route.path).replace("{name}", "theirs")
                return us.request(method, re.sub("{.*?}", "k", path), json=body)

            if "experiments/{id" in route.path or "flags/{id" in route.path:
                real, absent = send("them-1"), send("them-2")
                assert real.status_code == 404, route.path
                assert real.text.replace("them-1", "them-2") == absent.text
            elif route.scopes_itself:
                for body, status in tries.pop(f"{method} {route.path}"):
                    answer = send(hook, body)
                    assert answer.status_code == status, (route.path, answer.text)
                    assert status != 200 or "them" not in answer.text
            else:
                problem(send("them-1"), 403, "out_of_scope")
        assert not tries
        assert dump(shared.service.database) == before


def test_a_team_has_the_run_of_its_own_prefix(shared):
    with team(shared, "ours", "us_") as us:
        assert ok(us.get("/v1/me")) == {"name": "ours", "role": "admin", "prefix": "us_"}
        shared.api.create(id="usX1")
        made = us.create(id=None)
        twin = ok(made.post("clone"), 201)["id"]
        problem(made.post("clone", {"id": "them-1"}), 403, "out_of_scope")
        assert made.id.startswith("us_exp-")
        assert [each["id"] for each in ok(us.get("/v1/experiments"))["items"]] == [twin, made.id]
        assert ok(us.get("/v1/overview"))["total"] == 2
        flags = ok(us.post("/ofrep/v1/evaluate/flags"))["flags"]
        assert [each["key"] for each in flags] == [twin, made.id]
        ok(us.post("/v1/keys", json={"name": "web", "role": "write", "prefix": "us_web-"}), 201)
        first = ok(us.get("/v1/keys", params={"limit": 1}))
        rest = ok(us.get("/v1/keys", params={"cursor": first["next_cursor"]}))
        listed = [(each["name"], each["author"]) for each in first["items"] + rest["items"]]
        assert listed == [("ours", "ops"), ("web", "ours")]
        for name in ("web", "ops", "anonymous"):
            again = {"name": name, "role": "read", "prefix": "us_"}
            problem(us.post("/v1/keys", json=again), 409, "key_exists")


def test_a_key_works_at_once_on_every_replica_and_is_revoked_on_all(shared, monkeypatch):
    monkeypatch.setattr(keys, "TRUSTED_SECONDS", 0.2)
    with keyed(shared.database) as other:
        made = shared.api.post("/v1/keys", json={"name": "k", "role": "read"}, headers=ONE)
        secret = ok(made, 201)["secret"]

        def status(server):
            return server.api.get("/v1/me", headers=bearer(secret)).status_code

        assert (status(other), status(shared)) == (200, 200)
        problem(other.api.get("/v1/keys", headers=bearer(secret)), 403, "forbidden")
        assert (
            secret[4:] not in f"{all_text(shared.service.database)}{other.api.get('/v1/keys').text}"
        )
        assert shared.api.delete("/v1/keys/k").status_code == 204
        assert status(shared) == 401
        wait_for(lambda: status(other) == 401)
        problem(shared.api.delete("/v1/keys/ops"), 404, "unknown_key")


def test_an_open_server_makes_no_key_and_stored_keys_keep_a_server_shut(database):
    with Threaded(database) as server:
        assert ok(server.api.get("/v1/me"))["name"] == "anonymous"
        new = {"name": "k", "role": "admin"}
        problem(server.api.post("/v1/keys", json=new), 409, "server_is_open")
    with keyed(database) as server:
        secret = ok(server.api.post("/v1/keys", json=new))["secret"]
    with Threaded(database) as server:
        problem(server.api.get("/v1/experiments"), 401)
        ok(server.api.get("/v1/experiments", headers=bearer(secret)))


def test_idempotency_keys_belong_to_their_caller(database):
    rotated = f"{ROOT_KEY},ops:admin:new-secret,app:write:app-secret"
    with keyed(database, api_keys=rotated) as server, team(server, "web") as web:
        experiment = server.api.create()
        for secret in ("root-secret", "app-secret", "new-secret", "app-secret"):
            ok(experiment.post("observations", REWARD, headers=ONE | bearer(secret)), 201)
        ok(web.post(f"{experiment.path}/observations", json=REWARD, headers=ONE), 201)
        assert experiment.decision()["observations"] == 3


def test_a_name_that_passes_to_another_team_brings_no_stored_answers(shared):
    for prefix in ("first-", "second-"):
        with team(shared, "ci", prefix) as api:
            made = ok(api.post("/v1/experiments", json={"arms": ["a", "b"]}, headers=ONE), 201)
            assert made["id"].startswith(prefix)
        shared.api.delete("/v1/keys/ci")


def test_the_client_covers_the_routes_and_a_backup_holds_what_they_made(database, tmp_path):
    with (
        keyed(str(tmp_path / "live.db"), webhook_hosts="127.0.0.1") as server,
        Client(server.url, api_key="root-secret") as client,
        Receiver() as receiver,
    ):
        secret = client.create_key("shop", "read", prefix="shop-")["secret"]
        hook = client.create_webhook(receiver.url, ["experiment.stopped"])["id"]
        experiment = client.create(["a", "b"])
        experiment.assign(17)
        assert client.erase(17) == [experiment.id]
        experiment.stop()
        wait_for(lambda: [each["state"] for each in client.deliveries(hook)] == ["delivered"])
        experiment.delete()
        backup(server.database, saved := tmp_path / "saved.db")
        assert [each["name"] for each in client.api_keys()] == ["shop"]
        assert [each["id"] for each in client.webhooks()] == [hook]
        client.delete_key("shop")
        client.delete_webhook(hook)
        assert (client.me()["name"], [*client.api_keys(), *client.webhooks()]) == ("ops", [])
    restore(saved, database)
    assert contents(database) == contents(saved)
    assert contents(saved)["deliveries"]
    with pytest.raises(StorageError, match="keys, webhooks or events"):
        restore(saved, database)
    with Threaded(database) as server, Api(server.url, headers=bearer(secret)) as shop:
        assert ok(shop.get("/v1/me"))["prefix"] == "shop-"


def test_only_a_site_key_can_be_read_again(database):
    with keyed(database) as server:
        made = {
            role: ok(server.api.post("/v1/keys", json={"name": role, "role": role}))["secret"]
            for role in ("site", "write")
        }
        listed = server.api.get("/v1/keys")
        assert [each.get("site_key") for each in ok(listed)["items"]] == [made["site"], None]
        assert made["write"] not in listed.text
