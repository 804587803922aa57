"""Segment's HTTP tracking API, with its own Python library and by hand."""

import gzip
import json
from datetime import UTC, datetime, timedelta

import pytest
from segment.analytics import Client

from tests.support.servers import Api, ok, problem
from tests.support.stream import HOUR, ORDER, REVENUE, UNTIL_CLOSED, Stream, totals
from tests.support.teams import keyed, team
from trackstop import client as ours
from trackstop.api.routes.events import LARGEST_BATCH


def site_key(server, prefix=None):
    body = {"name": f"site{prefix or ''}", "role": "site", "prefix": prefix}
    return ok(server.api.post("/v1/keys", json=body))["secret"]


@pytest.mark.parametrize("compressed", [False, True])
def test_the_python_library_delivers_every_type_of_message(database, compressed):
    with keyed(database) as server:
        client = Client(site_key(server), host=server.url, gzip=compressed, sync_mode=True)
        client.track(anonymous_id="d", event=ORDER, properties={"revenue": 5})
        client.identify(user_id=12, anonymous_id="d", traits={"email": "kept@nowhere"})
        client.alias("d2", "12")
        client.page(anonymous_id="d", name="Cart")
        client.group(user_id="12", group_id="g")
        found = Stream(server).listed()[::-1]
    assert [(each["type"], each["event"], each["ids"]) for each in found] == [
        ("track", ORDER, ["d"]),
        ("identify", None, ["d", "12"]),
        ("alias", None, ["d2", "12"]),
        ("track", "page", ["d"]),
        ("group", None, ["12"]),
    ]
    assert "nowhere" not in json.dumps(found)


def test_the_key_may_be_in_the_body_and_keeps_its_events_to_its_prefix(database):
    with keyed(database) as server, Api(server.url) as page:
        secret, stream = site_key(server, "shop-"), Stream(server)
        mine, theirs = (server.api.create(id=name, reward=REVENUE) for name in ("shop-a", "blog-a"))
        mine.ask("ann"), theirs.ask("ann")
        body = stream.event("ann", revenue=3)
        problem(page.post("/v1/track", json=body), 401)
        ok(page.post("/v1/t", content=json.dumps(body | {"writeKey": secret})))
        problem(page.get("/v1/events", headers={"X-API-Key": secret}), 403)
        with team(server, "blog", "blog-", "read") as other:
            assert Stream(server, other).listed() == []
            assert ok(other.get("/v1/events/names"))["items"] == []
            problem(other.post("/v1/track", json=body), 403)
        ok(server.api.post("/v1/track", json=body | {"properties": {"revenue": 3}}))
        ok(page.post("/v1/track", json=stream.event("ann", revenue=4), auth=(secret, "")))
        server.advance(UNTIL_CLOSED)
        assert (totals(mine), totals(theirs)) == ((1, 7), (1, 3))


def test_a_bad_message_is_left_out_and_listed_and_the_rest_count(stream):
    experiment = stream.create()
    good = stream.event("ann", note="half an emoji: \ud83d", zero="\0", odd=float("nan"))
    bad = [
        "text",
        {"type": "track"},
        stream.message("purchase", "bob"),
        stream.event("undefined"),
        stream.event("nul\0"),
        stream.event("\ud83d"),
        stream.event("x" * 257),
        stream.event({"id": 1}),
        stream.event("bob") | {"timestamp": "14/01/2026"},
        stream.event("bob") | {"properties": [1]},
        stream.event("bob", cart="x" * 40_000),
        stream.event("bob", "Experiment Viewed", experiment_id=experiment.id, variation_id="a"),
        stream.message("alias", None, userId="bob"),
    ]
    batch = [stream.exposure(experiment, "ann"), *bad, good]
    answer = ok(stream.api.post("/v1/batch", content=json.dumps({"batch": batch})))
    assert answer["accepted"] == 2
    assert [each["index"] for each in answer["rejected"]] == list(range(1, len(bad) + 1))
    assert sum(each["fault"] is not None for each in stream.listed()) == len(bad)
    stream.server.advance(UNTIL_CLOSED)
    assert totals(experiment) == (1, 1)


def test_a_body_is_limited_before_and_after_it_is_unpacked(stream):
    def post(content, coding="gzip"):
        return stream.api.post("/v1/batch", content=content, headers={"Content-Encoding": coding})

    problem(post(gzip.compress(b" " * (4 * LARGEST_BATCH))), 413, "body_too_large")
    problem(post(gzip.compress(b'{"batch": []}')[:-9]), 400, "malformed_json")
    problem(post(b"{}", "br"), 415)
    problem(post(b"[" * 100_000, "identity"), 400, "malformed_json")
    problem(post(b'{"batch": {}}', "identity"), 422)
    assert ok(post(gzip.compress(b'{"batch": []}')))["accepted"] == 0


@pytest.mark.parametrize("error", [-400 * 24, 3])
def test_a_device_whose_clock_is_wrong_is_corrected_by_when_it_sent_its_batch(stream, error):
    now = datetime.fromisoformat(stream.time())
    sent = now + timedelta(hours=error)
    message = stream.event("ann") | {"timestamp": (sent - timedelta(hours=1)).isoformat()}
    ok(stream.api.post("/v1/batch", json={"batch": [message], "sentAt": sent.isoformat()}))
    (listed,) = stream.listed()
    assert datetime.fromisoformat(listed["at"]).astimezone(UTC) == now - timedelta(seconds=HOUR)


def test_a_retry_counts_once_and_a_reused_id_loses_nothing(stream):
    unnamed = stream.event("ann") | {"messageId": None}
    order = stream.event("ann") | {"messageId": "1042"}
    for _ in range(2):
        stream.send(unnamed, order, order | {"event": "Refund"}, order | {"anonymousId": "bob"})
        stream.server.advance(5)
    assert len(stream.listed()) == 4


def test_the_list_is_paged_and_names_suggest_a_cap(stream):
    stream.send(*(stream.event(f"u{n}", revenue=n + 1, sku="x") for n in range(120)))
    stream.send(stream.event("whale", revenue=90_000), stream.event("u1", "Signed Up"))
    first = ok(stream.api.get("/v1/events", params={"limit": 100, "event": ORDER}))
    rest = stream.listed(event=ORDER, cursor=first["next_cursor"])
    assert len({each["message_id"] for each in [*first["items"], *rest]}) == 121
    order, signed_up = ok(stream.api.get("/v1/events/names"))["items"]
    assert order["properties"] == [{"name": "revenue", "largest": 90_000, "suggested_cap": 200}]
    assert (signed_up["name"], signed_up["sampled"]) == ("Signed Up", 1)


def test_our_own_client_sends_lists_and_excludes(stream):
    with ours.Client(stream.server.url) as client:
        answer = client.send([{"type": "track", "userId": 7, "event": ORDER}, {"type": "track"}])
        assert (answer["accepted"], len(answer["rejected"])) == (1, 1)
        assert [each["ids"] for each in client.events(unit=7)] == [["7"]]
        assert [each["name"] for each in client.event_names()] == [ORDER]
        client.exclude([7, "staff/ann"], "They work here.")
        client.readmit("staff/ann")
        assert [each["unit"] for each in client.exclusions()] == ["7"]
