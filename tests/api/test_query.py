"""No route of the service's own API ignores a query parameter."""

import re

import pytest

from tests.support.servers import ok, problem


def test_every_route_refuses_a_parameter_that_it_does_not_take(api):
    experiment, tried = api.create(), 0
    for path, operations in ok(api.get("/openapi.json"))["paths"].items():
        for method, operation in operations.items():
            if path.startswith("/v1/") and not operation.get("x-site"):
                url = re.sub(r"\{\w+\}", "1", path.replace("{id}", experiment.id))
                refused = problem(api.request(method, url, params={"segment": "mobile"}), 422)
                assert refused["errors"][0]["pointer"] == "/segment", (method, path)
                assert "unknown query parameter" in refused["detail"]
                tried += 1
    assert tried > 30
    assert experiment.decision()["state"] == "running"


def test_the_refusal_lists_what_the_route_takes(api):
    experiment = api.create()
    assert problem(experiment.get("decision", by="x"), 422)["detail"].endswith("takes none")
    assert problem(experiment.get("export", fromat="csv"), 422)["detail"].endswith("takes format")


def test_a_parameter_with_one_value_cannot_be_given_twice(api):
    refused = problem(api.get("/v1/experiments?state=running&state=paused"), 422)
    assert "only once" in refused["detail"]


@pytest.mark.parametrize("path", ["/", "/docs", "/static/main.js", "/healthz", "/metrics"])
def test_pages_and_probes_let_browsers_and_monitors_add_their_own(api, path):
    assert api.get(path, params={"utm_source": "chat"}).status_code == 200


def test_so_do_other_peoples_protocols(api):
    path, context = f"/ofrep/v1/evaluate/flags/{api.create().id}", {"targetingKey": "u"}
    ok(api.post(path, params={"_": "17"}, json={"context": context}))
