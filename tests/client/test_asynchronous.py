"""The client for asyncio."""

import asyncio
import inspect
import io
import threading

import httpx
import pytest

from trackstop.client import (
    ApiError,
    AsyncClient,
    AsyncExperiment,
    Client,
    Experiment,
    UnreachableError,
)


def calls(kind):
    found = inspect.getmembers(kind, inspect.isfunction)
    return {name: inspect.signature(each).parameters for name, each in found if name[0] != "_"}


def mocked(answer, **options):
    return AsyncClient("http://127.0.0.1", transport=httpx.MockTransport(answer), **options)


def test_it_has_every_call_of_the_blocking_client():
    assert calls(AsyncClient) == calls(Client), "list the call in client/asynchronous.py"
    assert calls(AsyncExperiment) == calls(Experiment), "list the call in client/asynchronous.py"


@pytest.mark.slow
def test_the_main_loop_lists_files_and_errors(server):
    async def main():
        async with AsyncClient(server.url) as client:
            experiment = await client.create(["a", "b"])
            visits = await asyncio.gather(*(experiment.assign(unit) for unit in range(20)))
            assert [each.unit for each in visits] == [str(unit) for unit in range(20)]
            await experiment.observe(1, assignment_id=visits[0].id)
            await experiment.assign_batch(1000)
            assert len({each["id"] async for each in experiment.assignments()}) == 1020
            clone, exported = await experiment.clone(), io.BytesIO()
            await clone.import_file(b"arm,reward\na,1\nb,0\n")
            assert (await clone.decision()).observations == 2
            await experiment.export(exported)
            assert visits[0].id.encode() in exported.getvalue()
            with pytest.raises(ApiError) as refusal:
                await experiment.if_match('"e1"').update(paused=True)
            assert refusal.value.status == 412

    asyncio.run(main())


def test_calls_wait_together_on_the_loop_and_a_retry_keeps_its_key():
    async def main():
        together, keys, threads = asyncio.Barrier(50), [], set()

        async def answer(request):
            keys.append(request.headers["idempotency-key"])
            threads.add(threading.current_thread())
            await together.wait()
            if keys.count(request.headers["idempotency-key"]) == 1:
                raise httpx.ReadError("lost")
            return httpx.Response(201, json={"arm": "a"})

        async with mocked(answer) as client, asyncio.timeout(5):
            asked = (client.experiment("x").if_match('"e1"').assign() for _ in range(50))
            assert {each.arm for each in await asyncio.gather(*asked)} == {"a"}
        assert (len(keys), len(set(keys)), threads) == (100, 50, {threading.current_thread()})

    asyncio.run(main())


def test_a_cancelled_export_ends_at_once_and_leaves_no_file(tmp_path):
    async def main():
        begun = asyncio.Event()

        async def endless():
            yield b"record\n"
            begun.set()
            await asyncio.Future()

        async with mocked(lambda request: httpx.Response(200, content=endless())) as client:
            task = asyncio.create_task(client.experiment("x").export(tmp_path / "out.csv"))
            await begun.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task

    asyncio.run(main())
    assert list(tmp_path.iterdir()) == []


def test_a_server_that_never_answers_is_unreachable():
    def refuse(request):
        raise httpx.ConnectError("refused")

    with pytest.raises(UnreachableError):
        asyncio.run(mocked(refuse, retries=0).experiment("x").decision())
