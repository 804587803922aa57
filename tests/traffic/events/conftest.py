import pytest

from tests.support.records import differences
from tests.support.servers import Timeless
from tests.support.stream import Stream


@pytest.fixture
def stream(database):
    """A server of its own, since events reach every experiment. It must verify at the end."""
    with Timeless(database) as server:
        yield Stream(server)
        server.advance(0)
        if server.api.get("/v1/experiments").json()["items"]:
            assert differences(database) == []
