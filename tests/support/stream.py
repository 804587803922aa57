"""Segment's messages, written by hand, for a server whose clock the test moves."""

from itertools import count

from tests.support.sdk import BOUGHT, Site
from tests.support.servers import ok
from trackstop.experiments.schemas.clock import SECOND, as_datetime

HOUR, DAY = 3600, 86_400
ORDER, REFUND = "Order Completed", "Order Refunded"
REVENUE = {"family": "bounded", "low": 0, "high": 500, "event": ORDER, "value": "revenue"}
# The default window is a day, with a grace of a tenth.
UNTIL_CLOSED = 1.2 * DAY


class Stream:
    """`ago` is in seconds before the server's present."""

    def __init__(self, server, api=None):
        self.server, self.api, self._numbers = server, api or server.api, count()

    def create(self, **design):
        experiment = self.api.create(**{"reward": BOUGHT} | design)
        self.site = Site(self.api, sticky=False)
        return experiment

    def time(self, ago=0):
        return as_datetime(self.server.clock() - round(ago * SECOND)).isoformat()

    def message(self, kind, unit, ago=0, **fields):
        own = {"messageId": f"m{next(self._numbers)}", "timestamp": self.time(ago)}
        return {"type": kind, "anonymousId": unit} | own | fields

    def event(self, unit, name=ORDER, ago=0, user=None, **properties):
        return self.message("track", unit, ago, event=name, properties=properties, userId=user)

    def login(self, unit, user, ago=0):
        return self.message("identify", unit, ago, userId=user)

    def exposure(self, experiment, unit, ago=0, user=None, **attributes):
        """As the SDK reports it, from the document that the site last fetched."""
        self.site.show(experiment.id, unit, **attributes)
        seen = self.site.exposures.pop() | attributes
        return self.event(unit, "Experiment Viewed", ago, user, **seen)

    def arm(self, experiment, unit):
        return self.exposure(experiment, unit)["properties"]["variation_id"]

    def send(self, *messages):
        return ok(self.api.post("/v1/batch", json={"batch": messages}), 200)

    def expose(self, experiment, *units, **more):
        """Gives each unit's arm."""
        messages = [self.exposure(experiment, unit, **more) for unit in units]
        self.send(*messages)
        return {each["anonymousId"]: each["properties"]["variation_id"] for each in messages}

    def listed(self, **filters):
        return ok(self.api.get("/v1/events", params=filters))["items"]

    def reasons(self, experiment, **filters):
        """Oldest first."""
        messages = reversed(self.listed(experiment=experiment.id, **filters))
        return [use["reason"] for message in messages for use in message["uses"]]


def totals(experiment):
    """The units that have counted, and the sum of their rewards."""
    arms = experiment.read()["arms"]
    amounts = (arm["observations"] * (arm["mean"] or 0) for arm in arms)
    return sum(arm["observations"] for arm in arms), round(sum(amounts), 6)


def metric_totals(experiment, name):
    found = [each[name] for each in experiment.column("metrics")]
    amounts = (each["observations"] * (each["mean"] or 0) for each in found)
    return sum(each["observations"] for each in found), round(sum(amounts), 6)
