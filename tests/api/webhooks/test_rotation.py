"""Changing a webhook's secret, as the standard's own library sees it at the receiver."""

from contextlib import suppress

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.servers import ok, problem
from tests.support.teams import Receiver
from tests.support.webhooks import settled, subscribe
from trackstop.client import Client
from trackstop.teams.webhook_secrets import MOST_OLD_SECRETS


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def hook(hooked, receiver):
    return subscribe(hooked.api, receiver.url)


def rotate(server, hook, headers=None, **body):
    return server.api.post(f"/v1/webhooks/{hook['id']}/rotate", json=body, headers=headers)


def accepted_by(receiver, *secrets):
    """Those of the secrets with which the latest message passes."""
    (headers, body), passed = receiver.received[-1], []
    for secret in secrets:
        with suppress(WebhookVerificationError):
            Webhook(secret).verify(body, headers)
            passed.append(secret)
    return passed


def send_test(server, hook):
    queued = ok(server.api.post(f"/v1/webhooks/{hook['id']}/test"), 201)
    settled(server.api, hook, id=queued["id"], state="delivered")


def test_both_secrets_sign_until_the_overlap_ends(hooked, receiver, hook):
    with Client(hooked.url, api_key="root-secret") as client:
        old, new = hook["secret"], client.rotate_webhook_secret(hook["id"])["secret"]
        send_test(hooked, hook)
        assert accepted_by(receiver, old, new) == [old, new]
        assert client.webhook(hook["id"])["overlap_ends_at"]
        assert "whsec_" not in str([client.webhook(hook["id"]), *client.webhooks()])
        hooked.advance(86_400)
        send_test(hooked, hook)
        assert accepted_by(receiver, old, new) == [new]
        assert client.webhook(hook["id"])["overlap_ends_at"] is None


def test_further_rotations_keep_the_first_secret_and_no_overlap_ends_all(hooked, receiver, hook):
    secrets = [
        hook["secret"],
        *(ok(rotate(hooked, hook))["secret"] for _ in range(MOST_OLD_SECRETS)),
    ]
    problem(rotate(hooked, hook), 409, "too_many_secrets")
    send_test(hooked, hook)
    assert accepted_by(receiver, *secrets) == secrets
    last = ok(rotate(hooked, hook, overlap_seconds=0))["secret"]
    send_test(hooked, hook)
    assert accepted_by(receiver, *secrets, last) == [last]


def test_a_retried_rotation_makes_one_secret(hooked, hook):
    key = {"Idempotency-Key": "1"}
    first, again = (rotate(hooked, hook, key) for _ in range(2))
    assert ok(first) == ok(again)
    assert again.headers["idempotent-replayed"] == "true"
    assert again.headers["cache-control"] == "no-store"
    problem(rotate(hooked, hook, key, overlap_seconds=0), 422, "idempotency_key_reused")


def test_a_message_that_was_queued_earlier_is_signed_with_the_new_secret(hooked, receiver, hook):
    receiver.gate.clear()
    for _ in range(2):
        ok(hooked.api.create().post("stop"))
    receiver.events(1)
    new = ok(rotate(hooked, hook, overlap_seconds=0))["secret"]
    receiver.gate.set()
    receiver.events(2)
    assert accepted_by(receiver, hook["secret"], new) == [new]
