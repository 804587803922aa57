"""One team's webhooks take neither the places nor the turns of another's."""

import asyncio
from types import SimpleNamespace

from tests.support.servers import ok, problem, wait_for
from tests.support.teams import Receiver, team
from tests.support.webhooks import STOPS, deliveries, subscribe
from trackstop.api.webhooks import dispatcher


def test_a_teams_keys_share_its_limit_even_once_its_first_key_is_gone(hooked, monkeypatch):
    monkeypatch.setattr("trackstop.teams.webhooks.MOST_OF_A_TEAM", 2)
    with Receiver() as receiver, team(hooked, "us", "us-") as us:
        with (
            team(hooked, "east", "us-east-", maker=us) as east,
            team(hooked, "west", "us-west-", maker=us) as west,
        ):
            subscribe(east, receiver.url), subscribe(east, receiver.url)
            assert us.delete("/v1/keys/us").status_code == 204
            with team(hooked, "bay", "us-west-bay-", maker=west) as bay:
                for key in (west, bay):
                    refused = key.post("/v1/webhooks", json={"url": receiver.url})
                    problem(refused, 409, "too_many_webhooks")
        with team(hooked, "eu", "eu-") as eu:
            subscribe(eu, receiver.url)


def test_a_receiver_that_keeps_failing_gets_one_attempt_after_each_rest(hooked, monkeypatch):
    rests, rested = [], asyncio.Event()

    async def sleep(seconds):
        if seconds >= dispatcher.RESTS[4]:
            rests.append(seconds)
            await rested.wait()

    stand_in = SimpleNamespace(**vars(asyncio) | {"sleep": sleep})
    monkeypatch.setattr(dispatcher, "asyncio", stand_in)
    with Receiver(*[500] * 6) as failing, Receiver() as healthy:
        hook = subscribe(hooked.api, failing.url, **STOPS)
        subscribe(hooked.api, healthy.url, **STOPS)
        for _ in range(8):
            ok(hooked.api.create().post("stop"))
        healthy.events(8)
        wait_for(lambda: rests)
        assert len(failing.received) == 4
        ok(hooked.api.post(f"/v1/webhooks/{hook['id']}/test"), 201)
        hooked.loop.call_soon_threadsafe(rested.set)
        assert failing.events(5)[4]["type"] == "webhook.test"
        hooked.advance(60)
        wait_for(lambda: len(failing.received) > 6)
        hooked.advance(60)
        wait_for(lambda: {d["state"] for d in deliveries(hooked.api, hook)[1:]} == {"delivered"})
    assert rests == list(dispatcher.RESTS[4:7])
