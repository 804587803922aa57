"""Starting phases, and reaching the ones that have ended."""

from contextlib import closing

from tests.support.servers import Handle, ok
from trackstop.storage.database import Database
from trackstop.verify.compare import verify


def start(experiment, **body):
    return ok(experiment.post("phases", body), 201)


def earlier(experiment, number=1):
    return Handle(experiment.api, f"{experiment.id}~{number}")


def verified(server, experiment):
    """The ids of its phases, once `verify` has found nothing wrong with any."""
    with closing(Database(server.database)) as database:
        found = [each for each in verify(database) if each.experiment_id.startswith(experiment.id)]
    assert [each.differences for each in found] == [[]] * len(found)
    return [each.experiment_id for each in found]
