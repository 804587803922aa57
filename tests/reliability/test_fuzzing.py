"""Seeded schemathesis over the whole OpenAPI document, with real experiments behind it.

TRACKSTOP_TEST_EXAMPLES raises the number of requests for a longer hunt.
"""

import os
import random

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.histories import BETTING, TRIAL, WINDOW
from tests.support.records import assert_verified
from tests.support.servers import Threaded, ok
from trackstop.api.application import create_app
from trackstop.api.webhooks.dispatcher import Dispatcher
from trackstop.settings import Settings

EXAMPLES = int(os.environ.get("TRACKSTOP_TEST_EXAMPLES", 4))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
ARMS = ["blue", "green", "red"]
SPACE = {"space": {"x": {"low": 0, "high": 1}}, "max_observations": 50}
DESIGNS = [
    {},
    {"reward": {"family": "gaussian"}, "goal": {"kind": "control", "control": "blue"}},
    {"reward": {"family": "poisson"}, "window": WINDOW},
    {"stopping": BETTING, "rounds": "manual"},
    TRIAL,
]


def draw(operation, mode):
    cases = []

    @seed(1)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def collect(case):
        cases.append(case)

    collect()
    return cases


@pytest.fixture(scope="module")
def generated():
    """Each operation with its requests. Drawing them is the slow part, so databases share them."""
    document = create_app(Settings()).openapi()
    found = []
    for result in schemathesis.openapi.from_dict(document).get_all_operations():
        operation = result.ok()
        cases = draw(operation, GenerationMode.POSITIVE)
        if operation.body or operation.query:
            cases += draw(operation, GenerationMode.NEGATIVE)
        found.append((operation, documented(document, operation), cases))
    assert len(found) == sum(map(len, document["paths"].values()))
    return found


def documented(document, operation):
    """The request that the document gives as its example."""
    described = document["paths"][operation.path][operation.method]
    path = {each.name: "x" for each in operation.path_parameters}
    for media_type, content in described.get("requestBody", {}).get("content", {}).items():
        schema = content["schema"].get("anyOf", [content["schema"]])[0]
        named = document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2])
        body = named["examples"][0] if named else content["example"]
        return operation.Case(path_parameters=path, body=body, media_type=media_type)
    return operation.Case(path_parameters=path)


def started(api, design):
    """An experiment with the records that the document's examples name, and one to answer."""
    experiment = api.create(ARMS, **design)
    experiment.tell(experiment.ask_for("blue"), 0, id="order-1")
    return experiment.id, experiment.ask("visitor-17")["id"]


def made_real(value, assignment, chance):
    """Random names would all be refused as unknown, so most are swapped for ones that exist."""
    if isinstance(value, list):
        return [made_real(item, assignment, chance) for item in value]
    if not isinstance(value, dict):
        return value
    real = {"arm": chance.choice(ARMS), "assignment_id": assignment, "observation_id": "order-1"}
    return {
        name: real[name]
        if name in real and isinstance(item, str) and chance.random() < 0.8
        else made_real(item, assignment, chance)
        for name, item in value.items()
    }


def test_no_request_gets_a_server_error_and_every_answer_fits_its_schema(server, generated):
    chance = random.Random(1)
    with requests.Session() as session:
        session.trust_env = False

        def send(case, identifier):
            if "{id}" in case.path:
                case.path_parameters["id"] = identifier
            return case.call_and_validate(server.url, session, checks=CHECKS, timeout=120)

        targets = [started(server.api, design) for design in DESIGNS]
        for operation, example, cases in generated:
            if "Teams" in operation.tags:
                continue
            if "Planning" in operation.tags and not server.database.startswith("sqlite"):
                # These are the slowest, and touch no database.
                continue
            fresh = started(server.api, {})[0]
            if "Dose trials" in operation.tags:
                trial = server.api.create(["10mg", "20mg"], **TRIAL)
                fresh, _ = trial.id, trial.ask()
            if operation.path.endswith("/stages"):
                trial = server.api.create(["20mg", "40mg"], **TRIAL)
                trial.feed(**{"20mg": [0] * 3, "40mg": [0] * 3})
                fresh, _ = trial.id, ok(trial.post("stop"))
            if operation.path.endswith("/surface"):
                fresh = server.api.create((), **SPACE).id
            if operation.path.endswith("/warehouse"):
                fed = server.api.create(ARMS, reward={"event": "Paid"})
                fresh = fed.id
                if operation.method == "put":
                    example.body = example.body | {"basis": ok(fed.get("warehouse"))["basis"]}
            if operation.path.endswith(("/reopen", "/archive")):
                ok(server.api.post(f"/v1/experiments/{fresh}/stop"))
            if operation.label == "DELETE /v1/exclusions/{unit}":
                unit = example.path_parameters["unit"]
                ok(server.api.post("/v1/exclusions", json={"units": [unit], "reason": "Staff."}))
            response = send(example, fresh)
            assert response.status_code < 300, (operation.label, response.text)
            for case in cases:
                position = chance.randrange(len(targets))
                identifier, assignment = targets[position]
                case.body = made_real(case.body, assignment, chance)
                send(case, identifier)
                left = server.api.get(f"/v1/experiments/{identifier}/decision")
                if left.status_code == 404 or ok(left)["state"] != "running":
                    targets[position] = started(server.api, DESIGNS[position])
    assert_verified(server.database)


def test_the_same_of_keys_webhooks_and_erasure(database, generated, monkeypatch):
    # The URLs are random, so nothing may be sent to them.
    monkeypatch.setattr(Dispatcher, "start", lambda dispatcher: None)
    teams = [each for each in generated if "Teams" in each[0].tags]
    with Threaded(database, api_keys="ops:admin:s") as server, requests.Session() as session:
        session.trust_env, made, key = False, {}, {"Authorization": "Bearer s"}
        for operation, example, cases in sorted(teams, key=lambda each: each[0].method == "delete"):
            example.path_parameters = {name: made[name] for name in example.path_parameters}
            response = example.call_and_validate(server.url, session, key, checks=CHECKS)
            assert response.status_code < 300, (operation.label, response.text)
            made = (response.json() if response.status_code == 201 else {}) | made
            for case in cases:
                case.call_and_validate(server.url, session, key, checks=CHECKS)
