"""What the client makes of lost answers and of proxies, and its conditional writes."""

from types import SimpleNamespace

import httpx
import pytest

from trackstop.client import ApiError, Client, ClientError, UnreachableError, transport

LOST, BAD_GATEWAY = httpx.ReadError("lost"), httpx.Response(502)
NO_SUCH_KEY = httpx.Response(404, json={"code": "unknown_key"})
TOTALS = [{"arm": "a", "count": 2, "sum": 1}]


@pytest.fixture(autouse=True)
def _no_waits(monkeypatch):
    monkeypatch.setattr(transport, "time", SimpleNamespace(sleep=lambda seconds: None))


@pytest.fixture
def experiment(server):
    with Client(server.url) as client:
        yield client.create(["a", "b"])


def answering(*script):
    """A client of an imagined server that gives these answers, or raises these errors, in turn."""
    left = list(script)

    def answer(request):
        if isinstance(step := left.pop(0), Exception):
            raise step
        return step

    return Client("http://server.invalid", transport=httpx.MockTransport(answer)), left


@pytest.mark.parametrize("first", [LOST, BAD_GATEWAY])
def test_a_deletion_whose_answer_was_lost_succeeds_on_the_servers_own_404(first):
    client, left = answering(first, NO_SUCH_KEY)
    client.delete_key("shop")
    assert not left


@pytest.mark.parametrize(
    "script",
    [
        (BAD_GATEWAY, httpx.Response(404, text="default backend - 404")),
        (LOST, httpx.Response(404, json={"code": "not_found"})),
        (httpx.ConnectError("refused"), NO_SUCH_KEY),
        (httpx.Response(429), NO_SUCH_KEY),
        (httpx.Response(503, json={"code": "queue_full"}), NO_SUCH_KEY),
        (httpx.Response(200, text="<html>Sign in"),),
    ],
    ids=["a proxy's 404", "no such route", "never sent", "turned away", "not queued", "a page"],
)
def test_a_revocation_that_was_not_made_never_looks_done(script):
    with pytest.raises(ClientError, match=r"404|not trackstop's"):
        answering(*script)[0].delete_key("shop")


def test_any_text_is_an_idempotency_key_of_its_own(experiment):
    keys = ["k", '"k"', " k", "k ", '"k\\', "é", "%C3%A9", "注文-17", "é" * 256]
    first, again = ([experiment.assign(idempotency_key=key).id for key in keys] for _ in range(2))
    assert first == again
    assert len(set(first)) == experiment.decision().pending == len(keys)


@pytest.mark.parametrize("key", ["a\r\nb", "\0", "\ud800"], ids=ascii)
def test_a_key_that_no_header_can_hold_is_named_as_the_fault(key):
    with pytest.raises(ClientError, match="idempotency_key"):
        answering()[0].experiment("x").assign(idempotency_key=key)


def test_a_conditional_write_is_made_only_on_what_was_read(experiment):
    stale = experiment.if_match(experiment.status().etag)
    renamed = stale.update(name="first")
    for write in (
        lambda: stale.update(name="second"),
        lambda: stale.put_summary("k", TOTALS),
        lambda: stale.import_file(b"arm,reward\na,1\n"),
        stale.stop,
        stale.delete,
    ):
        with pytest.raises(ApiError, match="412"):
            write()
    assert stale.status().name == "first"
    assert experiment.if_match(renamed.etag).clone().assign().id
    assert experiment.if_match(experiment.decision().etag).stop().stop


def test_an_answer_with_no_tag_does_not_make_a_write_unconditional(experiment):
    with pytest.raises(ClientError, match="needs the etag"):
        experiment.if_match(experiment.assign().etag)


def test_a_summary_can_be_put_only_if_it_is_new(experiment):
    assert experiment.put_summary("k", TOTALS, only_if_new=True).observations == 2
    with pytest.raises(ApiError, match="412"):
        experiment.put_summary("k", TOTALS, only_if_new=True)


def test_a_412_after_a_lost_answer_does_not_claim_that_nothing_was_written():
    client, _ = answering(LOST, httpx.Response(412, json={"code": "precondition_failed"}))
    with pytest.raises(UnreachableError, match="whether the write was made"):
        client.experiment("x").if_match('"e1"').update(paused=True)
