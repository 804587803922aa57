"""The key that is safe to put in a page."""

import re

import pytest

from tests.support.servers import Process, ok, problem
from tests.support.teams import keyed, team
from trackstop.api.access.rate import RateLimit
from trackstop.api.problems import ProblemError
from trackstop.api.route import Route

FLAGS = "/ofrep/v1/evaluate/flags"
MESSAGES = ("batch", "track", "identify", "alias", "page", "screen", "group", "import")
OPEN_TO_PAGES = re.compile(
    f"{FLAGS}.*|/api/features/.*|/v1/({'|'.join([*MESSAGES, *(each[0] for each in MESSAGES)])})"
)
ANN = {"context": {"targetingKey": "ann"}}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with keyed(str(tmp_path_factory.mktemp("site") / "t.db"), site_rate=0.5) as running:
        yield running


def test_a_site_key_reaches_flags_and_events_and_nothing_else(guarded):
    experiment = guarded.api.create()
    closed = [
        route
        for route in guarded.app.routes
        if isinstance(route, Route) and route.role and not OPEN_TO_PAGES.fullmatch(route.path)
    ]
    assert len(closed) > 35
    with team(guarded, "page", role="site") as page:
        for route in closed:
            path = re.sub("{.*?}", experiment.id, route.path)
            problem(page.request(min(route.methods), path), 403, "forbidden")
        assert ok(page.post(f"{FLAGS}/{experiment.id}", json=ANN))["reason"] == "SPLIT"
        assert experiment.id in page.post(FLAGS, json=ANN).text


def test_a_site_key_enrols_no_patient(guarded):
    trial = guarded.api.create(
        ["10", "20"], goal={"kind": "dose", "target": 0.3}, max_observations=9
    )
    with team(guarded, "clinic", role="site") as page:
        assert ok(page.post(f"{FLAGS}/{trial.id}", json=ANN), 404)["errorCode"] == "FLAG_NOT_FOUND"
    assert ok(trial.get("assignments"))["items"] == []


def test_one_address_over_the_limit_holds_up_no_other_caller(guarded):
    def statuses(caller, address):
        sent = {"X-Forwarded-For": address}
        return [caller.post(FLAGS, headers=sent).status_code for _ in range(12)]

    with team(guarded, "busy", role="site") as page:
        assert statuses(page, "192.0.2.1")[::11] == [200, 429]
        assert statuses(page, "192.0.2.2")[0] == 200
        document = f"/api/features/{page.headers['authorization'].split()[1]}"
        assert page.get(document, headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 200
    assert set(statuses(guarded.api, "192.0.2.1")) == {200}


def test_the_allowance_comes_back_and_a_large_batch_is_paid_for_afterwards():
    now = [0.0]
    limit = RateLimit(10, lambda: now[0])
    limit.admit("page", "2001:db8::1")
    limit.charge("page", "2001:db8::1", 304)
    with pytest.raises(ProblemError) as refusal:
        limit.admit("page", "2001:db8::2")
    assert (refusal.value.status, refusal.value.headers["Retry-After"]) == (429, "21")
    limit.admit("page", "2001:db8:0:1::1")
    now[0] = 21
    limit.admit("page", "2001:db8::1")


def test_any_origin_may_call_only_the_routes_that_take_a_site_key(guarded, api):
    def allowed(caller, path):
        asked = {"Origin": "https://any.example", "Access-Control-Request-Method": "POST"}
        return caller.options(path, headers=asked).headers.get("access-control-allow-origin")

    assert allowed(guarded.api, FLAGS) == allowed(guarded.api, f"{FLAGS}/checkout") == "*"
    assert allowed(guarded.api, "/v1/t") == allowed(guarded.api, "/api/features/k") == "*"
    for path in ("/v1/experiments", "/v1/plans", "/v1/simulations"):
        assert allowed(guarded.api, path) is None
    # With no keys, any page could otherwise read and enrol on a developer's own machine.
    assert allowed(api, FLAGS) is allowed(api, "/api/features/k") is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "status"), [((), 200), (("--trusted-proxies", "10.0.0.0/8"), 429)]
)
def test_only_a_trusted_proxy_may_name_the_caller(tmp_path, flags, status):
    keys = {"TRACKSTOP_API_KEYS": "page:site:public"}
    with Process(str(tmp_path / "t.db"), "--site-rate", "0.01", *flags, env=keys) as server:
        sent = [{"X-API-Key": "public", "X-Forwarded-For": f"192.0.2.{n}"} for n in (1, 1, 2)]
        statuses = [server.api.post(FLAGS, headers=each).status_code for each in sent]
    assert statuses == [200, 429, status]
