"""The callers, who keep their own account of what was acknowledged, and the comparison with it."""

import itertools
import json
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

from growthbook import GrowthBook

WINDOW = {"seconds": 5, "grace_seconds": 1, "default_reward": 0}
# What is acknowledged later than this after its unit began may rightly have missed the window.
IN_TIME_SECONDS = 4.9
# Each of a unit's amounts is a power of four, so their sum shows which counted, and how often.
AMOUNTS = (1, 4, 16)
REWARD = {"family": "bounded", "low": 0, "high": 100}
UNITS_IN_A_BATCH = 5


@dataclass
class Unit:
    arm: str
    began: float
    sent: list[int] = field(default_factory=list)
    in_time: list[int] = field(default_factory=list)

    def acknowledged(self, amount):
        self.sent.append(amount)
        if time.time() < self.began + IN_TIME_SECONDS:
            self.in_time.append(amount)


class Experiment:
    """It never stops by itself. `units` are by their assignment's id, or else by their name."""

    def __init__(self, balancer, name, reward, window):
        self._balancer, self.id, self.path = balancer, name, f"/v1/experiments/{name}"
        design = {"id": name, "arms": ["a", "b"], "reward": reward, "window": window}
        balancer.send("POST", "/v1/experiments", design | {"min_observations": 10**9})
        self.units: dict[str, Unit] = {}
        self.phases_begun = 1
        self._numbers = itertools.count()

    def start_phase(self, first):
        self.phases_begun += 1
        body, key = {"add_arms": [f"arm-{self.phases_begun}"]}, f"phase-{self.phases_begun}"
        self._balancer.send("POST", f"{self.path}/phases", body, key, first=first)

    def phases(self):
        return [each["id"] for each in self._balancer.json("GET", f"{self.path}/phases")["items"]]

    def statuses(self):
        return [self._balancer.json("GET", f"/v1/experiments/{name}") for name in self.phases()]

    def faults(self):
        """Each way in which the exports and the totals differ from the callers' account."""
        if len(phases := self.phases()) != self.phases_begun:
            yield f"{self.id} has {len(phases)} phases, and {self.phases_begun} were begun"
        enrolled, counted = Counter(), {}
        for name, status in zip(phases, self.statuses(), strict=True):
            rows = self._own_rows(name, status["decision"]["phase"])
            enrolled.update(self._name(row) for row in rows if row["record"] == "assignment")
            own = [row for row in rows if row["counted"]]
            counted |= {self._name(row): row for row in own}
            totals = [sum(arm[part] for arm in status["arms"]) for part in ("observations", "sum")]
            if totals != [len(own), sum(row["reward"] for row in own)]:
                yield f"{name} has the totals {totals}, which are not those of its units"
        for name in enrolled.keys() | self.units.keys():
            if fault := _fault(self.units.get(name), enrolled[name], counted.get(name)):
                yield f"{self.id}: {name} {fault}"

    def _own_rows(self, name, phase):
        _, text = self._balancer.send("GET", f"/v1/experiments/{name}/export?format=jsonl")
        return [row for row in map(json.loads, text.splitlines()) if row.get("phase", 1) == phase]

    def _name(self, row):
        return row["unit"] or row["assignment_id"]

    def _ask(self, unit=None):
        began, key = time.time(), None if unit else f"ask-{next(self._numbers)}"
        asked = self._balancer.json("POST", f"{self.path}/assignments", {"unit": unit}, key)
        assert asked["id"], asked
        self.units[unit or asked["id"]] = Unit(asked["arm"], began)
        return asked


def _fault(unit, times, row):
    if unit is None or times > 1:
        return f"is enrolled {times} times, and was acknowledged {int(unit is not None)} times"
    if not times:
        return "was acknowledged, and is lost"
    if row is None or row["arm"] != unit.arm:
        return f"was shown {unit.arm}, and counts as {row}"
    counts = {amount: int(row["reward"]) // amount % 4 for amount in AMOUNTS}
    if any(not (each in unit.in_time) <= counts[each] <= (each in unit.sent) for each in AMOUNTS):
        return f"sent {unit.sent}, with {unit.in_time} in time, and counts {row['reward']}"
    return None


class Asked(Experiment):
    """Anonymous asks, which only their idempotency key makes unique, and amounts that add up."""

    def __init__(self, balancer, name):
        super().__init__(balancer, name, REWARD, WINDOW | {"aggregate": "sum"})

    def step(self):
        unit = self.units[name := self._ask()["id"]]
        for amount in random.sample(AMOUNTS, random.randrange(3)):
            body = {"assignment_id": name, "reward": amount, "id": f"{name}/{amount}"}
            path = f"{self.path}/observations"
            if self._balancer.send("POST", path, body, allowed=(200, 201, 409))[0] != 409:
                unit.acknowledged(amount)
            else:
                assert time.time() > unit.began + WINDOW["seconds"], f"{name} was refused"


class Fed(Experiment):
    """Units that GrowthBook's SDK assigns, one that asks, and their events in any order."""

    def __init__(self, balancer, name):
        super().__init__(balancer, name, REWARD | {"event": "Bought", "value": "amount"}, WINDOW)
        self.messages = set()

    def step(self):
        features = self._balancer.json("GET", "/api/features/any")
        asking, *names = (f"{self.id}-{next(self._numbers)}" for _ in range(UNITS_IN_A_BATCH))
        self._ask(asking)
        exposures = [self._exposure(name, features["features"]) for name in names]
        events = [
            _message(name, "Bought", amount, amount=amount)
            for name in (asking, *names)
            for amount in random.sample(AMOUNTS, random.randrange(4))
        ]
        random.shuffle(messages := exposures + events)
        for batch in (messages[::2], messages[1::2]):
            assert not self._balancer.json("POST", "/v1/batch", {"batch": batch})["rejected"]
            for message in batch:
                self.messages.add(message["messageId"])
                if message["event"] == "Bought":
                    unit = self.units[message["anonymousId"]]
                    unit.acknowledged(message["properties"]["amount"])

    def _exposure(self, name, features):
        sdk = GrowthBook(attributes={"id": name}, features={self.id: features[self.id]})
        found = sdk.eval_feature(self.id)
        self.units[name] = Unit(arm := found.experimentResult.key, time.time())
        seen = {"experiment_id": self.id, "variation_id": arm, "round": found.experiment.phase}
        return _message(name, "Experiment Viewed", "seen", **seen)


def _message(unit, event, part, **properties):
    own = {"messageId": f"{unit}/{part}", "timestamp": datetime.now(UTC).isoformat()}
    return {"type": "track", "anonymousId": unit, "event": event, "properties": properties} | own
