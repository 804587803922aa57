"""Shared fixtures, and the rules that divide the tests into a quick and a slow tier."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.databases import KINDS, scratch_postgresql, unavailable
from tests.support.histories import populate
from tests.support.postgres import Postgres, find_binaries
from tests.support.servers import Threaded
from tests.support.workers import thread_as_worker
from trackstop.experiments.scheduling import workers
from trackstop.server import tune_collector
from trackstop.storage.backup import backup

TESTS = Path(__file__).parent


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if is_slow(item):
            item.add_marker(pytest.mark.slow)


def is_slow(item):
    """Browser and fault tests are slow, and so is PostgreSQL outside the storage contract.

    Any other test joins them with `@pytest.mark.slow`.
    """
    if "browser" in item.fixturenames or item.path.is_relative_to(TESTS / "reliability"):
        return True
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    on_postgresql = {"postgres_url", "postgres_binaries"} & set(item.fixturenames) or any(
        isinstance(each, str) and each == "postgresql" for each in parameters
    )
    return bool(on_postgresql) and not item.path.is_relative_to(TESTS / "storage")


def pytest_collection_finish():
    """As `trackstop serve` does, so that the servers in this process do not rescan its heap."""
    tune_collector()


@pytest.fixture(scope="session")
def postgres_binaries():
    return find_binaries() or unavailable(
        "PostgreSQL's initdb was not found: install PostgreSQL, or set TRACKSTOP_TEST_POSTGRES_URL"
    )


@pytest.fixture(scope="session")
def postgres_url(request):
    if url := os.environ.get("TRACKSTOP_TEST_POSTGRES_URL"):
        yield url
        return
    with Postgres(request.getfixturevalue("postgres_binaries")) as server:
        yield server.url


@contextmanager
def empty_database(request, folder):
    if request.param == "sqlite":
        yield f"sqlite:///{folder / 'trackstop.db'}"
    else:
        with scratch_postgresql(request.getfixturevalue("postgres_url")) as url:
            yield url


@pytest.fixture(params=KINDS)
def database(request, tmp_path):
    """The URL of an empty database of each kind."""
    with empty_database(request, tmp_path) as url:
        yield url


@pytest.fixture(scope="module", params=KINDS)
def server(request, tmp_path_factory):
    """A server on each kind of database, shared by a module's tests."""
    with (
        empty_database(request, tmp_path_factory.mktemp("server")) as url,
        Threaded(url) as running,
    ):
        yield running


@pytest.fixture
def api(server):
    return server.api


@pytest.fixture
def heavy_work_in_threads(server, monkeypatch):
    """So that what a test patches also holds for exports, imports and other heavy work."""

    async def end_idle_workers():
        server.service.scheduler.close()

    server.run(end_idle_workers())
    monkeypatch.setattr(workers, "start", thread_as_worker)
    yield
    server.run(end_idle_workers())


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A backup that holds every kind of record."""
    folder = tmp_path_factory.mktemp("saved")
    with Threaded(str(folder / "live.db")) as server:
        populate(server)
        backup(server.database, folder / "saved.db")
    return folder / "saved.db"
