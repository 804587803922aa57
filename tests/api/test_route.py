import asyncio
import socket
from typing import Annotated

import pytest
from fastapi import APIRouter, Depends, Header, Response

from tests.support.servers import Threaded, ok, problem
from trackstop.api.application import create_app
from trackstop.api.call import ThisCall
from trackstop.api.fast_route import FastRoute
from trackstop.api.limits.body import LARGEST_BODY
from trackstop.api.problems import ProblemError
from trackstop.api.route import Route, RouteError, needs, public, router
from trackstop.settings import Settings

JSON = {"Content-Type": "application/json"}


async def endpoint(call: ThisCall):
    return Response(call.author)


async def veto():
    raise ProblemError(403, "vetoed", "No.")


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    database = str(tmp_path_factory.mktemp("keyed") / "t.db")
    with Threaded(database, api_keys="me:admin:secret") as running:
        yield running


@pytest.mark.parametrize("kind", [Route, FastRoute])
@pytest.mark.parametrize(
    "stated", [None, {"x-etag": True}, needs("root"), needs(None), needs("read") | public()]
)
def test_a_route_must_say_who_may_call_it(kind, stated):
    with pytest.raises(RouteError, match="/new must state"):
        router("New", kind).get("/new", openapi_extra=stated)(endpoint)


def test_a_fast_route_refuses_what_it_would_ignore():
    async def depending(call: ThisCall, check: Annotated[None, Depends(veto)]): ...

    async def with_header(call: ThisCall, token: Annotated[str, Header()] = ""): ...

    fast, stated = router("New", FastRoute), {"openapi_extra": needs("read")}
    guarded = APIRouter(route_class=FastRoute, dependencies=[Depends(veto)])
    for declare, function, cause in (
        (fast.get("/new", dependencies=[Depends(veto)], **stated), endpoint, "dependency"),
        (guarded.get("/new", **stated), endpoint, "dependency"),
        (fast.get("/new", **stated), depending, "dependency"),
        (fast.get("/new", **stated), with_header, "token"),
    ):
        with pytest.raises(RouteError, match=cause):
            declare(function)


def test_other_routes_run_their_dependencies_after_the_key_check(keyed):
    routes = router("New")
    routes.get("/vetoed", dependencies=[Depends(veto)], openapi_extra=needs("read"))(endpoint)
    keyed.app.router.routes.extend(routes.routes)
    problem(keyed.api.get("/vetoed"), 401)
    problem(keyed.api.get("/vetoed", headers={"X-API-Key": "secret"}), 403, "vetoed")


@pytest.mark.parametrize(
    "mistake",
    [
        lambda app: app.get("/new", openapi_extra=needs("admin"))(endpoint),
        lambda app: app.mount("/new", Response()),
        lambda app: app.router.dependencies.append(Depends(veto)),
    ],
    ids=["FastAPI's own route", "a mount", "the application's dependencies"],
)
def test_the_server_does_not_start_with_a_check_that_would_not_run(mistake, tmp_path):
    app = create_app(Settings(database=str(tmp_path / "t.db")))
    mistake(app)
    with pytest.raises(RouteError):
        asyncio.run(app.router.lifespan_context(app).__aenter__())


def test_which_routes_are_public_and_which_are_fast(keyed):
    routes = [route for route in keyed.app.routes if isinstance(route, Route)]
    public_paths = {route.path for route in routes if route.role is None}
    assert public_paths == {
        "/",
        "/docs",
        "/static/{name:path}",
        "/recipes/{name}",
        "/healthz",
        "/readyz",
    }
    fast = {route.name for route in routes if isinstance(route, FastRoute)}
    assert fast == {route.name for route in routes if "Main loop" in route.tags} | {
        *(route.name for route in routes if "Events" in route.tags and "send_" in route.name),
        "evaluate_flag",
        "read_features",
    }


@pytest.mark.parametrize("path", ["/v1/experiments", "/v1/experiments/any/observations"])
@pytest.mark.parametrize(("key", "status"), [("wrong", 401), ("secret", 413)])
def test_a_refusal_does_not_wait_for_the_body(keyed, path, key, status):
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nX-API-Key: {key}\r\n"
    with socket.create_connection(keyed.socket.getsockname(), timeout=30) as peer:
        peer.sendall(f"{head}Content-Length: {LARGEST_BODY + 1}\r\n\r\n".encode())
        assert peer.recv(12) == b"HTTP/1.1 %d" % status


@pytest.mark.parametrize(
    ("body", "headers", "status", "code"),
    [
        (b'{"arms": ["a", "\\ud800"]}', JSON, 400, "malformed_json"),
        (b'{"arms": ["a", "\xff"]}', JSON, 400, "malformed_json"),
        (b'{"arms": ["a", "b"], "delta": NaN}', JSON, 422, "invalid_request"),
        (b"", JSON, 422, "invalid_request"),
        (b'{"arms": ["a", "b"]}', {}, 415, "unsupported_media_type"),
    ],
)
def test_a_body_outside_the_main_loop_is_read_as_strictly(api, body, headers, status, code):
    problem(api.post("/v1/experiments", content=body, headers=headers), status, code)


@pytest.mark.parametrize("body", [b"", b"null", b"{}", b'\xef\xbb\xbf{"note": "n"}'])
def test_an_optional_body_may_be_left_out_or_of_any_json_type(api, body):
    path = f"{api.create().path}/stop"
    assert ok(api.post(path, content=body, headers={"Content-Type": "text/x+json"}))["stop"]
