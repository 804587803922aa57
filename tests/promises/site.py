"""Two tests that share a layer and are fed by events, through a site key."""

from tests.promises.kinds import RATES, devices, newcomers
from tests.support.sdk import BOUGHT, Site
from tests.support.servers import Api, ok
from tests.support.stream import HOUR, ORDER, REFUND, REVENUE, Stream
from tests.support.teams import bearer

COMMON = {"window": {"seconds": HOUR}, "min_seconds": HOUR, "audience": {"country": "DE"}}
DESIGNS = {
    "site-revenue": COMMON
    | {
        "reward": REVENUE | {"high": 50, "where": {"channel": {"$ne": "staff"}}},
        "metrics": [
            {"name": "refund", "reward": {"event": REFUND}, "window": {"seconds": 3 * HOUR}}
            | {"direction": "minimize", "margin": 0.4},
            {
                "name": "orders",
                "reward": {"family": "poisson", "event": ORDER},
                "default_reward": 0,
            },
            {"name": "basket", "ratio": ["reward", "orders"]},
        ],
        "segments": ["device"],
        "layer": {"id": "cart", "from": 0, "to": 0.6},
    },
    "site-orders": COMMON
    | {"reward": BOUGHT, "links": "count", "layer": {"id": "cart", "from": 0.6, "to": 1}},
}


class Shop(Stream):
    """It holds only the site key."""

    def __init__(self, server, key, chance):
        super().__init__(server, Api(server.url, headers=bearer(key)))
        self.site, self.chance = Site(self.api, key, sticky=False), chance

    def visit(self, count):
        """Newcomers meet the test that has their place in the layer. Gives those who met one."""
        self.site.fetch()
        chance, messages, met = self.chance, [], []
        for unit, own in zip(newcomers(count, chance), devices(count, chance), strict=True):
            own["country"] = "DE" if chance.random() < 0.95 else "FR"
            if chance.random() < 0.2:
                messages.append(self.event(unit, ago=HOUR, revenue=20))
            for name in DESIGNS:
                self.site.show(name, unit, **own)
            while self.site.exposures:
                seen = self.site.exposures.pop()
                met.append(unit)
                messages.append(self.event(unit, "Experiment Viewed", **seen, **own))
                if chance.random() < RATES[seen["variation_id"]]:
                    messages.append(self.event(unit, revenue=chance.choice([39.99, 50])))
                if chance.random() < 0.05:
                    messages.append(self.event(unit, REFUND))
        assert self.send(*messages)["rejected"] == []
        return met

    def make_a_mess(self, closed, exposed_ago, open_now):
        """A login, late orders, a faulty message and a slow clock.

        The units in `closed` were exposed `exposed_ago` seconds ago.
        """
        self.send(
            self.login(open_now[0], "ann"),
            self.event(None, user="ann", revenue=10),
            *(self.event(unit, ago=exposed_ago - 60, revenue=5) for unit in closed[:2]),
            self.event(open_now[1], revenue=10) | {"timestamp": "yesterday"},
        )
        late = {"batch": [self.event(open_now[2], ago=2, revenue=10)], "sentAt": self.time(2)}
        ok(self.api.post("/v1/batch", json=late))
