import pytest

from tests.support.records import assert_verified
from tests.support.servers import Threaded
from tests.support.warehouse_tables import Tables


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Threaded(str(tmp_path_factory.mktemp("server") / "t.db")) as running:
        yield running
        assert_verified(running.database)


@pytest.fixture
def tables(server, tmp_path, capsys):
    return Tables(server, tmp_path, capsys)
