import pytest

from tests.support.teams import keyed
from trackstop.api.webhooks import dispatcher


@pytest.fixture(autouse=True)
def _prompt(monkeypatch):
    monkeypatch.setattr(dispatcher, "POLL_SECONDS", 0.03)


@pytest.fixture
def hooked(database):
    with keyed(database, webhook_hosts="127.0.0.1") as server:
        yield server
