"""Uploads that trickle and downloads that stall hold room on disk, and nothing else."""

import asyncio
import http.client
import shutil
import socket
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from tests.support.servers import Handle, ok, problem, wait_for
from tests.support.teams import keyed, team
from trackstop.api.routes import files
from trackstop.experiments.scheduling.scheduler import SHORT_PLACES
from trackstop.transfer import download, room, trail
from trackstop.transfer.download import Download

ROWS = "arm,reward\na,1\nb,0\n"
MORE_THAN_THE_PLACES = SHORT_PLACES + 1


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with keyed(str(tmp_path_factory.mktemp("peers") / "t.db")) as running:
        yield running


@pytest.fixture
def quota(server):
    return server.app.state.context.room.quota


@pytest.fixture
def begin(server, quota):
    """Sends the head of a request, and then neither sends nor reads."""
    with ExitStack() as stack:

        def begin(experiment, method, route, **headers):
            peer = http.client.HTTPConnection(*server.socket.getsockname())
            stack.enter_context(closing(peer)).connect()
            peer.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
            headers = {**experiment.api.headers, **headers}
            peer.request(method, f"{experiment.path}/{route}", headers=headers)
            return peer

        yield begin
    wait_for(lambda: not quota.held)


@pytest.fixture
def long_export(server, heavy_work_in_threads, monkeypatch):
    """An experiment whose export is more than the connection's buffers hold."""
    rows = [{"record": "patient", "count": 0, "detail": 0}] * 100
    monkeypatch.setattr(trail.Trail, "_closing_records", lambda self: iter(rows))
    monkeypatch.setattr("trackstop.transfer.export._emptied", lambda text: b"x" * 2**16)
    monkeypatch.setattr("trackstop.transfer.export.PIECE_SIZE", 1)
    return server.api.create()


def test_trickling_uploads_use_up_only_their_own_teams_room(server, begin, quota, monkeypatch):
    monkeypatch.setattr(quota, "free", 2 * (MORE_THAN_THE_PLACES + 1) * room.LEAST_BYTES)
    with team(server, "slow", "slow-") as slow:
        theirs = slow.create(id="slow-1")

        def trickle(count):
            before = quota.held["slow-"]
            for _ in range(count):
                begin(theirs, "POST", "imports", **{"Content-Length": "1000"}).send(b"a")
            wait_for(lambda: quota.held["slow-"] == before + count * room.LEAST_BYTES)

        trickle(MORE_THAN_THE_PLACES)
        ok(theirs.post("imports", content=ROWS), 201)
        trickle(1)
        problem(theirs.post("imports", content=ROWS), 503, "queue_full")
        ok(server.api.create().post("imports", content=ROWS), 201)
        assert Handle(server.api, theirs.id).exported()[-1]["record"] == "end"


def test_stalled_downloads_keep_no_process_and_can_be_taken_up_again(
    server, long_export, begin, quota
):
    stalled = [begin(long_export, "GET", "export") for _ in range(MORE_THAN_THE_PLACES)]
    responses = [peer.getresponse() for peer in stalled]
    wait_for(lambda: not server.service.scheduler.jobs.held)
    assert quota.held.total() == len(stalled) * room.LEAST_BYTES
    assert responses[0].read() == long_export.get("export").content


def test_a_reader_that_goes_silent_loses_its_room(long_export, begin, quota, monkeypatch):
    monkeypatch.setattr(files, "SILENCE_SECONDS", 0.05)
    response = begin(long_export, "GET", "export").getresponse()
    wait_for(lambda: not quota.held)
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        response.read()


@pytest.mark.parametrize("has_room", [True, False])
def test_the_pieces_keep_their_order_and_with_no_room_wait_for_the_reader(has_room, monkeypatch):
    monkeypatch.setattr(room, "SMALL_FILE", 20)
    usage = SimpleNamespace(total=2**40, free=2**40 * has_room)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    pieces, written = [b"%04d" % number for number in range(50)], []

    async def stream(work, receive):
        for piece in pieces:
            await receive(piece)
            written.append(piece)

    async def run():
        with closing(Download(SimpleNamespace(stream=stream), room.Room(), None)) as reading:
            await reading.begin()
            assert len(written) == (50 if has_room else download.PIECES_IN_MEMORY + 5)
            return [piece async for piece in reading]

    assert asyncio.run(run()) == pieces


def test_an_upload_does_not_take_the_last_of_the_disk(server, monkeypatch):
    monkeypatch.setattr(room, "SMALL_FILE", 5)
    usage = shutil.disk_usage("/")._replace(total=2**40, free=room.LEFT_FREE - 1)
    experiment = server.api.create()
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    problem(experiment.post("imports", content=ROWS), 503, "no_room_for_file")
