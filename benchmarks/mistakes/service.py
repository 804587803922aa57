"""The service's own writer and commands, on SQLite, under a clock that the caller moves."""

import json
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.servers import make_current
from trackstop.experiments.commands.assign import Assign
from trackstop.experiments.commands.lifecycle import Create
from trackstop.experiments.commands.manage import CatchUp, Change, Tick
from trackstop.experiments.commands.records.observe import Observe
from trackstop.experiments.commands.records.summarize import Summarize
from trackstop.experiments.queries.experiments import head_of
from trackstop.experiments.runtime.writer import Writer
from trackstop.experiments.schemas.clock import DAY
from trackstop.experiments.schemas.outcomes import ObservationBatch, Summary
from trackstop.experiments.schemas.requests import ExperimentChange, NewExperiment
from trackstop.storage.database import Database
from trackstop.transfer.files import Layout
from trackstop.transfer.import_file import ImportFile
from trackstop.transfer.parsing import Parse

SATURDAY = 20_456 * DAY
LAYOUT = Layout(reward_column="sum", count_column="count", sum_squares_column="sum_squares")


class Service:
    def __init__(self, folder):
        self.folder, self.now = Path(folder), SATURDAY
        make_current(location := str(self.folder / "mistakes.db"))
        self.database = Database(location)
        self._writer = Writer(self.database, lambda: self.now)

    def write(self, command):
        (reply,) = self._writer.write([command])
        if isinstance(reply, Exception):
            raise reply
        return json.loads(reply.body or "null")


@contextmanager
def fresh_service():
    with TemporaryDirectory() as folder:
        service = Service(folder)
        try:
            yield service
        finally:
            service.database.close()


class Experiment:
    """Each method is one request of the API."""

    def __init__(self, service, **design):
        self.service, self.design = service, NewExperiment(**design)
        self.id = service.write(Create(self.design))["id"]

    def ask(self, units):
        """The arm of each unit. A unit of None asks anonymously."""
        reply = self.service.write(Assign(self.id, units, batch=True))
        return [each["arm"] for each in reply["assignments"]]

    def tell(self, observations):
        if observations:
            batch = ObservationBatch(observations=observations)
            self.service.write(Observe(self.id, batch.observations, batch=True))

    def put(self, key, arms, **body):
        self.service.write(Summarize(self.id, str(key), Summary(arms=arms, **body)))

    def upload(self, text):
        design, path = self.design, self.service.folder / "upload"
        path.write_text(text)
        contents = Parse(path, LAYOUT, design.names, design.reward, False, design.metrics).run()
        with self.service.database.read() as queries:
            key = head_of(queries, self.id).key
        self.service.write(ImportFile(self.id, key, LAYOUT, contents, contents.id))

    def change(self, **fields):
        self.service.write(Change(self.id, ExperimentChange(**fields)))

    def wait(self, days):
        self.service.now += int(days * DAY)
        self.service.write(Tick(self.id))

    def decision(self):
        return self.service.write(CatchUp(self.id))
