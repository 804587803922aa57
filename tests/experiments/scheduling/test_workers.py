"""The processes behind the scheduler."""

import asyncio
import os
import signal
import subprocess
import sys
from functools import partial

import pytest

from tests.support.servers import wait_for
from tests.support.workers import Held, is_alive, until
from trackstop.experiments.scheduling import forker, worker_loop, workers
from trackstop.experiments.scheduling.scheduler import Scheduler
from trackstop.experiments.scheduling.shares import TEAM


def scheduled(test):
    async def run():
        scheduler = Scheduler()
        try:
            return await test(scheduler)
        finally:
            scheduler.close()
            await asyncio.sleep(0)

    return asyncio.run(run())


def test_a_process_serves_one_team_again_and_ends_with_the_scheduler():
    async def test(scheduler):
        first, again = await scheduler.run(os.getpid), await scheduler.run(os.getpid)
        TEAM.set("other")
        return first, again, await scheduler.run(os.getpid)

    first, again, other = scheduled(test)
    assert os.getpid() != first == again != other
    wait_for(lambda: not is_alive(first) and not is_alive(other))


def test_a_failure_comes_back_with_its_cause():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        scheduled(lambda scheduler: scheduler.run(partial(divmod, 1, 0)))


def test_a_process_that_dies_fails_its_own_job_and_no_later_one():
    async def test(scheduler):
        with pytest.raises(RuntimeError, match="has died"):
            await scheduler.run(partial(os._exit, 1))
        os.kill(idle := await scheduler.run(os.getpid), signal.SIGKILL)
        await until(lambda: not any(each.is_reusable for each in scheduler.workers.idle))
        assert await scheduler.run(os.getpid) != idle

    scheduled(test)


@pytest.mark.slow
def test_a_process_that_has_grown_gives_its_memory_back():
    async def test(scheduler):
        grown = await scheduler.run(os.getpid)
        await scheduler.run(partial(exec, f"b'x' * {2 * worker_loop.MOST_GROWTH}", {}))
        await until(lambda: not is_alive(grown))

    scheduled(test)


@pytest.mark.slow
def test_a_forker_that_has_died_is_replaced_and_ignores_the_working_folder(tmp_path, monkeypatch):
    scheduled(lambda scheduler: scheduler.run(os.getpid))
    (tmp_path / "signal.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    forker.FORKER.process.kill()
    wait_for(lambda: not is_alive(forker.FORKER.process.pid))
    assert scheduled(lambda scheduler: scheduler.run(os.getppid)) == forker.FORKER.process.pid


@pytest.mark.slow
def test_without_forking_a_worker_is_a_new_interpreter(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "FORKS", False)

    async def test(scheduler):
        assert await scheduler.run(os.getppid) == os.getpid()
        job = asyncio.create_task(scheduler.run((held := Held(tmp_path / "job")).work))
        [pid] = await until(lambda: held.pids)
        job.cancel()
        await until(lambda: not os.path.exists(f"/proc/{pid}"))  # noqa: PTH110
        await asyncio.sleep(0.05)

    scheduled(test)


_SERVER = """
import asyncio, sys
from tests.support.workers import Held
from trackstop.experiments.scheduling.scheduler import Scheduler

async def main():
    scheduler = Scheduler(processors=1)
    await asyncio.gather(*(scheduler.run(Held(sys.argv[1]).work) for _ in range(2)))

asyncio.run(main())
"""


@pytest.mark.slow
def test_running_and_paused_workers_end_when_their_server_is_killed(tmp_path, pytestconfig):
    held = Held(path := tmp_path / "job")
    with subprocess.Popen(
        [sys.executable, "-c", _SERVER, path], cwd=pytestconfig.rootpath
    ) as server:
        try:
            wait_for(lambda: len(held.pids) == 2)
        finally:
            server.kill()
    wait_for(lambda: not any(map(is_alive, held.pids)))
